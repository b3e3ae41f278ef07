#include "format/iceberg/metadata/column_properties.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/options.h"
#include "base/text.h"
#include "format/table/schema/alter.h"

namespace tarn::iceberg {
namespace {

using table::Field;
using table::NameMapping;

constexpr std::string_view kMetricsPrefix = "write.metadata.metrics.column.";

MetricsMode ParseMode(const std::string& key, const std::string& text) {
  const std::string mode = Lower(Trim(text));
  if (mode == "none" || mode == "counts")
    return {.has_counts = mode == "counts", .bound_length = 0};
  if (mode == "full") return {.bound_length = SIZE_MAX};
  constexpr std::string_view kStart = "truncate(";
  if (mode.starts_with(kStart) && mode.ends_with(')')) {
    const auto length = ParseInteger(mode.substr(kStart.size(), mode.size() - kStart.size() - 1));
    if (length > 0) return {.bound_length = static_cast<size_t>(*length)};
  }
  Fail(sqlstate::kBadParameter,
       "The property '{}' cannot be '{}'. It takes 'none', 'counts', 'truncate(n)' or 'full'.", key,
       Excerpt(text));
}

// Where the column's path starts in a key such as write.parquet.bloom-filter-enabled.column.a.b.
std::optional<size_t> ColumnStart(const std::string& key) {
  constexpr std::string_view kMarker = ".column.";
  const size_t marker = key.find(kMarker);
  if (marker == std::string::npos || !key.starts_with("write.")) return std::nullopt;
  return marker + kMarker.size();
}

// Renames the properties of renamed columns, and removes the properties of dropped columns.
void MoveColumnSettings(const table::Schema& before, const table::Schema& after, Json& properties) {
  const std::map<int, std::string> old_paths = table::DottedPaths(before);
  const std::map<int, std::string> new_paths = table::DottedPaths(after);
  Json moved = Json::object();
  for (const auto& [key, value] : properties.items()) {
    const std::optional<size_t> start = ColumnStart(key);
    const auto column = std::ranges::find_if(old_paths, [&](const auto& path) {
      return start && EqualsFolded(path.second, std::string_view(key).substr(*start));
    });
    if (column == old_paths.end()) {
      moved.emplace(key, Json(value));
    } else if (const auto path = new_paths.find(column->first); path != new_paths.end()) {
      moved[path->second == column->second ? key : key.substr(0, *start) + path->second] = value;
    }
  }
  properties = std::move(moved);
}

// Maps the name of each new or renamed field to that field, and takes the name from any sibling
// that had it. A field keeps its earlier names, because old files use them.
void AddNames(std::span<const Field> before, std::span<const Field> after,
              std::vector<NameMapping>& mappings) {
  for (const Field& field : after) {
    const auto old = std::ranges::find(before, field.id, &Field::id);
    auto mapping = std::ranges::find(mappings, field.id, &NameMapping::field_id);
    if (mapping == mappings.end() && old != before.end()) continue;
    if (mapping == mappings.end()) mapping = mappings.insert(mapping, {.field_id = field.id});
    if (old == before.end() || old->name != field.name) {
      for (NameMapping& sibling : mappings) std::erase(sibling.names, field.name);
      mapping->names.push_back(field.name);
    }
    AddNames(old != before.end() ? old->type.children : std::span<const Field>(),
             field.type.children, mapping->children);
  }
}

Json ToJson(const std::vector<NameMapping>& mappings) {
  Json list = Json::array();
  for (const NameMapping& mapping : mappings) {
    Json entry = Json::object();
    if (mapping.field_id) entry["field-id"] = *mapping.field_id;
    entry["names"] = mapping.names;
    if (!mapping.children.empty()) entry["fields"] = ToJson(mapping.children);
    list.push_back(std::move(entry));
  }
  return list;
}

void FindLostNames(const std::vector<NameMapping>& before, const std::vector<NameMapping>& after,
                   std::set<std::string>& names) {
  for (const NameMapping& old : before) {
    const auto now = std::ranges::find(after, old.field_id, &NameMapping::field_id);
    if (!old.field_id || now == after.end()) continue;
    for (const std::string& name : old.names) {
      if (std::ranges::count(now->names, name) == 0) names.insert(name);
    }
    FindLostNames(old.children, now->children, names);
  }
}

}  // namespace

std::map<int, MetricsMode> MetricsModes(const TableMetadata& metadata) {
  const table::Properties& properties = metadata.properties;
  const std::string default_key = "write.metadata.metrics.default";
  const std::optional<std::string> given = FindText(properties, default_key);
  const MetricsMode default_mode = given ? ParseMode(default_key, *given) : MetricsMode();
  int64_t left = FindInteger(properties, "write.metadata.metrics.max-inferred-column-defaults", 0)
                     .value_or(INT64_MAX);
  std::map<std::string, MetricsMode> by_path;
  for (const auto& [key, value] : properties) {
    if (key.starts_with(kMetricsPrefix))
      by_path[Lower(key.substr(kMetricsPrefix.size()))] = ParseMode(key, value);
  }
  std::map<int, std::string> paths;
  if (!by_path.empty()) paths = table::DottedPaths(metadata.schema());

  // The limit on inferred columns counts the fields of one level before their children. A struct's
  // mode applies to its fields too.
  std::map<int, MetricsMode> modes;
  using Level = std::pair<std::span<const Field>, const MetricsMode*>;
  const std::function<void(Level)> assign = [&](Level level) {
    std::vector<Level> inner;
    for (const Field& field : level.first) {
      const auto own = by_path.find(Lower(paths[field.id]));
      const MetricsMode* chosen = own != by_path.end() ? &own->second : level.second;
      if (field.type.is_nested()) {
        inner.emplace_back(field.type.children, chosen);
        continue;
      }
      const bool is_within_limit = left-- > 0 || given;
      modes[field.id] = chosen != nullptr ? *chosen
                        : is_within_limit ? default_mode
                                          : MetricsMode{.has_counts = false, .bound_length = 0};
    }
    std::ranges::for_each(inner, assign);
  };
  assign({metadata.schema().fields, nullptr});
  return modes;
}

void FollowSchemaChange(const TableMetadata& base, const table::Schema& schema, Json& document) {
  if (FindMember(document, "properties") == nullptr) return;
  Json& properties = document["properties"];
  MoveColumnSettings(base.schema(), schema, properties);
  // A mapping that this same commit sets is left as it is.
  const auto text = GetOptional<std::string>(properties, kNameMappingKey);
  if (!text || text != FindText(base.properties, kNameMappingKey)) return;
  std::vector<NameMapping> mappings = base.name_mapping;
  AddNames(base.schema().fields, schema.fields, mappings);
  if (const Json json = ToJson(mappings); json != ToJson(base.name_mapping))
    properties[kNameMappingKey] = json.dump();
}

std::set<std::string> ReassignedNames(const TableMetadata& base, const TableMetadata& next) {
  std::set<std::string> names;
  FindLostNames(base.name_mapping, next.name_mapping, names);
  return names;
}

}  // namespace tarn::iceberg
