#include "engine/files/debezium/layouts.h"

#include "base/text.h"
#include "engine/duck/types/types.h"
#include "format/table/schema/literal_text.h"

namespace tarn::files::debezium {
namespace {

using table::TypeId;

bool AreAlike(const SourceLayout& a, const SourceLayout& b) {
  return std::ranges::equal(a.columns, b.columns, [](const SourceColumn& x, const SourceColumn& y) {
    return x.name == y.name && x.default_json == y.default_json && x.is_required == y.is_required &&
           x.connect_type.has_value() == y.connect_type.has_value() &&
           (!x.connect_type || x.kind == y.kind);
  });
}

bool Has(const ChangeLog::Replica& replica, const std::string& name) {
  return table::FindField(replica.columns, name).has_value();
}

// The column's default as a value of `type`, or null if the column has no default. For a default
// that is a function, such as now() or gen_random_uuid(), the connector makes up a zero, which also
// gives null.
table::Literal DefaultAs(const SourceColumn& column, const table::Type& type) {
  if (!column.connect_type || column.default_json.empty() || type.id >= TypeId::kVariant) return {};
  const table::Type& source_type = column.connect_type->type;
  const std::string& json = column.default_json;
  const ScanColumn scan_column{.field = {.name = column.name, .type = source_type}};
  const std::string text =
      DecodeFor(scan_column, &*column.connect_type, json, BinaryText::kUnknown)
          .value_or(json.starts_with('"') ? ParseJson(json).get<std::string>() : json);
  if (IsTemporal(source_type.id) &&
      table::ParseLiteral(text, source_type) == table::Literal(Int128{0}))
    return {};
  if (source_type.id == TypeId::kUuid && text.find_first_not_of("0-") == std::string::npos)
    return {};
  return table::ParseLiteral(text, type).value_or(table::Literal());
}

// Fails if the older rows have a default in `added` that cannot be given to `output`. `output` is
// computed from the source's new column, and is not yet a column of the replica.
void CheckHasDefault(const SourceColumn& added, const ChangeLog::Replica::Output& output,
                     const ChangeLog::Replica& replica) {
  if (!added.connect_type || (added.default_json.empty() && !added.is_required)) return;
  const bool is_known = !table::IsNull(DefaultAs(added, added.connect_type->type));
  if (is_known && output.is_copy) return;
  const std::string type = duck::TypeName(added.connect_type->type);
  Fail(sqlstate::kBadState,
       "The source has added the column '{}', and {}. To continue with NULL in those rows, {}. An "
       "incremental snapshot then brings their values. Nothing was committed.",
       added.name,
       is_known ? "the default of its older rows cannot be applied through a query that computes "
                  "from the column, or that reads several tables"
                : "its events do not say what default the older rows were given",
       replica.columns.empty()
           ? Format("give the source 'schema' = '{} {}'", duck::SqlName(added.name), type)
           : Format("run ALTER TABLE {} ADD COLUMN {} {}", replica.name, duck::SqlName(output.name),
                    EqualsFolded(output.name, added.name) ? type : "<type>"));
}

// Fails if a column that the replica leaves out may be about to come in under another name.
void CheckStaysOut(const SourceColumn& gone, const SourceColumn& added,
                   const ChangeLog::Replica& replica) {
  if (!replica.stores(added.name) || Has(replica, added.name)) return;
  Fail(sqlstate::kBadState,
       "The source's column '{0}', which is left out, disappeared, and '{1}' appeared in the same "
       "change. If the column was renamed, leave '{1}' out too. "
       "If it was dropped, give 'dropped_columns' = '{0}'. Nothing was committed.",
       gone.name, added.name);
}

}  // namespace

const SourceColumn* SourceLayout::Find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      columns, [&](const SourceColumn& column) { return EqualsFolded(column.name, name); });
  return found != columns.end() ? &*found : nullptr;
}

void LayoutHistory::Add(SourceLayout layout) {
  const auto known = std::ranges::find_if(
      layouts_, [&](const SourceLayout& old) { return AreAlike(old, layout); });
  if (known == layouts_.end()) return layouts_.push_back(std::move(layout));
  known->first = std::min(known->first, layout.first);
  known->last = std::max(known->last, layout.last);
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    if (known->columns[i].kind.empty()) known->columns[i].kind = layout.columns[i].kind;
  }
}

