#include "connector/postgres/column_types.h"

#include "base/limits.h"
#include "connector/text_values.h"

namespace tarn::connector::postgres {
namespace {

using table::TypeId;

constexpr int64_t kIntervalOid = 1186;
constexpr int64_t kNumericOid = 1700;
constexpr int64_t kTextOid = 25;
constexpr int64_t kVarcharOid = 1043;

// The built-in types that have a counterpart, by OID.
constexpr std::pair<int64_t, TypeId> kBuiltIns[] = {
    {16, TypeId::kBoolean},       {17, TypeId::kBinary}, {20, TypeId::kLong},
    {21, TypeId::kInt},           {23, TypeId::kInt},    {26, TypeId::kLong},
    {114, TypeId::kVariant},      {700, TypeId::kFloat}, {701, TypeId::kDouble},
    {1082, TypeId::kDate},        {1083, TypeId::kTime}, {1114, TypeId::kTimestamp},
    {1184, TypeId::kTimestampTz}, {2950, TypeId::kUuid}, {3802, TypeId::kVariant}};

// An array whose items are not separated by commas, such as box[], stays text.
constexpr const char* kTypesQuery = R"(
    SELECT oid, typbasetype, typtypmod,
           CASE WHEN typoutput = 'array_out'::regproc AND typdelim = ',' THEN typelem ELSE 0 END,
           CASE WHEN typtype = 'e' THEN (
             SELECT coalesce(json_agg(json_build_array(e.oid, e.xmin, enumlabel) ORDER BY e.oid), '[]')
             FROM pg_enum e WHERE enumtypid = t.oid) ELSE 'null' END,
           coalesce((SELECT json_agg(json_build_array(attnum, attname, atttypid::int8, atttypmod)
                                     ORDER BY attnum)
                     FROM pg_attribute
                     WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped), 'null'),
           CASE WHEN oid = 'money'::regtype THEN current_setting('lc_monetary') ELSE (
             SELECT string_agg(e.xmin || enumlabel, ' ' ORDER BY e.oid)
             FROM pg_range JOIN pg_enum e ON enumtypid = rngsubtype
             WHERE t.oid IN (rngtypid, rngmultitypid)) END
    FROM pg_type t WHERE oid = ANY($1::oid[]))";

// A modifier holds the precision, and a scale that may be negative or above the precision.
std::optional<table::Type> BoundedDecimal(int modifier) {
  constexpr int kHeaderBytes = 4;
  constexpr int kMaxDigits = 38;
  if (modifier < kHeaderBytes) return std::nullopt;
  const int precision = (modifier - kHeaderBytes) >> 16;
  const int scale = (((modifier - kHeaderBytes) & 0x7FF) ^ 0x400) - 0x400;
  const int digits = std::max(precision, scale) - std::min(scale, 0);
  if (digits > kMaxDigits) return std::nullopt;
  return table::Type{.id = TypeId::kDecimal, .width = digits, .scale = std::max(scale, 0)};
}

}  // namespace

ColumnTypes::ColumnTypes(Connection& connection, std::set<int64_t> oids) {
  while (!oids.empty()) {
    std::vector<std::string> wanted;
    for (const int64_t oid : std::exchange(oids, {})) {
      if (oid != 0 && types_.try_emplace(oid).second) wanted.push_back(std::to_string(oid));
    }
    if (wanted.empty()) break;
    for (const Connection::Row& row : connection.Query(kTypesQuery, {ArrayOf(wanted)})) {
      const Type& type =
          types_[ToInteger(row[0])] = {.base = ToInteger(row[1]),
                                       .base_modifier = static_cast<int>(ToInteger(row[2])),
                                       .element = ToInteger(row[3]),
                                       .labels = ParseJson(row[4]),
                                       .fields = ParseJson(row[5]),
                                       .spelling = row[6]};
      oids.insert({type.base, type.element});
      for (const Json& field : type.fields) oids.insert(field.at(2).get<int64_t>());
    }
  }
}

table::Type ColumnTypes::Map(int64_t oid, int modifier, int depth, Column& column,
                             std::string& text) const {
  const Type& type = types_.at(oid);
  if (type.base != 0) return Map(type.base, type.base_modifier, depth, column, text);
  // A varchar becomes text, or a longer varchar, with no change to its values.
  text += Format("{} {}", oid == kVarcharOid ? kTextOid : oid, type.spelling);
  if (depth + 2 >= limits::kTypeDepth) return {TypeId::kString};
  if (type.element != 0) {
    return {.id = TypeId::kList,
            .children = {
                {.name = "element", .type = Map(type.element, modifier, depth + 1, column, text)}}};
  }
  if (type.fields.is_array()) {
    table::Type record{TypeId::kStruct};
    for (const Json& field : type.fields) {
      text += Format("{}:{} ", field.at(0).dump(), field.at(1).dump());
      record.children.push_back(
          {.name = field.at(1), .type = Map(field.at(2), field.at(3), depth + 1, column, text)});
    }
    return record;
  }
  if (type.labels.is_array() && depth > 0) text += type.labels.dump();
  if (oid == kIntervalOid) return IntervalType();
  if (oid == kNumericOid) {
    if (const std::optional<table::Type> decimal = BoundedDecimal(modifier)) return *decimal;
    column.is_unbounded = true;
    return {.id = TypeId::kDecimal, .width = 38, .scale = 18};
  }
  for (const auto& [built_in, id] : kBuiltIns) {
    if (built_in == oid) return {id};
  }
  return {TypeId::kString};
}

Json ColumnTypes::Describe(int64_t oid, int modifier, Column& column) const {
  std::string text;
  column.type = Map(oid, modifier, 0, column, text);
  while (types_.at(oid).base != 0) oid = types_.at(oid).base;
  const Json& labels = types_.at(oid).labels;
  if (!labels.is_array()) return {{"text", text}};
  std::vector<std::string>& sorted = column.labels.emplace();
  for (const Json& label : labels) sorted.push_back(label.at(2));
  std::ranges::sort(sorted);
  return {{"text", text}, {"labels", labels}};
}

}  // namespace tarn::connector::postgres
