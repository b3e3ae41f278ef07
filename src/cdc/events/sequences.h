#pragma once

#include <mutex>
#include <set>

#include "engine/duck/duckdb.h"

// Checks that make sure that sequences sort in the order that the user means.
namespace tarn::cdc {

// Returns `type` with its structs' fields in the order of `paths`, which is the order that an
// earlier batch had. That is needed because JSON gives an object's keys in any order. If `type` has
// other fields than `paths`, it is returned as it is, and `paths` is set to its dotted paths.
LogicalType InKnownOrder(const LogicalType& type, std::vector<std::string>& paths);

// Refuses a text sequence that could sort differently from the numbers or times that it represents,
// as '9' and '10' do. The check compares the values' shapes. A shape has the lengths of a value's
// runs of digits, and the separators between those runs. The result therefore depends only on the
// set of events, and not on how they are batched. Thread-safe.
class TextOrderChecker {
 public:
  // `sequence` is in the select list of `query`. Any part of the sequence that the user has cast is
  // taken to be in the intended order. `shapes` are the shapes that earlier batches have had.
  TextOrderChecker(const dd::ParsedExpression& sequence, const dd::QueryNode& query,
                   std::set<std::string> shapes);

  void Check(const Vector& sequences);
  // The shapes seen so far, for the flow state. Call this only after the last Check.
  const std::set<std::string>& shapes() const { return shapes_; }

 private:
  // `path` is the dotted path of field positions that leads to `values` within the sequence.
  void Check(const Vector& values, const std::string& path, const std::string& name);
  void Admit(const std::string& path, const std::string& shape, std::string_view text,
             const std::string& name);

  std::string name_;  // The sequence's SQL, for messages.
  bool is_cast_;
  // The SQL of each part of a sequence that is written as a struct. Nothing for a part that is
  // cast.
  std::vector<std::optional<std::string>> parts_;
  std::mutex mutex_;
  std::set<std::string> shapes_;  // Each entry is a place, a colon and a shape.
};

}  // namespace tarn::cdc
