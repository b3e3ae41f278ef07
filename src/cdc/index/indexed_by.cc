#include "cdc/index/indexed_by.h"

#include "cdc/scd2/event_log.h"

namespace tarn::cdc {
namespace {

// For type 2, one of these follows the key.
enum SequenceMarker : char { kBeforeAll, kSequenceFollows, kAfterAll };

}  // namespace

std::vector<table::Field> IndexedBy::Columns() const {
  std::vector<table::Field> columns = target_.KeyFields();
  if (const auto& history = target_.history) {
    columns.push_back(target_.columns[kind_ == FileKind::kData ? history->end : history->start]);
    columns.push_back(target_.versions.value());
  }
  return columns;
}

void IndexedBy::Encode(const DataChunk& rows, std::vector<OrderedRow>& out) const {
  const size_t key_count = target_.keys.size();
  EncodeOrdered(duck::FirstColumns(rows, key_count), out);
  if (!target_.history) return;
  std::vector<OrderedRow> sequences;
  EncodeOrdered(std::array{&rows.data[key_count]}, sequences);
  for (const auto& header : rows.data[key_count + 1].Values<string_t>()) {
    const OrderedRow& sequence = sequences[header.GetIndex()];
    std::string& bytes = out[header.GetIndex()].bytes;
    if (!header.IsValid() ||
        (kind_ == FileKind::kData ? sequence.has_null
                                  : EventHeader::Decode(View(header.GetValue())).is_erasure())) {
      bytes.push_back(kAfterAll);
    } else if (sequence.has_null) {
      bytes.push_back(kBeforeAll);
    } else {
      AppendSequence(bytes, sequence.bytes);
    }
  }
}

void IndexedBy::AppendSequence(std::string& key, std::string_view sequence) {
  key.append(1, kSequenceFollows).append(sequence);
}

}  // namespace tarn::cdc
