#pragma once

#include "base/json.h"
#include "engine/files/scan/column.h"

// Decodes Debezium's logical types, whose values its JSON writes as counts, as base64 and in other
// special forms.
namespace tarn::files::debezium {

// Whether the type is a date, a time or a timestamp.
bool IsTemporal(table::TypeId type);

// The connector's binary.handling.mode, if the option 'binary' gives it.
enum class BinaryText : uint8_t { kUnknown, kBase64, kHex };

// A column's type in a Kafka Connect schema: the Tarn type that holds its values, and how events
// encode those values.
struct ConnectType {
  enum Encoding : uint8_t {
    kPlain,
    kCount,  // A number of days, milliseconds or other units.
    kIsoText,
    kBytes,          // Base64.
    kDecimal,        // The unscaled value, in base64.
    kScaledDecimal,  // An object with a scale and an unscaled value.
    kJsonText,       // A string that holds JSON.
    kList,
  };

  // The type of one field of a Kafka Connect schema.
  static ConnectType Of(const Json& field);

  // Decodes a JSON value that is not null into text that the standard conversions accept. Returns
  // nothing if the value needs no decoding.
  std::optional<std::string> Decode(std::string_view json) const;

  table::Type type;
  Encoding encoding = kPlain;
  int64_t nanos_per_unit = 0;        // For kCount.
  std::vector<ConnectType> element;  // The type of a list's elements.
  // PostgreSQL's connector has no placeholder for this type, and sends null for an unchanged value.
  bool lacks_placeholder = false;
};

// Like ConnectType::Decode, for a value that `column` is to hold. `connect_type` is null if the
// event has no schema. Fails, naming the option to give, if the value could be read in several
// ways.
std::optional<std::string> DecodeFor(const ScanColumn& column, const ConnectType* connect_type,
                                     std::string_view json, BinaryText binary);

// If the source's `type` has grown beyond a column's `stored` type, returns a type that holds the
// values of both. Otherwise returns `stored`.
table::Type Widened(const table::Type& stored, const table::Type& type);

}  // namespace tarn::files::debezium
