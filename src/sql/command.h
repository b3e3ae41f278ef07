#pragma once

#include "sql/outcome.h"
#include "sql/parser/names.h"
#include "sql/resolver/resolver.h"
#include "sql/rights.h"
#include "tarn/prepared.h"

namespace tarn::sql {

struct Declaration;

class Command {
 public:
  virtual ~Command() = default;

  // Called again, from the start, if its commit loses to another writer's.
  virtual Outcome Run(ClientContext& context) const = 0;
  // The query whose plan EXPLAIN shows, or null.
  virtual QueryNodePtr Explain(ClientContext& /*context*/) const { return nullptr; }
  virtual Effect effect() const { return Effect::kCatalog; }
  // Looks up the name that the command is about, and fails as Run would. Nothing if no table is
  // meant.
  virtual std::optional<ResolvedTable> ResolveTarget(ClientContext& /*context*/) const {
    return std::nullopt;
  }
  // One that does the work of `count` runs at once, with parameters as RepeatedParameter names
  // them. Null if there is none.
  virtual std::shared_ptr<const Command> Repeated(size_t /*count*/) const { return nullptr; }
  // What it means in a pipeline's file; null if it has no place there.
  virtual std::shared_ptr<Declaration> Declare() const { return nullptr; }
};

inline std::string RepeatedParameter(const std::string& name, size_t run) {
  return Format("{}.{}", name, run);
}

// A command about one named thing, which is resolved before the command sees it.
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

template <Effect kEffect, typename Base>
class WithEffect : public Base {
 public:
  Effect effect() const final { return kEffect; }

 protected:
  using Base::Base;
};

// How a command travels through DuckDB's parser.
struct CommandStatement final : dd::SQLStatement {
  explicit CommandStatement(std::shared_ptr<const Command> command)
      : dd::SQLStatement(dd::StatementType::EXTENSION_STATEMENT), command(std::move(command)) {}

  std::string ToString() const override { return query; }
  dd::unique_ptr<dd::SQLStatement> Copy() const override {
    return dd::make_uniq<CommandStatement>(*this);
  }

  std::shared_ptr<const Command> command;
};

// Adds `rule` as a statement, which EXPLAIN takes too. T is constructed from its Syntax.
template <typename T>
void AddCommand(Grammar& grammar, const std::string& rule) {
  grammar.AddChoice<dd::unique_ptr<dd::SQLStatement>>("Statement", rule, [](const Syntax& syntax) {
    return dd::make_uniq<CommandStatement>(std::make_shared<T>(syntax));
  });
  grammar.changes.push_back(
      dd::GrammarChange::PrependChoice("ExplainableStatements", rule.substr(0, rule.find(' '))));
}

}  // namespace tarn::sql
