#include "sql/commands/creating.h"

#include <pwd.h>
#include <unistd.h>
#include "base/error.h"
#include "base/text.h"
#include "engine/duck/errors.h"
#include "sql/rights.h"

namespace tarn::sql {

CreateMode::CreateMode(const Syntax& command)
    : replace_(command.Has("OrReplace") || command.Has("TarnOrRefresh")),
      if_missing_(command.Has("TarnIfNotExists")) {
  if (replace_ && if_missing_)
    command.Get("TarnIfNotExists")
        .Fail(sqlstate::kSyntax, "OR REPLACE and IF NOT EXISTS exclude each other");
}

std::optional<Outcome> CreateMode::Check(const ResolvedIdentifier& name,
                                         catalog::EntryKind kind) const {
  if (!replace_ && !if_missing_) name.CheckFree();
  name.CheckMayReplace(kind);
  if (!if_missing_ || !name.is_taken()) return std::nullopt;
  return Outcome{name.view.exists ? Format("View {} already exists", name.view.FullName())
                                  : Format("Table {} already exists", name.table.FullName())};
}

bool CreateNamespace(ClientContext& context, const ResolvedNamespace& target,
                     const NamespaceSpec& spec) {
  if (spec.location) CheckMayReach(context, *spec.location);
  table::Properties properties = spec.properties;
  properties[table::kOwnerKey] = CurrentUser();
  if (spec.location) properties[catalog::kLocationKey] = catalog::ToLocation(*spec.location);
  return !target.ns.empty() && duck::At(target.location, [&] {
    catalog::CheckName("namespace", target.ns);
    // The parents that exist keep their spelling.
    std::string ns;
    for (const std::string& part : Split(target.ns, '.')) {
      if (!ns.empty()) ns = target.catalog->FindNamespace(ns).value_or(ns) + ".";
      if (ns.empty() && IsSystemNamespace(part))
        Fail(sqlstate::kBadName, "The namespace name '{}' is reserved", part);
      ns += part;
    }
    return target.catalog->CreateNamespace(ns, properties);
  });
}

std::string Rename(ClientContext& context, catalog::Catalog& catalog, const catalog::Entry& entry,
                   const Name& name) {
  const ResolvedIdentifier target = Resolve(
      context, UnresolvedIdentifier{.name = name, .catalog = &catalog, .ns = entry.name.ns});
  if (target.table.catalog != &catalog) {
    duck::FailAt(name.location,
                 Error(sqlstate::kUnsupported,
                       Format("{} cannot leave its catalog", catalog.FullName(entry.name))));
  }
  const catalog::TableName renamed{target.table.name.ns, name.parts.back()};
  const bool changes_only_case = target.table.name == entry.name && renamed != entry.name;
  if (!changes_only_case) target.CheckFree();
  catalog.Rename(entry, renamed);
  return catalog.FullName(renamed);
}

std::string CurrentUser() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16'384> buffer{};
  ::getpwuid_r(::geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? Excerpt(found->pw_name) : std::to_string(::geteuid());
}

}  // namespace tarn::sql
