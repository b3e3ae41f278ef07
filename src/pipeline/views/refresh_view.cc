#include "pipeline/views/refresh_view.h"

#include "base/hash.h"
#include "base/time.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "pipeline/views/affected_keys.h"
#include "pipeline/views/cost.h"
#include "pipeline/views/determinism.h"
#include "pipeline/views/merge.h"
#include "pipeline/views/view_inputs.h"
#include "pipeline/views/view_writer.h"

namespace tarn::pipeline {
namespace {

using Policy = sql::Declaration::RefreshPolicy;

ViewRefresh InFull(std::string reason) { return {.method = "full", .reason = std::move(reason)}; }

class ViewRefresher {
 public:
  explicit ViewRefresher(const WriteContext& write)
      : write_(write),
        context_(write.context),
        policy_(write.flow.declaration->refresh_policy),
        state_(ViewState::Of(write.target.checkpoint())) {
    if (policy_ == Policy::kFull) return;
    try {
      plan_.emplace(context_, write.dataset, Wrap(write.flow.query()->Copy()));
      signature_ = DefinitionOfView(context_, write.flow) + plan_->Signature();
    } catch (const NotIncremental& refusal) {
      if (policy_ == Policy::kIncremental)
        Fail(sqlstate::kUnsupported,
             "{} has REFRESH POLICY INCREMENTAL, but cannot be refreshed incrementally. {}",
             write.dataset.full_name, refusal.what());
      why_no_plan_ = refusal.what();
    }
  }

  UncommittedRefresh Check() {
    QueryNodePtr none = Wrap(write_.flow.query()->Copy());
    none->Cast<dd::SelectNode>().where_clause = duck::Constant(Value(false));
    const auto no_layout = [](const table::Table&) { return RowLayout(); };
    return {.write = WriteViewRows(write_, {.rows = std::move(none), .layout = no_layout}),
            .how = plan_ ? plan_->Describe() : InFull(why_no_plan_)};
  }

  UncommittedRefresh Run(bool is_full) {
    UncommittedRefresh refresh;
    if (!plan_) {
      refresh = Recompute(why_no_plan_);
    } else if (!write_.target.name().exists) {
      refresh = Recompute("The view is new.");
    } else if (is_full || !write_.target.table()) {
      refresh = Recompute("A full refresh was asked for.");
    } else {
      refresh = RefreshByPlan();
    }
    state_.plan = DigestOfPlan(*refresh.write.table);
    state_.planned_version = refresh.write.table->committer().next_version_number();
    state_.inputs.clear();
    if (plan_)
      std::ranges::transform(plan_->view().scans, std::back_inserter(state_.inputs), OffsetOf);
    state_.statement = write_.flow.statement;
    state_.SaveTo(write_.target.checkpoint());
    write_.target.checkpoint().is_edited = false;
    return refresh;
  }

 private:
  QueryNodePtr Wrap(QueryNodePtr rows) const {
    return Wrapped(write_, std::move(rows), table::Names(write_.target.DeclaredColumns()));
  }

  QueryNodePtr PlainQuery() const {
    if (!write_.flow.statement) return write_.flow.query()->Copy();
    return duck::PlannedQuery([query = std::shared_ptr<const dd::QueryNode>(
                                   Wrap(write_.flow.query()->Copy()))](dd::Binder& parent) {
      const auto binder = dd::Binder::CreateBinder(parent.context, &parent);
      const FunctionWatch functions(*binder, true);
      return duck::BindRelation(*binder, *query);
    });
  }

  // The seed covers the table's columns, so a fingerprint that is older than a change to them
  // matches no row.
  RowLayout LayoutOf(const table::Table& table) const {
    return {.key_columns = plan_ ? plan_->key_columns() : 0,
            .private_columns = plan_ ? plan_->private_columns() : 0,
            .seed = Hash(table.uuid() + DescribeColumns(table.schema().fields))};
  }

  std::string DigestOfPlan(const table::Table& table) const {
    return plan_ ? std::to_string(Hash(signature_, LayoutOf(table).seed)) : "";
  }

