#include "cdc/scd1/reconcile.h"
#include "base/compression.h"
#include "base/text.h"

#include <algorithm>
#include <cstring>

namespace tarn::cdc {
namespace {

void AddFields(const table::Field& field, std::vector<size_t> path, bool ignore_null,
               std::vector<FieldToReconcile>& fields) {
  const bool is_struct = field.type.id == table::TypeId::kStruct;
  if (!is_struct || !ignore_null)
    fields.push_back({.id = field.id, .path = path, .ignore_null = ignore_null});
  if (!is_struct) return;
  path.push_back(0);
  for (const table::Field& child : field.type.children) {
    AddFields(child, path, ignore_null, fields);
    ++path.back();
  }
}

}  // namespace

bool FieldToReconcile::IsIn(std::string_view listed) const {
  for (size_t at = 0; at + sizeof(int) <= listed.size(); at += sizeof(int)) {
    int column = 0;
    std::memcpy(&column, listed.data() + at, sizeof(int));
    if (column == column_id || column == name_id) return true;
  }
  return false;
}

int LastFieldId(std::span<const FieldToReconcile> fields) {
  int last_id = 0;
  for (const FieldToReconcile& field : fields) {
    if (field.id < kFirstNameId) last_id = std::max(last_id, field.id);
  }
  return last_id;
}

int NameId(std::string_view name) {
  return kFirstNameId + static_cast<int>(Crc32(Lower(name)) % kFirstNameId);
}

std::vector<FieldToReconcile> FieldsOfColumn(std::span<const table::Field> columns, size_t column,
                                             bool ignore_null) {
  std::vector<FieldToReconcile> fields;
  AddFields(columns[column], {column}, ignore_null, fields);
  for (FieldToReconcile& field : fields) {
    field.column_id = columns[column].id;
    field.name_id = NameId(columns[column].name);
  }
  return fields;
}

std::vector<FieldToReconcile> FieldsToReconcile(std::span<const table::Field> columns,
                                                std::span<const size_t> keys,
                                                const std::vector<bool>& ignore_null) {
  std::vector<FieldToReconcile> fields;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (std::ranges::count(keys, i) == 0)
      std::ranges::move(FieldsOfColumn(columns, i, ignore_null[i]), std::back_inserter(fields));
  }
  return fields;
}

void Reconcile(const RowVersion* stored, std::string_view tombstone, const RowVersion* batch,
               std::string_view deleted_at, Reconciled& out) {
  // The stored row has already survived the tombstone, so only a higher delete can clear the row.
  const std::string_view stored_cutoff = deleted_at > tombstone ? deleted_at : std::string_view();
  const std::string_view batch_cutoff = std::max(tombstone, deleted_at);
  if (stored != nullptr && stored->newest < stored_cutoff) stored = nullptr;
  if (batch != nullptr && batch->newest < batch_cutoff) batch = nullptr;

  out.exists = stored != nullptr || batch != nullptr;
  out.contested.clear();
  if (!out.exists) return;
  out.row.newest = std::max(stored != nullptr ? stored->newest : std::string_view(),
                            batch != nullptr ? batch->newest : std::string_view());
  out.versions_changed = stored == nullptr || out.row.newest != stored->newest;
  out.row.fields.resize((stored != nullptr ? stored : batch)->fields.size());
  out.row.defaults.clear();
  if (stored != nullptr) {
    for (const HeldDefault& held : stored->defaults) {
      if (held.sequence >= stored_cutoff) out.row.defaults.push_back(held);
    }
    out.versions_changed |= out.row.defaults.size() < stored->defaults.size();
  }

  for (size_t i = 0; i < out.row.fields.size(); ++i) {
    ReconciledField winner;
    if (stored != nullptr && stored->fields[i].sequence >= stored_cutoff)
      winner = stored->fields[i];
    if (batch != nullptr) {
      const ReconciledField& sent = batch->fields[i];
      // At an equal sequence the later arrival wins.
      if (sent.source != ReconciledField::kNull &&
          sent.sequence >= std::max(batch_cutoff, winner.sequence)) {
        winner = sent;
      }
    }
    if (winner.source == ReconciledField::kNull &&
        std::ranges::count(out.row.defaults, i, &HeldDefault::field) > 0)
      winner.source = ReconciledField::kDefault;
    out.row.fields[i] = winner;
    if (stored == nullptr || winner.source == ReconciledField::kStored) continue;
    if (winner.sequence == stored->fields[i].sequence) {
      out.contested.push_back(i);
    } else {
      out.versions_changed = true;
    }
  }
}

}  // namespace tarn::cdc
