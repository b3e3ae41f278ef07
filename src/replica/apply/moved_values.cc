#include "replica/apply/moved_values.h"
#include "cdc/lookup/fetch.h"

#include <unordered_map>

namespace tarn::replica {
namespace {

using cdc::Target;
using Values = std::map<size_t, Value>;

// An event of a key that some row has left.
struct Step {
  std::string sequence;
  bool is_upsert = false;
  bool is_move = false;
  std::string key;
  Values values;
};

class MoveTracer {
 public:
  MoveTracer(TableWrite& write, const Target& target, const Gaps& gaps)
      : write_(write),
        target_(target),
        columns_(gaps.columns),
        patches_(gaps.patches),
        values_(write.context, write.mapping),
        bytes_left_(dd::BufferManager::GetBufferManager(write.context).GetMaxMemory() / 8) {}

  MovedValues Trace(const dd::ColumnDataCollection& events) {
    auto old_keys = std::make_unique<dd::ColumnDataCollection>(write_.context, events.Types());
    for (DataChunk& chunk : events.Chunks()) AddOldKeys(chunk, *old_keys);
    ReadStored(std::move(old_keys));
    for (const DataChunk& chunk : events.Chunks()) AddSteps(chunk);
    std::ranges::sort(steps_, {},
                      [](const Step& step) { return std::tie(step.sequence, step.is_upsert); });
    MovedValues moved;
    for (Step& step : steps_) {
      Values& row = rows_[step.key];
      if (!step.is_upsert) {
        if (step.is_move) moved[step.sequence] = row;
        row.clear();
        continue;
      }
      step.values.merge(step.is_move ? moved[step.sequence] : row);
      row = std::move(step.values);
      if (!step.is_move) continue;
      if (row.size() < columns_.size())
        Fail(sqlstate::kMustCopy, "An update is for a row that the table lacks");
      if (const auto patches = patches_.find(step.sequence); patches != patches_.end()) {
        for (const auto& [column, patch] : patches->second)
          row[column] = Charge(values_.Patch(row[column], column, patch));
      }
      moved[step.sequence] = row;
    }
    return moved;
  }

 private:
  template <typename T>
  const T& At(const DataChunk& events, Target::Extra extra, idx_t row) const {
    return FlatVector::GetData<T>(events.data[target_.ColumnOf(extra)])[row];
  }

  void Spend(size_t bytes) {
    constexpr size_t kOverheadBytes = 256;
    if (bytes + kOverheadBytes > bytes_left_)
      Fail(sqlstate::kMustCopy,
           "Too many of its updates depend on values that the log does not repeat");
    bytes_left_ -= bytes + kOverheadBytes;
  }

  Value ValueAt(const DataChunk& rows, size_t column, idx_t row) {
    return Charge(rows.GetValue(write_.mapping.columns[column].position, row));
  }

  Value Charge(Value value) {
    const bool is_text =
        !value.IsNull() && value.type().InternalType() == dd::PhysicalType::VARCHAR;
    Spend(is_text ? dd::StringValue::Get(value).size() : value.ToString().size());
    return value;
  }

  void AddOldKeys(DataChunk& events, dd::ColumnDataCollection& old_keys) {
    SelectionVector selected(events.size());
    idx_t count = 0;
    for (idx_t row = 0; row < events.size(); ++row) {
      if (At<uint64_t>(events, Target::kBatch, row) != kIncompleteMove ||
          !At<bool>(events, Target::kIsDelete, row))
        continue;
      const std::string_view key = View(At<string_t>(events, Target::kKey, row));
      Spend(key.size());
      rows_.try_emplace(std::string(key));
      selected.set_index(count++, row);
    }
    DataChunk deletes;
    deletes.InitializeEmpty(events.GetTypes());
    deletes.Slice(events, selected, count);
    old_keys.Append(deletes);
  }

  void ReadStored(cdc::Events old_keys) {
    cdc::Wave wave(write_.context, target_, std::move(old_keys));
    std::mutex mutex;
    const auto note = [&](size_t slice, DataChunk& chunk, std::span<const uint32_t> keys) {
      chunk.Flatten();
      const std::scoped_lock lock(mutex);
      for (idx_t row = 0; row < chunk.size(); ++row) {
        if (target_.history && !FlatVector::IsNull(chunk.data[target_.history->end], row)) continue;
        Values& values = rows_[std::string(wave.slice(slice).keys()[keys[row]].bytes)];
        for (const size_t column : columns_) values[column] = ValueAt(chunk, column, row);
      }
    };
    cdc::FetchAll(write_.context, target_, wave, {.files = cdc::FilesOf(target_)}, target_.columns,
                  note);
  }

  void AddSteps(const DataChunk& events) {
    for (idx_t row = 0; row < events.size(); ++row) {
      Step step{.is_upsert = !At<bool>(events, Target::kIsDelete, row),
                .is_move = At<uint64_t>(events, Target::kBatch, row) == kIncompleteMove,
                .key = std::string(View(At<string_t>(events, Target::kKey, row)))};
      if (!step.is_move && !rows_.contains(step.key)) continue;
      Spend(step.key.size());
      step.sequence = View(At<string_t>(events, Target::kSequence, row));
      for (const size_t column : columns_) {
        const int id = write_.mapping.FieldOf(column).id;
        const cdc::FieldToReconcile field{.column_id = id, .name_id = id};
        if (field.IsIn(View(At<string_t>(events, Target::kListed, row))))
          step.values[column] = ValueAt(events, column, row);
      }
      steps_.push_back(std::move(step));
    }
  }

  TableWrite& write_;
  const Target& target_;
  const std::set<size_t>& columns_;
  const decltype(Gaps::patches)& patches_;
  ValueWriter values_;
  size_t bytes_left_;
  std::unordered_map<std::string, Values> rows_;  // By key, as the steps so far have left them.
  std::vector<Step> steps_;
};

}  // namespace

MovedValues FindMovedValues(TableWrite& write, const Target& target,
                            const dd::ColumnDataCollection& events, const Gaps& gaps) {
  return MoveTracer(write, target, gaps).Trace(events);
}

}  // namespace tarn::replica
