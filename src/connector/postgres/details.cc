#include "connector/postgres/details.h"

#include <algorithm>

namespace tarn::connector::postgres {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Details::Attribute, id, name, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Details::Part, id, name, file, links, was_created_in_place,
                                   membership, filter, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Details::Past, until, names, added)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Details, id, columns, last_id, dropped, uncertain, keys, parts,
                                   past)

namespace {

using Doubt = std::optional<std::string>;

Doubt DoubtOfColumn(const Details& before, const Details& now, const Details::Attribute& column) {
  const auto is_namesake = [&](const Details::Attribute& other) {
    return other.name == column.name && other.id != column.id;
  };
  const auto earlier = before.past.names.find(column.name);
  if (std::ranges::any_of(before.columns, is_namesake) ||
      (earlier != before.past.names.end() && earlier->second != column.id))
    return Format("The column {} has taken the name of another", column.name);
  const Details::Attribute* old = before.FindColumn(column.id);
  if (old == nullptr) {
    if (column.id <= before.last_id) return Format("The log has begun to carry {}", column.name);
    if (now.uncertain.contains(column.id))
      return Format("The new column {} has different defaults in different partitions",
                    column.name);
    return std::nullopt;
  }
  if (Member(old->type, "text") != Member(column.type, "text"))
    return Format("The type of the column {} has changed", column.name);
  const Json& labels = ArrayMember(column.type, "labels");
  for (const Json& label : ArrayMember(old->type, "labels")) {
    if (std::ranges::find(labels, label) == labels.end())
      return Format("A label of the column {} has been renamed", column.name);
  }
  return std::nullopt;
}

// VACUUM FULL and TRUNCATE give a part a new file too, but leave its columns' rows alone.
Doubt DoubtOfPart(const Details::Part& before, const Details::Part& now) {
  if (before.links != now.links)
    return Format("The partition {} has been attached again", now.name);
  if (before.membership != now.membership || before.filter != now.filter)
    return Format("Some changes of {} may not have been logged", now.name);
  const auto is_altered = [&](const auto& column) {
    return std::ranges::find(before.columns, column) == before.columns.end();
  };
  if (before.file != now.file && std::ranges::any_of(now.columns, is_altered))
    return Format("ALTER TABLE may have rewritten the rows of {}", now.name);
  return std::nullopt;
}

[[noreturn]] void FailUnseen() {
  Fail(sqlstate::kMustCopy, "The log has rows with columns that were never seen in the catalog");
}

}  // namespace

Details Details::Parse(const std::string& text) try {
  return ParseJson(text).get<Details>();
} catch (const Json::exception& exception) {
  Fail(sqlstate::kMustCopy, "The record of the source table is damaged: {}", exception.what());
}

std::string Details::Print() const { return Json(*this).dump(); }

const Details::Attribute* Details::FindColumn(ColumnId column_id) const {
  const auto found = std::ranges::find(columns, column_id, &Attribute::id);
  return found != columns.end() ? &*found : nullptr;
}

const Details::Part* Details::FindPart(PartId part_id) const {
  const auto found = std::ranges::find(parts, part_id, &Part::id);
  return found != parts.end() ? &*found : nullptr;
}

Doubt FindDoubt(const Details& before, const Details& now, std::span<const ColumnId> key,
                const std::function<bool(const Details::Part&)>& is_blank) {
  if (before.id != now.id) return "Another table has taken its name";
  for (const Details::Attribute& column : now.columns) {
    if (Doubt doubt = DoubtOfColumn(before, now, column)) return doubt;
  }
  if (now.dropped.upper_bound(before.last_id) != now.dropped.end())
    return "A column has been added and dropped again";
  const auto index_of = [&](const Details& details) {
    const auto found = details.keys.find({key.begin(), key.end()});
    return found != details.keys.end() ? found->second : "";
  };
  if (index_of(before) != index_of(now)) return "Its key has changed";
  for (const Details::Part& part : before.parts) {
    const Details::Part* same = now.FindPart(part.id);
    if (same == nullptr) return Format("The partition {} has been removed", part.name);
    if (Doubt doubt = DoubtOfPart(part, *same)) return doubt;
  }
  for (const Details::Part& part : now.parts) {
    if (before.FindPart(part.id) == nullptr && !is_blank(part))
      return Format("The new partition {} has, or may have had, rows", part.name);
  }
  return std::nullopt;
}

Details::Past PastOf(const Details& before, const Details& now,
                     const std::function<Position()>& mark) {
  Details::Past past = before.past;
  const auto is_same = [](const Details::Attribute& a, const Details::Attribute& b) {
    return a.id == b.id && a.name == b.name;
  };
  if (std::ranges::equal(before.columns, now.columns, is_same)) return past;
  for (const Details::Attribute& column : before.columns) past.names[column.name] = column.id;
  for (const Details::Attribute& column : now.columns) {
    if (before.FindColumn(column.id) == nullptr) past.added.insert(column.id);
  }
  past.until = mark();
  return past;
}

// Names alone would miss a name that two columns had in turn, between two looks at the catalog. So
// the columns must also be in the part's order, and only the newest may be missing.
std::vector<ColumnId> MatchColumns(const Details& details, const RowLayout& layout) {
  const Details::Part* part = details.FindPart(layout.part);
  if (part == nullptr) FailUnseen();
  std::vector<ColumnId> ids;
  auto next = part->columns.begin();
  for (const std::string& name : layout.names) {
    const auto column = std::ranges::find(details.columns, name, &Details::Attribute::name);
    if (column == details.columns.end() && !details.past.names.contains(name)) FailUnseen();
    ids.push_back(column != details.columns.end() ? column->id : details.past.names.at(name));
    if (details.FindColumn(ids.back()) == nullptr) continue;
    if (next == part->columns.end() || next->first != ids.back()) FailUnseen();
    ++next;
  }
  for (; next != part->columns.end(); ++next) {
    if (!details.past.added.contains(next->first)) FailUnseen();
  }
  return ids;
}

}  // namespace tarn::connector::postgres
