#include "encoding/avro/encoding.h"
#include "base/limits.h"

namespace tarn::avro {

AvroDatum::AvroDatum(ByteReader& in, const AvroSchema& schema, int depth)
    : in_(&in), schema_(&schema), depth_(depth) {
  if (depth > limits::kAvroDepth)
    Fail(sqlstate::kLimit, "a value nests deeper than {} levels", limits::kAvroDepth);
  while (kind() == AvroKind::kUnion) {
    const auto branch = static_cast<uint64_t>(ReadLong(in));
    if (branch >= schema_->children.size()) {
      Fail(sqlstate::kCorrupt, "a union has no branch {}", branch);
    }
    schema_ = schema_->children[branch].schema.get();
  }
  if (kind() == AvroKind::kEnclosing) schema_ = schema_->enclosing;
}

void AvroDatum::Expect(AvroKind kind) const {
  if (schema_->kind != kind) Fail(sqlstate::kCorrupt, "a field has an unexpected Avro type");
}

int64_t AvroDatum::Integer() {
  if (kind() == AvroKind::kBoolean) return in_->Little<uint8_t>() != 0 ? 1 : 0;
  if (kind() != AvroKind::kInt) Expect(AvroKind::kLong);
  return ReadLong(*in_);
}

double AvroDatum::Real() {
  if (kind() == AvroKind::kFloat) return in_->Little<float>();
  Expect(AvroKind::kDouble);
  return in_->Little<double>();
}

std::string_view AvroDatum::Bytes() {
  if (kind() == AvroKind::kFixed) return in_->Take(schema_->fixed_bytes);
  if (kind() != AvroKind::kString) Expect(AvroKind::kBytes);
  return ReadBytes(*in_);
}

std::string_view AvroDatum::Symbol() {
  Expect(AvroKind::kEnum);
  const auto position = static_cast<uint64_t>(ReadLong(*in_));
  if (position >= schema_->symbols.size())
    Fail(sqlstate::kCorrupt, "an enum has no symbol {}", position);
  return schema_->symbols[position];
}

void AvroDatum::Skip() {
  switch (kind()) {
    case AvroKind::kNull:
    case AvroKind::kUnion:
    case AvroKind::kEnclosing:
      break;
    case AvroKind::kBoolean:
    case AvroKind::kInt:
    case AvroKind::kLong:
    case AvroKind::kEnum:
      ReadLong(*in_);
      break;
    case AvroKind::kFloat:
    case AvroKind::kDouble:
      Real();
      break;
    case AvroKind::kBytes:
    case AvroKind::kString:
    case AvroKind::kFixed:
      Bytes();
      break;
    case AvroKind::kRecord:
      Fields([](int, AvroDatum& field) { field.Skip(); });
      break;
    case AvroKind::kArray:
      Items([](AvroDatum& item) { item.Skip(); });
      break;
    case AvroKind::kMap:
      Entries([](std::string_view, AvroDatum& value) { value.Skip(); });
      break;
  }
}

}  // namespace tarn::avro
