// Reads the values of a topic's records as Avro, each with the schema that it names.

#include "base/or_error.h"
#include "engine/duck/types/types.h"
#include "engine/files/avro/values.h"
#include "engine/files/records/readers.h"
#include "engine/files/scan/typed_part.h"

namespace tarn::files {
namespace {

// The columns of one schema. Tombstones have none.
struct AvroShape {
  AvroShape() = default;
  explicit AvroShape(const avro::AvroSchema& schema)
      : columns(std::in_place, schema),
        names(table::Names(columns->fields)),
        types(duck::ToDuck(columns->fields)) {}

  std::optional<AvroColumns> columns;
  std::vector<std::string> names;
  Types types;
};

// The records of one block that have one schema.
class SameSchemaPart final : public TypedPart {
 public:
  SameSchemaPart(ClientContext& context, const AvroShape& shape, const avro::AvroSchema* schema)
      : TypedPart(context, shape.names, shape.types, 0), shape_(shape), schema_(schema) {}

  void Add(const StoredRecord& record) { waiting_.push_back(&record); }

 private:
  idx_t Decode(std::span<Vector* const> columns) override {
    const idx_t count = std::min<idx_t>(waiting_.size() - next_, STANDARD_VECTOR_SIZE);
    for (idx_t row = 0; schema_ != nullptr && row < count; ++row) {
      try {
        ReadAvro(waiting_[next_ + row]->value->substr(5), *schema_,
                 [&](avro::AvroDatum& datum) { shape_.columns->Write(datum, columns, row); });
      } catch (const Error& error) {
        failures_.emplace(row, error);
        for (Vector* column : columns) {
          if (column != nullptr) FlatVector::SetNull(*column, row, true);
        }
      }
    }
    return count;
  }

  void AddRows(RowBatch& batch, idx_t count) override {
    for (idx_t row = 0; row < count; ++row) {
      const StoredRecord& record = *waiting_[next_++];
      const auto failure = failures_.extract(row);
      batch.Add(record.offset, failure ? *record.value : "");
      if (failure) batch.RejectRow(row, failure.mapped());
    }
  }

  const AvroShape& shape_;
  const avro::AvroSchema* const schema_;
  std::vector<const StoredRecord*> waiting_;
  size_t next_ = 0;
  std::map<idx_t, Error> failures_;
};

using AvroShapes = std::map<const avro::AvroSchema*, AvroShape>;

const avro::AvroSchema* AvroSchemaOf(const Records& records, std::string_view value) {
  const avro::AvroSchema* schema = records.schemas().Take(value).avro.get();
  if (schema == nullptr)
    Fail(sqlstate::kBadFile, "its schema is for JSON. Give 'format' = 'json'.");
  return schema;
}

class AvroRecordsPart final : public Part {
 public:
  AvroRecordsPart(ClientContext& context, const Records& all, size_t index,
                  const AvroShapes& shapes)
      : context_(context), all_(all), index_(index), shapes_(shapes) {}

  bool Read(RowBatch& batch) override {
    if (!records) Sort(batch);
    while (!parts_.empty() && !parts_.begin()->second.Read(batch)) parts_.erase(parts_.begin());
    return !parts_.empty();
  }

 private:
  void Sort(const ErrorReporter& reporter) {
    records = std::make_shared<RecordBlock>(all_, index_);
    for (const StoredRecord& record : records->records) {
      try {
        const avro::AvroSchema* schema = record.value ? AvroSchemaOf(all_, *record.value) : nullptr;
        parts_.try_emplace(schema, context_, shapes_.at(schema), schema).first->second.Add(record);
      } catch (const Error& error) {
        reporter.Reject(record.offset, *record.value, error);
      }
    }
  }

  ClientContext& context_;
  const Records& all_;
  const size_t index_;
  const AvroShapes& shapes_;
  std::map<const avro::AvroSchema*, SameSchemaPart> parts_;
};

class AvroRecordsReader final : public Reader {
 public:
  AvroRecordsReader(ClientContext& context, const Records& records)
      : context_(context), records_(records) {
    shapes_[nullptr];
    for (const std::string& frame : records.frames()) {
      // The scan reports the records of a schema that is of no use.
      const avro::AvroSchema* schema =
          OrError<const avro::AvroSchema*>::Of([&] { return AvroSchemaOf(records, frame); }).held;
      if (schema != nullptr)
        in_order_.push_back(&shapes_.try_emplace(schema, *schema).first->second);
    }
  }

  bool Describe(InferredType& columns) override {
    for (const AvroShape* shape : in_order_)
      columns.See({.id = table::TypeId::kStruct, .children = shape->columns->fields});
    return false;
  }
  std::unique_ptr<Part> Next(const ErrorReporter&) override {
    if (next_ == records_.block_count()) return nullptr;
    return std::make_unique<AvroRecordsPart>(context_, records_, next_++, shapes_);
  }

 private:
  ClientContext& context_;
  const Records& records_;
  AvroShapes shapes_;
  std::vector<const AvroShape*> in_order_;  // By id, which rises with each new schema.
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Reader> OpenAvroRecords(ClientContext& context, const Records& records) {
  return std::make_unique<AvroRecordsReader>(context, records);
}

}  // namespace tarn::files
