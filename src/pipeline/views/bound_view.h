#pragma once

#include "pipeline/views/plan_tree.h"

// Finds the places in a view's plan at which changes start, and the key of the rows that each such
// change can affect. docs/internals/incremental-views.md explains the method.
namespace tarn::pipeline {

// A scan of a table's current version. A table that the query names twice has two scans.
struct ViewScan {
  // What the view stores to tell which of the scan's rows a row of its own came from.
  enum Key : uint8_t {
    kValues,  // The primary key, or nothing if the scan is no root.
    kRowId,
    kPlace,  // The row's file and position.
  };

  // Binds the scan again, with its spec as `change` leaves a copy of it.
  void Rebind(ClientContext& context, const std::function<void(engine::ScanSpec&)>& change);

  dd::LogicalGet* get;
  engine::ScanSpecPtr spec;
  Key key = kValues;
};

// An operator at which changes start: a scan, or an operator that computes the rows of each key
// from all its input for that key. Above an origin, up to the next one, every operator maps each
// row by itself, so the origin's key tells which rows a change can affect.
struct Origin {
  // An input of the origin, which can be narrowed to some keys.
  struct Side {
    duck::OperatorPtr* rows;
    duck::BoundExprs key;        // Over `rows`.
    std::vector<size_t> causes;  // The origins in `rows` whose changes affect the keys.
  };

  dd::LogicalOperator* op;
  std::optional<size_t> scan;  // A position in BoundView::scans.
  // A scan has these three only if it is a root. Its one side is then the scan itself.
  duck::BoundExprs key;  // Over `op`.
  std::vector<Side> sides;
  std::string key_name;
};

// One binding of a view's query, with its origins. Every binding of a query numbers its scans and
// origins alike. A caller rewrites the plan in place, so a binding serves for one query.
struct BoundView {
  // Throws NotIncremental.
  BoundView(dd::Binder& binder, const dd::QueryNode& query, bool may_merge);
  BoundView(const BoundView&) = delete;
  BoundView& operator=(const BoundView&) = delete;
  ~BoundView() = default;

  duck::Relation relation;
  std::vector<ViewScan> scans;
  std::vector<Origin> origins;  // Each comes after its causes.
  std::vector<size_t> roots;    // The origins whose keys the view stores.
  // Whether the one root is an aggregate whose results can be merged with those of the changes.
  bool merges = false;
  bool has_join = false;
  std::string signature;  // The plan's SignatureOf, and the keys of its scans.
};

}  // namespace tarn::pipeline
