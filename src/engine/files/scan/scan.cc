#include "engine/files/scan/scan.h"

#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/files/scan/part_scheduler.h"
#include "engine/files/source.h"

namespace tarn::files {
namespace {

using Output = ScanPlan::Output;

constexpr const char* kFunction = "tarn_files";
constexpr dd::column_t kFirstHidden = dd::MultiFileReader::COLUMN_IDENTIFIER_FILENAME;

dd::TableColumn Define(const Output& output) {
  if (output.from_data)
    return {Identifier(output.from_data->field.name), duck::ToDuck(output.from_data->field.type)};
  if (output.from_path) return {Identifier(output.from_path->name), output.from_path->type};
  if (output.from_record) return {Identifier(output.from_record->name), output.from_record->type};
  if (output.is_record) return {Identifier(kOriginRecord), LogicalType::VARCHAR};
  return {Identifier(kOriginNumber), LogicalType::BIGINT};
}

struct BindData final : dd::TableFunctionData {
  bool SupportStatementCache() const override { return false; }

  // Null for DuckDB's empty column, which a query such as count(*) selects.
  const Output* Find(dd::column_t id) const {
    if (id < plan->visible.size()) return &plan->visible[id];
    return id - kFirstHidden < plan->hidden.size() ? &plan->hidden[id - kFirstHidden] : nullptr;
  }

  dd::shared_ptr<ScanPlan> plan;
  std::vector<File> files;  // The files that are left after pruning.
  // The columns added by the format that the query names. Naming such a column can change the rows,
  // even if its values are never used.
  std::vector<const Output*> named;
};

struct GlobalState final : dd::GlobalTableFunctionState {
  GlobalState(ClientContext& context, const BindData& data, std::span<const dd::column_t> ids)
      : error_policy{.mode = data.plan->mode,
                     .max_errors = data.plan->max_errors,
                     .warning_counter = &duck::EnvironmentOf(context).warning_counter,
                     .on_reject = data.plan->on_reject},
        parts(*data.plan->format, data.plan->record_noun, data.files, error_policy) {
    for (const dd::column_t id : ids) {
      const Output* output = outputs.emplace_back(data.Find(id));
      if (output != nullptr && output->from_data) columns.push_back(*output->from_data);
    }
    for (const Output* output : data.named) {
      if (output->from_data && std::ranges::count(outputs, output) == 0)
        columns.push_back(*output->from_data);
    }
    if (error_policy.mode == ErrorPolicy::kFail) return;
    // Which rows are left out must not depend on which columns are asked for.
    for (const Output& output : data.plan->visible) {
      if (output.from_data && std::ranges::count(outputs, &output) == 0)
        columns.push_back(*output.from_data);
    }
  }

  idx_t MaxThreads() const override { return parts.MaxThreads(); }

  ErrorPolicy error_policy;
  PartScheduler parts;
  std::vector<const Output*> outputs;
  std::vector<ScanColumn> columns;
};

class LocalState final : public dd::LocalTableFunctionState {
 public:
  LocalState(ClientContext& context, GlobalState& global) : context_(context), global_(global) {
    Types types;
    for (const ScanColumn& column : global.columns)
      types.push_back(duck::ToDuck(column.field.type));
    if (!types.empty()) rows_.Initialize(context, types);
  }

  uint64_t rank() const { return cursor_.rank; }

  void Scan(DataChunk& output) {
    while (has_more_ || NextPart()) {
      context_.InterruptCheck();
      rows_.Reset();
      RowBatch batch(global_.parts.ReporterFor(cursor_), global_.columns, rows_);
      has_more_ = InFile(cursor_.file->path, [&] { return cursor_.part->Read(batch); });
      SelectionVector kept;
      const idx_t count = batch.size() == 0 ? 0 : batch.Finish(kept);
      if (count == 0) continue;
      Fill(batch, output);
      if (count < batch.size()) output.Slice(kept, count);
      return;
    }
  }

 private:
  bool NextPart() {
    const File* last = cursor_.file;
    if (!global_.parts.Next(cursor_)) return false;
    if (cursor_.file == last && !constants_.empty()) return true;
    constants_.clear();
    for (const Output* output : global_.outputs)
      constants_.push_back(output != nullptr && output->from_path
                               ? output->from_path->value(*cursor_.file)
                               : Value(LogicalType::BOOLEAN));
    return true;
  }

  // Skips UTF-8 validation, because a rejected record may be invalid.
  static void FillRecords(const RowBatch& batch, Vector& records) {
    for (idx_t row = 0; row < batch.size(); ++row) {
      const std::string_view record = batch.record(row);
      FlatVector::GetDataMutable<string_t>(records)[row] =
          dd::StringVector::AddStringOrBlob(records, record.data(), record.size());
      FlatVector::SetNull(records, row, record.empty());
    }
  }

  void Fill(RowBatch& batch, DataChunk& output) {
    size_t next_column = 0;
    for (size_t i = 0; i < global_.outputs.size(); ++i) {
      const Output* column = global_.outputs[i];
      if (column == nullptr || column->from_path) {
        output.data[i].Reference(constants_[i], dd::count_t(batch.size()));
      } else if (column->from_data) {
        output.data[i].Reference(batch.vector(next_column++));
      } else if (column->from_record) {
        for (idx_t row = 0; const int64_t offset : batch.record_numbers())
          column->from_record->write(cursor_.part->records->At(offset), output.data[i], row++);
      } else if (column->is_record) {
        FillRecords(batch, output.data[i]);
      } else {
        std::ranges::copy(batch.record_numbers(),
                          FlatVector::GetDataMutable<int64_t>(output.data[i]));
      }
    }
    output.SetChildCardinality(batch.size());
  }

