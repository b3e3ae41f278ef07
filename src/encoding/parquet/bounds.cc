#include "encoding/parquet/bounds.h"

#include <algorithm>

#include "encoding/parquet/fields.h"
#include "encoding/parquet/thrift.h"

namespace tarn::parquet {
namespace {

// A column's sort order: signed, some other order, or undefined, as for INT96.
enum class Order : uint8_t { kSigned, kOther, kNone };

// The sort order of each leaf column.
std::vector<Order> Orders(const Thrift& schema) {
  std::vector<Order> orders;
  for (const Thrift& element : schema.children) {
    if (!IsLeaf(element)) continue;
    const int64_t type = NumberOf(element, kPhysicalType);
    // Unsigned integers count as signed here. Comparing them as signed can only go wrong by putting
    // the minimum above the maximum, which DuckDB notices.
    const bool is_signed = type != kByteArray && type != kFixedByteArray;
    orders.push_back(type == kInt96 ? Order::kNone : is_signed ? Order::kSigned : Order::kOther);
  }
  return orders;
}

// Parquet gained column_orders together with min_value and max_value, the bounds that replace the
// signed min and max.
bool HasColumnOrders(std::string_view footer) {
  ByteReader input(footer);
  return Thrift::SkipTo(input, kColumnOrders);
}

bool DropBounds(Thrift& chunk, Order order) {
  Thrift* metadata = chunk.Find(kChunkMetadata);
  Thrift* statistics = metadata != nullptr ? metadata->Find(kChunkStatistics) : nullptr;
  if (statistics == nullptr || order == Order::kSigned) return false;
  return std::erase_if(statistics->children, [&](const Thrift& field) {
           return field.id == kSignedMax || field.id == kSignedMin ||
                  (order == Order::kNone && (field.id == kMax || field.id == kMin));
         }) > 0;
}

}  // namespace

bool DropUnsoundBounds(std::string& footer) {
  ByteReader input(footer);
  if (!Thrift::SkipTo(input, kSchema)) return false;
  const std::vector<Order> orders = Orders(Thrift::Read(input, Thrift::kList));
  if (std::ranges::count(orders, Order::kNone) == 0 && HasColumnOrders(footer)) return false;

  ByteReader whole(footer);
  Thrift metadata = Thrift::Read(whole, Thrift::kStruct);
  Thrift* groups = metadata.Find(kRowGroups);
  if (groups == nullptr) return false;
  bool is_changed = false;
  for (Thrift& group : groups->children) {
    Thrift* chunks = group.Find(kGroupColumns);
    if (chunks == nullptr || chunks->children.size() != orders.size())
      Fail(sqlstate::kCorrupt, "a row group's columns do not match the Parquet schema");
    for (size_t i = 0; i < orders.size(); ++i)
      is_changed |= DropBounds(chunks->children[i], orders[i]);
  }
  if (!is_changed) return false;
  footer.clear();
  metadata.Write(footer);
  return true;
}

}  // namespace tarn::parquet
