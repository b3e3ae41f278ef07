#pragma once

#include "engine/files/debezium/log.h"

namespace tarn::files::debezium {

// A part of a Debezium file, whose records are opened one at a time as far as their envelopes. That
// shows what kind of event a record is, and of which table.
class EnvelopePart : public JsonPart {
 protected:
  using JsonPart::JsonPart;

  // Makes `record` the open event. Returns false if the record changes no row.
  bool OpenEvent(std::string_view record);

  Findings found_;
  DebeziumEvent event_;
  SourceInfo source_info_;

 private:
  bool OpenEnvelope(std::string_view record);
};

}  // namespace tarn::files::debezium
