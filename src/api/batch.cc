#include "tarn/batch.h"

#include <utility>

#include "api/prepared.h"
#include "api/script.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/commit/turns.h"
#include "engine/session/tables.h"
#include "sql/commands/transactions.h"
#include "sql/dispatch.h"
#include "sql/implicit_transaction.h"

namespace tarn {
namespace {

using Control = sql::TransactionControl;
using StatementPtr = dd::unique_ptr<dd::SQLStatement>;
using Parameters = dd::identifier_map_t<dd::BoundParameterData>;

constexpr std::string_view kAbortedState = "25P02";

bool IsEnd(Control control) { return control == Control::kCommit || control == Control::kRollback; }

// The no-op that runs in place of a BEGIN when a transaction is already open.
class AlreadyBegun final : public sql::WithEffect<Effect::kSession, sql::Command> {
 public:
  sql::Outcome Run(ClientContext&) const override { return {}; }
};

// Tracks which of a batch's statements have been committed, for messages. Statements count from 1.
class CommittedStatements {
 public:
  void Start() { ++count_; }
  bool is_empty() const { return count_ == 0; }

  void CommitEarlier() { CommitUpTo(count_ - 1); }
  void CommitAll() { CommitUpTo(count_); }
  void RollBack() { first_open_ = count_ + 1; }

  // Returns text such as "statements 1 to 3, 5", or an empty string if nothing has been committed.
  std::string Describe() const {
    if (ranges_.empty()) return "";
    std::vector<std::string> parts;
    for (const auto& [first, last] : ranges_)
      parts.push_back(first == last ? Format("{}", first) : Format("{} to {}", first, last));
    const bool is_one = ranges_.front().first == ranges_.back().second;
    return Format("statement{} {}", is_one ? "" : "s", Join(parts, ", "));
  }

 private:
  void CommitUpTo(int64_t last) {
    if (ranges_.empty() || ranges_.back().second + 1 < first_open_)
      ranges_.emplace_back(first_open_, last);
    ranges_.back().second = last;
    first_open_ = last + 1;
  }

  int64_t count_ = 0;
  int64_t first_open_ = 1;
  std::vector<std::pair<int64_t, int64_t>> ranges_;
};

// The writes of an implicit transaction, which are run again if its commit loses a race. The client
// has seen only their row counts, so it cannot notice a second run that gives the same counts.
struct Replay {
  struct Write {
    StatementPtr statement;
    std::shared_ptr<const std::string> script;
    Parameters parameters;
    std::map<std::string, int64_t> counts;
  };

  void Add(Write write) {
    bytes += write.statement->query.size();
    for (const auto& [name, data] : write.parameters)
      bytes += sizeof(data) + data.GetValue().ToString().size();
    if (bytes > limits::kMessageBytes) Forbid();
    if (is_possible) writes.push_back(std::move(write));
  }

  void Forbid() {
    is_possible = false;
    writes.clear();
  }

  std::vector<Write> writes;
  size_t bytes = 0;
  bool is_possible = true;
};

}  // namespace

// Implements Session::Batch: decides for each statement whether it opens, joins or commits the
// implicit transaction.
class Session::Batch::State {
 public:
  explicit State(Session& owner) : owner_(owner) {}

  Session::State& session() const { return *owner_.state_; }
  bool is_aborted() const { return is_aborted_; }
  bool is_empty() const { return committed_.is_empty(); }

  void CheckNotAborted(const dd::SQLStatement& statement) const {
    if (!is_aborted_ || IsEnd(sql::ControlOf(statement))) return;
    Fail(kAbortedState,
         "An error has aborted the transaction, so no statement runs until ROLLBACK ends it");
  }

  // The statement's parameters must already be set in the session.
  Result Execute(StatementPtr statement, bool is_last) {
    CheckNotAborted(*statement);
    committed_.Start();
    const Control control = sql::ControlOf(*statement);
    std::unique_ptr<Result::State> result =
        control == Control::kNone ? RunOrdinary(std::move(statement), is_last)
        : IsEnd(control)          ? RunEnd(std::move(statement), control)
                                  : RunBegin(std::move(statement), control);
    std::ranges::move(std::exchange(warnings_, {}), std::back_inserter(result->warnings));
    return Result(std::move(result));
  }

  std::vector<std::string> Commit() {
    if (mode_ == Mode::kImplicit) {
      session().ClearCancel();
      session().EndStatement();
      CommitImplicit();
    }
    EndBatch();
    return std::exchange(warnings_, {});
  }

  Error Abort(const Error& error) {
    if (mode_ == Mode::kImplicit) RollBackImplicit();
    // The client has said BEGIN, so its next statements must not commit by themselves.
    if (mode_ == Mode::kPromoted && !owner_.in_transaction())
      engine::TablesOf(context()).BeginTransaction(true);
    is_aborted_ = owner_.in_transaction();
    const std::string committed = committed_.Describe();
    EndBatch();
    warnings_.clear();
    if (committed.empty()) return error;
    return {error.sqlstate(),
            Format("{}\nBefore the error, {} of this message or batch had been committed.",
                   error.message(), committed)};
  }

