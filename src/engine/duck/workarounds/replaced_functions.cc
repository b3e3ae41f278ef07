// Definitions that replace buggy functions in the prebuilt DuckDB library. The dynamic loader
// prefers these definitions, because it searches the module that links DuckDB before DuckDB itself.
// exports.map and engine/duck/workarounds/repairs.h list the same functions, and start-up checks
// that each replacement is in effect.

#include <dlfcn.h>

#include <duckdb/common/serializer/async_write_queue.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/execution/join_hashtable.hpp>
#include <duckdb/optimizer/cse_optimizer.hpp>
#include <duckdb/optimizer/in_clause_rewriter.hpp>
#include <duckdb/optimizer/outer_join_simplification.hpp>
#include <duckdb/optimizer/rule/contains_to_in_clause.hpp>
#include <duckdb/optimizer/rule/empty_needle_removal.hpp>
#include <duckdb/optimizer/rule/in_clause_simplification.hpp>
#include <duckdb/optimizer/rule/move_constants.hpp>
#include <duckdb/optimizer/statistics_propagator.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/create_statement.hpp>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <span>

#include "engine/duck/workarounds/repairs.h"
#include "engine/duck/workarounds/timestamp_casts.h"

// NOLINTBEGIN(readability-convert-member-functions-to-static): the signatures are DuckDB's
namespace duckdb {
namespace {

namespace duck = tarn::duck;

// DuckDB's own definition of a function. A method takes its object as its first argument.
template <typename Signature>
Signature* Original(const char* symbol) {
  return reinterpret_cast<Signature*>(dlsym(RTLD_NEXT, symbol));
}

using ApplyRule = unique_ptr<Expression>(Rule*, LogicalOperator&, vector<reference<Expression>>&,
                                         bool&, bool);

bool IsInList(const Expression& expr) {
  return expr.GetExpressionType() == ExpressionType::COMPARE_IN ||
         expr.GetExpressionType() == ExpressionType::COMPARE_NOT_IN;
}

// Whether the later children of `expr` are evaluated only for the rows that the earlier children
// leave undecided.
bool ShortCircuits(const Expression& expr) {
  return expr.GetExpressionClass() == ExpressionClass::BOUND_CONJUNCTION ||
         expr.GetExpressionClass() == ExpressionClass::BOUND_CASE ||
         expr.GetExpressionType() == ExpressionType::OPERATOR_COALESCE;
}

// Rewrites the IN lists whose left side is safe to evaluate for every row, and more than once.
// Returns whether `expr` still contains a list that was not rewritten.
bool RewriteInLists(InClauseRewriter& rewriter, unique_ptr<Expression>& expr, bool is_guarded,
                    bool is_in_try) {
  is_in_try |= expr->GetExpressionType() == ExpressionType::OPERATOR_TRY;
  bool has_list = false;
  bool is_child_guarded = is_guarded;
  ExpressionIterator::EnumerateChildren(*expr, [&](unique_ptr<Expression>& child) {
    has_list |= RewriteInLists(rewriter, child, is_child_guarded, is_in_try);
    is_child_guarded |= ShortCircuits(*expr);
  });
  if (!IsInList(*expr)) return has_list;
  auto& list = expr->Cast<BoundOperatorExpression>();
  const Expression& left = *list.GetChildren()[0];
  // VisitReplace would go on to rewrite the lists within this one.
  if (has_list || is_in_try || left.IsVolatile() || (is_guarded && left.CanThrow())) return true;
  unique_ptr<Expression> rewritten = rewriter.VisitReplace(list, &expr);
  if (!rewritten) return true;
  expr = std::move(rewritten);
  return false;
}

}  // namespace

// DuckDB parses a type name by wrapping it in a CREATE TABLE statement, which Tarn's grammar would
// turn into a Tarn command. The grammar leaves CREATE TEMPORARY TABLE to DuckDB.
ColumnList Parser::ParseColumnList(const string& column_list) {
  Parser inner(options);
  inner.ParseQuery("CREATE TEMPORARY TABLE t (" + column_list + ")");
  if (inner.statements.size() != 1) throw ParserException("This is not a list of columns");
  return std::move(
      inner.statements[0]->Cast<CreateStatement>().info->Cast<CreateTableInfo>().columns);
}

// DuckDB 2.0.1 fixes all of the bugs below, except the bug with COALESCE.

// DuckDB's version waits for a write while it holds a lock that the write may need, so a statement
// that fails or is cancelled can hang. Letting the queued writes end is safe, as the caller then
// discards the file.
void ManagedAsyncWriteStreamQueue::AbortWrites() { Close(); }

// DuckDB's version skips the rows with null keys, and then gets the hash of a list wrong if it
// follows a constant, such as a partition's value.
void JoinHashTable::Hash(DataChunk& keys, const SelectionVector&, idx_t, Vector& hashes) {
  VectorOperations::Hash(keys.data.front(), hashes, keys.size());
  for (const Vector& key : std::span(keys.data).first(equality_types.size()).subspan(1))
    VectorOperations::CombineHash(hashes, key, keys.size());
}

// DuckDB's version keeps a column as indexes into the first chunk's dictionary, and fails at a
// chunk that has none.
uint8_t JoinHashTable::GetDictSurvivingIndexWidth(idx_t, const Vector&) const { return 0; }

// DuckDB's version treats the right side's columns as null even within the right side, and drops
// conditions on those columns.
bool OuterJoinSimplification::TryConvertLeftToAntiJoin(LogicalComparisonJoin&) { return false; }

// DuckDB's version rewrites -x < c as x > -c, even if c is NaN.
unique_ptr<Expression> MoveUnaryMinusRule::Apply(LogicalOperator&, vector<reference<Expression>>&,
                                                 bool&, bool) {
  return nullptr;
}

// DuckDB's caller would turn a filter that is never false into IS NOT NULL, even though a null may
// pass the filter.
FilterPropagateResult StatisticsPropagator::PropagateTableFilter(ColumnBinding,
                                                                 BaseStatistics& stats,
                                                                 TableFilter& filter) {
  const FilterPropagateResult result = filter.Cast<ExpressionFilter>().CheckStatistics(stats);
  return result == FilterPropagateResult::FILTER_TRUE_OR_NULL
             ? FilterPropagateResult::NO_PRUNING_POSSIBLE
             : result;
}

// DuckDB's fast path for a BETWEEN in a filter fails on a struct or a list. A query need not
// contain BETWEEN to hit this, since the optimiser also merges two comparisons into a BETWEEN.
unique_ptr<Expression> BoundBetweenExpression::Create(unique_ptr<Expression> input,
                                                      unique_ptr<Expression> lower,
                                                      unique_ptr<Expression> upper,
                                                      bool lower_inclusive, bool upper_inclusive) {
  static const auto kOriginal = Original<decltype(Create)>(duck::kCreateBetween);
  const bool is_nested = input->GetReturnType().IsNested();
  unique_ptr<Expression> between = kOriginal(std::move(input), std::move(lower), std::move(upper),
                                             lower_inclusive, upper_inclusive);
  if (is_nested)
    between->Cast<BoundFunctionExpression>().FunctionMutable().SetSelectCallback(nullptr);
  return between;
}

// DuckDB's version turns any long IN list into a join. The join evaluates the list's left side for
// every row, outside any TRY or CASE that guards the list.
unique_ptr<LogicalOperator> InClauseRewriter::Rewrite(unique_ptr<LogicalOperator> op) {
  if (op->type == LogicalOperatorType::LOGICAL_PROJECTION ||
      op->type == LogicalOperatorType::LOGICAL_FILTER) {
    current_op = op.get();
    std::swap(root, op->children[0]);  // VisitReplace puts its joins on top of `root`.
    for (unique_ptr<Expression>& expr : op->expressions) RewriteInLists(*this, expr, false, false);
    std::swap(root, op->children[0]);
  }
  for (unique_ptr<LogicalOperator>& child : op->children) child = Rewrite(std::move(child));
  return op;
}

// DuckDB's version hoists a repeated expression out of the TRY or the COALESCE that guards it.
void CommonSubExpressionOptimizer::CountExpressions(Expression& expr, CSEReplacementState& state) {
  static const auto kOriginal =
      Original<void(CommonSubExpressionOptimizer*, Expression&, CSEReplacementState&)>(
          duck::kCountExpressions);
  const ExpressionType type = expr.GetExpressionType();
  if (type == ExpressionType::OPERATOR_TRY) return;
  if (type == ExpressionType::OPERATOR_COALESCE && expr.CanThrow())
    return CountExpressions(*expr.Cast<BoundOperatorExpression>().GetChildren()[0], state);
  kOriginal(this, expr, state);
}

// DuckDB's version drops a TRY_CAST on the left of IN, and with it the nulls that the cast gives.
unique_ptr<Expression> InClauseSimplificationRule::Apply(LogicalOperator& op,
                                                         vector<reference<Expression>>& bindings,
                                                         bool& changes_made, bool is_root) {
  static const auto kOriginal = Original<ApplyRule>(duck::kSimplifyIn);
  const Expression& left = *bindings[0].get().Cast<BoundOperatorExpression>().GetChildren()[0];
  if (BoundCastExpression::IsCast(left) &&
      BoundCastExpression::IsTryCast(left.Cast<BoundFunctionExpression>()))
    return nullptr;
  return kOriginal(this, op, bindings, changes_made, is_root);
}

// With DuckDB's version, searching an empty list for a null gives null instead of false.
unique_ptr<Expression> ContainsToInClauseRule::Apply(LogicalOperator& op,
                                                     vector<reference<Expression>>& bindings,
                                                     bool& changes_made, bool is_root) {
  static const auto kOriginal = Original<ApplyRule>(duck::kContainsToIn);
  const Expression& searched = *bindings[0].get().Cast<BoundFunctionExpression>().GetChildren()[0];
  Value list;
  if (searched.GetReturnType().id() == LogicalTypeId::LIST &&
      ExpressionExecutor::TryEvaluateScalar(GetContext(), searched, list) && !list.IsNull() &&
      ListValue::GetChildren(list).empty())
    return nullptr;
  return kOriginal(this, op, bindings, changes_made, is_root);
}

// DuckDB's version assumes that every list and map contains '', as every string does.
unique_ptr<Expression> EmptyNeedleRemovalRule::Apply(LogicalOperator& op,
                                                     vector<reference<Expression>>& bindings,
                                                     bool& changes_made, bool is_root) {
  static const auto kOriginal = Original<ApplyRule>(duck::kRemoveEmptyNeedle);
  const Expression& searched = *bindings[0].get().Cast<BoundFunctionExpression>().GetChildren()[0];
  if (searched.GetReturnType().IsNested()) return nullptr;
  return kOriginal(this, op, bindings, changes_made, is_root);
}

// DuckDB calls this function to convert JSON strings. See duck::SessionTimestamps.
bool VectorOperations::DefaultTryCast(Vector& source, Vector& result, idx_t count,
                                      string* error_message, bool strict) {
  static const auto kOriginal = Original<decltype(DefaultTryCast)>(duck::kDefaultTryCast);
  const auto* session = duck::SessionTimestamps::Current();
  if (session == nullptr || !duck::IsTimestamp(result.GetType()))
    return kOriginal(source, result, count, error_message, strict);
  return TryCast(session->context, source, result, count, error_message, strict);
}

// DuckDB calls this function to convert CSV cells, and DuckDB's version would ignore an offset.
TimestampCastResult Timestamp::TryConvertTimestamp(const char* str, idx_t len, timestamp_t& result,
                                                   const bool use_offset,
                                                   optional_ptr<int32_t> nanos, bool strict) {
  static const auto kOriginal =
      Original<TimestampCastResult(const char*, idx_t, timestamp_t&, bool, optional_ptr<int32_t>,
                                   bool)>(duck::kConvertTimestamp);
  const auto* session = duck::SessionTimestamps::Current();
  if (session == nullptr || use_offset || nanos || strict)
    return kOriginal(str, len, result, use_offset, nanos, strict);
  return session->ParseLocal({str, len}, result) ? TimestampCastResult::SUCCESS
                                                 : TimestampCastResult::ERROR_INCORRECT_FORMAT;
}

// Every cast from text to a timestamp calls this function. DuckDB's version mistakes an offset that
// follows a space, as in Snowflake's "10:00:00 -0700", for the name of a zone.
TimestampCastResult Timestamp::TryConvertTimestampTZ(const char* str, idx_t len,
                                                     timestamp_t& result, const bool use_offset,
                                                     bool& has_offset, string_t& tz,
                                                     optional_ptr<int32_t> nanos) {
  static const auto kOriginal =
      Original<decltype(TryConvertTimestampTZ)>(duck::kConvertZonedTimestamp);
  const TimestampCastResult outcome =
      kOriginal(str, len, result, use_offset, has_offset, tz, nanos);
  if (tz.Empty()) return outcome;
  const std::string_view text(str, len);
  const size_t space = text.rfind(' ', text.find_last_not_of(' '));
  if (space == std::string_view::npos || text.find_first_of("+-Z", space) != space + 1)
    return outcome;
  const string joined = string(text).erase(space, 1);
  timestamp_t instant;
  bool is_offset = false;
  string_t name(nullptr, 0);
  if (kOriginal(joined.data(), joined.size(), instant, use_offset, is_offset, name, nanos) !=
          TimestampCastResult::SUCCESS ||
      !is_offset)
    return outcome;
  result = instant;
  has_offset = true;
  tz = name;
  return TimestampCastResult::SUCCESS;
}

}  // namespace duckdb
// NOLINTEND(readability-convert-member-functions-to-static)
