#pragma once

#include "encoding/variant/value.h"
#include "engine/spark/values/calendar.h"
#include "engine/spark/values/cell.h"

namespace tarn::spark {

// Whether Spark has an ANSI cast between the types, and Tarn supports it.
bool CanCast(const LogicalType& from, const LogicalType& to);

// Converts single values as Spark's ANSI casts do. Thread-safe.
class Converter {
 public:
  // A value that does not convert is an error or, as for try_cast, a null.
  enum OnFailure : uint8_t { kFail, kGiveNull };

  Converter(ClientContext& context, OnFailure on_failure);

  // CanCast must hold for the two types.
  void Convert(const Cell& value, const Slot& out) const;

  // The value as CAST(... AS STRING) gives it.
  std::string ToText(const Cell& value) const;

  void AppendJson(const variant::Variant& variant, std::string& out) const {
    AppendJson(variant, depth_, out);
  }

 private:
  struct Scalar;

  bool ConvertScalar(const Scalar& value, const Slot& out) const;
  bool ConvertToTime(const Scalar& value, const Slot& out) const;
  void ConvertVariant(const variant::Variant& variant, const Slot& out) const;
  void ConvertContainer(const variant::Variant& variant, const Slot& out) const;
  std::string ToText(const Scalar& value) const;
  void AppendJson(const variant::Variant& variant, variant::Depth depth, std::string& out) const;

  Zone zone_;
  variant::Depth depth_;
  OnFailure on_failure_;
};

// Returns `bytes`, or fails unless they are UTF-8. Spark's strings may hold any bytes, but Tarn's
// may not.
std::string_view CheckedUtf8(std::string_view bytes);

}  // namespace tarn::spark
