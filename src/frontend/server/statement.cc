#include "frontend/server/statement.h"

#include <algorithm>

#include "base/error.h"
#include "base/sql_tokens.h"
#include "base/text.h"
#include "encoding/pgwire/values.h"

namespace tarn::server {
namespace {

constexpr pgwire::Oid kUnknownOid = 705;

// False if `text` may be a number, a date, a time, an array or bytes, which a cast might read
// differently from PostgreSQL.
bool IsPlain(std::string_view text) { return Trim(text).find_first_of("0123456789+-.{\\") != 0; }

// Tarn's timestamps may have nanoseconds, but PostgreSQL's cannot.
bool HasNanoseconds(const Datum& value) {
  const auto* text = std::get_if<std::string>(&value.value);
  const size_t point = text != nullptr ? text->find('.') : std::string::npos;
  return point != std::string::npos &&
         std::min(text->find_first_not_of("0123456789", point + 1), text->size()) > point + 7;
}

// A parameter is JSON only if the client says so. Otherwise it stays text, as a literal would.
pgwire::Oid InferredOid(const DataType& type) {
  const bool is_json = pgwire::IsSentAsJson(type) || type.id == DataType::kVariant;
  return is_json ? pgwire::kTextOid : pgwire::OidOf(type);
}

}  // namespace

PreparedStatement::PreparedStatement(Session& session, std::string_view sql,
                                     std::vector<pgwire::Oid> types)
    : oids_(std::move(types)) {
  std::ranges::replace(oids_, kUnknownOid, 0);
  const std::vector<SqlToken> tokens = TokenizeSql(sql);
  if (std::ranges::all_of(tokens, [](const SqlToken& token) { return token.Is(";"); })) return;
  prepared_ = session.Prepare(sql);
  oids_.resize(std::max(oids_.size(), prepared_->parameters().size()));
  ends_transaction_ = tokens[0].Is("COMMIT") || tokens[0].Is("END") || tokens[0].Is("ROLLBACK") ||
                      tokens[0].Is("ABORT");
}

bool PreparedStatement::NeedsTypes(const std::vector<Argument>& arguments) const {
  if (arguments.size() != oids_.size()) {
    Fail(sqlstate::kProtocol, "The statement takes {}, but Bind gives {}",
         Count(oids_.size(), "parameter"), arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto& [bytes, is_binary] = arguments[i];
    if (oids_[i] == 0 && bytes && (is_binary || !IsPlain(*bytes))) return true;
  }
  return false;
}

void PreparedStatement::InferTypes(Session& session) {
  std::vector<DataType> inferred;
  if (prepared_) inferred = session.InferParameters(*prepared_, types());
  inferred.resize(oids_.size());
  for (size_t i = 0; i < oids_.size(); ++i) {
    if (oids_[i] == 0) oids_[i] = InferredOid(inferred[i]);
  }
}

std::vector<Column> PreparedStatement::Describe(Session& session) const {
  if (!prepared_) return {};
  const std::vector<DataType> declared = types();
  std::vector<Datum> values(prepared_->parameters().size());
  try {
    return session.Describe(*prepared_, values, declared);
  } catch (const Error&) {
    // Some functions need a value when they are bound, such as the digits of round().
    for (size_t i = 0; i < values.size(); ++i) {
      const DataType::Id id = declared[i].id;
      if (id == DataType::kText || (id >= DataType::kSmallInt && id <= DataType::kBigInt))
        values[i] = {"1"};
    }
    return session.Describe(*prepared_, values, declared);
  }
}

std::vector<DataType> PreparedStatement::types(const std::vector<Datum>& values) const {
  std::vector<DataType> types;
  for (const pgwire::Oid oid : oids_) types.push_back(pgwire::DataTypeOf(oid));
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_time = types[i].id >= DataType::kTime && types[i].id <= DataType::kTimestampTz;
    if (is_time && HasNanoseconds(values[i])) types[i] = {};
  }
  return types;
}

std::vector<Datum> PreparedStatement::Read(const std::vector<Argument>& arguments) const {
  std::vector<Datum> values(prepared_ ? prepared_->parameters().size() : 0);
  for (size_t i = 0; i < values.size(); ++i) {
    const auto& [bytes, is_binary] = arguments[i];
    if (!bytes) continue;
    try {
      values[i] = is_binary ? pgwire::ReadBinary(*bytes, oids_[i])
                            : pgwire::ReadText(*bytes, pgwire::DataTypeOf(oids_[i]));
    } catch (const Error& error) {
      Fail(error.sqlstate(), "Cannot use the parameter ${}. {}", i + 1, error.message());
    }
  }
  return values;
}

}  // namespace tarn::server
