// Reads the values of a topic's records as JSON.

#include "base/text.h"
#include "engine/files/records/readers.h"

namespace tarn::files {
namespace {

// Puts off converting the values until it is used, since only one thread at a time makes parts.
class JsonRecordsPart final : public Part {
 public:
  JsonRecordsPart(const Records& all, size_t index, bool are_from_connect,
                  const JsonReader::Make& make)
      : all_(all),
        index_(index),
        are_from_connect_(are_from_connect),
        make_(make),
        connect_(all.schemas()) {}

  void Observe(InferredType& columns, const ErrorReporter& reporter) override {
    Prepare(reporter).Observe(columns, reporter);
  }
  bool Read(RowBatch& batch) override { return Prepare(batch).Read(batch); }

 private:
  std::string_view TextOf(StoredRecord& record) {
    if (!record.value) return are_from_connect_ ? "null" : "{}";
    std::string_view value = *record.value;
    if (!RecordSchemas::IsFramed(value)) {
      constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
      return Trim(value.substr(value.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
    }
    if (are_from_connect_) {
      const ConnectReader::Message message = connect_.Read(value);
      record.connect_schema = message.schema;
      return message.payload;
    }
    // A serializer for JSON Schema puts the schema's id before plain JSON, which needs no registry.
    if (value.substr(5).starts_with('{')) return Trim(value.substr(5));
    Fail(sqlstate::kBadFile,
         "it starts with the id of a schema, and is not JSON. For Avro, give 'format' = 'avro'.");
  }

  Part& Prepare(const ErrorReporter& reporter) {
    if (inner_) return *inner_;
    const auto pinned = std::make_shared<RecordBlock>(all_, index_);
    const auto text = std::make_shared<std::string>();
    for (StoredRecord& record : pinned->records) {
      try {
        text::AppendNumbered(*text, record.offset, TextOf(record));
      } catch (const Error& error) {
        reporter.Reject(record.offset, *record.value, error);
      }
    }
    const size_t size = text->size();
    text->append(text::kPaddingBytes, '\0');
    inner_ = make_({.bytes = {text, text->data()}, .size = size}, text::JsonLayout::kNumbered);
    inner_->records = records = pinned;
    return *inner_;
  }

  const Records& all_;
  const size_t index_;
  const bool are_from_connect_;
  const JsonReader::Make& make_;
  ConnectReader connect_;
  std::unique_ptr<Part> inner_;
};

class JsonRecordsReader final : public Reader {
 public:
  JsonRecordsReader(const Records& records, bool are_from_connect, JsonReader::Make make)
      : records_(records), are_from_connect_(are_from_connect), make_(std::move(make)) {}

  bool Describe(InferredType&) override { return true; }
  std::unique_ptr<Part> Next(const ErrorReporter&) override {
    if (next_ == records_.block_count()) return nullptr;
    return std::make_unique<JsonRecordsPart>(records_, next_++, are_from_connect_, make_);
  }

 private:
  const Records& records_;
  const bool are_from_connect_;
  const JsonReader::Make make_;
  size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Reader> OpenJsonRecords(const Records& records, bool are_from_connect,
                                        JsonReader::Make make) {
  return std::make_unique<JsonRecordsReader>(records, are_from_connect, std::move(make));
}

}  // namespace tarn::files
