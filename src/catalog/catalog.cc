#include "catalog/catalog.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace tarn::catalog {
namespace {

std::optional<std::string> Find(const std::vector<std::string>& names, const std::string& name) {
  const auto position = FindName(names, name);
  return position ? std::optional(names[*position]) : std::nullopt;
}

}  // namespace

std::optional<std::string> Catalog::FindNamespace(const std::string& space) {
  return Find(ListNamespaces(), space);
}

std::optional<TableName> Catalog::FindTable(const TableName& name) {
  const auto space = FindNamespace(name.space);
  if (!space) return std::nullopt;
  const auto table = Find(ListTables(*space), name.name);
  if (!table) return std::nullopt;
  return TableName{*space, *table};
}

std::string Catalog::FullName(const TableName& table) const {
  return Format("{}.{}.{}", name(), table.space, table.name);
}

void CheckName(std::string_view kind, const std::string& name) {
  if (name.size() > limits::kNameBytes) {
    Fail(sqlstate::kLimit, "The {} name '{}' is longer than {} bytes", kind, Excerpt(name),
         limits::kNameBytes);
  }
  if (name.empty() || std::ranges::any_of(name, [](unsigned char c) { return c < ' '; })) {
    Fail(sqlstate::kBadName, "The {} name '{}' is empty or holds a control character", kind,
         Excerpt(name));
  }
}

}  // namespace tarn::catalog
