#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/table/table.h"

namespace tarn::table {

// Names from the top level down. A list's child is "element"; a map's are "key" and "value".
using ColumnPath = std::vector<std::string>;

// Among a field's siblings: after the one named, or first if there is no name.
struct Place {
  std::optional<std::string> after;
};

// Edits a table's schema, refusing whatever would leave its files unreadable or misread.
class SchemaEditor {
 public:
  // `schema` is the part of the table's own that may change.
  SchemaEditor(const Table& table, Schema schema);

  bool Has(const ColumnPath& path);
  const Field& Get(const ColumnPath& path) { return Find(path).field(); }

  // `field` takes its name from `path`, and has no id until the table adopts it.
  void Add(const ColumnPath& path, Field field);
  void Drop(const ColumnPath& path);
  void Rename(const ColumnPath& path, const std::string& name);
  void Move(const ColumnPath& path, const Place& place);
  void Widen(const ColumnPath& path, const Type& type);
  void AllowNulls(const ColumnPath& path);
  void SetComment(const ColumnPath& path, const std::string& comment);
  void SetDefault(const ColumnPath& path, const Literal& value);

  const Schema& schema() const { return schema_; }

 private:
  struct Slot {
    Field& field() const { return (*siblings)[position]; }

    std::vector<Field>* siblings;
    size_t position = 0;
    bool in_struct = true;
  };

  Slot Parent(const ColumnPath& path);
  Slot Find(const ColumnPath& path);
  Slot FindInStruct(const ColumnPath& path);

  const Table& table_;
  Schema schema_;
};

// The names that lead through structs to that field.
ColumnPath PathOf(const Schema& schema, int id);

// The path of every field, by its id, as table properties spell it: with dots between the names.
std::map<int, std::string> DottedPaths(const Schema& schema);

// What Spark calls a partition field: with its width only when a spec is `evolving`, where two
// widths may meet.
std::string UsualName(const Schema& schema, const PartitionField& field, bool evolving);

// Fails if `schema` lacks a column by which `table` is partitioned or sorted.
void CheckLayoutFits(const Table& table, const Schema& schema);

// The columns of `old`, an earlier schema of the table, with the types and nulls that they may
// have come to hold since.
Schema RestoredSchema(const Table& table, Schema old);

}  // namespace tarn::table