  // As with a table, a statement that replaces a view keeps none of the old view's clauses.
  bool ReplacesTable() const {
    const auto& statement = write_.flow.statement;
    return statement && (!state_.statement || state_.statement->sql != statement->sql);
  }

  cdc::UncommittedWrite Write(const WriteContext& write, QueryNodePtr rows, OldRows* old,
                              bool is_partial) const {
    return WriteViewRows(write, {.rows = Wrap(std::move(rows)),
                                 .layout = std::bind_front(&ViewRefresher::LayoutOf, this),
                                 .private_columns = plan_ ? plan_->private_columns() : 0,
                                 .old = old,
                                 .is_partial = is_partial,
                                 .replaces_table = ReplacesTable()});
  }

  UncommittedRefresh Recompute(std::string reason) {
    const int64_t started_ms = NowMillis();
    const table::TablePtr table = write_.target.table();
    std::unique_ptr<OldRows> old;
    if (table && !ReplacesTable() &&
        engine::CountPrivateColumns(*table) == LayoutOf(*table).private_columns)
      old = ReadAllOldRows(*table);
    if (!table || state_.plan != DigestOfPlan(*table)) state_.incremental.reset();
    cdc::UncommittedWrite write =
        Write(write_, plan_ ? plan_->AllRows() : PlainQuery(), old.get(), false);
    if (plan_)
      state_.full = {.elapsed_ms = NowMillis() - started_ms,
                     .rows = Workload::Of(plan_->view(), {}).input_rows};
    return {.write = std::move(write), .how = InFull(std::move(reason))};
  }

  // A full refresh is also how a view recovers from a lost or damaged file of its own.
  std::unique_ptr<OldRows> ReadAllOldRows(const table::Table& table) const try {
    return OldRows::Read(context_, table, LayoutOf(table), {});
  } catch (const std::exception& exception) {
    const Error error = duck::Translate(exception);
    if (error.sqlstate() != sqlstate::kNoFile && error.sqlstate() != sqlstate::kCorrupt) throw;
    return nullptr;
  }

  UncommittedRefresh RefreshByPlan() {
    const int64_t started_ms = NowMillis();
    UncommittedRefresh refresh;
    std::optional<std::string> reason;
    std::optional<std::string> warning;
    try {
      FindChanges();
      refresh = {.write = RefreshIncrementally(), .how = plan_->Describe()};
    } catch (const NotIncremental& refusal) {
      reason = refusal.what();
    } catch (const std::exception& exception) {
      const Error error = duck::Translate(exception);
      if (error.sqlstate() == sqlstate::kCancelled) throw;
      // The reason leaves out the message, which may quote a row.
      reason = Format("The incremental refresh failed with SQLSTATE {}.", error.sqlstate());
      warning = Format("{} was computed in full, since its incremental refresh failed. {}",
                       write_.dataset.full_name, error.message());
      write_.filter.ClearCounts();
    }
    if (reason) refresh = Recompute(*reason);
    if (warning) duck::EnvironmentOf(context_).Warn(*warning);
    // An attempt that ended in a full refresh has cost both.
    if (tried_rows_) {
      state_.incremental = {.elapsed_ms = NowMillis() - started_ms, .rows = *tried_rows_};
      state_.full_by_choice = 0;
    }
    return refresh;
  }

  // Throws NotIncremental if the view must be computed in full, or had better be.
  void FindChanges() {
    const table::Table& table = *write_.target.table();
    const std::vector<ViewScan>& scans = plan_->view().scans;
    if (state_.plan.empty())
      throw NotIncremental("The view has not recorded which versions it last read.");
    if (state_.plan != DigestOfPlan(table) || state_.inputs.size() != scans.size())
      throw NotIncremental(
          "The view's definition or settings, or an input or its columns, have changed.");
    if (write_.target.checkpoint().is_edited)
      throw NotIncremental("Something other than a refresh may have changed the view's rows.");
    for (size_t i = 0; i < scans.size(); ++i)
      changes_.push_back(FindChange(scans[i], state_.inputs[i]));
    const Workload work = Workload::Of(plan_->view(), changes_);
    may_give_up_ = policy_ == Policy::kAuto && !work.is_small();
    if (const auto reason = may_give_up_ ? WhyFullIsCheaper(work, state_) : std::nullopt) {
      ++state_.full_by_choice;
      throw NotIncremental(*reason);
    }
    if (!IsAsLastRefreshLeftIt(table) &&
        LacksPrivateColumns(context_, table, plan_->private_columns()))
      throw NotIncremental("Another engine has rewritten the view's files.");
    tried_rows_ = work.changed_rows;
  }

