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

std::string Origin::* MemberOf(std::string_view key) {
  static const std::unordered_map<std::string_view, std::string Origin::*> kMembers = {
      {"connector", &Origin::connector},
      {"name", &Origin::prefix},
      {"db", &Origin::database},
      {"schema", &Origin::schema},
      {"table", &Origin::table},
      {"collection", &Origin::table},
      {"snapshot", &Origin::snapshot},
      {"ts_ms", &Origin::millis},
      {"file", &Origin::file},
      {"pos", &Origin::pos},
      {"row", &Origin::row},
      {"lsn", &Origin::lsn},
      {"sequence", &Origin::sequence},
      {"commit_lsn", &Origin::commit_lsn},
      {"change_lsn", &Origin::change_lsn},
      {"event_serial_no", &Origin::event_serial_no},
      {"scn", &Origin::scn},
      {"commit_scn", &Origin::commit_scn},
      {"txSeq", &Origin::place_in_transaction},
      {"ord", &Origin::ord}};
  const auto found = kMembers.find(key);
  return found != kMembers.end() ? found->second : nullptr;
}

// add.fields calls the source's lsn __lsn, or __source_lsn if it is given as source.lsn.
constexpr std::string_view kAdded = "__";
constexpr std::string_view kAddedFromSource = "__source_";

// The member of `source` that an added field repeats. The envelope has a ts_ms of its own.
std::string_view SourceKeyOf(std::string_view added) {
  if (added.starts_with(kAddedFromSource)) return added.substr(kAddedFromSource.size());
  return added.starts_with(kAdded) && added != "__ts_ms" ? added.substr(kAdded.size()) : "";
}

}  // namespace

void Event::Take(json::object object) {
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

void Origin::Take(json::object source, bool is_flattened) {
  for (json::field member : source) {
    const std::string_view key = member.escaped_key();
    if (const auto text = MemberOf(is_flattened ? SourceKeyOf(key) : key))
      this->*text = Text(member.value());
  }
}

std::string Origin::QualifiedName() const {
  std::vector<std::string> parts = {database, schema, table};
  std::erase(parts, "");
  return Join(parts, ".");
}

}  // namespace tarn::files::debezium
