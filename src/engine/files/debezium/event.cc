#include "engine/files/debezium/event.h"

#include "base/numbers.h"
#include "base/text.h"

namespace tarn::files::debezium {
namespace {

std::string_view Raw(json::value value) {
  const std::string_view text = Trim(value.raw_json());
  return text == "null" ? std::string_view() : text;
}

std::string_view Text(json::value value) {
  return value.type() == json::json_type::string ? value.get_string().value() : Raw(value);
}

std::string SourceInfo::* MemberOf(std::string_view key) {
  static const std::unordered_map<std::string_view, std::string SourceInfo::*> kMembers = {
      {"connector", &SourceInfo::connector},
      {"name", &SourceInfo::prefix},
      {"db", &SourceInfo::database},
      {"schema", &SourceInfo::schema},
      {"table", &SourceInfo::table},
      {"collection", &SourceInfo::table},
      {"snapshot", &SourceInfo::snapshot},
      {"ts_ms", &SourceInfo::millis},
      {"file", &SourceInfo::file},
      {"pos", &SourceInfo::pos},
      {"row", &SourceInfo::row},
      {"lsn", &SourceInfo::lsn},
      {"sequence", &SourceInfo::sequence},
      {"commit_lsn", &SourceInfo::commit_lsn},
      {"change_lsn", &SourceInfo::change_lsn},
      {"event_serial_no", &SourceInfo::event_serial_no},
      {"scn", &SourceInfo::scn},
      {"commit_scn", &SourceInfo::commit_scn},
      {"txSeq", &SourceInfo::index_in_transaction},
      {"ord", &SourceInfo::ord}};
  const auto found = kMembers.find(key);
  return found != kMembers.end() ? found->second : nullptr;
}

// add.fields calls the source's lsn __lsn, or __source_lsn if it is given as source.lsn.
constexpr std::string_view kAdded = "__";
constexpr std::string_view kAddedFromSource = "__source_";

// The member of `source` that an added field repeats, or an empty string. __ts_ms repeats the
// envelope's ts_ms, not the source's.
std::string_view SourceKeyOf(std::string_view added) {
  if (added.starts_with(kAddedFromSource)) return added.substr(kAddedFromSource.size());
  return added.starts_with(kAdded) && added != "__ts_ms" ? added.substr(kAdded.size()) : "";
}

}  // namespace

void DebeziumEvent::ParseFrom(json::object object) {
  for (json::field member : object) {
    const std::string_view key = member.escaped_key();
    if (key == "op") {
      op = Text(member.value());
    } else if (key == "schema") {
      schema = Raw(member.value());
    } else if (key == "payload") {
      payload = Raw(member.value());
    } else if (key == "before" || key == "after") {
      (key == "before" ? before : after) = Raw(member.value());
    } else if (key == "source") {
      source = Raw(member.value());
    } else if (key == "ts_ms" || key == "__ts_ms") {
      emitted_ms = ParseInteger(Raw(member.value())).value_or(0);
    } else if (key == "__op") {
      is_flattened = true;
      added_op = Text(member.value());
    } else if (key == "__deleted") {
      is_flattened = true;
      is_deleted = Text(member.value()) == "true";
    } else if (key == "ddl" || key == "tableChanges" || key == "data_collections") {
      is_notice = true;
    } else if (!key.starts_with("ts_")) {
      has_other_data = true;
    }
  }
}

bool IsAddedField(std::string_view key) {
  constexpr std::array<std::string_view, 10> kOthers = {
      "__op",   "__deleted", "__ts_ms", "__ts_us",     "__ts_ns",
      "__txId", "__version", "__gtid",  "__server_id", "__thread"};
  return key.starts_with(kAdded) &&
         (key.starts_with(kAddedFromSource) || key.starts_with("__transaction_") ||
          MemberOf(SourceKeyOf(key)) != nullptr || std::ranges::count(kOthers, key) > 0);
}

void SourceInfo::ParseFrom(json::object source, bool is_flattened) {
  for (json::field member : source) {
    const std::string_view key = member.escaped_key();
    if (const auto text = MemberOf(is_flattened ? SourceKeyOf(key) : key))
      this->*text = Text(member.value());
  }
}

std::string SourceInfo::QualifiedName() const {
  std::vector<std::string> parts = {database, schema, table};
  std::erase(parts, "");
  return Join(parts, ".");
}

}  // namespace tarn::files::debezium
