#pragma once

#include <functional>
#include <optional>

#include "simulation/dice.h"
#include "simulation/model.h"

namespace tarn::test {

struct Statement {
  // False if it must be refused in that state.
  using Effect = std::function<bool(Model&)>;

  std::string kind;
  std::string sql;
  Effect effect = [](Model&) { return true; };

  // What a query must give in a state; nothing for other statements.
  std::function<std::vector<std::string>(const Model&)> answer;
  std::optional<size_t> oldest_version;  // that it reads, if that is not the current one
};

struct Version {
  std::string id;
  Model model;
};

// What applies changes to the table by key. No table takes two of these.
enum class Keeper : uint8_t { kType1, kMirror, kType2 };

// Makes up a table `t` and statements on it.
class Author {
 public:
  Author(Dice dice, bool is_delta, Keeper keeper)
      : dice_(dice), is_delta_(is_delta), keeper_(keeper) {}

  // A script. In Iceberg it also makes a branch `b`. Both are empty.
  std::string CreateTable();
  // The clause that puts rows in the model's order.
  std::string Order() const;
  // `first_kept` is the oldest of `versions` that no VACUUM can have touched.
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
