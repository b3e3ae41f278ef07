#include "connector/mysql/schema/details.h"

#include <algorithm>

#include "base/text.h"
#include "connector/mysql/client/connection.h"

namespace tarn::connector::mysql {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DefaultClause, kind, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(QualifiedName, schema, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cascade, parent, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Attribute, name, base_type, type, charset, length, scale,
                                   is_nullable, is_key, is_checked_json, generator, default_clause,
                                   history)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Details, id, changed_at, server, shift, columns, cascades)

namespace {

using Doubt = std::optional<std::string>;

Doubt DoubtOfNewColumn(const Attribute& column) {
  if (column.history.added_at == 0)
    return Format("The log does not show how it got the column {}", column.name);
  if (column.history.modifications > 0)
    return Format("The column {} has been added and then altered", column.name);
  if (!column.ValueOf(column.history.initial))
    return Format("The log does not show the values of the new column {}", column.name);
  return std::nullopt;
}

Doubt DoubtOfOldColumn(const Attribute& old, const Attribute& column) {
  const int modifications = column.history.modifications - old.history.modifications;
  if (modifications < 0 || modifications > 1)
    return Format("The column {} has been altered more than once", column.name);
  if (column.generator != old.generator ||
      (modifications == 1 ? !column.Widens(old)
                          : column.type != old.type || column.charset != old.charset))
    return Format("The type of the column {} has changed", column.name);
  if (old.is_nullable && !column.is_nullable &&
      (column.history.was_lenient || modifications == 0 || column.base_type == "timestamp"))
    return Format("The nulls of the column {} may have been replaced", column.name);
  return std::nullopt;
}

}  // namespace

Details Details::Parse(const std::string& text) try {
  return ParseJson(text).get<Details>();
} catch (const Json::exception& exception) {
  Fail(sqlstate::kMustCopy, "The record of the source table is damaged: {}", exception.what());
}

std::string Details::Print() const {
  return Json(*this).dump(-1, ' ', false, Json::error_handler_t::replace);
}

const Attribute* Details::FindColumn(ColumnId column_id) const {
  const auto found = std::ranges::find_if(
      columns, [&](const Attribute& column) { return column.history.id == column_id; });
  return found != columns.end() ? &*found : nullptr;
}

std::vector<ColumnId> Details::Key() const {
  std::vector<ColumnId> key;
  for (const Attribute& column : columns) {
    if (column.is_key) key.push_back(column.history.id);
  }
  return key;
}

Doubt FindDoubt(const Details& before, const Details& now) {
  if (before.id != now.id) return "Another table has taken its name";
  if (!std::ranges::is_permutation(before.Key(), now.Key())) return "Its key has changed";
  if (before.cascades != now.cascades) return "Its foreign keys have changed";
  for (const Attribute& column : now.columns) {
    const auto is_namesake = [&](const Attribute& other) {
      return EqualsFolded(other.name, column.name) && other.history.id != column.history.id;
    };
    if (std::ranges::any_of(before.columns, is_namesake))
      return Format("The column {} has taken the name of another", column.name);
    const Attribute* old = before.FindColumn(column.history.id);
    if (Doubt doubt = old != nullptr ? DoubtOfOldColumn(*old, column) : DoubtOfNewColumn(column))
      return doubt;
    // Even a new collation can change what an expression gives.
    const auto reads_it = [&](const Attribute& other) {
      return Lower(other.generator).find(Lower(Backquote(column.name))) != std::string::npos;
    };
    if (old != nullptr && column.history.modifications != old->history.modifications &&
        std::ranges::any_of(now.columns, reads_it))
      return Format("A generated column reads the column {}, which has been altered", column.name);
  }
  return std::nullopt;
}

}  // namespace tarn::connector::mysql
