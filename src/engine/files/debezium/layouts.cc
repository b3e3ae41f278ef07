#include "engine/files/debezium/layouts.h"

#include "base/text.h"
#include "engine/duck/types/types.h"
#include "format/table/schema/literal_text.h"

namespace tarn::files::debezium {
namespace {

using table::TypeId;

bool AreAlike(const Layout& a, const Layout& b) {
  return std::ranges::equal(a.columns, b.columns, [](const SourceColumn& x, const SourceColumn& y) {
    return x.name == y.name && x.default_json == y.default_json && x.is_required == y.is_required &&
           x.logical.has_value() == y.logical.has_value() && (!x.logical || x.kind == y.kind);
  });
}

bool Has(const ChangeLog::Replica& replica, const std::string& name) {
  return table::FindField(replica.columns, name).has_value();
}

// The default as a value of `type`; null if it has none. For a default that is a function, such as
// now() or gen_random_uuid(), the connector makes up a zero.
table::Literal DefaultAs(const SourceColumn& column, const table::Type& type) {
  if (!column.logical || column.default_json.empty() || type.id >= TypeId::kVariant) return {};
  const table::Type& own = column.logical->type;
  const std::string& json = column.default_json;
  const Column as_own{.field = {.name = column.name, .type = own}};
  const std::string text =
      DecodeFor(as_own, &*column.logical, json, BinaryText::kUnknown)
          .value_or(json.starts_with('"') ? ParseJson(json).get<std::string>() : json);
  if (IsMoment(own.id) && table::ParseLiteral(text, own) == table::Literal(Int128{0})) return {};
  if (own.id == TypeId::kUuid && text.find_first_not_of("0-") == std::string::npos) return {};
  return table::ParseLiteral(text, type).value_or(table::Literal());
}

// `output` is made from the source's new column, and the replica has yet to get it.
void CheckHasDefault(const SourceColumn& added, const ChangeLog::Replica::Output& output,
                     const ChangeLog::Replica& replica) {
  if (!added.logical || (added.default_json.empty() && !added.is_required)) return;
  const bool is_known = !table::IsNull(DefaultAs(added, added.logical->type));
  if (is_known && output.is_copy) return;
  const std::string type = duck::TypeName(added.logical->type);
  Fail(sqlstate::kBadState,
       "The source has added the column '{}', and {}. To go on with NULL there, {}. An incremental "
       "snapshot then brings their values. Nothing was committed.",
       added.name,
       is_known ? "the default of its older rows cannot be applied through a query that computes "
                  "from it, or that takes several tables"
                : "its events do not say what default the older rows were given",
       replica.columns.empty()
           ? Format("give the source 'schema' = '{} {}'", duck::SqlName(added.name), type)
           : Format("run ALTER TABLE {} ADD COLUMN {} {}", replica.name, duck::SqlName(output.name),
                    EqualsFolded(output.name, added.name) ? type : "<type>"));
}

}  // namespace

const SourceColumn* Layout::Find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      columns, [&](const SourceColumn& column) { return EqualsFolded(column.name, name); });
  return found != columns.end() ? &*found : nullptr;
}

void Layouts::Add(Layout layout) {
  const auto known =
      std::ranges::find_if(layouts_, [&](const Layout& old) { return AreAlike(old, layout); });
  if (known == layouts_.end()) return layouts_.push_back(std::move(layout));
  known->first = std::min(known->first, layout.first);
  known->last = std::max(known->last, layout.last);
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    if (known->columns[i].kind.empty()) known->columns[i].kind = layout.columns[i].kind;
  }
}

