#include "engine/files/formats.h"

#include "base/text.h"
#include "engine/files/source.h"

namespace tarn::files {
namespace {

// The options that every format takes.
const std::vector<std::string>& ScanOptions() {
  static const std::vector<std::string> kOptions = {"format", "schema", "strict", "on_error",
                                                    "max_errors"};
  return kOptions;
}

std::string FormatNames() {
  std::vector<std::string> names;
  for (const FormatEntry& format : Formats()) names.push_back(format.name);
  return Join(names, ", ");
}

const FormatEntry& FormatOf(const File& file) {
  if (const FormatEntry* format = FindFormat(file)) return *format;
  Fail(sqlstate::kBadParameter,
       "The format of '{}' is not known from its name. Add WITH ('format' = ...) with one of {}.",
       file.path, FormatNames());
}

}  // namespace

const std::vector<FormatEntry>& Formats() {
  static const std::vector<std::string> kCsv = {"delimiter",
                                                "quote",
                                                "escape",
                                                "comment",
                                                "header",
                                                "skip",
                                                "footer",
                                                "encoding",
                                                "null",
                                                "decimal_separator",
                                                "thousands_separator",
                                                "trim",
                                                "parse_unescaped_quotes"};
  static const std::vector<FormatEntry> kFormats = {
      {"csv", {"csv", "csvh", "psv"}, FormatEntry::kText, kCsv, MakeCsv},
      {"tsv", {"tsv"}, FormatEntry::kText, kCsv, MakeTsv},
      {"log", {"log"}, FormatEntry::kText, {"regex", "skip", "encoding", "null", "trim"}, MakeLog},
      {"json", {"json", "jsonl", "ndjson"}, FormatEntry::kKinds, {"encoding"}, MakeJson},
      {"debezium",
       {},
       FormatEntry::kKinds,
       {"encoding", "table", "epoch", "failovers", "sequence", "snapshots", "renamed_columns",
        "dropped_columns", "binary", "unavailable_value", "large_nulls"},
       MakeDebezium},
      {"parquet", {"parquet"}, FormatEntry::kTyped, {}, MakeParquet},
      {"avro", {"avro"}, FormatEntry::kTyped, {}, MakeAvro},
      {"hdf5", {"h5", "hdf5", "he5"}, FormatEntry::kTyped, {"dataset"}, MakeHdf5},
  };
  return kFormats;
}

const FormatEntry* FindFormat(const File& file) {
  const std::string extension = Lower(file.Extension());
  for (const FormatEntry& format : Formats()) {
    if (std::ranges::count(format.extensions, extension) > 0) return &format;
  }
  return nullptr;
}

const FormatEntry& ChooseFormat(const std::optional<std::string>& name,
                                std::span<const File> files) {
  if (name) {
    const auto found = std::ranges::find(Formats(), Lower(*name), &FormatEntry::name);
    if (found != Formats().end()) return *found;
    Fail(sqlstate::kBadParameter, "There is no format '{}'. The formats are {}.", Excerpt(*name),
         FormatNames());
  }
  const FormatEntry& format = FormatOf(files.front());
  for (const File& file : files) {
    if (&FormatOf(file) != &format)
      Fail(sqlstate::kBadParameter, "'{}' and '{}' are in different formats", files.front().path,
           file.path);
  }
  return format;
}

void CheckOptions(const FormatEntry& format, const table::Properties& options) {
  std::vector<std::string> known = ScanOptions();
  known.insert(known.end(), format.options.begin(), format.options.end());
  CheckOptionKeys(options, known, format.name + " files");
}

bool IsFormat(std::string_view name) {
  return std::ranges::count(Formats(), Lower(name), &FormatEntry::name) > 0;
}

bool IsOption(const std::string& key) {
  const auto takes = [&](const FormatEntry& format) {
    return std::ranges::count(format.options, key) > 0;
  };
  return std::ranges::count(ScanOptions(), key) > 0 || std::ranges::any_of(Formats(), takes);
}

}  // namespace tarn::files