 private:
  enum class Mode : uint8_t {
    kPlain,     // In an explicit transaction, or in no transaction.
    kImplicit,  // In the implicit transaction that the batch's first write opened.
    kPromoted,  // BEGIN has made that transaction explicit, and no table has been used since.
  };

  using ResultPtr = std::unique_ptr<Result::State>;

  ClientContext& context() const { return session().context(); }
  sql::ImplicitTransaction& shared() const { return sql::ImplicitTransaction::Of(context()); }

  // The table that the open transaction has written, or null.
  const table::Table* written() const {
    const engine::Transaction* transaction = engine::TablesOf(context()).transaction();
    return transaction != nullptr ? transaction->written() : nullptr;
  }

  ResultPtr Run(StatementPtr statement) const {
    return std::make_unique<Result::State>(owner_.state_, std::move(statement));
  }

  ResultPtr RunOrdinary(StatementPtr statement, bool is_last) {
    const Effect effect = sql::EffectOf(*statement);
    const bool uses_table = effect == Effect::kRows || effect == Effect::kNone;
    if (mode_ == Mode::kImplicit || (mode_ == Mode::kPromoted && uses_table)) {
      if (ResultPtr result = TryToJoin(*statement, effect)) return result;
      CommitEarly();
    }
    if (effect == Effect::kRows && !is_last && !owner_.in_transaction()) {
      Run(sql::ControlStatement(Control::kBegin));
      mode_ = Mode::kImplicit;
      replay_ = {};
      if (ResultPtr result = TryToJoin(*statement, effect)) return result;
      CommitEarly();
    }
    replay_.Forbid();
    shared().has_changed_catalog = false;
    ResultPtr result = Run(std::move(statement));
    if (!owner_.in_transaction() && (effect == Effect::kRows || shared().has_changed_catalog)) {
      committed_.CommitAll();
      has_committed_early_ = true;
    }
    return result;
  }

  // Runs the statement in the open transaction. Returns null, having changed nothing, if the
  // statement cannot be part of that transaction.
  ResultPtr TryToJoin(const dd::SQLStatement& statement, Effect effect) {
    if (!MayJoin(statement, effect)) return nullptr;
    ResultPtr result;
    shared().may_commit_first = true;
    try {
      result = Run(statement.Copy());
    } catch (const Error& error) {
      shared().may_commit_first = false;
      if (error.sqlstate() == sqlstate::kInTransaction) return nullptr;
      throw;
    }
    shared().may_commit_first = false;
    if (mode_ == Mode::kPromoted) mode_ = Mode::kPlain;
    const duck::Environment& environment = session().environment();
    effect == Effect::kRows ? replay_.Add({.statement = statement.Copy(),
                                           .script = environment.script,
                                           .parameters = environment.parameters,
                                           .counts = result->outcome.counts})
                            : replay_.Forbid();
    return result;
  }

  // Checks a write's target first, to avoid running the write twice. A misspelt name fails here,
  // before the transaction is committed to make way for the statement.
  bool MayJoin(const dd::SQLStatement& statement, Effect effect) const {
    if (effect != Effect::kRows && effect != Effect::kCatalog) return true;
    bool may_join = false;
    session().Guard([&] {
      const std::optional<sql::ResolvedTable> target =
          sql::CommandOf(statement)->ResolveTarget(context());
      if (effect == Effect::kCatalog || !target || target->branch || target->is_files) return;
      if (written() == nullptr) shared().creates_table = !target->exists;
      may_join =
          written() == nullptr || (target->exists && target->Load(context()).get() == written());
    });
    return may_join;
  }

  ResultPtr RunBegin(StatementPtr statement, Control control) {
    if (mode_ == Mode::kImplicit && (control == Control::kBeginReadOnly || written() == nullptr))
      CommitEarly();
    if (!owner_.in_transaction()) return Run(std::move(statement));
    if (mode_ == Mode::kImplicit) {
      mode_ = Mode::kPromoted;
    } else {
      warnings_.emplace_back("A transaction is already open.");
    }
    auto begun = dd::make_uniq<sql::CommandStatement>(std::make_shared<AlreadyBegun>());
    begun->query = statement->query;
    return Run(std::move(begun));
  }

  // Runs COMMIT or ROLLBACK. As in PostgreSQL, ending an implicit transaction this way warns that
  // no transaction is open.
  ResultPtr RunEnd(StatementPtr statement, Control control) {
    const bool commits = control == Control::kCommit && !is_aborted_;
    const bool has_written = written() != nullptr;
    if (mode_ == Mode::kImplicit) {
      commits ? CommitImplicit() : RollBackImplicit();
      if (commits && has_written) committed_.CommitEarlier();
    }
    mode_ = Mode::kPlain;
    ResultPtr result =
        Run(is_aborted_ ? sql::ControlStatement(Control::kRollback) : std::move(statement));
    if (commits && has_written) committed_.CommitAll();
    if (!commits) {
      committed_.RollBack();
      if (has_committed_early_) SetRollbackWarning("this message or batch");
      if (!rollback_warning_.empty()) warnings_.push_back(rollback_warning_);
    }
    is_aborted_ = has_committed_early_ = false;
    rollback_warning_.clear();
    return result;
  }