void Layouts::Restore(const Json* memory, const ChangeLog::Replica& replica, const Said& said) {
  if (memory == nullptr) {
    FindDrops();
    if (!replica.has_events || !replica.memory.empty()) return;
    // The table's own columns are the best account of the source's.
    const bool has_schemas = !layouts_.empty() && layouts_[0].columns[0].logical;
    Layout& layout = remembered_.emplace(Layout{.is_whole = true});
    for (const table::Field& field : replica.columns)
      layout.columns.push_back({field.name, has_schemas ? duck::TypeName(field.type) : ""});
    return;
  }
  const Position last = PositionAt(*memory, "position");
  Layout& layout = remembered_.emplace(Layout{.first = last, .last = last, .is_whole = true});
  for (const Json& column : ArrayMember(*memory, "columns"))
    layout.columns.push_back({Get<std::string>(column, "name"), Get<std::string>(column, "kind")});
  for (SourceColumn& column : layout.columns) {
    const auto renamed = said.renamed.find(Lower(column.name));
    if (renamed != said.renamed.end() && layout.Find(renamed->second) == nullptr)
      column.name = renamed->second;
  }
  for (const Json& drop : ArrayMember(*memory, "dropped"))
    drops_[Get<std::string>(drop, "name")] = {PositionAt(drop, "position"),
                                              Get<bool>(drop, "back")};
  FindDrops();
}

void Layouts::FindDrops() {
  std::vector<const Layout*> order = InOrder();
  // Events that are ordered by arrival have no positions to compare.
  std::erase_if(order, [](const Layout* layout) { return layout->last.offset == 0; });
  std::map<std::string, Position> firsts;
  for (const auto& [name, drop] : drops_) firsts[name] = drop.last;
  for (const Layout* layout : order) {
    for (const SourceColumn& column : layout->columns)
      firsts.emplace(Lower(column.name), layout->first);
  }
  for (const auto& [name, first] : firsts) {
    for (const Layout* layout : order) {
      if (layout->last <= first || layout->Find(name) != nullptr) continue;
      Drop& drop = drops_[name];
      drop.last = std::max(drop.last, layout->last);
      drop.is_back &= remembered_ && drop.last < remembered_->last;
    }
  }
}

std::optional<Position> Layouts::ReplacedAt(const std::string& name) const {
  const auto drop = drops_.find(Lower(name));
  if (drop == drops_.end()) return std::nullopt;
  const bool is_back = std::ranges::any_of(InOrder(), [&](const Layout* layout) {
    return layout->last > drop->second.last && layout->Find(name) != nullptr;
  });
  return is_back ? std::optional(drop->second.last) : std::nullopt;
}

void Layouts::CheckReplaced(const std::string& name, const Drop& drop,
                            const ChangeLog::Replica& replica, const Said& said) const {
  if (drop.is_back || !ReplacedAt(name) || !replica.stores(name)) return;
  // Without a schema, a writer that leaves nulls out looks the same, and its values must not go.
  const bool is_doubtful = std::ranges::any_of(layouts_, [&](const Layout& layout) {
    const SourceColumn* column = layout.Find(name);
    return column != nullptr && !column->logical && layout.first < drop.last;
  });
  if (is_doubtful && !said.dropped.contains(name)) {
    Fail(
        sqlstate::kBadState,
        "Some events lack the column '{0}', and later ones have it again. If the source dropped it "
        "and added another, give 'dropped_columns' = '{0}'. If nulls were left out, have the "
        "events written with them. Nothing was committed.",
        name);
  }
  if (!replica.filled.contains(name)) return;
  Fail(
      sqlstate::kBadState,
      "The source has dropped its column '{0}' and added another of that name, and {1} has the old "
      "one's values. To follow it, run ALTER TABLE {1} DROP COLUMN {2}. Nothing was committed.",
      name, replica.name, duck::SqlName(name));
}

std::vector<const Layout*> Layouts::InOrder() const {
  std::vector<const Layout*> order;
  if (remembered_) order.push_back(&*remembered_);
  for (const Layout& layout : layouts_) {
    if (layout.is_whole) order.push_back(&layout);
  }
  std::ranges::stable_sort(order, {}, &Layout::first);
  return order;
}