  ClientContext& context_;
  GlobalState& global_;
  PartScheduler::Cursor cursor_;
  bool has_more_ = false;
  DataChunk rows_;
  std::vector<Value> constants_;
};

dd::unique_ptr<dd::FunctionData> Bind(ClientContext&, dd::TableFunctionBindInput& input,
                                      Types& types, dd::vector<Identifier>& names) {
  auto data = dd::make_uniq<BindData>();
  data->plan = duck::InfoOf<ScanPlan>(input);
  data->files = data->plan->files;
  for (const Output& output : data->plan->visible) {
    names.push_back(Define(output).name);
    types.push_back(Define(output).type);
  }
  return data;
}

dd::virtual_column_map_t HiddenColumns(ClientContext&, dd::optional_ptr<dd::FunctionData> data) {
  dd::virtual_column_map_t columns = {
      {dd::COLUMN_IDENTIFIER_EMPTY, {Identifier(""), LogicalType::BOOLEAN}}};
  const std::vector<Output>& hidden = data->Cast<BindData>().plan->hidden;
  dd::identifier_set_t taken;
  for (size_t i = 0; i < hidden.size(); ++i) {
    if (taken.insert(Define(hidden[i]).name).second)
      columns.emplace(kFirstHidden + i, Define(hidden[i]));
  }
  return columns;
}

void Prune(ClientContext& context, dd::LogicalGet& get, dd::FunctionData* bound,
           dd::vector<BoundExpr>& conditions) {
  auto& data = bound->Cast<BindData>();
  for (const dd::ColumnIndex& id : get.GetColumnIds()) {
    const Output* output = data.Find(id.GetPrimaryIndex());
    if (output != nullptr && output->from_data && output->from_data->is_from_format &&
        std::ranges::count(data.named, output) == 0)
      data.named.push_back(output);
  }
  const auto column_of = [&](const dd::ColumnBinding& binding) -> const FileColumn* {
    if (binding.table_index != get.table_index) return nullptr;
    const Output* output = data.Find(get.GetColumnIds()[binding.column_index].GetPrimaryIndex());
    return output != nullptr && output->from_path ? &*output->from_path : nullptr;
  };
  PruneFiles(context, conditions, column_of, data.files);
}

}  // namespace

TableRefPtr ScanRef(dd::shared_ptr<ScanPlan> plan, const std::string& alias) {
  return duck::FunctionRef(kFunction, std::move(plan), alias);
}

std::shared_ptr<ChangeLog> ChangeLogOf(const dd::LogicalOperator& plan) {
  if (plan.type != dd::LogicalOperatorType::LOGICAL_GET) return nullptr;
  const auto& get = plan.Cast<dd::LogicalGet>();
  return get.function.bind == Bind ? get.bind_data->Cast<BindData>().plan->format->change_log()
                                   : nullptr;
}

void RegisterScan(dd::ExtensionLoader& loader) {
  dd::TableFunction function(
      kFunction, {},
      [](ClientContext&, dd::TableFunctionInput& input, DataChunk& output) {
        input.local_state->Cast<LocalState>().Scan(output);
      },
      Bind,
      [](ClientContext& context,
         dd::TableFunctionInitInput& input) -> dd::unique_ptr<dd::GlobalTableFunctionState> {
        return dd::make_uniq<GlobalState>(context, input.bind_data->Cast<BindData>(),
                                          input.column_ids);
      },
      [](dd::ExecutionContext& execution, dd::TableFunctionInitInput&,
         dd::GlobalTableFunctionState* global) -> dd::unique_ptr<dd::LocalTableFunctionState> {
        return dd::make_uniq<LocalState>(execution.client, global->Cast<GlobalState>());
      });
  function.projection_pushdown = true;
  function.get_virtual_columns = HiddenColumns;
  function.pushdown_complex_filter = Prune;
  function.get_partition_data = [](ClientContext&, dd::TableFunctionGetPartitionInput& input) {
    return dd::OperatorPartitionData(input.local_state->Cast<LocalState>().rank());
  };
  function.cardinality = [](ClientContext&, const dd::FunctionData* bound) {
    constexpr uint64_t kBytesPerValue = 10;
    const auto& data = bound->Cast<BindData>();
    uint64_t bytes = 0;
    for (const File& file : data.files) bytes += file.size_bytes;
    return dd::make_uniq<dd::NodeStatistics>(1 +
                                             bytes / (kBytesPerValue * data.plan->visible.size()));
  };
  function.to_string = [](dd::TableFunctionToStringInput& input) {
    const auto& data = input.bind_data->Cast<BindData>();
    dd::InsertionOrderPreservingMap<std::string> lines;
    lines["Path"] = data.plan->path;
    lines["Files"] = Format("{} of {}", data.files.size(), data.plan->files.size());
    return lines;
  };
  duck::ForbidSerializing(function);
  loader.RegisterFunction(std::move(function));
}

}  // namespace tarn::files
