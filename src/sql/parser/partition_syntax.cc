#include "sql/parser/partition_syntax.h"

#include "base/error.h"
#include "base/text.h"
#include "format/table/schema/alter.h"
#include "sql/parser/names.h"

namespace tarn::sql {

void AddPartitionSyntax(Grammar& grammar) {
  grammar.Add("TarnTransformName <- ReservedIdentifier");
  grammar.Add("TarnPartitionName <- 'AS' Identifier");
  grammar.Add(
      R"(TarnPartitionTerm <- (TarnTransformName Parens(List(TarnNumber / TarnColumnPath))) /
          TarnColumnPath)");
}

table::NewTable::PartitionTerm ParsePartitionTerm(const Syntax& term) {
  using enum table::Transform::Kind;
  static const std::map<std::string, table::Transform::Kind> kKinds = {
      {"identity", kIdentity}, {"bucket", kBucket}, {"truncate", kTruncate}, {"year", kYear},
      {"years", kYear},        {"month", kMonth},   {"months", kMonth},      {"day", kDay},
      {"days", kDay},          {"date", kDay},      {"hour", kHour},         {"hours", kHour},
      {"date_hour", kHour}};
  const auto name = term.Find("TarnTransformName");
  const auto found = kKinds.find(name ? Lower(name->Word()) : "identity");
  const bool has_width =
      found != kKinds.end() && (found->second == kBucket || found->second == kTruncate);
  if (found == kKinds.end() || term.All("TarnColumnPath").size() != 1 ||
      term.All("TarnNumber").size() != (has_width ? 1 : 0)) {
    term.Fail(sqlstate::kSyntax,
              "This {}(...) is not a valid partition transform. The transforms are year(c), "
              "month(c), day(c), hour(c), bucket(count, c) and truncate(width, c).",
              name.value().Word());
  }
  table::Transform transform{found->second};
  if (has_width) {
    transform.width = static_cast<int>(term.Get("TarnNumber").Integer(1, INT32_MAX, name->Word()));
  }
  return {term.Get("TarnColumnPath").Words(), transform};
}

std::string PartitionTermToSql(const table::Schema& schema, const table::PartitionField& field) {
  table::ColumnPath path = table::PathOf(schema, field.source_id);
  std::ranges::transform(path, path.begin(), Quoted);
  const table::Transform& transform = field.transform;
  if (transform.kind == table::Transform::kIdentity) return Join(path, ".");
  return Format("{}({}{})", Split(transform.ToString(), '[').front(),
                transform.width > 0 ? Format("{}, ", transform.width) : "", Join(path, "."));
}

}  // namespace tarn::sql
