// Definitions that take the place of faulty ones in the prebuilt DuckDB. The loader prefers them,
// since it comes to whatever links DuckDB before it comes to DuckDB. exports.map lists them too.
// 2.0.1 has none of these faults.

#include <duckdb/common/serializer/async_write_queue.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/execution/join_hashtable.hpp>
#include <duckdb/optimizer/outer_join_simplification.hpp>
#include <duckdb/optimizer/rule/move_constants.hpp>
#include <duckdb/optimizer/statistics_propagator.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <span>

// NOLINTBEGIN(readability-convert-member-functions-to-static): the signatures are DuckDB's
namespace duckdb {

// Its own waits for a write while it holds a lock that the write may need, so a statement that
// fails or is cancelled can hang. Letting the queued writes end is safe, as the caller then
// discards the file.
void ManagedAsyncWriteStreamQueue::AbortWrites() { Close(); }

// Its own skips the rows with null keys, and then gets the hash of a list wrong if it follows a
// constant, such as a partition's value.
void JoinHashTable::Hash(DataChunk& keys, const SelectionVector&, idx_t, Vector& hashes) {
  VectorOperations::Hash(keys.data.front(), hashes, keys.size());
  for (const Vector& key : std::span(keys.data).first(equality_types.size()).subspan(1))
    VectorOperations::CombineHash(hashes, key, keys.size());
}

// Its own keeps a column as indexes into the first chunk's dictionary, and fails at a chunk that
// has none.
uint8_t JoinHashTable::GetDictSurvivingIndexWidth(idx_t, const Vector&) const { return 0; }

// Its own also takes the right side's columns for null inside that side, and drops tests of them.
bool OuterJoinSimplification::TryConvertLeftToAntiJoin(LogicalComparisonJoin&) { return false; }

// Its own makes x > -c of -x < c, even where c is NaN.
unique_ptr<Expression> MoveUnaryMinusRule::Apply(LogicalOperator&, vector<reference<Expression>>&,
                                                 bool&, bool) {
  return nullptr;
}

// The caller would turn a filter that is never false into IS NOT NULL, though a null may pass it.
FilterPropagateResult StatisticsPropagator::PropagateTableFilter(ColumnBinding,
                                                                 BaseStatistics& stats,
                                                                 TableFilter& filter) {
  const FilterPropagateResult result = filter.Cast<ExpressionFilter>().CheckStatistics(stats);
  return result == FilterPropagateResult::FILTER_TRUE_OR_NULL
             ? FilterPropagateResult::NO_PRUNING_POSSIBLE
             : result;
}

}  // namespace duckdb
// NOLINTEND(readability-convert-member-functions-to-static)
