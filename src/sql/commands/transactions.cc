#include "sql/commands/transactions.h"

#include "cdc/uncommitted_write.h"
#include "engine/session/tables.h"
#include "sql/commands/registry.h"
#include "sql/commands/row_commits.h"
#include "sql/dispatch.h"

namespace tarn::sql {
namespace {

class Begin final : public WithEffect<Effect::kSession, Command> {
 public:
  explicit Begin(const Syntax& syntax) : Begin(syntax.Has("TarnReadOnly")) {}
  explicit Begin(bool read_only) : read_only_(read_only) {}

  bool read_only() const { return read_only_; }

  Outcome Run(ClientContext& context) const override {
    engine::Tables& tables = engine::TablesOf(context);
    if (tables.transaction() != nullptr)
      Fail(sqlstate::kInTransaction, "A transaction is already open");
    tables.BeginTransaction(read_only_);
    return {};
  }

 private:
  bool read_only_;
};

// COMMIT and ROLLBACK. The transaction ends even if its commit fails.
class End final : public WithEffect<Effect::kSession, Command> {
 public:
  explicit End(const Syntax& syntax) : End(syntax.result().Name() == "TarnCommit") {}
  explicit End(bool commits) : commits_(commits) {}

  bool commits() const { return commits_; }

  Outcome Run(ClientContext& context) const override {
    engine::Tables& tables = engine::TablesOf(context);
    const std::unique_ptr<engine::Transaction> transaction = tables.EndTransaction();
    if (!transaction) duck::EnvironmentOf(context).warnings.emplace_back("No transaction is open.");
    if (!transaction || transaction->written() == nullptr) return {};
    const table::Table& table = *transaction->written();
    if (!commits_) return {"Rolled back the changes to " + table.name()};
    return WithVersion({"Committed the changes to " + table.name()},
                       transaction->Commit(context, tables.reads()->Of(table),
                                           cdc::StateRebaser(duck::StoreOf(context))));
  }

 private:
  bool commits_;
};

}  // namespace

TransactionControl ControlOf(const dd::SQLStatement& statement) {
  using enum TransactionControl;
  const Command* command = CommandOf(statement);
  if (const auto* begin = dynamic_cast<const Begin*>(command))
    return begin->read_only() ? kBeginReadOnly : kBegin;
  const auto* end = dynamic_cast<const End*>(command);
  return end == nullptr ? kNone : end->commits() ? kCommit : kRollback;
}

dd::unique_ptr<dd::SQLStatement> ControlStatement(TransactionControl control) {
  using enum TransactionControl;
  const auto make = [](std::shared_ptr<const Command> command, const char* text) {
    auto statement = dd::make_uniq<CommandStatement>(std::move(command));
    statement->query = text;
    return statement;
  };
  if (control == kCommit) return make(std::make_shared<End>(true), "COMMIT");
  if (control == kRollback) return make(std::make_shared<End>(false), "ROLLBACK");
  return make(std::make_shared<Begin>(control == kBeginReadOnly), "BEGIN");
}

void AddTransactionCommands(Grammar& grammar) {
  // Every isolation level is accepted, and all behave as docs/sql/transactions.md describes.
  grammar.Add("TarnReadOnly <- 'READ' 'ONLY'");
  grammar.Add("TarnReadWrite <- 'READ' 'WRITE'");
  grammar.Add(R"(TarnIsolation <- 'ISOLATION' 'LEVEL' ('SERIALIZABLE' / ('REPEATABLE' 'READ') /
          ('READ' ('COMMITTED' / 'UNCOMMITTED'))))");
  AddCommand<Begin>(grammar,
                    R"(TarnBegin <- ('BEGIN' / 'START') Transaction?
          (','? (TarnReadOnly / TarnReadWrite / TarnIsolation))*)");
  AddCommand<End>(grammar, "TarnCommit <- ('COMMIT' / 'END') Transaction?");
  AddCommand<End>(grammar, "TarnRollback <- ('ROLLBACK' / 'ABORT') Transaction?");
}

}  // namespace tarn::sql
