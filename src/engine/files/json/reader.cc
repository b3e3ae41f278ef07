// The JSON format. A file has one object on each line, objects that span lines, or one array of
// objects.

#include "engine/files/formats.h"
#include "engine/files/json/values.h"
#include "engine/files/records/readers.h"

namespace tarn::files {
namespace {

class ObjectsPart final : public JsonPart {
 public:
  ObjectsPart(text::Block block, text::JsonLayout layout) : JsonPart(std::move(block), layout) {}

  void Observe(InferredType& columns, const ErrorReporter& reporter) override {
    ForEachRecord(reporter, nullptr, [&](std::string_view record) {
      Parse(record, [&](json::value object) { ObserveJson(object, columns, 0, line()); });
    });
  }

  bool Read(RowBatch& batch) override {
    const table::Field field = RowField(batch);
    JsonAdapter adapter(field);
    InferredType ignored;
    ignored.SkipVariants(field.type.children);
    ForEachRecord(batch, &batch, [&](std::string_view record) {
      // A record that schema inference rejected must not give a row, so the same checks run again.
      if (batch.continues_on_error())
        Parse(record, [&](json::value object) { ObserveJson(object, ignored); });
      Parse(record, [&](json::value object) {
        const idx_t row = batch.Add(line(), record);
        adapter.ForEachField(
            object.get_object(),
            [&](size_t column, std::string_view, json::value value) {
              WriteJsonColumn(batch, column, row, value, adapter.child(column));
            },
            [&](size_t column) { batch.SetMissing(column, row); });
      });
    });
    return batch.is_full();
  }
};

class JsonFormat final : public FileFormat {
 public:
  explicit JsonFormat(Request request) : request_(std::move(request)) {}

  std::unique_ptr<Reader> Open(const File& file, const ErrorReporter& reporter) const override {
    const JsonReader::Make make = std::make_unique<ObjectsPart, text::Block, text::JsonLayout>;
    if (file.records) return OpenJsonRecords(*file.records, /*are_from_connect=*/false, make);
    return std::make_unique<JsonReader>(request_, file, reporter, make);
  }

 private:
  Request request_;
};

}  // namespace

FormatPtr MakeJson(const Request& request) { return std::make_unique<JsonFormat>(request); }

}  // namespace tarn::files
