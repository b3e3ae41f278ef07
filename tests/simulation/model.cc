#include "simulation/model.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tarn::test {

bool Model::Has(const Cells& cells) const {
  return std::ranges::all_of(
      cells, [&](const auto& cell) { return std::ranges::count(columns, cell.first) > 0; });
}

void Model::Apply(const Event& event) {
  const auto row = rows.find(event.id);
  const int lowest = row != rows.end()                     ? row->second.sequence
                     : lowest_sequences.contains(event.id) ? lowest_sequences[event.id]
                                                           : 0;
  if (event.sequence < lowest) return;
  if (event.is_delete) {
    rows.erase(event.id);
    lowest_sequences[event.id] = event.sequence;
  } else {
    rows[event.id] = {event.cells, event.sequence};
    lowest_sequences.erase(event.id);
  }
}

void Model::ApplyToHistory(const Event& event) {
  if (!Has({{"__START_AT", 0}})) columns.insert(columns.end(), {"__START_AT", "__END_AT"});
  history[{event.id, event.sequence}] = event;
  // AUTO CDC does not store a delete's values
  if (event.is_delete) history[{event.id, event.sequence}].cells = {};
  rows.clear();
  Cells* open = nullptr;
  for (const auto& [key, next] : history) {
    if (open != nullptr && open->at("id") == next.id) {
      if (!next.is_delete && std::ranges::includes(*open, next.cells)) continue;
      (*open)["__END_AT"] = next.sequence;
    }
    open = nullptr;
    if (next.is_delete) continue;
    open = &rows.emplace(rows.size(), Row{next.cells}).first->second.cells;
    (*open)["__START_AT"] = next.sequence;
  }
}

std::vector<std::string> Model::ShowBranch() const {
  std::vector<std::string> lines;
  for (const auto& [id, v] : branch) lines.push_back(Format("{} | {}", id, v));
  return lines;
}

void Model::Delete(int id) {
  if (const int sequence = rows.at(id).sequence; sequence > 0) lowest_sequences[id] = sequence + 1;
  rows.erase(id);
}

std::vector<std::string> Model::Show() const {
  std::vector<std::string> lines = {Join(columns, " | ")};
  for (const auto& [id, row] : rows) {
    std::vector<std::string> values;
    for (const std::string& column : columns)
      values.push_back(row.cells.contains(column) ? std::to_string(row.cells.at(column)) : "NULL");
    lines.push_back(Join(values, " | "));
  }
  return lines;
}

}  // namespace tarn::test
