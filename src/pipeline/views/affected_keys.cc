#include "pipeline/views/affected_keys.h"

#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "pipeline/views/rewrites.h"
#include "pipeline/views/row_keys.h"

namespace tarn::pipeline {

AffectedKeys::AffectedKeys(ClientContext& context, const ViewPlan& plan,
                           std::span<const InputChange> changes)
    : context_(context), plan_(plan), changes_(changes) {
  while (keys_.size() < plan.view().origins.size()) keys_.emplace_back(context);
}

void AffectedKeys::Find(const std::function<void()>& check_so_far) {
  for (size_t origin = 0; origin < keys_.size(); ++origin) {
    AddKeys(origin, true);
    if (std::ranges::count(plan_.view().roots, origin) > 0) check_so_far();
    AddKeys(origin, false);
  }
}

size_t AffectedKeys::size() const {
  size_t count = 0;
  for (const size_t root : plan_.view().roots) count += keys_[root].size();
  return count;
}

// Whether the origin may have rows in the new version that it lacks in the old, or the reverse.
bool AffectedKeys::HasChanged(size_t origin, bool is_new) const {
  const std::optional<size_t> scan = plan_.view().origins[origin].scan;
  if (!scan) return !keys_[origin].empty();
  return !(is_new ? changes_[*scan].added : changes_[*scan].removed).empty();
}

void AffectedKeys::AddKeys(size_t origin, bool is_new) {
  if (const auto scan = plan_.view().origins[origin].scan;
      scan && plan_.view().scans[*scan].key != ViewScan::kValues) {
    const InputChange& change = changes_[*scan];
    return AddRowKeys(context_, plan_.view().scans[*scan], is_new ? change.added : change.removed,
                      keys_[origin]);
  }
  const std::vector<Origin::Side>& sides = plan_.view().origins[origin].sides;
  dd::vector<QueryNodePtr> terms;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const size_t cause : sides[side].causes) {
      if (HasChanged(cause, is_new)) terms.push_back(KeysOfChange(origin, side, cause, is_new));
    }
  }
  if (terms.empty()) return;
  duck::Drain(context_, duck::UnionAll(std::move(terms)),
              [&](DataChunk& rows) { keys_[origin].Add(rows.data); });
}

// Removed rows meet the other tables' old versions, and added rows their new versions.
QueryNodePtr AffectedKeys::KeysOfChange(size_t origin, size_t side, size_t cause,
                                        bool is_new) const {
  return plan_.Query([=, this](dd::Binder&, BoundView& view) {
    for (size_t scan = 0; !is_new && scan < changes_.size(); ++scan)
      ReadVersion(context_, view.scans[scan], changes_[scan].from);
    Origin& changed = view.origins[cause];
    if (changed.scan) {
      const InputChange& change = changes_[*changed.scan];
      ReadRows(context_, view.scans[*changed.scan], is_new ? change.added : change.removed);
    } else {
      Narrow(changed, keys_[cause]);
    }
    const Origin::Side& input = view.origins[origin].sides[side];
    duck::Relation keys{.plan = std::move(*input.rows)};
    KeepOnlyRowsFrom(*changed.op, *keys.plan);
    // The terms of a union give parts, since their values' types may differ in collation.
    for (BoundExpr& part : PartsOf(input.key))
      keys.Add(std::move(part), Format("k{}", keys.columns.size()));
    return keys;
  });
}

OldRows::Choice AffectedKeys::AffectedRows(size_t max_rows) const {
  const std::vector<size_t>& roots = plan_.view().roots;
  OldRows::Choice choice{
      .filter = std::bind_front(&AffectedKeys::IsAffectedBefore, this, roots.size()),
      .max_rows = max_rows};
  for (size_t root = 0; root < roots.size(); ++root) {
    if (keys_[roots[root]].empty()) continue;
    for (size_t part = plan_.first_part(root); part < plan_.first_part(root + 1); ++part)
      choice.keys.push_back(part);
  }
  return choice;
}

// True of a row that has an affected key of a root before `end_root`. `stored` are the row's
// private columns.
BoundExpr AffectedKeys::IsAffectedBefore(size_t end_root, std::span<const BoundExpr> stored) const {
  BoundExpr any;
  for (size_t root = 0; root < end_root; ++root) {
    const KeySet& keys = keys_[plan_.view().roots[root]];
    if (keys.empty()) continue;
    const auto parts = stored.first(plan_.first_part(root + 1)).subspan(plan_.first_part(root));
    // A row of another root has nulls here, which are not a null key.
    BoundExpr has_root = keys.has_null() ? duck::BoundTest(dd::ExpressionType::OPERATOR_IS_NOT_NULL,
                                                           parts[0]->Copy())
                                         : nullptr;
    any = duck::BoundOr(std::move(any),
                        duck::BoundAnd(std::move(has_root), keys.Contains(parts, true)));
  }
  return any ? std::move(any) : duck::BoundConstant(Value(false));
}

// A row that has affected keys of several roots comes from the first of them.
duck::Relation AffectedKeys::RowsOfRoot(dd::Binder& binder, BoundView& view, size_t root) const {
  Origin& origin = view.origins[view.roots[root]];
  const KeySet& keys = keys_[view.roots[root]];
  if (origin.scan) {
    ViewScan& scan = view.scans[*origin.scan];
    if (scan.key == ViewScan::kValues) {
      scan.Rebind(context_, [&](engine::ScanSpec& spec) { spec.expected_rows = keys.size(); });
    } else {
      ReadRows(context_, scan, changes_[*origin.scan].arrived);
    }
  }
  Narrow(origin, keys);
  duck::Relation& rows = view.relation;
  const size_t visible = rows.columns.size();
  AddPrivateColumns(binder, view, PartsOfRoots(view));
  KeepOnlyRowsFrom(*origin.op, *rows.plan);
  rows.plan = duck::Filtered(
      std::move(rows.plan),
      duck::BoundTest(dd::ExpressionType::OPERATOR_NOT,
                      IsAffectedBefore(root, std::span(rows.columns).subspan(visible))));
  return std::move(rows);
}

QueryNodePtr AffectedKeys::NewRows() const {
  dd::vector<QueryNodePtr> terms;
  for (size_t root = 0; root < plan_.view().roots.size(); ++root) {
    if (keys_[plan_.view().roots[root]].empty()) continue;
    terms.push_back(plan_.Query([this, root](dd::Binder& binder, BoundView& view) {
      return RowsOfRoot(binder, view, root);
    }));
  }
  return duck::UnionAll(std::move(terms));
}

}  // namespace tarn::pipeline