  // The last refresh may have committed on top of a compaction, which it did not look at.
  bool IsAsLastRefreshLeftIt(const table::Table& table) const {
    return table.current() != nullptr && table.current()->number == state_.planned_version;
  }

  cdc::UncommittedWrite RefreshIncrementally() {
    const table::TablePtr table = write_.target.table();
    cdc::UncommittedWrite unchanged{.table = table, .change = {.operation = "REFRESH"}};
    if (std::ranges::all_of(changes_, &InputChange::empty)) return unchanged;
    if (plan_->view().merges) {
      Merge merge(context_, *plan_, changes_);
      const std::unique_ptr<OldRows> old = ReadOldRows(merge.ChangedGroups());
      return Replace(merge.NewRows(), *old);
    }
    AffectedKeys keys(context_, *plan_, changes_);
    const size_t max_rows = may_give_up_ && table->current() != nullptr
                                ? std::max<size_t>(table->Measure(*table->current()).rows / 2, 1)
                                : SIZE_MAX;
    keys.Find([&] {
      if (keys.size() > max_rows) ReadOldRows(keys.AffectedRows(max_rows));
    });
    if (keys.size() == 0) return unchanged;
    return Replace(keys.NewRows(), *ReadOldRows(keys.AffectedRows(max_rows)));
  }

  std::unique_ptr<OldRows> ReadOldRows(const OldRows::Choice& choice) const {
    const table::Table& table = *write_.target.table();
    auto old = OldRows::Read(context_, table, LayoutOf(table), choice);
    if (!old) throw NotIncremental("The changes affect too many of the view's rows.");
    return old;
  }

  // If this fails, its files are removed at once, and do not stay with those of the full refresh.
  cdc::UncommittedWrite Replace(QueryNodePtr rows, OldRows& old) const {
    table::PendingFiles attempt(write_.pending.store());
    cdc::UncommittedWrite write = Write({.context = context_,
                                         .dataset = write_.dataset,
                                         .flow = write_.flow,
                                         .target = write_.target,
                                         .filter = write_.filter,
                                         .pending = attempt},
                                        std::move(rows), &old, true);
    write_.pending.Take(attempt);
    return write;
  }

  const WriteContext& write_;
  ClientContext& context_;
  const Policy policy_;
  ViewState state_;
  std::optional<ViewPlan> plan_;
  std::string why_no_plan_ = "The view has REFRESH POLICY FULL.";
  std::string signature_;
  std::vector<InputChange> changes_;  // For each of the plan's scans.
  bool may_give_up_ = false;
  std::optional<int64_t> tried_rows_;  // The changed rows, once an incremental refresh has begun.
};

}  // namespace

void CheckMayHoldView(const Dataset& dataset, const Checkpoint& checkpoint) {
  if (!checkpoint.view.empty() || (!checkpoint.had_rows && checkpoint.flows.empty())) return;
  Fail(sqlstate::kWrongKind,
       "{} is a table with rows of its own, which a materialized view would overwrite. Drop it, or "
       "run with --full-refresh and --force.",
       dataset.full_name);
}

UncommittedRefresh RefreshView(const WriteContext& write, bool is_full) {
  return ViewRefresher(write).Run(is_full);
}

UncommittedRefresh CheckView(const WriteContext& write) { return ViewRefresher(write).Check(); }

}  // namespace tarn::pipeline
