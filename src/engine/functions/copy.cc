// COPY ... TO for queries that return variants.

#include <duckdb/parser/parsed_data/copy_info.hpp>
#include <duckdb/planner/operator/logical_copy_to_file.hpp>
#include <duckdb/planner/planner_extension.hpp>
#include <filesystem>

#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/io/parquet_writer.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/vectors.h"
#include "engine/functions/functions.h"
#include "engine/functions/registration.h"
#include "io/storage/path.h"

namespace tarn::functions {
namespace {

constexpr const char* kAsJson = "tarn_variants_as_json";
constexpr const char* kWriter = "tarn_parquet";

BoundExpr BindAsJson(dd::FunctionBindExpressionInput& input) {
  BoundExpr& value = input.children[0];
  if (!duck::HasVariant(value->GetReturnType())) return std::move(value);
  const LogicalType type = duck::ReplaceVariants(value->GetReturnType(), LogicalType::JSON());
  return dd::BoundCastExpression::AddCastToType(input.context, std::move(value), type);
}

struct Plan final : dd::TableFunctionData {
  std::vector<table::Field> fields;
  duck::ParquetOptions options{.file_bytes = INT64_MAX};
};

struct File final : dd::GlobalFunctionData {
  File(ClientContext& context, const Plan& plan, const duck::ParquetOptions& options)
      : pending(duck::StoreOf(context)), writer(context, plan.fields, options, pending) {}

