#pragma once

#include <map>
#include <string>
#include <vector>

namespace tarn::test {

using Cells = std::map<std::string, int>;  // by column name; a missing column is null

// A change event that the simulation sends to AUTO CDC or to a mirror.
struct Event {
  bool operator==(const Event&) const = default;

  int id;
  int sequence;
  bool is_delete;
  Cells cells;
};

// The reference model: the rows that the simulated table should hold, and the state that AUTO CDC
// should keep for it.
struct Model {
  // A row's values, and the sequence of the event that wrote them.
  struct Row {
    bool operator==(const Row&) const = default;

    Cells cells;
    int sequence = 0;  // 0 if no event wrote it
  };

  bool operator==(const Model&) const = default;

  // Whether the table has every column of `cells`.
  bool Has(const Cells& cells) const;
  // Applies an event as SCD type 1.
  void Apply(const Event& event);
  // Applies an event as SCD type 2, and recomputes the rows from all the events so far.
  void ApplyToHistory(const Event& event);
  // Deletes a row as a DELETE statement does.
  void Delete(int id);

  // The column names and then the rows in order, formatted as a query's result.
  std::vector<std::string> Show() const;

  std::vector<std::string> ShowBranch() const;

  std::vector<std::string> columns = {"id", "p", "v"};
  std::map<int, Row> rows;                       // by id; for type 2, by their order
  std::map<std::pair<int, int>, Event> history;  // by id and sequence
  std::map<int, int> branch;                     // the rows of branch `b`: v by id
  // by deleted id: the lowest sequence that revives it
  std::map<int, int> lowest_sequences;
};

}  // namespace tarn::test
