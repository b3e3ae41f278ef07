// JSON objects: one a line, spread over lines, or in one array.

#include "engine/files/formats.h"
#include "engine/files/json/values.h"

namespace tarn::files {
namespace {

class ObjectsPart final : public JsonPart {
 public:
  ObjectsPart(text::Block block, text::JsonLayout layout) : JsonPart(std::move(block), layout) {}

  void Observe(InferredType& columns, const Faults& faults) override {
    ForEachRecord(faults, nullptr, [&](std::string_view record) {
      Parse(record, [&](json::value object) { ObserveJson(object, columns, 0, line()); });
    });
  }

  bool Read(Batch& batch) override {
    const table::Field field = RowField(batch);
    JsonAdapter adapter(field);
    InferredType ignored;
    ignored.SkipVariants(field.type.children);
    ForEachRecord(batch, &batch, [&](std::string_view record) {
      // A record that the survey passed over must not give a row.
      if (batch.is_tolerant())
        Parse(record, [&](json::value object) { ObserveJson(object, ignored); });
      Parse(record, [&](json::value object) {
        const idx_t row = batch.Add(line(), record);
        adapter.ForEachField(
            object.get_object(),
            [&](size_t column, std::string_view, json::value value) {
              WriteJsonColumn(batch, column, row, value, adapter.child(column));
            },
            [&](size_t column) { batch.Lack(column, row); });
      });
    });
    return batch.is_full();
  }
};

class JsonFormat final : public FileFormat {
 public:
  explicit JsonFormat(Request request) : request_(std::move(request)) {}

  std::unique_ptr<Reader> Open(const File& file, const Faults& faults) const override {
    return std::make_unique<JsonReader>(
        request_, file, faults, std::make_unique<ObjectsPart, text::Block, text::JsonLayout>);
  }

 private:
  Request request_;
};

}  // namespace

FormatPtr MakeJson(const Request& request) { return std::make_unique<JsonFormat>(request); }

}  // namespace tarn::files
