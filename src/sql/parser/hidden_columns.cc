#include "sql/parser/hidden_columns.h"

#include "engine/duck/query/query.h"
#include "sql/parser/relation_syntax.h"

namespace tarn::sql {
namespace {

// Only a plain * can exclude the added columns. COLUMNS(...) or a nested * would select them too.
bool HasOnlyPlainStars(const dd::SelectNode& query) {
  bool is_plain = true;
  for (const ParsedExpr& item : query.select_list) {
    dd::ParsedExpressionIterator::VisitExpression<dd::StarExpression>(
        *item, [&](const dd::StarExpression& star) {
          is_plain &= &star == item.get() && !star.IsColumns();
        });
  }
  return is_plain;
}

// Whether the query groups or deduplicates rows, in which case more columns would change its rows.
bool CombinesRows(const dd::SelectNode& query) {
  return !query.groups.group_expressions.empty() ||
         query.aggregate_handling == dd::AggregateHandling::FORCE_AGGREGATES ||
         std::ranges::any_of(query.modifiers, [](const auto& modifier) {
           return modifier->type == dd::ResultModifierType::DISTINCT_MODIFIER;
         });
}

// Finds the source in `ref`. If the source is in a subquery and `may_widen` is set, adds the
// columns to the subquery. Returns the source or that subquery, or null if neither has the columns.
const dd::TableRef* Expose(dd::TableRef& ref, const HiddenColumns& columns, bool may_widen) {
  if (columns.is_source(ref)) return &ref;
  if (ref.type == dd::TableReferenceType::JOIN) {
    const dd::TableRef* left = Expose(*ref.Cast<dd::JoinRef>().left, columns, may_widen);
    return left != nullptr || !columns.may_be_joined
               ? left
               : Expose(*ref.Cast<dd::JoinRef>().right, columns, may_widen);
  }
  if (ref.type != dd::TableReferenceType::SUBQUERY || !may_widen) return nullptr;
  dd::QueryNode& node = *ref.Cast<dd::SubqueryRef>().subquery->node;
  return node.type == dd::QueryNodeType::SELECT_NODE &&
                 SelectHidden(node.Cast<dd::SelectNode>(), columns)
             ? &ref
             : nullptr;
}

}  // namespace

bool SelectHidden(dd::SelectNode& query, const HiddenColumns& columns) {
  if (!query.from_table || CombinesRows(query)) return false;
  const dd::TableRef* source = Expose(*query.from_table, columns, HasOnlyPlainStars(query));
  if (source == nullptr) return false;
  const bool is_subquery = source->type == dd::TableReferenceType::SUBQUERY;
  for (const ParsedExpr& item : query.select_list) {
    if (!is_subquery || item->GetExpressionClass() != dd::ExpressionClass::STAR) continue;
    auto& star = item->Cast<dd::StarExpression>();
    if (!star.RelationName().empty() && star.RelationName() != source->alias) continue;
    for (const char* alias : columns.aliases)
      star.ExcludeListMutable().insert(dd::QualifiedColumnName(Identifier(alias)));
  }
  for (size_t i = 0; i < columns.names.size(); ++i) {
    ParsedExpr column = is_subquery
                            ? duck::Column(columns.aliases[i])
                            : dd::make_uniq<dd::ColumnRefExpression>(Identifier(columns.names[i]),
                                                                     Identifier(AliasOf(*source)));
    query.select_list.push_back(duck::Named(std::move(column), columns.aliases[i]));
  }
  return true;
}

}  // namespace tarn::sql