void LayoutHistory::Restore(const Json* memory, const ChangeLog::Replica& replica,
                            const ColumnHints& hints) {
  if (memory == nullptr) {
    FindDrops();
    if (!replica.has_events || !replica.memory.empty()) return;
    // With no saved layout, the replica's columns are the best evidence of the source's columns.
    const bool has_schemas = !layouts_.empty() && layouts_[0].columns[0].connect_type;
    SourceLayout& layout = restored_.emplace(SourceLayout{.is_complete = true});
    for (const table::Field& field : replica.columns)
      layout.columns.push_back(
          {.name = field.name, .kind = has_schemas ? duck::TypeName(field.type) : ""});
    return;
  }
  const LogPosition last = PositionAt(*memory, "position");
  SourceLayout& layout =
      restored_.emplace(SourceLayout{.first = last, .last = last, .is_complete = true});
  for (const Json& column : ArrayMember(*memory, "columns"))
    layout.columns.push_back(
        {.name = Get<std::string>(column, "name"), .kind = Get<std::string>(column, "kind")});
  for (SourceColumn& column : layout.columns) {
    const auto renamed = hints.renamed.find(Lower(column.name));
    if (renamed != hints.renamed.end() && layout.Find(renamed->second) == nullptr)
      column.name = renamed->second;
  }
  for (const Json& drop : ArrayMember(*memory, "dropped"))
    drops_[Get<std::string>(drop, "name")] = {.last = PositionAt(drop, "position"),
                                              .is_back = Get<bool>(drop, "back")};
  FindDrops();
}

void LayoutHistory::FindDrops() {
  std::vector<const SourceLayout*> order = InOrder();
  // Events that are ordered by arrival have no positions to compare.
  std::erase_if(order, [](const SourceLayout* layout) { return layout->last.offset == 0; });
  std::map<std::string, LogPosition> firsts;
  for (const auto& [name, drop] : drops_) firsts[name] = drop.last;
  for (const SourceLayout* layout : order) {
    for (const SourceColumn& column : layout->columns)
      firsts.emplace(Lower(column.name), layout->first);
  }
  for (const auto& [name, first] : firsts) {
    for (const SourceLayout* layout : order) {
      if (layout->last <= first || layout->Find(name) != nullptr) continue;
      Drop& drop = drops_[name];
      drop.last = std::max(drop.last, layout->last);
      drop.is_back &= restored_ && drop.last < restored_->last;
    }
  }
}

std::optional<LogPosition> LayoutHistory::ReplacedAt(const std::string& name) const {
  const auto drop = drops_.find(Lower(name));
  if (drop == drops_.end()) return std::nullopt;
  const bool is_back = std::ranges::any_of(InOrder(), [&](const SourceLayout* layout) {
    return layout->last > drop->second.last && layout->Find(name) != nullptr;
  });
  return is_back ? std::optional(drop->second.last) : std::nullopt;
}

void LayoutHistory::CheckReplaced(const std::string& name, const Drop& drop,
                                  const ChangeLog::Replica& replica,
                                  const ColumnHints& hints) const {
  if (drop.is_back || !ReplacedAt(name) || !replica.stores(name)) return;
  // Without a schema, a writer that omits nulls looks the same as a drop and an add, and the stored
  // values must not be discarded because of such a writer.
  const bool is_ambiguous = std::ranges::any_of(layouts_, [&](const SourceLayout& layout) {
    const SourceColumn* column = layout.Find(name);
    return column != nullptr && !column->connect_type && layout.first < drop.last;
  });
  if (is_ambiguous && !hints.dropped.contains(name)) {
    Fail(sqlstate::kBadState,
         "Some events lack the column '{0}', and later ones have it again. If the source dropped "
         "it and added another, give 'dropped_columns' = '{0}'. If nulls were left out, have the "
         "events written with them. Nothing was committed.",
         name);
  }
  if (!replica.filled.contains(name)) return;
  Fail(sqlstate::kBadState,
       "The source has dropped its column '{0}' and added another of that name, and {1} has the "
       "old column's values. To match the source, run ALTER TABLE {1} DROP COLUMN {2}. Nothing was "
       "committed.",
       name, replica.name, duck::SqlName(name));
}

