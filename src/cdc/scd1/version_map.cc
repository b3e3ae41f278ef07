#include "cdc/scd1/version_map.h"

#include <algorithm>

#include "base/bytes.h"

namespace tarn::cdc {
namespace {

// This is added to a field's id to list the field's HeldDefault.
constexpr uint64_t kDefaultFlag = uint64_t{1} << 31;

constexpr uint8_t kFormat = 1;

// The length of the newest sequence comes last in a map, where it does not disturb the maps' order.
// A short length is one byte. A long length is four bytes, followed by this marker.
constexpr uint8_t kLongLength = 0xFF;

void AppendLength(std::string& out, size_t length) {
  if (length >= kLongLength) AppendLittle<uint32_t>(out, length);
  out.push_back(static_cast<char>(std::min<size_t>(length, kLongLength)));
}

size_t TakeLength(std::string_view& bytes) {
  const auto last = static_cast<uint8_t>(bytes.back());
  bytes.remove_suffix(1);
  if (last != kLongLength) return last;
  ByteReader in(bytes);
  bytes = in.Take(bytes.size() - sizeof(uint32_t));
  return in.Little<uint32_t>();
}

void AppendStart(std::string& out, std::string_view newest, uint64_t last_id) {
  out.push_back(kFormat);
  out += newest;
  AppendVarint(out, last_id);
}

void AppendSequence(std::string& out, std::string_view sequence) {
  AppendVarint(out, sequence.size());
  out += sequence;
}

}  // namespace

VersionMapCodec::VersionMapCodec(std::span<const FieldToReconcile> fields)
    : fields_(fields), last_id_(LastFieldId(fields)) {
  for (size_t i = 0; i < fields.size(); ++i) {
    positions_[fields[i].id] = i;
    if (fields[i].is_listed && fields[i].path.size() == 1) positions_[fields[i].name_id] = i;
  }
}

void VersionMapCodec::AppendBare(std::string_view sequence, uint64_t last_id, std::string& out) {
  AppendStart(out, sequence, last_id);
  AppendLength(out, sequence.size());
}

uint64_t VersionMapCodec::LastIdOf(std::string_view bytes) {
  if (!bytes.starts_with(kFormat)) return 0;
  const size_t length = TakeLength(bytes);
  ByteReader in(bytes);
  in.Take(1 + length);
  return in.Varint();
}

void VersionMapCodec::Append(const RowVersion& row, std::string& out) const {
  AppendStart(out, row.newest, last_id_);
  // Only the fields that the newest upsert did not write are listed, grouped by sequence.
  thread_local std::vector<std::pair<std::string_view, uint64_t>> older;
  older.clear();
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (row.fields[i].sequence != (fields_[i].id < kFirstNameId ? row.newest : std::string_view()))
      older.emplace_back(row.fields[i].sequence, fields_[i].id);
  }
  for (const auto& [field, sequence] : row.defaults)
    older.emplace_back(sequence, kDefaultFlag + fields_[field].id);
  std::ranges::sort(older);
  for (size_t i = 0; i < older.size(); ++i) {
    const auto& [sequence, id] = older[i];
    if (i == 0 || older[i - 1].first != sequence) AppendSequence(out, sequence);
    const bool more = i + 1 < older.size() && older[i + 1].first == sequence;
    AppendVarint(out, id << 1 | (more ? 1 : 0));
  }
  AppendLength(out, row.newest.size());
}

std::string VersionMapCodec::Threshold(std::string_view sequence) {
  return std::string(1, kFormat).append(sequence);
}

void VersionMapCodec::Decode(std::string_view bytes, RowVersion& out) const {
  ByteReader in(bytes);
  uint64_t last_id = 0;
  out.newest = {};
  if (!in.done()) {
    if (const auto format = in.Little<uint8_t>(); format != kFormat) {
      Fail(sqlstate::kUnsupported, "it has format {}, which needs a newer Tarn", format);
    }
    const size_t length = TakeLength(bytes);
    in = ByteReader(bytes);
    in.Take(1);
    out.newest = in.Take(length);
    last_id = in.Varint();
  }
  out.fields.resize(fields_.size());
  out.defaults.clear();
  for (size_t i = 0; i < fields_.size(); ++i) {
    // The row's events lacked any field that was added later. They count as having sent null for
    // that field or, if the field is optional, as not having sent it.
    const bool unsent = fields_[i].is_optional() && std::cmp_greater(fields_[i].id, last_id);
    out.fields[i] = {.source = ReconciledField::kStored,
                     .sequence = unsent ? std::string_view() : out.newest};
    if (unsent && fields_[i].has_default && !out.newest.empty())
      out.defaults.push_back({.field = i, .sequence = out.newest});
  }
  while (!in.done()) {
    const std::string_view sequence = in.Take(in.Varint());
    for (uint64_t entry = 1; (entry & 1) != 0;) {
      entry = in.Varint();
      const auto position = positions_.find(entry >> 1 & ~kDefaultFlag);
      if (position == positions_.end()) continue;
      if ((entry >> 1 & kDefaultFlag) != 0) {
        out.defaults.push_back({.field = position->second, .sequence = sequence});
      } else {
        out.fields[position->second].sequence = sequence;
      }
    }
  }
  // An event that listed a struct counts as having sent null for the fields that the struct gained
  // later.
  for (size_t i = 1; i < fields_.size(); ++i) {
    if (fields_[i].is_listed && fields_[i].path.size() > 1 &&
        std::cmp_greater(fields_[i].id, last_id))
      out.fields[i] = out.fields[i - 1];
  }
}

}  // namespace tarn::cdc
