#include "files/source.h"

#include "base/text.h"
#include "bridge/environment.h"
#include "bridge/file_system.h"
#include "bridge/query.h"
#include "files/listing.h"
#include "files/text_scan.h"
#include "storage/path.h"

namespace tarn::files {
namespace {

using bridge::Constant;
using bridge::Named;

std::string FormatOfFile(const std::string& path) {
  const std::string name = Lower(storage::FileName(path));
  const std::string extension = name.substr(name.rfind('.') + 1);
  if (extension == "jsonl" || extension == "ndjson") return "json";
  for (const char* format : {"csv", "tsv", "json", "parquet"}) {
    if (extension == format) return format;
  }
  Fail(sqlstate::kBadParameter,
       "The format of '{}' is not known from its name. Add WITH ('format' = ...) with one of csv, "
       "tsv, json and parquet.",
       path);
}

std::string ChooseFormat(const Source& source, const std::vector<std::string>& paths) {
  if (source.format) return Lower(*source.format);
  const std::string format = FormatOfFile(paths.front());
  for (const std::string& path : paths) {
    if (FormatOfFile(path) != format) {
      Fail(sqlstate::kBadParameter, "'{}' and '{}' are in different formats", paths.front(), path);
    }
  }
  return format;
}

TableRefPtr ParquetRef(ClientContext& context, const Source& source,
                       const std::vector<std::string>& paths, const std::string& alias) {
  if (!source.provided.empty() || source.delimiter) {
    Fail(sqlstate::kUnsupported, "The options 'schema' and 'delimiter' are for text files");
  }
  dd::vector<Value> files;
  for (const std::string& path : paths) files.emplace_back(bridge::kStorePrefix + path);
  bridge::ParsedExprs arguments = bridge::ListOf(
      Constant(Value::LIST(LogicalType::VARCHAR, std::move(files))),
      Named(Constant(Value(true)), "union_by_name"), Named(Constant(Value(true)), "can_have_nan"));
  if (source.with_origin) arguments.push_back(Named(Constant(Value(kOriginFile)), "filename"));
  auto scan = dd::make_uniq<dd::TableFunctionRef>();
  scan->function = bridge::Call("read_parquet", std::move(arguments));

  bridge::ParsedExprs columns = bridge::ListOf(bridge::Star());
  if (source.with_origin) {
    columns.push_back(
        Named(bridge::Expr(context, "try_cast(file_row_number AS UBIGINT) + 1"), kOriginPlace));
  }
  return bridge::Subquery(bridge::Select(std::move(columns), std::move(scan)), alias);
}

char DelimiterOption(const std::string& text) {
  if (text == "\\t") return '\t';
  if (text.size() != 1 || text == "\"" || text == "\n" || text == "\r") {
    Fail(sqlstate::kBadParameter, "The 'delimiter' must be one plain character, not '{}'",
         Excerpt(text));
  }
  return text[0];
}

}  // namespace

TableRefPtr SourceRef(ClientContext& context, const Source& source, const std::string& alias) {
  const std::vector<std::string> paths =
      ListSource(*bridge::EnvironmentOf(context).io.store, source.path);
  const std::string format = ChooseFormat(source, paths);
  if (format == "parquet") return ParquetRef(context, source, paths, alias);
  if (format == "json" && !source.delimiter) {
    return TextRef(context, source, paths, MakeJsonReader, alias);
  }
  if (format != "csv" && format != "tsv") {
    Fail(sqlstate::kBadParameter, "{}",
         format == "json" ? "The option 'delimiter' is for csv and tsv files"
                          : Format("There is no format '{}'. The formats are csv, tsv, json and "
                                   "parquet.",
                                   Excerpt(format)));
  }
  std::optional<char> delimiter;
  if (format == "tsv") delimiter = '\t';
  if (source.delimiter) delimiter = DelimiterOption(*source.delimiter);
  return TextRef(context, source, paths, [&] { return MakeCsvReader(delimiter); }, alias);
}

void RegisterFiles(dd::ExtensionLoader& loader) { RegisterTextScan(loader); }

}  // namespace tarn::files