  table::PendingFiles pending;
  duck::ParquetWriter writer;
};

struct RowGroup final : dd::PreparedBatchData {
  duck::RowGroup rows;
};

dd::unique_ptr<dd::FunctionData> BindWriter(ClientContext&, dd::CopyFunctionBindInput& input,
                                            const dd::vector<Identifier>& names,
                                            const Types& types) {
  auto plan = dd::make_uniq<Plan>();
  for (size_t i = 0; i < names.size(); ++i)
    plan->fields.push_back(duck::ToField(names[i].GetIdentifierName(), types[i]));
  table::CheckSchema({plan->fields});
  int last_id = 0;
  table::AssignIds(plan->fields, last_id);
  table::EditEachField(plan->fields,
                       [](table::Field& field) { field.stored_id = table::kNoStoredId; });
  for (const auto& [name, values] : input.info.options) {
    const std::string text = values.empty() ? "" : values[0].ToString();
    if (name == "shredding") {
      plan->options.shredding = table::ReadShredding({{table::kShreddingKey, text}});
    } else if (name == "compression" || name == "codec") {
      plan->options.codec = text;
    } else {
      Fail(sqlstate::kUnsupported, "COPY of a VARIANT to Parquet does not take the option {}",
           name.GetIdentifierName());
    }
  }
  return plan;
}

// A COPY function that writes through duck::ParquetWriter. DuckDB's writer accepts variants only at
// the top level, and only as DuckDB's built-in VARIANT type.
dd::CopyFunction Writer() {
  dd::CopyFunction writer(kWriter);
  writer.extension = "parquet";
  writer.copy_to_bind = BindWriter;
  writer.copy_to_initialize_global =
      [](ClientContext& context, dd::FunctionData& plan,
         const std::string& path) -> dd::unique_ptr<dd::GlobalFunctionData> {
    duck::ParquetOptions options = plan.Cast<Plan>().options;
    options.path = storage::IsS3(path) ? path : std::filesystem::absolute(path).string();
    // COPY has already decided that a file at this path may be replaced.
    duck::StoreOf(context).Remove(*options.path);
    return dd::make_uniq<File>(context, plan.Cast<Plan>(), options);
  };
  writer.desired_batch_size = [](ClientContext&, dd::FunctionData&) {
    return dd::optional_idx(duck::kRowGroupRows);
  };
  writer.prepare_batch = [](ClientContext& context, dd::FunctionData& plan, dd::GlobalFunctionData&,
                            duck::RowGroup rows) -> dd::unique_ptr<dd::PreparedBatchData> {
    const Types types = duck::ToDuck(plan.Cast<Plan>().fields);
    duck::RowBuffer stored;
    for (DataChunk& chunk : rows->Chunks()) {
      DataChunk cast;
      cast.Initialize(context, types);
      for (size_t i = 0; i < types.size(); ++i)
        dd::VectorOperations::Cast(context, chunk.data[i], cast.data[i], chunk.size());
      cast.CheckCardinality(chunk.size());
      stored.Append(context, cast);
    }
    auto group = dd::make_uniq<RowGroup>();
    group->rows = stored.Take();
    return group;
  };
  writer.flush_batch = [](ClientContext&, dd::FunctionData&, dd::GlobalFunctionData& file,
                          dd::PreparedBatchData& group) {
    file.Cast<File>().writer.Write(std::move(group.Cast<RowGroup>().rows));
  };
  writer.copy_to_finalize = [](ClientContext&, dd::FunctionData&, dd::GlobalFunctionData& file) {
    file.Cast<File>().writer.Finish();
    file.Cast<File>().pending.Keep();
  };
  return writer;
}

// Switches a COPY to Tarn's Parquet writer if the query returns variants. This runs after binding,
// because the query's types are not known earlier.
void ChooseWriter(dd::PlannerExtensionInput& input, dd::BoundStatement& statement) {
  dd::LogicalOperator* plan = statement.plan.get();
  while (plan != nullptr && plan->type != dd::LogicalOperatorType::LOGICAL_COPY_TO_FILE) {
    plan = plan->children.empty() ? nullptr : plan->children.back().get();
  }
  if (plan == nullptr) return;
  auto& copy = plan->Cast<dd::LogicalCopyToFile>();
  if (copy.function.GetName() != "parquet" ||
      std::ranges::none_of(copy.expected_types, duck::HasVariant))
    return;
  dd::vector<Identifier> names;
  Types types;
  for (idx_t i = 0; i < copy.names.size(); ++i) {
    if (!copy.write_partition_columns && std::ranges::count(copy.partition_columns, i) > 0)
      continue;
    names.push_back(copy.names[i]);
    types.push_back(copy.expected_types[i]);
  }
  if (copy.file_size_bytes.IsValid() ||
      copy.return_type == dd::CopyFunctionReturnType::WRITTEN_FILE_STATISTICS) {
    Fail(sqlstate::kUnsupported,
         "COPY of a VARIANT to Parquet takes neither FILE_SIZE_BYTES nor RETURN_STATS");
  }
  dd::CopyFunctionBindInput options(*copy.copy_info);
  copy.function = Writer();
  copy.bind_data = BindWriter(input.context, options, names, types);
}

bool IsParquet(ClientContext& context, const dd::CopyInfo& copy) {
  const auto text = [&](const ParsedExpr& expr) {
    return duck::Evaluate(context, expr->Copy()).ToString();
  };
  const auto format = copy.parsed_options.find("format");
  if (format != copy.parsed_options.end() && format->second)
    return EqualsFolded(text(format->second), "parquet");
  if (!copy.is_format_auto_detected) return EqualsFolded(copy.format, "parquet");
  const ParsedExpr& path = copy.file_path_expression;
  return Lower(path ? text(path) : copy.file_path).ends_with(".parquet");
}

}  // namespace

void RegisterCopy(dd::ExtensionLoader& loader) {
  dd::ScalarFunction as_json(kAsJson, {LogicalType::ANY}, LogicalType::ANY, nullptr);
  as_json.SetBindExpressionCallback(BindAsJson);
  as_json.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  loader.RegisterFunction(std::move(as_json));
  loader.RegisterFunction(Writer());
  dd::PlannerExtension extension;
  extension.post_bind_function = ChooseWriter;
  dd::PlannerExtension::Register(loader.GetDatabaseInstance().config, std::move(extension));
}

void ExportVariants(ClientContext& context, dd::CopyInfo& copy) {
  if (!IsParquet(context, copy)) {
    auto columns = dd::make_uniq<dd::StarExpression>();
    columns->IsColumnsMutable() = true;
    copy.select_statement =
        duck::Select(duck::ListOf(duck::Call(kAsJson, duck::ListOf(std::move(columns)))),
                     duck::Subquery(std::move(copy.select_statement), "copied"));
  } else if (copy.options.contains("shredding") || copy.parsed_options.contains("shredding")) {
    copy.parsed_options.erase("format");
    copy.format = kWriter;
    copy.is_format_auto_detected = false;
  }
}

}  // namespace tarn::functions