Json Layouts::Save() const {
  const Layout* newest = nullptr;
  for (const Layout* layout : InOrder()) {
    if (newest == nullptr || layout->last >= newest->last) newest = layout;
  }
  if (newest == nullptr) return nullptr;
  Json memory = {{"position", PositionToJson(newest->last)}};
  for (const auto& [name, drop] : drops_) {
    memory["dropped"].push_back({{"name", name},
                                 {"position", PositionToJson(drop.last)},
                                 {"back", ReplacedAt(name).has_value()}});
  }
  for (const SourceColumn& column : newest->columns) {
    const SourceColumn* before = remembered_ ? remembered_->Find(column.name) : nullptr;
    const std::string& kind = column.kind.empty() && before != nullptr ? before->kind : column.kind;
    memory["columns"].push_back({{"name", column.name}, {"kind", kind}});
  }
  return memory;
}

void Layouts::CheckNotRenamed(const SourceColumn& gone, const SourceColumn& added,
                              const ChangeLog::Replica& replica) const {
  if (!gone.kind.empty() && !added.kind.empty() && gone.kind != added.kind) return;
  const bool is_sent = std::ranges::any_of(
      layouts_, [&](const Layout& layout) { return layout.Find(gone.name) != nullptr; });
  const bool has_old = Has(replica, gone.name);
  // The table has both columns, or has got rid of the old one.
  if (has_old ? Has(replica, added.name) : !is_sent) return;
  const std::string type = added.logical ? duck::TypeName(added.logical->type) : "<type>";
  const std::string ways =
      has_old ? Format(
                    "If it was renamed, run ALTER TABLE {0} RENAME COLUMN {1} TO {2}. If it was "
                    "dropped, run ALTER TABLE {0} ADD COLUMN {2} {3}.",
                    replica.name, duck::SqlName(gone.name), duck::SqlName(added.name), type)
              : Format(
                    "If it was renamed, give the source 'renamed_columns' = '{0}:{1}', which "
                    "does for its events what RENAME COLUMN does for a table. If it was "
                    "dropped, give 'dropped_columns' = '{0}'.",
                    gone.name, added.name);
  Fail(sqlstate::kBadState,
       "The source's column '{}' has gone, and '{}' has come in the same change. {} Nothing was "
       "committed.",
       gone.name, added.name, ways);
}

void Layouts::Check(const ChangeLog::Replica& replica, const Said& said) const {
  for (const auto& [name, drop] : drops_) CheckReplaced(name, drop, replica, said);
  const std::vector<const Layout*> order = InOrder();
  for (size_t i = 1; i < order.size(); ++i) {
    const Layout& before = *order[i - 1];
    const Layout& after = *order[i];
    std::vector<const SourceColumn*> gone;
    for (const SourceColumn& column : before.columns) {
      if (after.Find(column.name) == nullptr && replica.stores(column.name) &&
          !said.dropped.contains(Lower(column.name)))
        gone.push_back(&column);
    }
    for (const SourceColumn& added : after.columns) {
      if (before.Find(added.name) != nullptr) continue;
      for (const SourceColumn* old : gone) CheckNotRenamed(*old, added, replica);
      if (said.provided.contains(Lower(added.name))) continue;
      for (const ChangeLog::Replica::Output& output : replica.outputs) {
        if (output.inputs.contains(Lower(added.name)) && !Has(replica, output.name))
          CheckHasDefault(added, output, replica);
      }
    }
  }
}

table::Literal Layouts::DefaultOf(const table::Field& column) const {
  const std::optional<Position> replaced = ReplacedAt(column.name);
  for (const Layout* layout : InOrder()) {
    const SourceColumn* found = layout->Find(column.name);
    if (found != nullptr && layout->last > replaced) return DefaultAs(*found, column.type);
  }
  return {};
}

}  // namespace tarn::files::debezium
