#include "format/table/table.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "io/storage/path.h"

namespace tarn::table {

std::vector<LiveFilePtr> CurrentFiles(const Table& table, const Schema& schema) {
  if (table.current() == nullptr) return {};
  return table.Files(*table.current(), schema, {});
}

bool HasRows(const Table& table) {
  return std::ranges::any_of(CurrentFiles(table, {}),
                             [](const LiveFilePtr& file) { return file->CountLive() > 0; });
}

std::string StateFolder(const TableDefinition& table) {
  return storage::JoinPath(table.location(), "_tarn");
}

void FailOtherFormat(const Table& table, std::string_view format) {
  Fail(sqlstate::kUnsupported,
       "{} is stored as {}, and its replacement must be too. Drop it first.", table.name(), format);
}

PartitionField BindPartitionTerm(const Schema& schema, const NewTable::PartitionTerm& term) {
  const std::string column = Join(term.column, ".");
  const std::vector<Field>* fields = &schema.fields;
  const Field* source = nullptr;
  for (const std::string& name : term.column) {
    if (source != nullptr && source->type.id != TypeId::kStruct) {
      Fail(sqlstate::kTypeMismatch, "A table cannot be partitioned by '{}': '{}' is not a struct",
           column, source->name);
    }
    source = &(*fields)[GetField(*fields, name, source != nullptr ? source->name : "the table")];
    fields = &source->type.children;
  }
  if (source == nullptr || !term.transform.Accepts(source->type.id)) {
    Fail(sqlstate::kTypeMismatch, "The partition transform {} does not take the type of '{}'",
         term.transform.ToString(), column);
  }
  return {.source_id = source->id, .transform = term.transform, .name = term.name};
}

}  // namespace tarn::table