  // Commits the statements that precede the running statement.
  void CommitEarly() {
    const bool is_explicit = mode_ == Mode::kPromoted;
    const bool has_written = written() != nullptr;
    CommitImplicit();
    if (has_written) {
      committed_.CommitEarlier();
      has_committed_early_ = true;
    }
    if (!is_explicit) return;
    mode_ = Mode::kPromoted;
    Run(sql::ControlStatement(Control::kBegin));
    mode_ = Mode::kPlain;
  }

  void CommitImplicit() {
    duck::Environment& environment = session().environment();
    const std::shared_ptr<const std::string> script = environment.script;
    Parameters parameters = std::exchange(environment.parameters, {});
    const std::string state_folder =
        written() != nullptr && !shared().creates_table ? table::StateFolder(*written()) : "";
    engine::Turn turn(context());
    for (int attempt = 1;; ++attempt) {
      const int64_t start_ms = NowMillis();
      try {
        if (attempt > 1) RunAgain();
        const ResultPtr commit = Run(sql::ControlStatement(Control::kCommit));
        std::ranges::move(commit->warnings, std::back_inserter(warnings_));
        break;
      } catch (const Error& error) {
        if (error.sqlstate() != sqlstate::kCommitConflict || !replay_.is_possible ||
            attempt == limits::kCommitAttempts) {
          throw;
        }
      }
      const int64_t took_ms = NowMillis() - start_ms;
      session().Guard([&] {
        if (!turn.AfterLoss(state_folder, took_ms))
          BackOff(attempt, took_ms, [&] { return environment.is_cancelled.load(); });
      });
    }
    environment.script = script;
    environment.parameters = std::move(parameters);
    mode_ = Mode::kPlain;
    replay_ = {};
  }

  void RunAgain() {
    duck::Environment& environment = session().environment();
    Run(sql::ControlStatement(Control::kBegin));
    for (const Replay::Write& write : replay_.writes) {
      environment.script = write.script;
      environment.parameters = write.parameters;
      if (Run(write.statement->Copy())->outcome.counts == write.counts) continue;
      replay_.is_possible = false;
      Fail(sqlstate::kCommitConflict,
           "Another writer committed first, and changed the rows that this statement reported: {}",
           Excerpt(Trim(write.statement->query)));
    }
  }

  // Ends the transaction directly, since a pending cancel would stop a ROLLBACK statement.
  void RollBackImplicit() {
    session().EndStatement();
    engine::TablesOf(context()).EndTransaction();
    mode_ = Mode::kPlain;
  }

  // Prepares the warning about statements that were committed early, which PostgreSQL's ROLLBACK
  // would have undone.
  void SetRollbackWarning(std::string_view batch) {
    rollback_warning_ = Format("The rollback does not undo {} of {}, which had been committed.",
                               committed_.Describe(), batch);
  }

  void EndBatch() {
    if (has_committed_early_ && owner_.in_transaction())
      SetRollbackWarning("the message or batch that began the transaction");
    if (!owner_.in_transaction()) rollback_warning_.clear();
    mode_ = Mode::kPlain;
    committed_ = {};
    has_committed_early_ = false;
    replay_ = {};
  }

  Session& owner_;
  Mode mode_ = Mode::kPlain;
  bool is_aborted_ = false;
  Replay replay_;
  CommittedStatements committed_;
  bool has_committed_early_ = false;   // Since the client's last COMMIT or ROLLBACK.
  std::string rollback_warning_;       // Given if the explicit transaction rolls back.
  std::vector<std::string> warnings_;  // To be added to the next result.
};

Session::Batch::Batch(Session& session) : state_(std::make_unique<State>(session)) {}
Session::Batch::~Batch() = default;

Result Session::Batch::Execute(const Prepared& statement, const std::vector<Datum>& values,
                               const std::vector<DataType>& types, bool is_last) {
  state_->session().ClearCancel();
  api::SetParameters(state_->session(), *statement.state_, values, types);
  return state_->Execute(statement.state_->statement->Copy(), is_last);
}

void Session::Batch::ExecuteScript(std::string_view sql,
                                   const std::function<void(Result&, bool is_last)>& use) {
  Session::State& session = state_->session();
  session.ClearCancel();
  std::vector<StatementPtr> statements;
  api::ScriptParser script(session, sql);
  while (StatementPtr statement = script.Next()) statements.push_back(std::move(statement));
  for (StatementPtr& statement : statements) {
    const bool is_last = &statement == &statements.back();
    session.EndStatement();
    Result result = state_->Execute(std::move(statement), is_last);
    use(result, is_last);
  }
}

std::vector<std::string> Session::Batch::Commit() { return state_->Commit(); }
Error Session::Batch::Abort(const Error& error) { return state_->Abort(error); }
bool Session::Batch::is_aborted() const { return state_->is_aborted(); }
bool Session::Batch::is_empty() const { return state_->is_empty(); }

void Session::Batch::CheckNotAborted(const Prepared& statement) const {
  state_->CheckNotAborted(*statement.state_->statement);
}

}  // namespace tarn
