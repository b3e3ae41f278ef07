#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/table/table.h"

namespace tarn::table {

// The names that lead to a field, from the top level down. A list's child is "element", and a map's
// children are "key" and "value".
using ColumnPath = std::vector<std::string>;

// Where a field goes among its siblings: after the sibling that is named, or else first.
struct ColumnPosition {
  std::optional<std::string> after;
};

// Edits a copy of a table's schema for ALTER TABLE. It refuses any edit that would leave the
// table's files unreadable or misread.
class SchemaEditor {
 public:
  // `schema` is the part of the table's schema that may be edited. `table` must outlive the editor.
  SchemaEditor(const Table& table, Schema schema);

  bool Has(const ColumnPath& path);
  const Field& Get(const ColumnPath& path) { return Find(path).field(); }

  // `field` takes its name from `path`, and has no id until Committer::AssignFieldIds gives it one.
  void Add(const ColumnPath& path, Field field);
  void Drop(const ColumnPath& path);
  void Rename(const ColumnPath& path, const std::string& name);
  void Move(const ColumnPath& path, const ColumnPosition& destination);
  void Widen(const ColumnPath& path, const Type& type);
  void AllowNulls(const ColumnPath& path);
  void SetComment(const ColumnPath& path, const std::string& comment);
  void SetDefault(const ColumnPath& path, const Literal& value);

  const Schema& schema() const { return schema_; }

 private:
  // Where a field is held in `schema_`.
  struct Slot {
    Field& field() const { return (*siblings)[position]; }

    std::vector<Field>* siblings;
    size_t position = 0;
    bool in_struct = true;  // False for a list's element, and for a map's key or value.
  };

  Slot Parent(const ColumnPath& path);
  Slot Find(const ColumnPath& path);
  Slot FindInStruct(const ColumnPath& path);

  const Table& table_;
  Schema schema_;
};

// The path of the field with that id. Empty unless the path leads only through structs.
ColumnPath PathOf(const Schema& schema, int id);

// The path of every field, by field id, with dots between the names as in table properties.
std::map<int, std::string> DottedPaths(const Schema& schema);

// The name that Spark gives a partition field. The name includes the transform's width only if the
// spec is `evolving`, since the table may then have the same transform with two widths.
std::string DefaultPartitionName(const Schema& schema, const PartitionField& field, bool evolving);

// Fails if `schema` lacks a column by which `table` is partitioned or sorted.
void CheckLayoutFits(const Table& table, const Schema& schema);

// The schema with which RESTORE brings back `old`, an earlier schema of the table. A column that
// has since been widened or made nullable stays so, because files may hold such values.
Schema RestoredSchema(const Table& table, Schema old);

}  // namespace tarn::table
