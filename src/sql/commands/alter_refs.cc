// Branches and tags, as in Iceberg's Spark extensions.

#include "base/error.h"
#include "catalog/catalog.h"
#include "format/table/history/versions.h"
#include "sql/commands/alter_table.h"
#include "sql/commands/registry.h"
#include "sql/parser/duration_syntax.h"
#include "sql/resolver/versions.h"

namespace tarn::sql {
namespace {

class AlterRef : public AlterTable {
 protected:
  explicit AlterRef(const Syntax& syntax)
      : AlterTable(syntax),
        name_(syntax.Get("TarnRefName").Word()),
        is_branch_(syntax.Has("TarnBranch")) {}

  const std::string& name() const { return name_; }
  bool is_branch() const { return is_branch_; }
  const char* kind() const { return is_branch_ ? "branch" : "tag"; }

  // Returns null if the table has no ref of this name. Fails if the ref is of the other kind.
  const table::Ref* Find(const table::Table& table) const {
    const auto found = table.history().refs().find(name_);
    if (found == table.history().refs().end()) return nullptr;
    if (found->second.is_branch != is_branch_) {
      Fail(sqlstate::kWrongKind, "'{}' of {} is not a {}", name_, table.name(), kind());
    }
    return &found->second;
  }

 private:
  std::string name_;
  bool is_branch_;
};

// CREATE, REPLACE and CREATE OR REPLACE of a branch or a tag.
class PutRef final : public AlterRef {
 public:
  explicit PutRef(const Syntax& syntax)
      : AlterRef(syntax),
        may_create_(syntax.Has("TarnCreateWord")),
        may_replace_(!may_create_ || syntax.Has("OrReplace")),
        if_missing_(syntax.Has("TarnIfNotExists")) {
    catalog::CheckName(kind(), name());
    if (name() == table::kMainBranch) {
      Fail(sqlstate::kUnsupported,
           "'{}' is the table itself. RESTORE TABLE takes it to another version.", name());
    }
    if (const auto version = syntax.Find("TarnRefVersion")) version_ = Value(version->Word());
    if (const auto age = syntax.Find("TarnDuration"))
      retention_.max_age_ms = ParseRetention(*age, 1);
    const auto kept = syntax.Find("TarnSnapshotRetention");
    if (!kept) return;
    if (!is_branch()) Fail(sqlstate::kSyntax, "Only a branch has a SNAPSHOT RETENTION");
    if (const auto count = kept->Find("TarnNumber"))
      retention_.min_versions = count->Integer(1, INT32_MAX, "SNAPSHOTS");
    if (const auto age = kept->Find("TarnDuration"))
      retention_.max_version_age_ms = ParseRetention(*age, 1);
  }

 private:
  table::Change Plan(ClientContext&, const table::TablePtr& table) const override {
    const table::Ref* old = Find(*table);
    if (old != nullptr && if_missing_) return {};
    if (old != nullptr && !may_replace_) {
      Fail(sqlstate::kObjectExists, "Table {} already has the {} '{}'", table->name(), kind(),
           name());
    }
    if (!may_create_) table::GetRef(*table, name());
    const table::Version* version =
        version_.IsNull() ? table->current() : &VersionNamed(*table, version_);
    if (version == nullptr) {
      Fail(sqlstate::kBadState, "Table {} has no version yet for a {} to name", table->name(),
           kind());
    }
    table::Ref ref = old != nullptr ? *old : table::Ref{.is_branch = is_branch()};
    ref.version_id = version->id;
    for (const auto part :
         {&table::Ref::max_age_ms, &table::Ref::min_versions, &table::Ref::max_version_age_ms}) {
      if (retention_.*part) ref.*part = retention_.*part;
    }
    return {.metadata = {.refs = {{name(), ref}}}};
  }

  bool may_create_;
  bool may_replace_;
  bool if_missing_;
  Value version_;
  table::Ref retention_;
};

class DropRef final : public AlterRef {
 public:
  explicit DropRef(const Syntax& syntax)
      : AlterRef(syntax), if_exists_(syntax.Has("TarnIfExists")) {
    if (name() == table::kMainBranch)
      Fail(sqlstate::kUnsupported, "The main branch cannot be dropped");
  }

 private:
  table::Change Plan(ClientContext&, const table::TablePtr& table) const override {
    if (Find(*table) == nullptr && if_exists_) return {};
    table::GetRef(*table, name());
    return {.metadata = {.refs = {{name(), std::nullopt}}}};
  }

  bool if_exists_;
};

}  // namespace

void AddAlterRefCommands(Grammar& grammar) {
  grammar.Add("TarnCreateWord <- 'CREATE'");
  grammar.Add("TarnBranch <- 'BRANCH'");
  grammar.Add("TarnRefName <- ReservedIdentifier");
  grammar.Add("TarnRefVersion <- 'AS' 'OF' 'VERSION' (NumberLiteral / StringLiteral)");
  grammar.Add(R"(TarnSnapshotRetention <- 'WITH' 'SNAPSHOT' 'RETENTION'
          ((TarnNumber 'SNAPSHOTS' TarnDuration?) / TarnDuration))");
  AddAlterCommand<PutRef>(
      grammar, "TarnPutRef",
      R"(((TarnCreateWord OrReplace?) / 'REPLACE') (TarnBranch / 'TAG') TarnIfNotExists? TarnRefName
          TarnRefVersion? ('RETAIN' TarnDuration)? TarnSnapshotRetention?)");
  AddAlterCommand<DropRef>(grammar, "TarnDropRef",
                           "'DROP' (TarnBranch / 'TAG') TarnIfExists? TarnRefName");
}

}  // namespace tarn::sql
