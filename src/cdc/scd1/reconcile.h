#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/table/schema/schema.h"

// The rules of SCD type 1, for one key: each field takes its value from the upsert with the highest
// sequence, unless a delete has a higher sequence still. Sequences are ordered bytes. The empty
// sequence is older than every event, and stands for a value that no event wrote.
namespace tarn::cdc {

// A part of a row whose winning event is chosen separately: either a leaf value, or whether a
// struct is null. Lists and maps count as leaves.
struct FieldToReconcile {
  // Whether an upsert may leave the field unchanged.
  bool is_optional() const { return ignore_null || is_listed; }
  // Whether the field's column is among the ids that an event lists, as in Target::kListed.
  bool IsIn(std::string_view listed) const;

  int id = 0;
  std::vector<size_t> path;  // The column's position, and then the positions within structs.
  bool ignore_null = false;  // Whether a null means that the event did not send the field.
  bool is_listed = false;    // Whether only the events that list the field's column send the field.
  int column_id = 0;         // The id of the top-level column.
  int name_id = 0;           // The NameId of the top-level column.
  bool is_unstored = false;  // Whether COLUMNS leaves the column out, so that no event writes it.
  // Whether a new row counts as complete even if no event has listed the field.
  bool may_be_unwritten = false;
  // Whether the rows that are older than the field's column hold an initial default in it.
  bool has_default = false;
};

// Returns a stand-in id for a column that events list before the column has a type, and so before
// it has a field id. Until it gets a type, such a column is a FieldToReconcile with no path.
int NameId(std::string_view name);
constexpr int kFirstNameId = 1 << 30;

// Returns the highest id among `fields` that is not a NameId. A field that is added later has a
// higher id.
int LastFieldId(std::span<const FieldToReconcile> fields);

// Returns the fields of the one column at position `column`.
std::vector<FieldToReconcile> FieldsOfColumn(std::span<const table::Field> columns, size_t column,
                                             bool ignore_null = false);

// Returns the fields of all the columns but the `keys`, with parents before their children.
// `ignore_null` has a flag for each column. A struct whose nulls are ignored is null when all its
// leaves are null, so only its leaves are fields.
std::vector<FieldToReconcile> FieldsToReconcile(std::span<const table::Field> columns,
                                                std::span<const size_t> keys,
                                                const std::vector<bool>& ignore_null);

// Where one field's value comes from, and the sequence that wrote the value.
struct ReconciledField {
  static constexpr uint32_t kNull = UINT32_MAX;
  static constexpr uint32_t kStored = UINT32_MAX - 1;   // The stored row.
  static constexpr uint32_t kDefault = UINT32_MAX - 2;  // The initial default.

  uint32_t source = kNull;  // One of those, or the index of an event.
  std::string_view sequence;
};

// An optional field's initial default, which a row has if one of its upserts was applied before the
// field was added. Any value that an event sends wins over the default, but only a delete above
// that upsert removes the default.
struct HeldDefault {
  size_t field = 0;           // The index in Target::fields.
  std::string_view sequence;  // The highest sequence of such an upsert.
};

// The fields of one key's row. The row is the stored one, a batch's upserts collapsed into one, or
// the result of reconciling the two.
struct RowVersion {
  std::string_view newest;              // The highest sequence among the row's upserts.
  std::vector<ReconciledField> fields;  // One for each of Target::fields.
  std::vector<HeldDefault> defaults;
};

// The result of Reconcile for one key.
struct Reconciled {
  bool exists = false;  // Whether the key has a row afterwards. If not, the rest is meaningless.
  RowVersion row;
  bool versions_changed = false;  // Whether the row needs a new version map.
  // The fields that no longer take the stored value, although their sequence is the same. Only a
  // comparison of values can tell whether these fields change.
  std::vector<size_t> contested;
};

// Decides one key's row. `stored` is null if the table has no such row, and `batch` is null if the
// batch has no upsert. `tombstone` is the sequence of the key's highest earlier delete, and
// `deleted_at` that of the batch's highest delete. `out` is passed in so that its memory can be
// reused.
void Reconcile(const RowVersion* stored, std::string_view tombstone, const RowVersion* batch,
               std::string_view deleted_at, Reconciled& out);

}  // namespace tarn::cdc
