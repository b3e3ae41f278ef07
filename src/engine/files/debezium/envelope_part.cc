#include "engine/files/debezium/envelope_part.h"

#include "base/text.h"

namespace tarn::files::debezium {

// Returns false if the record changes no row.
bool EnvelopePart::OpenEnvelope(std::string_view record) {
  event_ = {};
  source_info_ = {};
  const auto take = [&](json::value object) {
    event_.ParseFrom(object.get_object(), source_info_);
  };
  if (record != "null") Parse(record, take);
  // A flattened row may have columns called schema and payload.
  const std::string_view set_apart = records ? records->At(line()).connect_schema : "";
  const bool has_payload = set_apart.empty() && !event_.is_flattened && !event_.payload.empty();
  const std::string_view schema =
      !set_apart.empty() || event_.is_flattened ? set_apart : event_.schema;
  const bool is_wrapped = has_payload || !set_apart.empty();
  const std::string_view body = has_payload ? event_.payload : record;
  if (has_payload) Parse(body, take);
  event_.schema = schema;
  const bool has_envelope = !event_.op.empty() || !event_.after.empty() || !event_.before.empty();
  if (!event_.is_flattened && !has_envelope) {
    found_.has_tombstones |= !event_.has_other_data && !event_.is_notice && event_.emitted_ms == 0;
    if (event_.is_notice || !event_.has_other_data) return false;
    event_.is_flattened = is_wrapped && !schema.empty();
  }
  if (event_.is_flattened) {
    event_.op = event_.is_deleted.value_or(false) ? "d"
                : event_.added_op.empty()         ? "c"
                                                  : event_.added_op;
    event_.before = event_.after = {};
    event_.source = (event_.op == "d" ? event_.before : event_.after) = body;
    found_.has_flattened_without_deletes |= !event_.is_deleted;
  }
  if (event_.op == "m") return false;
  if (event_.op.size() != 1 || event_.op.find_first_of("crudt") != 0) {
    Fail(sqlstate::kBadFile,
         "this is not a Debezium event with an op and a row. A flattened event needs add.fields=op "
         "and delete.tombstone.handling.mode=rewrite: {}",
         Excerpt(body));
  }
  return true;
}

bool EnvelopePart::OpenEvent(std::string_view record) {
  if (!OpenEnvelope(record)) return false;
  if (!event_.source.empty()) {
    source_info_ = {};
    Parse(event_.source, [&](json::value object) {
      source_info_.ParseFrom(object.get_object(), event_.is_flattened);
    });
  }
  return true;
}

}  // namespace tarn::files::debezium
