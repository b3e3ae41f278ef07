#pragma once

#include <mutex>
#include <set>

#include "engine/duck/duckdb.h"

// What keeps the order of a sequence's bytes the order that its user means.
namespace tarn::cdc {

// `type` with the fields of its structs in the order of `paths`, as an earlier batch had them. JSON
// gives an object's keys in any order. `paths` is set to those of the result.
LogicalType InKnownOrder(const LogicalType& type, std::vector<std::string>& paths);

// Refuses a text sequence whose order could differ from that of the numbers or times it spells, as
// '9' and '10' do. It goes by each value's shape: the lengths of its runs of digits, and the marks
// between them. So the verdict depends only on the set of events. Thread-safe.
class TextOrder {
 public:
  // `sequence` is in the select list of `query`. A part of it that is cast is in the order meant.
  // `shapes` are those of earlier batches.
  TextOrder(const dd::ParsedExpression& sequence, const dd::QueryNode& query,
            std::set<std::string> shapes);

  void Check(const Vector& sequences);
  const std::set<std::string>& shapes() const { return shapes_; }

 private:
  // `place` is the path to `values` within the sequence, by position.
  void Check(const Vector& values, const std::string& place, const std::string& name);
  void Admit(const std::string& place, const std::string& shape, std::string_view text,
             const std::string& name);

  std::string name_;
  bool is_cast_;
  std::vector<std::optional<std::string>> parts_;  // each one's SQL; nothing for one that is cast
  std::mutex mutex_;
  std::set<std::string> shapes_;  // each after its place and a colon
};

}  // namespace tarn::cdc
