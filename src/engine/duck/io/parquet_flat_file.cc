#include "base/numbers.h"
#include "base/text.h"
#include "encoding/parquet/fields.h"
#include "encoding/parquet/file_writer.h"
#include "engine/duck/io/parquet_file.h"
#include "engine/duck/memory.h"
#include "engine/duck/types/types.h"
#include "format/table/files/bounds.h"

namespace tarn::duck {
namespace {

using parquet::Thrift;
using table::Field;
using table::TypeId;

std::optional<parquet::Codec> FindCodec(std::string_view name) {
  if (EqualsFolded(name, "zstd")) return parquet::Codec::kZstd;
  if (EqualsFolded(name, "snappy")) return parquet::Codec::kSnappy;
  if (EqualsFolded(name, "uncompressed")) return parquet::Codec::kUncompressed;
  return std::nullopt;
}

int PhysicalTypeOf(const table::Type& type) {
  switch (ToDuck(type).InternalType()) {
    case dd::PhysicalType::BOOL:
      return parquet::kBoolean;
    case dd::PhysicalType::INT64:
      return parquet::kInt64;
    case dd::PhysicalType::INT128:
      return parquet::kFixedByteArray;
    case dd::PhysicalType::FLOAT:
      return parquet::kFloat;
    case dd::PhysicalType::DOUBLE:
      return parquet::kDouble;
    case dd::PhysicalType::VARCHAR:
      return parquet::kByteArray;
    default:
      return parquet::kInt32;
  }
}

// Iceberg requires the fewest bytes that hold a decimal's digits and its sign.
int FixedBytesOf(const table::Type& type) {
  if (type.id != TypeId::kDecimal) return sizeof(UInt128);
  return BytesOfDecimal(type.width);
}

// Gives a SchemaElement its type's annotations. Older readers go by the converted type alone.
void Annotate(const table::Type& type, Thrift& element) {
  using namespace parquet;
  const auto converted = [&](int value) { element.Set(Thrift::I32(kConvertedType, value)); };
  const auto logical = [&](int id, std::vector<Thrift> fields = {}) {
    element.Set(Thrift::Struct(kLogicalType, {Thrift::Struct(id, std::move(fields))}));
  };
  if (type.id >= TypeId::kTime && type.id <= TypeId::kTimestampTzNs) {
    const bool is_time = type.id == TypeId::kTime;
    const bool is_nanos = type.id >= TypeId::kTimestampNs;
    const bool is_utc = type.id == TypeId::kTimestampTz || type.id == TypeId::kTimestampTzNs;
    if (!is_nanos) converted(is_time ? kConvertedTimeMicros : kConvertedTimestampMicros);
    logical(is_time ? kLogicalTime : kLogicalTimestamp,
            {Thrift::Bool(kIsAdjustedToUtc, is_utc),
             Thrift::Struct(kTimeUnit, {Thrift::Struct(is_nanos ? kNanos : kMicros, {})})});
  } else if (type.id == TypeId::kDecimal) {
    converted(kConvertedDecimal);
    element.Set(Thrift::I32(kScale, type.scale));
    element.Set(Thrift::I32(kPrecision, type.width));
    logical(kLogicalDecimal,
            {Thrift::I32(kDecimalScale, type.scale), Thrift::I32(kDecimalPrecision, type.width)});
  } else if (type.id == TypeId::kDate) {
    converted(kConvertedDate);
    logical(kLogicalDate);
  } else if (type.id == TypeId::kString) {
    converted(kConvertedUtf8);
    logical(kLogicalString);
  } else if (type.id == TypeId::kUuid) {
    logical(kLogicalUuid);
  } else if (type.id == TypeId::kInt && type.width > 0) {
    converted(type.width == 8 ? kConvertedInt8 : kConvertedInt16);
    logical(kLogicalInteger,
            {{.type = Thrift::kByte, .id = kBitWidth, .bytes = {static_cast<char>(type.width)}},
             Thrift::Bool(kIsSigned, true)});
  }
}

Thrift SchemaElementOf(const Field& field) {
  using namespace parquet;
  const int physical = PhysicalTypeOf(field.type);
  Thrift element =
      Thrift::Struct(0, {Thrift::I32(kPhysicalType, physical),
                         Thrift::I32(kRepetition, field.required ? kRequired : kOptional),
                         Thrift::Binary(kName, field.StoredName())});
  if (physical == kFixedByteArray) element.Set(Thrift::I32(kTypeLength, FixedBytesOf(field.type)));
  if (const std::optional<int> id = field.ParquetId()) element.Set(Thrift::I32(kFieldId, *id));
  Annotate(field.type, element);
  return element;
}

// Passes one column's vectors to a parquet::ColumnEncoder.
class ColumnWriter {
 public:
  virtual ~ColumnWriter() = default;
  virtual void Append(const Vector& values) = 0;
  virtual size_t raw_bytes() const = 0;
  virtual parquet::ColumnChunk Finish(table::ColumnStats& stats) = 0;
};

// DuckDB holds the column's values as `Held`, and the encoder takes them as `Encoded`.
template <typename Held, typename Encoded>
class TypedColumnWriter final : public ColumnWriter {
 public:
  TypedColumnWriter(const Field& field, const parquet::ColumnOptions& options)
      : field_(field), encoder_(options) {}

