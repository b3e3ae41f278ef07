#pragma once

#include "base/json.h"
#include "engine/files/scan/column.h"

// The values that Debezium's JSON spells as counts, as base64, and in other ways of its own.
namespace tarn::files::debezium {

// Whether the type is a date, a time or a timestamp.
bool IsMoment(table::TypeId type);

// The connector's binary.handling.mode, where the option 'binary' gives it.
enum class BinaryText : uint8_t { kUnknown, kBase64, kHex };

// A column's type in the source, and how events spell its values.
struct Logical {
  enum Spelling : uint8_t {
    kPlain,
    kCount,
    kIsoText,
    kBytes,
    kDecimal,
    kScaledDecimal,
    kJsonText,
    kList,
  };

  // From a field of a Kafka Connect schema.
  static Logical Of(const Json& field);

  // The text that the usual conversions take for a JSON value that is not null. Nothing if the
  // value is to be converted as it is.
  std::optional<std::string> Decode(std::string_view json) const;

  table::Type type;
  Spelling spelling = kPlain;
  int64_t nanos_per_unit = 0;
  std::vector<Logical> element;  // of a list
  // PostgreSQL's connector has no placeholder for this type, and sends null in its place.
  bool lacks_placeholder = false;
};

// As Logical::Decode, for a value that `column` is to hold. `logical` is null if the event has no
// schema. Fails, and says what to give, where the value could be read in several ways.
std::optional<std::string> DecodeFor(const Column& column, const Logical* logical,
                                     std::string_view json, BinaryText binary);

// The type that holds the values of a column of type `stored` and those of the source's `type`,
// where the source's has grown. Otherwise `stored`.
table::Type Widened(const table::Type& stored, const table::Type& type);

}  // namespace tarn::files::debezium
