#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/table/schema/schema.h"

// The rules of type 1, for one key. Sequences are ordered bytes; the empty one is older than every
// event, and stands for a value that no event wrote.
namespace tarn::cdc {

// A part of a row that has a winner of its own: a leaf, or whether a struct is null. Lists and
// maps are leaves.
struct FieldToReconcile {
  // Whether an upsert may leave it as it is.
  bool is_optional() const { return ignore_null || is_listed; }
  // Whether its column is among the ids that an event lists.
  bool IsIn(std::string_view listed) const;
  int id = 0;
  std::vector<size_t> path;  // its column's position, then those within structs
  bool ignore_null = false;  // a null is "not sent"
  bool is_listed = false;    // it is sent only where its column is listed
  int column_id = 0;
  int name_id = 0;
  bool is_kept = false;           // the flow does not store its column, so no event writes it
  bool may_be_unwritten = false;  // a new row is whole even if no event has listed it
};

// Stands for a column that events have listed before it had a type, and so an id. Until then it is
// a field with no path.
int NameId(std::string_view name);
constexpr int kFirstNameId = 1 << 30;

std::vector<FieldToReconcile> FieldsOfColumn(std::span<const table::Field> columns, size_t column,
                                             bool ignore_null = false);

// `ignore_null` has a flag for each column. A struct whose nulls are ignored is null when all its
// leaves are, so only they are fields. Parents come before their children.
std::vector<FieldToReconcile> FieldsToReconcile(std::span<const table::Field> columns,
                                                std::span<const size_t> keys,
                                                const std::vector<bool>& ignore_null);

// A field's value, as the row that holds it, and the sequence that wrote it.
struct ReconciledField {
  static constexpr uint32_t kNull = UINT32_MAX;
  static constexpr uint32_t kStored = UINT32_MAX - 1;

  uint32_t source = kNull;  // or the number of an event
  std::string_view sequence;
};

// A version of a row: the stored one, a batch's upserts collapsed into one, or the two reconciled.
struct RowVersion {
  std::string_view newest;  // the highest sequence among its upserts
  std::vector<ReconciledField> fields;
};

struct Reconciled {
  bool exists = false;
  RowVersion row;
  bool versions_changed = false;
  // The fields that no longer take the stored value, though their sequence is the same.
  std::vector<size_t> contested;
};

// `stored` and `batch` are null if there is no such row, or no upsert. `deleted_at` is the batch's
// highest delete. `out` is reused for its capacity.
void Reconcile(const RowVersion* stored, std::string_view tombstone, const RowVersion* batch,
               std::string_view deleted_at, Reconciled& out);

}  // namespace tarn::cdc
