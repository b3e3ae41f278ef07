#pragma once

#include "sql/outcome.h"
#include "sql/parser/names.h"
#include "sql/resolver/resolver.h"
#include "sql/rights.h"
#include "tarn/prepared.h"

namespace tarn::sql {

struct Declaration;

// A statement that Tarn runs itself, as opposed to a query that DuckDB runs. The parser builds a
// command without looking up any name, and a command is immutable, so a prepared statement can run
// the same command many times.
class Command {
 public:
  virtual ~Command() = default;

  // Runs the command. If its commit loses to another writer's, Run is called again from the start.
  virtual Outcome Run(ClientContext& context) const = 0;
  // The query whose plan EXPLAIN shows, or null.
  virtual QueryNodePtr Explain(ClientContext& /*context*/) const { return nullptr; }
  virtual Effect effect() const { return Effect::kCatalog; }
  // Resolves the name that the command acts on, and fails as Run would. Returns nullopt if the
  // command's target is not a table.
  virtual std::optional<ResolvedTable> ResolveTarget(ClientContext& /*context*/) const {
    return std::nullopt;
  }
  // Returns a command that does the work of `count` runs at once, or null if the runs cannot be
  // combined. RepeatedParameter gives the names of the new command's parameters.
  virtual std::shared_ptr<const Command> Repeated(size_t /*count*/) const { return nullptr; }
  // Returns what the command declares in a pipeline's file, or null if it is not allowed there.
  virtual std::shared_ptr<Declaration> Declare() const { return nullptr; }
};

// The name that the parameter `name` has, for run number `run`, in a Command::Repeated command.
inline std::string RepeatedParameter(const std::string& name, size_t run) {
  return Format("{}.{}", name, run);
}

// A command that acts on one named object. `Unresolved` is a type from resolver.h that says what
// the name must refer to. Each run resolves the name, and passes the result to Execute.
template <typename Unresolved>
class CommandOn : public Command {
 public:
  using Resolved = decltype(Resolve(std::declval<ClientContext&>(), std::declval<Unresolved>()));

  Outcome Run(ClientContext& context) const final {
    return Execute(context, Resolve(context, target_));
  }

  std::optional<ResolvedTable> ResolveTarget(ClientContext& context) const final {
    [[maybe_unused]] Resolved resolved = Resolve(context, target_);
    if constexpr (std::is_same_v<Resolved, ResolvedTable>) {
      return resolved;
    } else if constexpr (std::is_same_v<Resolved, ResolvedIdentifier>) {
      return resolved.table;
    } else {
      return std::nullopt;
    }
  }

 protected:
  explicit CommandOn(Unresolved target) : target_(std::move(target)) {}
  const Unresolved& target() const { return target_; }
  virtual Outcome Execute(ClientContext& context, const Resolved& target) const = 0;

 private:
  Unresolved target_;
};

// Wraps the command class `Base` to give it an effect other than the default, Effect::kCatalog.
template <Effect kEffect, typename Base>
class WithEffect : public Base {
 public:
  Effect effect() const final { return kEffect; }

 protected:
  using Base::Base;
};

// Wraps a command as a DuckDB statement, so that DuckDB's parser can return it.
struct CommandStatement final : dd::SQLStatement {
  explicit CommandStatement(std::shared_ptr<const Command> command)
      : dd::SQLStatement(dd::StatementType::EXTENSION_STATEMENT), command(std::move(command)) {}

  std::string ToString() const override { return query; }
  dd::unique_ptr<dd::SQLStatement> Copy() const override {
    return dd::make_uniq<CommandStatement>(*this);
  }

  std::shared_ptr<const Command> command;
};

// Adds `rule` to the grammar as a statement, which may also follow EXPLAIN. When the rule matches,
// the command T is constructed from the match's Syntax.
template <typename T>
void AddCommand(Grammar& grammar, const std::string& rule) {
  grammar.AddChoice<dd::unique_ptr<dd::SQLStatement>>("Statement", rule, [](const Syntax& syntax) {
    return dd::make_uniq<CommandStatement>(std::make_shared<T>(syntax));
  });
  grammar.changes.push_back(
      dd::GrammarChange::PrependChoice("ExplainableStatements", rule.substr(0, rule.find(' '))));
}

}  // namespace tarn::sql
