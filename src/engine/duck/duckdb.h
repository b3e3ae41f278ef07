#pragma once

// The commonly used DuckDB headers, in one place so that they can be precompiled, and short names
// for DuckDB's commonest types.

#include <algorithm>
#include <atomic>
#include <duckdb.hpp>
#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/copy_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/common/file_system.hpp>
#include <duckdb/common/multi_file/multi_file_function.hpp>
#include <duckdb/common/multi_file/multi_file_reader.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/common/types/column/column_data_collection.hpp>
#include <duckdb/common/types/uuid.hpp>
#include <duckdb/common/vector/flat_vector.hpp>
#include <duckdb/common/vector/list_vector.hpp>
#include <duckdb/common/vector/map_vector.hpp>
#include <duckdb/common/vector/string_vector.hpp>
#include <duckdb/common/vector/struct_vector.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/execution/operator/projection/physical_projection.hpp>
#include <duckdb/execution/physical_operator.hpp>
#include <duckdb/execution/physical_plan_generator.hpp>
#include <duckdb/function/copy_function.hpp>
#include <duckdb/function/create_sort_key.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/function/scalar/struct_utils.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_context_state.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/main/parse_iterator.hpp>
#include <duckdb/main/query_result_stream.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/parallel/task_executor.hpp>
#include <duckdb/parallel/task_scheduler.hpp>
#include <duckdb/parallel/thread_context.hpp>
#include <duckdb/parser/expression/list.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/insert_query_node.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <duckdb/parser/tableref/list.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_between_expression.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/filter/table_filter_functions.hpp>
#include <duckdb/planner/operator/logical_extension_operator.hpp>
#include <duckdb/planner/operator/logical_get.hpp>
#include <duckdb/planner/operator/logical_projection.hpp>
#include <duckdb/storage/buffer_manager.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/storage/statistics/numeric_stats.hpp>
#include <duckdb/storage/storage_extension.hpp>
#include <duckdb/storage/table_storage_info.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace tarn {

namespace dd = ::duckdb;

using dd::ClientContext;
using dd::DataChunk;
using dd::FlatVector;
using dd::Identifier;
using dd::idx_t;
using dd::LogicalType;
using dd::LogicalTypeId;
using dd::SelectionVector;
using dd::string_t;
using dd::Value;
using dd::Vector;

using BoundExpr = dd::unique_ptr<dd::Expression>;
using ParsedExpr = dd::unique_ptr<dd::ParsedExpression>;
using QueryNodePtr = dd::unique_ptr<dd::QueryNode>;
using TableRefPtr = dd::unique_ptr<dd::TableRef>;
using Types = dd::vector<LogicalType>;

// A short string is stored inside its string_t, so the view is valid only until `text` is moved or
// destroyed.
inline std::string_view View(const string_t& text) { return {text.GetData(), text.GetSize()}; }

}  // namespace tarn
