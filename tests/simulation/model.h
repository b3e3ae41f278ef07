#pragma once

#include <map>
#include <string>
#include <vector>

namespace tarn::test {

using Cells = std::map<std::string, int>;  // by column; one that is missing is null

struct Event {
  bool operator==(const Event&) const = default;

  int id;
  int sequence;
  bool is_delete;
  Cells cells;
};

// What the simulated table should hold, and what AUTO CDC should remember of it.
struct Model {
  struct Row {
    bool operator==(const Row&) const = default;

    Cells cells;
    int sequence = 0;  // 0 if no event wrote it
  };

  bool operator==(const Model&) const = default;

  bool Has(const Cells& cells) const;
  void Apply(const Event& event);
  // The same for type 2, whose rows are then worked out afresh from all its events.
  void ApplyToHistory(const Event& event);
  // As a plain statement does.
  void Delete(int id);

  // The names of its columns, and then its rows by id, as a query gives them.
  std::vector<std::string> Show() const;

  std::vector<std::string> ShowBranch() const;

  std::vector<std::string> columns = {"id", "p", "v"};
  std::map<int, Row> rows;                       // by id; for type 2, by their order
  std::map<std::pair<int, int>, Event> history;  // by id and sequence
  std::map<int, int> branch;                     // each id on the other branch, with its v
  std::map<int, int> lowest_sequences;           // that bring a deleted key back
};

}  // namespace tarn::test
