#include "encoding/avro/encoding.h"
#include "base/limits.h"

namespace tarn::avro {

Datum::Datum(ByteReader& in, const Schema& schema, int depth)
    : in_(&in), schema_(&schema), depth_(depth) {
  if (depth > limits::kAvroDepth)
    Fail(sqlstate::kLimit, "a value nests deeper than {} levels", limits::kAvroDepth);
  while (kind() == Kind::kUnion) {
    const auto branch = static_cast<uint64_t>(ReadLong(in));
    if (branch >= schema_->children.size()) {
      Fail(sqlstate::kCorrupt, "a union has no branch {}", branch);
    }
    schema_ = schema_->children[branch].schema.get();
  }
  if (kind() == Kind::kEnclosing) schema_ = schema_->enclosing;
}

void Datum::Expect(Kind kind) const {
  if (schema_->kind != kind) Fail(sqlstate::kCorrupt, "a field has an unexpected Avro type");
}

int64_t Datum::Integer() {
  if (kind() == Kind::kBoolean) return in_->Little<uint8_t>() != 0 ? 1 : 0;
  if (kind() != Kind::kInt) Expect(Kind::kLong);
  return ReadLong(*in_);
}

double Datum::Real() {
  if (kind() == Kind::kFloat) return in_->Little<float>();
  Expect(Kind::kDouble);
  return in_->Little<double>();
}

std::string_view Datum::Bytes() {
  if (kind() == Kind::kFixed) return in_->Take(schema_->fixed_bytes);
  if (kind() != Kind::kString) Expect(Kind::kBytes);
  return ReadBytes(*in_);
}

std::string_view Datum::Symbol() {
  Expect(Kind::kEnum);
  const auto position = static_cast<uint64_t>(ReadLong(*in_));
  if (position >= schema_->symbols.size())
    Fail(sqlstate::kCorrupt, "an enum has no symbol {}", position);
  return schema_->symbols[position];
}

void Datum::Skip() {
  switch (kind()) {
    case Kind::kNull:
    case Kind::kUnion:
    case Kind::kEnclosing:
      break;
    case Kind::kBoolean:
    case Kind::kInt:
    case Kind::kLong:
    case Kind::kEnum:
      ReadLong(*in_);
      break;
    case Kind::kFloat:
    case Kind::kDouble:
      Real();
      break;
    case Kind::kBytes:
    case Kind::kString:
    case Kind::kFixed:
      Bytes();
      break;
    case Kind::kRecord:
      Fields([](int, Datum& field) { field.Skip(); });
      break;
    case Kind::kArray:
      Items([](Datum& item) { item.Skip(); });
      break;
    case Kind::kMap:
      Entries([](std::string_view, Datum& value) { value.Skip(); });
      break;
  }
}

}  // namespace tarn::avro
