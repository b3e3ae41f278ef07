#pragma once

#include "engine/files/debezium/envelope_part.h"

namespace tarn::files::debezium {

// A part of a Debezium file, whose records are opened one at a time as change events. This class
// implements the schema inference pass, which also collects the log's Findings. A subclass turns
// the events into rows.
class EventPart : public EnvelopePart {
 public:
  void Observe(InferredType& columns, const ErrorReporter& reporter) final;

 protected:
  EventPart(text::Block block, text::JsonLayout layout, DebeziumLog& log, const File& file)
      : EnvelopePart(std::move(block), layout), log_(log), file_(file) {}

  // Makes `record` the open event. Returns false if the record is not a change to a wanted table.
  bool Open(std::string_view record);

  // Sets `values_` to the members of an image of the open event, and `layout_` to their columns.
  // Returns true if the layout may differ from the previous image's.
  bool Split(std::string_view image);

  // Parses `raw`, the text of any one JSON value, and calls `use` on the value.
  template <typename Use>
  void Reparse(std::string_view raw, const Use& use) {
    wrapped_.assign("[").append(raw).append("]").append(text::kPaddingBytes, ' ');
    json::document document =
        value_parser_.iterate(wrapped_.data(), raw.size() + 2, wrapped_.size());
    for (json::value value : document.get_array()) use(value);
  }

  // Makes the open event the delete that a tombstone stands for. Returns false if it stands for
  // none.
  bool OpenTombstone();
  bool is_tombstone() const { return records && !records->At(line()).value; }
  // Where the open event is in its database's log.
  std::optional<EventLocation> Locate() const;

  int64_t epoch() const {
    const std::vector<int64_t>& failovers_ms = log_.options().failovers_ms;
    return file_.epoch.value_or(log_.options().epoch) +
           (std::ranges::upper_bound(failovers_ms, event_.emitted_ms) - failovers_ms.begin());
  }
  // The file's name, size and time, by which a later statement can recognise the file.
  std::string FileFingerprint() const;

  DebeziumLog& log_;  // Receives `found_` when the part has been read.
  const File& file_;

  // These describe the open event.
  std::string table_;  // The qualified name of the event's table.
  std::vector<std::string_view> values_;
  SourceLayout layout_;

 private:
  void OpenDocuments();
  // The events of a topic share one copy of their schema.
  bool HasLastSchema() const {
    return event_.schema.data() == schema_text_.data() || event_.schema == schema_text_;
  }
  void ParseSchema();
  void CheckKey(const ErrorReporter& reporter);
  std::string NameOf(const std::string& key, std::span<const std::string> keys) const;
  void ObserveImage(std::string_view image, InferredType& columns, const LogPosition& position);
  void EndLayout();

  std::string_view schema_text_;
  std::vector<SourceColumn> schema_;
  bool is_schema_new_ = false;
  std::vector<std::string> keys_;
  std::array<std::string, 2> documents_;  // MongoDB's two images, padded for simdjson.
  const TombstoneTracker::Delete* tombstone_ = nullptr;  // Set if the open event is a tombstone's.
  std::optional<ConnectReader> keys_reader_;
  std::string_view key_schema_;  // Of the last key that was checked.
  json::parser value_parser_;
  std::string wrapped_;

  // During schema inference, the layout of the current run of events, and their table.
  std::optional<SourceLayout> open_layout_;
  std::string open_layout_table_;
};

}  // namespace tarn::files::debezium
