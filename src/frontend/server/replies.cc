#include "frontend/server/replies.h"

#include <algorithm>
#include <cctype>

#include "base/sql_tokens.h"
#include "base/text.h"
#include "encoding/pgwire/message.h"
#include "encoding/pgwire/values.h"

namespace tarn::server {
namespace {

// How a column's values are encoded. The engine's text is quickest, so it is used wherever it
// equals PostgreSQL's.
enum class Source : uint8_t { kText, kJson, kLocalTime, kDatumText, kDatumBinary };

Source SourceOf(const Column& column, bool is_binary) {
  const DataType& type = column.data_type;
  if (pgwire::IsSentAsJson(type)) return Source::kJson;
  if (type.id == DataType::kText || type.id == DataType::kJson || type.id == DataType::kVariant)
    return Source::kText;
  if (is_binary) return Source::kDatumBinary;
  if (column.type == "TIMESTAMP WITH TIME ZONE") return Source::kLocalTime;
  const bool is_alike = type.id == DataType::kSmallInt || type.id == DataType::kInteger ||
                        type.id == DataType::kBigInt || type.id == DataType::kUuid;
  return is_alike ? Source::kText : Source::kDatumText;
}

// Whether the engine's text for `time` is exact. Before 1973 some zones' offsets had seconds, which
// that text leaves out.
bool PrintsExactly(const Datum& time) {
  constexpr int64_t kFirstMicros = 94'694'400'000'000;
  constexpr int64_t kLastMicros = 253'402'000'000'000'000;  // in 9999
  const int64_t micros = std::get<Datum::Timestamp>(time.value).micros;
  return micros >= kFirstMicros && micros <= kLastMicros;
}

void PutBytes(std::string& out, std::optional<std::string_view> bytes) {
  pgwire::Put<int32_t>(out, bytes ? bytes->size() : -1);
  if (bytes) out += *bytes;
}

void PutValue(std::string& out, Result& result, size_t i, Source source) {
  if (source == Source::kText) return PutBytes(out, result.Text(i));
  if (source == Source::kJson)
    return PutBytes(out, result.Json(i) == "null" ? std::nullopt : std::optional(result.Json(i)));
  const Datum& datum = result.Get(i);
  if (datum.is_null()) return PutBytes(out, std::nullopt);
  if (source == Source::kLocalTime && PrintsExactly(datum)) return PutBytes(out, result.Text(i));
  const auto append = source == Source::kDatumBinary ? pgwire::AppendBinary : pgwire::AppendText;
  pgwire::PutSized(out, 0, [&] { append(out, datum, result.columns()[i].data_type); });
}

// The statement's command: its first word, or two words for a command such as CREATE TABLE. A
// leading WITH clause is skipped before a write.
std::string VerbOf(const std::string& statement) {
  const bool has_with = TokenizeSql(statement, 1).at(0).Is("WITH");
  const std::vector<SqlToken> tokens = TokenizeSql(statement, has_with ? SIZE_MAX : 5);
  std::string verb(tokens[0].text);
  int depth = 0;
  for (const SqlToken& token : tokens) {
    depth += token.Is("(") ? 1 : token.Is(")") ? -1 : 0;
    if (has_with && depth == 0 && IsAmong(token.text, {"INSERT", "UPDATE", "DELETE", "MERGE"})) {
      verb = token.text;
      break;
    }
    if (IsAmong(verb, {"CREATE", "DROP", "REFRESH"}) && token.Is("MATERIALIZED")) {
      verb += " MATERIALIZED VIEW";
      break;
    }
    if (IsAmong(verb, {"CREATE", "ALTER", "DROP", "DISCARD", "DEALLOCATE"}) &&
        IsAmong(token.text, {"TABLE", "VIEW", "SCHEMA", "NAMESPACE", "DATABASE", "MACRO", "ALL"})) {
      verb += Format(" {}", token.text);
    }
  }
  std::ranges::transform(verb, verb.begin(), [](unsigned char c) { return std::toupper(c); });
  return verb;
}

// The command tag. Drivers read a row count only from tags that PostgreSQL itself sends.
std::string TagOf(const std::string& verb, const Result& result, int64_t rows) {
  if (!result.columns().empty()) return Format("SELECT {}", rows);
  const auto count = [&](const char* name) {
    return result.counts().contains(name) ? result.counts().at(name) : 0;
  };
  if (verb == "INSERT") return Format("INSERT 0 {}", count("inserted"));
  if (verb == "COPY") return Format("COPY {}", count("copied"));
  const int64_t changed = count("inserted") + count("updated") + count("deleted");
  if (IsAmong(verb, {"UPDATE", "DELETE"})) return Format("{} {}", verb, changed);
  if (IsAmong(verb, {"MERGE", "AUTO", "APPLY"})) return Format("MERGE {}", changed);
  if (verb == "CREATE TABLE" && result.counts().contains("inserted"))
    return Format("SELECT {}", changed);
  return verb == "END" ? "COMMIT" : verb == "ABORT" ? "ROLLBACK" : verb == "START" ? "BEGIN" : verb;
}

}  // namespace

void FormatCodes::CheckCount(size_t count) const {
  if (is_binary_.size() > 1 && is_binary_.size() != count)
    Fail(sqlstate::kProtocol, "Bind gives {} formats for {}", is_binary_.size(),
         Count(count, "value"));
}

void PutRowDescription(Channel& channel, const std::vector<Column>& columns,
                       const FormatCodes& formats) {
  std::string& out = channel.out();
  if (columns.empty()) return pgwire::PutMessage(out, 'n');
  formats.CheckCount(columns.size());
  if (columns.size() > INT16_MAX)
    Fail(sqlstate::kLimit, "A result may have at most {} columns here", INT16_MAX);
  pgwire::PutMessage(out, 'T', [&] {
    pgwire::Put<int16_t>(out, columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      const pgwire::Oid type = pgwire::OidOf(columns[i].data_type);
      pgwire::PutText(out, columns[i].name);
      out.append(6, '\0');  // no table OID or column number
      pgwire::Put(out, type);
      pgwire::Put(out, pgwire::SizeOf(type));
      pgwire::Put(out, pgwire::ModifierOf(columns[i].data_type));
      pgwire::Put<int16_t>(out, formats.IsBinary(i) ? 1 : 0);
    }
  });
}

int64_t SendRows(Channel& channel, Result& result, const FormatCodes& formats, int64_t max_rows) {
  if (result.columns().empty()) return 0;
  formats.CheckCount(result.columns().size());
  std::vector<Source> sources;
  for (const Column& column : result.columns())
    sources.push_back(SourceOf(column, formats.IsBinary(sources.size())));
  std::string& out = channel.out();
  int64_t rows = 0;
  for (; (max_rows <= 0 || rows < max_rows) && result.Next(); ++rows) {
    pgwire::PutMessage(out, 'D', [&] {
      pgwire::Put<int16_t>(out, sources.size());
      for (size_t i = 0; i < sources.size(); ++i) PutValue(out, result, i, sources[i]);
    });
    channel.FlushIfFull();
  }
  return rows;
}

void PutCompletion(Channel& channel, const Result& result, int64_t rows) {
  for (const std::string& warning : result.warnings()) channel.PutNotice(warning, true);
  const std::string verb = result.columns().empty() ? VerbOf(result.statement()) : "";
  // A command tag cannot say what these commands did, so the summary goes as a notice.
  if (IsAmong(verb, {"AUTO", "APPLY", "OPTIMIZE", "REORG", "RESTORE", "VACUUM"}))
    channel.PutNotice(result.summary(), false);
  pgwire::PutMessage(channel.out(), 'C',
                     [&] { pgwire::PutText(channel.out(), TagOf(verb, result, rows)); });
}

}  // namespace tarn::server
