#include "cdc/state/source_columns.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/duck/types/types.h"
#include "engine/scan/columns.h"
#include "format/table/history/versions.h"
#include "format/table/schema/literal_text.h"

namespace tarn::cdc {
namespace {

using table::Field;

// Matches a source's fields to a target's by name, and checks each match against the earlier links.
class Follower {
 public:
  Follower(const ColumnLinks& links, const table::Table& source, const table::Table& target)
      : links_(links), source_(source), target_(target) {}

  // `path` is the dotted prefix of both lists of fields, for messages.
  void Follow(std::span<const Field> from, std::span<const Field> into, const std::string& path) {
    for (const Field& field : from) {
      const auto link = links_.find(field.id);
      const Field* linked =
          link != links_.end() ? table::FindById(target_.schema().fields, link->second) : nullptr;
      const auto position = table::FindField(into, field.name);
      if (linked != nullptr) next_[field.id] = linked->id;
      if (!position) continue;
      const Field& named = into[*position];
      if (linked != nullptr && linked->id != named.id) FailRenamed(*linked, field, path);
      if (link == links_.end() && !links_.empty()) CheckNew(field, named, path);
      next_[field.id] = named.id;
      if (field.type.id == named.type.id && field.type.is_nested())
        Follow(field.type.children, named.type.children, path + duck::SqlName(field.name) + ".");
    }
  }

  ColumnLinks Take() { return std::move(next_); }

 private:
  [[noreturn]] void FailRenamed(const Field& linked, const Field& field,
                                const std::string& path) const {
    Fail(
        sqlstate::kBadState,
        "{0} has renamed its column {2}{3} to {4}. To follow it, run ALTER TABLE {1} RENAME COLUMN "
        "{2}{3} TO {4}. Nothing was committed.",
        source_.name(), target_.name(), path, duck::SqlName(linked.name),
        duck::SqlName(field.name));
  }

  // `named` is the target's field of the same name as the source's new `field`.
  void CheckNew(const Field& field, const Field& named, const std::string& path) const {
    const std::string name = path + duck::SqlName(field.name);
    if (std::ranges::count(links_, named.id, &ColumnLinks::value_type::second) > 0) {
      Fail(sqlstate::kBadState,
           "{0} has replaced its column {2} by another of that name, and {1} has the old one's "
           "values. To follow it, run ALTER TABLE {1} DROP COLUMN {2}. Nothing was committed.",
           source_.name(), target_.name(), name);
    }
    if (table::IsNull(field.initial_default) || field.type.is_nested() ||
        table::FindById(target_.schema().fields, named.id) != nullptr || !table::HasRows(target_))
      return;
    const std::string value =
        duck::ToValue(field.initial_default, duck::ToDuck(field.type)).ToSQLString();
    Fail(sqlstate::kBadState,
         "{0} has added the column {2} with a default, which the rows of {1} lack. To follow it, "
         "run ALTER TABLE {1} ADD COLUMN {2} {3}{4} {5}. Nothing was committed.",
         source_.name(), target_.name(), name, duck::TypeName(field.type),
         target_.settings().has_initial_defaults
             ? " DEFAULT"
             : Format(", and then UPDATE {} SET {} =", target_.name(), name),
         value);
  }

  const ColumnLinks& links_;
  const table::Table& source_;
  const table::Table& target_;
  ColumnLinks next_;
};

}  // namespace

ColumnLinks FollowColumns(const ColumnLinks& links, const table::Table& source,
                          std::span<const Field> columns, const table::Table& target,
                          const table::Schema& next) {
  Follower follower(links, source, target);
  follower.Follow(columns, next.fields, "");
  ColumnLinks result = follower.Take();
  // A dropped column's link stays, in case another column takes its name.
  for (const auto& [from, into] : links) {
    if (table::FindById(next.fields, into) != nullptr) result.emplace(from, into);
  }
  return result;
}

ColumnLinks LinksAsOf(const table::Table& source, std::optional<int64_t> version_id,
                      const table::Table& target) {
  const table::Version* version = VersionWithId(source, version_id);
  if (version == nullptr || !table::HasRows(target)) return {};
  return FollowColumns({}, source,
                       engine::SplitColumns(source, source.history().SchemaOf(*version)).visible,
                       target, target.schema());
}

const table::Version* VersionWithId(const table::Table& table, std::optional<int64_t> id) {
  const std::vector<const table::Version*> ancestry = table::Ancestry(table, table.current());
  const auto found = std::ranges::find_if(
      ancestry, [&](const table::Version* version) { return version->id == id; });
  return found != ancestry.end() ? *found : nullptr;
}

Json LinksToJson(const ColumnLinks& links) {
  Json list = Json::array();
  for (const auto& [from, into] : links) list.push_back({{"source", from}, {"target", into}});
  return list;
}

ColumnLinks ParseLinks(const Json& list) {
  ColumnLinks links;
  for (const Json& link : list) links[Get<int>(link, "source")] = Get<int>(link, "target");
  return links;
}

}  // namespace tarn::cdc
