#pragma once

#include <span>
#include <string_view>

// Lists the DuckDB functions that engine/duck/workarounds/replaced_functions.cc replaces, and
// checks at start-up that the replacements are in effect.
namespace tarn::duck {

// The commit of DuckDB 2.0.0. Another commit may have different bugs and different class layouts.
constexpr std::string_view kDuckDbSourceId = "d54cbbe3df";

// The symbols of the functions whose replacements call DuckDB's own definitions.
constexpr const char* kCreateBetween =
    "_ZN6duckdb22BoundBetweenExpression6CreateENS_10unique_ptrINS_10ExpressionESt14default_"
    "deleteIS2_ELb1EEES5_S5_bb";
constexpr const char* kCountExpressions =
    "_ZN6duckdb28CommonSubExpressionOptimizer16CountExpressionsERNS_10ExpressionERNS_"
    "19CSEReplacementStateE";
constexpr const char* kContainsToIn =
    "_ZN6duckdb22ContainsToInClauseRule5ApplyERNS_15LogicalOperatorERNS_6vectorISt17reference_"
    "wrapperINS_10ExpressionEELb1ESaIS6_EEERbb";
constexpr const char* kRemoveEmptyNeedle =
    "_ZN6duckdb22EmptyNeedleRemovalRule5ApplyERNS_15LogicalOperatorERNS_6vectorISt17reference_"
    "wrapperINS_10ExpressionEELb1ESaIS6_EEERbb";
constexpr const char* kSimplifyIn =
    "_ZN6duckdb26InClauseSimplificationRule5ApplyERNS_15LogicalOperatorERNS_6vectorISt17reference_"
    "wrapperINS_10ExpressionEELb1ESaIS6_EEERbb";
constexpr const char* kDefaultTryCast =
    "_ZN6duckdb16VectorOperations14DefaultTryCastERNS_6VectorES2_mPNSt7__cxx1112basic_"
    "stringIcSt11char_traitsIcESaIcEEEb";
constexpr const char* kConvertTimestamp =
    "_ZN6duckdb9Timestamp19TryConvertTimestampEPKcmRNS_16timestamp_base_tILl1000000ELb0EEEbNS_"
    "12optional_ptrIiLb1EEEb";
constexpr const char* kConvertZonedTimestamp =
    "_ZN6duckdb9Timestamp21TryConvertTimestampTZEPKcmRNS_16timestamp_base_tILl1000000ELb0EEEbRbRNS_"
    "8string_tENS_12optional_ptrIiLb1EEE";

// The symbols of other replaced functions, where they are too long to write in the list below.
constexpr const char* kRewriteInClause =
    "_ZN6duckdb16InClauseRewriter7RewriteENS_10unique_ptrINS_15LogicalOperatorESt14default_"
    "deleteIS2_ELb1EEE";
constexpr const char* kMoveUnaryMinus =
    "_ZN6duckdb18MoveUnaryMinusRule5ApplyERNS_15LogicalOperatorERNS_6vectorISt17reference_"
    "wrapperINS_10ExpressionEELb1ESaIS6_EEERbb";
constexpr const char* kPropagateTableFilter =
    "_ZN6duckdb20StatisticsPropagator20PropagateTableFilterENS_13ColumnBindingERNS_"
    "14BaseStatisticsERNS_11TableFilterE";

// The symbols of all the replaced functions.
constexpr const char* kReplacedSymbols[] = {
    kCreateBetween,
    kCountExpressions,
    kContainsToIn,
    kRemoveEmptyNeedle,
    kSimplifyIn,
    kDefaultTryCast,
    kConvertTimestamp,
    kConvertZonedTimestamp,
    kRewriteInClause,
    "_ZNK6duckdb13JoinHashTable26GetDictSurvivingIndexWidthEmRKNS_6VectorE",
    "_ZN6duckdb13JoinHashTable4HashERNS_9DataChunkERKNS_15SelectionVectorEmRNS_6VectorE",
    "_ZN6duckdb28ManagedAsyncWriteStreamQueue11AbortWritesEv",
    kMoveUnaryMinus,
    "_ZN6duckdb23OuterJoinSimplification24TryConvertLeftToAntiJoinERNS_21LogicalComparisonJoinE",
    "_ZN6duckdb6Parser15ParseColumnListERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
    kPropagateTableFilter};

// Fails unless the loaded DuckDB was built from the commit `source_id`, and calls Tarn's definition
// of each of `symbols` instead of DuckDB's definition.
void CheckRepairs(std::string_view source_id = kDuckDbSourceId,
                  std::span<const char* const> symbols = kReplacedSymbols);

}  // namespace tarn::duck