std::vector<const SourceLayout*> LayoutHistory::InOrder() const {
  std::vector<const SourceLayout*> order;
  if (restored_) order.push_back(&*restored_);
  for (const SourceLayout& layout : layouts_) {
    if (layout.is_complete) order.push_back(&layout);
  }
  std::ranges::stable_sort(order, {}, &SourceLayout::first);
  return order;
}

Json LayoutHistory::Save() const {
  const SourceLayout* newest = nullptr;
  for (const SourceLayout* layout : InOrder()) {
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
    const SourceColumn* before = restored_ ? restored_->Find(column.name) : nullptr;
    const std::string& kind = column.kind.empty() && before != nullptr ? before->kind : column.kind;
    memory["columns"].push_back({{"name", column.name}, {"kind", kind}});
  }
  return memory;
}

void LayoutHistory::CheckNotRenamed(const SourceColumn& gone, const SourceColumn& added,
                                    const ChangeLog::Replica& replica) const {
  if (!replica.stores(gone.name)) return CheckStaysOut(gone, added, replica);
  if (!gone.kind.empty() && !added.kind.empty() && gone.kind != added.kind) return;
  const bool is_sent = std::ranges::any_of(
      layouts_, [&](const SourceLayout& layout) { return layout.Find(gone.name) != nullptr; });
  const bool has_old = Has(replica, gone.name);
  // There is nothing to decide if the replica has both columns, or has got rid of the old column.
  if (has_old ? Has(replica, added.name) : !is_sent) return;
  const std::string type = added.connect_type ? duck::TypeName(added.connect_type->type) : "<type>";
  const std::string advice =
      has_old ? Format(
                    "If the column was renamed, run ALTER TABLE {0} RENAME COLUMN {1} TO {2}. If "
                    "it was dropped, run ALTER TABLE {0} ADD COLUMN {2} {3}.",
                    replica.name, duck::SqlName(gone.name), duck::SqlName(added.name), type)
              : Format(
                    "If the column was renamed, give the source 'renamed_columns' = '{0}:{1}', "
                    "which does for its events what RENAME COLUMN does for a table. If it was "
                    "dropped, give 'dropped_columns' = '{0}'.",
                    gone.name, added.name);
  Fail(sqlstate::kBadState,
       "The source's column '{}' disappeared, and '{}' appeared in the same change. {} Nothing was "
       "committed.",
       gone.name, added.name, advice);
}

void LayoutHistory::Check(const ChangeLog::Replica& replica, const ColumnHints& hints) const {
  for (const auto& [name, drop] : drops_) CheckReplaced(name, drop, replica, hints);
  const std::vector<const SourceLayout*> order = InOrder();
  for (size_t i = 1; i < order.size(); ++i) {
    const SourceLayout& before = *order[i - 1];
    const SourceLayout& after = *order[i];
    std::vector<const SourceColumn*> gone;
    for (const SourceColumn& column : before.columns) {
      if (after.Find(column.name) == nullptr && !hints.dropped.contains(Lower(column.name)))
        gone.push_back(&column);
    }
    for (const SourceColumn& added : after.columns) {
      if (before.Find(added.name) != nullptr) continue;
      for (const SourceColumn* old : gone) CheckNotRenamed(*old, added, replica);
      if (hints.provided.contains(Lower(added.name))) continue;
      for (const ChangeLog::Replica::Output& output : replica.outputs) {
        if (output.inputs.contains(Lower(added.name)) && !Has(replica, output.name))
          CheckHasDefault(added, output, replica);
      }
    }
  }
}

table::Literal LayoutHistory::DefaultOf(const table::Field& column) const {
  const std::optional<LogPosition> replaced = ReplacedAt(column.name);
  for (const SourceLayout* layout : InOrder()) {
    const SourceColumn* found = layout->Find(column.name);
    if (found != nullptr && layout->last > replaced) return DefaultAs(*found, column.type);
  }
  return {};
}

}  // namespace tarn::files::debezium
