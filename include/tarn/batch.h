#pragma once

#include "tarn/database.h"

namespace tarn {

// Runs a session's statements under PostgreSQL's rules for transactions, as the server does. Use a
// batch only on the thread that is using its session.
//
// The statements up to Commit are one implicit transaction, unless BEGIN, COMMIT or ROLLBACK is
// among them. If a statement cannot join that transaction, as a write to a second table cannot, the
// transaction is committed first. After Commit or Abort, the next statement starts another batch.
//
// The caller must pass every error to Abort, including errors that the caller raises itself.
// `session` must outlive the batch.
class Session::Batch {
 public:
  class State;
  explicit Batch(Session& session);
  ~Batch();

  // Like Session::Execute. `is_last` promises that Commit comes next, so that a lone write can
  // commit by itself.
  Result Execute(const Prepared& statement, const std::vector<Datum>& values,
                 const std::vector<DataType>& types, bool is_last);

  // Like Session::ExecuteScript, but a syntax error anywhere keeps all the statements from running.
  void ExecuteScript(std::string_view sql, const std::function<void(Result&, bool is_last)>& use);

  // Commits the implicit transaction, if there is one, and returns the commit's warnings. A commit
  // ends the session's open result, as a statement does.
  std::vector<std::string> Commit();

  // Rolls back an implicit transaction, or aborts an explicit one. Returns the error to report,
  // which also names any statements of the batch that had been committed.
  Error Abort(const Error& error);

  // Whether an error has aborted the transaction. An aborted transaction accepts only ROLLBACK, and
  // COMMIT, which then rolls back.
  bool is_aborted() const;
  // Fails with 25P02 if the transaction is aborted and does not accept the statement.
  void CheckNotAborted(const Prepared& statement) const;

  // Whether no statement has run since the last Commit or Abort.
  bool is_empty() const;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace tarn
