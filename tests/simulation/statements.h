#pragma once

#include <functional>
#include <optional>

#include "simulation/dice.h"
#include "simulation/model.h"

namespace tarn::test {

// A generated SQL statement, with its expected effect on the model and its expected result.
struct Statement {
  // Applies the statement to a model. Returns false if the statement must fail in that state.
  using Effect = std::function<bool(Model&)>;

  std::string kind;
  std::string sql;
  Effect effect = [](Model&) { return true; };

  // The rows that a query must return in a given state. Unset for other statements.
  std::function<std::vector<std::string>(const Model&)> answer;
  std::optional<size_t> oldest_version;  // index of the oldest past version that it reads, if any
};

// A committed version of the table: its id, and the model's state at that commit.
struct Version {
  std::string id;
  Model model;
};

// How changes are applied to the table by key. A table uses only one of these methods.
enum class Keeper : uint8_t { kType1, kMirror, kType2 };

// Generates a random definition of a table `t`, and random statements on that table.
class Author {
 public:
  Author(Dice dice, bool is_delta, Keeper keeper)
      : dice_(dice), is_delta_(is_delta), keeper_(keeper) {}

  // A script that creates the empty table and, in Iceberg, an empty branch `b`.
  std::string CreateTable();
  // The clause that puts rows in the model's order.
  std::string Order() const;
  // `first_kept` indexes the oldest of `versions` that no VACUUM can have touched.
  Statement Next(const Model& now, const std::vector<Version>& versions, size_t first_kept);

 private:
  Cells NewCells(const Model& now, int id);
  Statement ChangeRows(const Model& now);
  Statement Insert(const Model& now);
  Statement Overwrite(const Model& now);
  Statement Update(const Model& now);
  Statement Delete();
  Statement Merge(const Model& now);
  Statement AutoCdc(const Model& now);
  Statement Mirror(const Model& now);
  Statement OnBranch();
  Statement Transaction(const Model& now);
  Statement Alter(const Model& now);
  Statement Query();
  Statement OnHistory(const std::vector<Version>& versions, size_t first_kept);

  Dice dice_;
  const bool is_delta_;
  const Keeper keeper_;
  int next_id_ = 100;  // for INSERT, which must not repeat a key
  int next_column_ = 0;
  std::vector<Event> sent_;
};

}  // namespace tarn::test