  void Append(const Vector& values) override {
    dd::UnifiedVectorFormat format;
    values.ToUnifiedFormat(format);
    const Held* held = dd::UnifiedVectorFormat::GetData<Held>(format);
    const idx_t rows = values.size();
    const auto encoded = std::make_unique_for_overwrite<Encoded[]>(rows);
    std::vector<uint8_t> is_defined(format.validity.CanHaveNull() ? rows : 0);
    for (idx_t row = 0; row < rows;) {
      const idx_t first = row;
      size_t count = 0;
      // Long strings are passed in parts, so that no page is much larger than one value.
      for (size_t bytes = 0; row < rows && bytes < parquet::kPageBytes; ++row) {
        const idx_t at = format.sel->get_index(row);
        if (!is_defined.empty()) {
          if (!format.validity.RowIsValid(at)) continue;
          is_defined[row] = 1;
        }
        encoded[count++] = Convert(held[at]);
        if constexpr (kIsString) bytes += held[at].GetSize();
      }
      if (field_.required && count < row - first) FailNullValue(field_.name);
      encoder_.Append({encoded.get(), count},
                      is_defined.empty() ? std::span<uint8_t>()
                                         : std::span(is_defined).subspan(first, row - first));
    }
  }

  size_t raw_bytes() const override { return encoder_.raw_bytes(); }

  parquet::ColumnChunk Finish(table::ColumnStats& stats) override {
    parquet::ColumnChunk chunk = encoder_.Finish();
    stats = {.null_count = chunk.null_count, .nan_count = chunk.nan_count};
    if (!encoder_.bounds()) return chunk;
    stats.lower = AsLiteral(encoder_.bounds()->first);
    stats.upper = AsLiteral(encoder_.bounds()->second);
    CheckRange(stats, field_, field_.name);
    if constexpr (kIsString) {
      constexpr size_t kBoundLength = 256;
      const table::Literal lower = table::ShortLowerBound(stats.lower, field_.type, kBoundLength);
      const table::Literal upper = table::ShortUpperBound(stats.upper, field_.type, kBoundLength);
      chunk.lower = std::get<std::string>(lower);
      if (!table::IsNull(upper)) chunk.upper = std::get<std::string>(upper);
      chunk.is_lower_exact = lower == stats.lower;
      chunk.is_upper_exact = upper == stats.upper;
    }
    return chunk;
  }

 private:
  static constexpr bool kIsString = std::is_same_v<Held, string_t>;

  static Encoded Convert(const Held& value) {
    if constexpr (kIsString) {
      return View(value);
    } else if constexpr (std::is_same_v<Encoded, UInt128>) {
      // DuckDB flips a UUID's top bit, so that it can compare UUIDs as signed numbers.
      return static_cast<UInt128>(ToInt128(value)) ^ UInt128 { 1 } << 127;
    } else if constexpr (std::is_same_v<Encoded, Int128>) {
      return ToInt128(value);
    } else {
      return value;
    }
  }

  static table::Literal AsLiteral(const parquet::ColumnEncoder<Encoded>::Bound& bound) {
    if constexpr (kIsString) {
      return bound;
    } else if constexpr (std::is_same_v<Encoded, UInt128>) {
      std::string bytes;
      AppendBig(bytes, static_cast<Int128>(bound), sizeof(bound));
      return bytes;
    } else if constexpr (std::is_floating_point_v<Encoded>) {
      return double{bound};
    } else {
      return Int128{bound};
    }
  }

