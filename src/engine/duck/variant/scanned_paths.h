#pragma once

#include "encoding/variant/path.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/variant/stored.h"

// Variant paths that are pushed down into a scan, which then reads only the Parquet columns that
// the paths need. In this file, a "path" leads through a variant, and a "route" is a list of field
// indexes that leads through the structs of a stored column.
//
// Converting a path's value may fail, and must not fail for a row that the query never uses. So the
// scan outputs two vectors for each path: the values that the scan could convert, and the remaining
// values as variants.
namespace tarn::duck {

// A path that a scan evaluates, and the type to which the query converts the path's values.
struct ScannedPath {
  variant::Path path;
  LogicalType type;
  // Comparisons with constants that the path's value meets in every row that the query uses.
  std::vector<std::pair<dd::ExpressionType, Value>> conditions;
};

// The type that a scan outputs for `paths`: a struct that has the two vectors of each path in turn.
LogicalType ScannedType(std::span<const ScannedPath> paths);

// The bind data of a function that takes a ScannedType struct, and returns the values of the path
// at `position`.
struct ScannedPathUse : dd::FunctionData {
  size_t position = 0;
};

// The plan for evaluating the paths of one variant in one file, given how that file shreds the
// variant: which parts of the column to read, and how to compute the paths from those parts.
class PathsInFile {
 public:
  // A part of the column that must be read.
  struct Input {
    std::vector<idx_t> route;
    // If only the nulls of the struct at `route` matter, the route from that struct to the single
    // leaf that is read.
    std::vector<idx_t> leaf_route;

    bool operator==(const Input&) const = default;
  };

  // `route` leads to the variant from a column of the type `stored`. `stats` are that column's
  // statistics, or null.
  PathsInFile(const LogicalType& stored, std::vector<idx_t> route,
              std::span<const ScannedPath> paths, const dd::BaseStatistics* stats);

  // False if no row can meet the paths' conditions.
  bool may_match() const { return may_match_; }
  const std::vector<Input>& inputs() const { return inputs_; }
  // Fills `result`, a ScannedType vector. `inputs` has one vector for each element of inputs().
  void Evaluate(std::span<const Vector* const> inputs, Vector& result) const;

 private:
  // How to evaluate one path.
  struct Plan {
    variant::Path rest;  // The steps that remain after the deepest shredded field on the path.
    // Positions among the inputs.
    std::optional<size_t> metadata;
    std::optional<size_t> value;
    std::optional<size_t> typed;
    // Whether the path is empty, and so selects the whole variant.
    bool is_whole = false;
    // Whether the requested type is primitive.
    bool converts = false;
    // Whether `typed` has the requested type and holds every value, so that no work is needed.
    bool is_converted = false;
  };

  // A shredded object that paths lead through, and whose `value` could contradict its fields.
  struct CheckedObject {
    // Positions among the inputs.
    size_t metadata;
    size_t value;
    size_t typed;
    ResidualChecker checker;
  };

  // Adds field `part` of `group` to the inputs, unless it is there already, and returns its
  // position.
  size_t Read(std::vector<idx_t> group, idx_t part, std::vector<idx_t> leaf_route = {});
  void CheckWhileReading(const LogicalType& stored, const std::vector<idx_t>& group);
  Plan Descend(const LogicalType& stored, const ScannedPath& path, const dd::BaseStatistics* stats);
  void Follow(const Plan& plan, std::span<const Vector* const> inputs, Vector& converted,
              Vector& unconverted) const;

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
