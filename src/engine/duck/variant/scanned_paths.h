#pragma once

#include "encoding/variant/path.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/variant/stored.h"

// Paths that a scan follows itself, reading only the columns that they lead through.
//
// A conversion may fail, and must not do so for a row that the query never uses. So for each path
// the scan gives two vectors: the values that it could convert, and the others as variants.
namespace tarn::duck {

struct ScannedPath {
  variant::Path path;
  LogicalType type;
  // Comparisons that hold of its value in every row that the query uses.
  std::vector<std::pair<dd::ExpressionType, Value>> conditions;
};

// A struct of the two vectors of each path, in turn.
LogicalType ScannedType(std::span<const ScannedPath> paths);

// The bind data of a function that takes such a struct, and gives one path's values.
struct ScannedPathUse : dd::FunctionData {
  size_t position = 0;
};

// How one file gives the paths of one variant.
class PathsInFile {
 public:
  // A part of the column that must be read.
  struct Input {
    std::vector<idx_t> route;
    // For a struct of which only the nulls matter, the route on to the one field that is read.
    std::vector<idx_t> only;

    bool operator==(const Input&) const = default;
  };

  // `route` leads from a column of the type `stored` through structs to the variant. `stats` are
  // that column's, if there are any.
  PathsInFile(const LogicalType& stored, std::vector<idx_t> route,
              std::span<const ScannedPath> paths, const dd::BaseStatistics* stats);

  // False if no row can meet the paths' conditions.
  bool may_match() const { return may_match_; }
  const std::vector<Input>& inputs() const { return inputs_; }
  // `inputs` has a vector for each of those.
  void Evaluate(std::span<const Vector* const> inputs, Vector& result) const;

 private:
  struct Plan {
    variant::Path rest;  // from the deepest shredded field on the way
    // Positions among the inputs.
    std::optional<size_t> metadata;
    std::optional<size_t> value;
    std::optional<size_t> typed;
    bool is_whole = false;      // the path is empty
    bool converts = false;      // the wanted type is primitive
    bool is_converted = false;  // and is that of `typed`, which has every value
  };

  // A shredded object that paths lead through, and whose `value` could contradict its fields.
  struct CheckedObject {
    // Positions among the inputs.
    size_t metadata;
    size_t value;
    size_t typed;
    RestChecker checker;
  };

  size_t Read(std::vector<idx_t> group, idx_t part, std::vector<idx_t> only = {});
  void CheckWhileReading(const LogicalType& stored, const std::vector<idx_t>& group);
  Plan Descend(const LogicalType& stored, const ScannedPath& path, const dd::BaseStatistics* stats);
  void Follow(const Plan& plan, std::span<const Vector* const> inputs, Vector& converted,
              Vector& others) const;

  std::vector<idx_t> route_;
  bool is_marked_;
  bool is_trusted_;
  bool may_match_ = true;
  std::vector<Plan> plans_;
  std::vector<CheckedObject> checked_;
  std::vector<Input> inputs_;
};

// The type of the field that `route` leads to through structs.
const LogicalType& TypeAt(const LogicalType& type, std::span<const idx_t> route);

}  // namespace tarn::duck