  const Field& field_;
  parquet::ColumnEncoder<Encoded> encoder_;
};

std::unique_ptr<ColumnWriter> NewColumnWriter(const Field& field, parquet::Codec codec,
                                              bool packs_deltas) {
  const parquet::ColumnOptions options{.codec = codec,
                                       .is_required = field.required,
                                       .fixed_bytes = FixedBytesOf(field.type),
                                       .packs_deltas = packs_deltas};
  const auto make = [&]<typename Held, typename Encoded>(Held, Encoded) {
    return std::make_unique<TypedColumnWriter<Held, Encoded>>(field, options);
  };
  if (field.type.id == TypeId::kUuid) return make(dd::hugeint_t(), UInt128());
  // clang-format off
  switch (ToDuck(field.type).InternalType()) {
    case dd::PhysicalType::BOOL: return make(bool(), bool());
    case dd::PhysicalType::INT8: return make(int8_t(), int32_t());
    case dd::PhysicalType::INT16: return make(int16_t(), int32_t());
    case dd::PhysicalType::INT32: return make(int32_t(), int32_t());
    case dd::PhysicalType::INT64: return make(int64_t(), int64_t());
    case dd::PhysicalType::INT128: return make(dd::hugeint_t(), Int128());
    case dd::PhysicalType::FLOAT: return make(float(), float());
    case dd::PhysicalType::DOUBLE: return make(double(), double());
    default: return make(string_t(), std::string_view());
  }
  // clang-format on
}

// A file that Tarn's own encoder writes. Rows are encoded and compressed as they arrive, straight
// from their vectors, whereas DuckDB's writer needs a copy of the whole row group first.
class FlatFile final : public ParquetFile {
 public:
  FlatFile(ClientContext& context, const ParquetSpec& spec, const std::string& path)
      : context_(context),
        fields_(spec.fields),
        codec_(FindCodec(spec.codec).value()),
        packs_deltas_(spec.packs_deltas),
        writer_(spec.store.Create(path), SchemaOf(spec.fields), codec_,
                FooterMetadata(spec.fields)) {}

  std::unique_ptr<GroupBuilder> NewGroup() override { return std::make_unique<Builder>(*this); }

  int64_t size_bytes() override {
    const std::scoped_lock lock(mutex_);
    return writer_.size_bytes();
  }

  void Finish(table::DataFile& file) override {
    writer_.Finish();
    file.row_count = writer_.row_count();
    file.size_bytes = writer_.size_bytes();
  }

 private:
  class Builder final : public GroupBuilder {
   public:
    explicit Builder(FlatFile& file) : file_(file), memory_(file.context_) {
      for (const Field& field : file.fields_)
        columns_.push_back(NewColumnWriter(field, file.codec_, file.packs_deltas_));
    }

    void Append(DataChunk& rows) override {
      raw_bytes_ = 0;
      for (size_t i = 0; i < columns_.size(); ++i) {
        columns_[i]->Append(rows.data[i]);
        raw_bytes_ += columns_[i]->raw_bytes();
      }
      row_count_ += rows.size();
      memory_.Resize(raw_bytes_);
    }

    idx_t row_count() const override { return row_count_; }
    idx_t raw_bytes() const override { return raw_bytes_; }

    StatsById Encode() override {
      StatsById stats;
      for (size_t i = 0; i < columns_.size(); ++i)
        chunks_.push_back(std::exchange(columns_[i], nullptr)->Finish(stats[file_.fields_[i].id]));
      return stats;
    }

    void Write() override {
      const std::scoped_lock lock(file_.mutex_);
      file_.writer_.AddRowGroup(static_cast<int64_t>(row_count_), chunks_);
    }

   private:
    FlatFile& file_;
    MemoryReservation memory_;
    std::vector<std::unique_ptr<ColumnWriter>> columns_;
    std::vector<parquet::ColumnChunk> chunks_;
    idx_t row_count_ = 0;
    idx_t raw_bytes_ = 0;
  };

  static std::vector<Thrift> SchemaOf(const std::vector<Field>& fields) {
    std::vector<Thrift> columns;
    std::ranges::transform(fields, std::back_inserter(columns), SchemaElementOf);
    return columns;
  }

  ClientContext& context_;
  const std::vector<Field>& fields_;
  parquet::Codec codec_;
  bool packs_deltas_;
  std::mutex mutex_;  // Guards `writer_`.
  parquet::FileWriter writer_;
};

}  // namespace

bool IsFlat(const ParquetSpec& spec) {
  return FindCodec(spec.codec) && std::ranges::all_of(spec.fields, [](const Field& field) {
           return field.type.id < TypeId::kVariant;
         });
}

std::unique_ptr<ParquetFile> OpenFlatFile(ClientContext& context, const ParquetSpec& spec,
                                          const std::string& path) {
  return std::make_unique<FlatFile>(context, spec, path);
}

}  // namespace tarn::duck
