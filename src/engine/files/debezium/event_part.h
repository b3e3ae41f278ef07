#pragma once

#include "engine/files/debezium/log.h"

namespace tarn::files::debezium {

// Some records of a file, opened one at a time as change events. It surveys them; a subclass turns
// them into rows.
class EventPart : public JsonPart {
 public:
  void Observe(InferredType& columns, const Faults& faults) final;

 protected:
  EventPart(text::Block block, text::JsonLayout layout, Log& log, const File& file)
      : JsonPart(std::move(block), layout), log_(log), file_(file) {}

  // False if the record is no change of a wanted table.
  bool Open(std::string_view record);

  // Sets `values_` to the members of an image of the open event, and `layout_` to their columns.
  // True if the layout is another than before.
  bool Split(std::string_view image);

  // Gives `use` a JSON value twice: to be parsed, and as its text.
  template <typename Use>
  void Reparse(std::string_view raw, const Use& use) {
    wrapped_.assign("[").append(raw).append("]").append(text::kPaddingBytes, ' ');
    json::document document =
        value_parser_.iterate(wrapped_.data(), raw.size() + 2, wrapped_.size());
    for (json::value value : document.get_array()) use(value);
  }

  int64_t epoch() const { return file_.epoch.value_or(log_.settings().epoch); }
  // What stands for the file among those that statements have read.
  std::string Stamp() const;

  Log& log_;
  const File& file_;
  Findings found_;

  Event event_;
  Origin origin_;
  std::string table_;
  std::vector<std::string_view> values_;
  Layout layout_;

 private:
  bool OpenEnvelope(std::string_view record);
  void OpenDocuments();
  void TakeSchema();
  std::string NameOf(const std::string& key, std::span<const std::string> keys) const;
  void ObserveImage(std::string_view image, InferredType& columns, const Position& position);
  void EndLayout();

  std::string_view schema_text_;
  std::vector<SourceColumn> schema_;
  bool is_schema_new_ = false;
  std::vector<std::string> keys_;
  std::array<std::string, 2> documents_;  // MongoDB's images, with padding
  json::parser value_parser_;
  std::string wrapped_;

  // The layout of the events that the survey is in, and their table.
  std::optional<Layout> surveyed_;
  std::string surveyed_table_;
};

}  // namespace tarn::files::debezium
