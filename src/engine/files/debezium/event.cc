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

// Most of these comparisons end at the length, so they are faster than a hash table.
std::string_view SourceInfo::* MemberOf(std::string_view key) {
  if (key == "connector") return &SourceInfo::connector;
  if (key == "name") return &SourceInfo::prefix;
  if (key == "db") return &SourceInfo::database;
  if (key == "schema") return &SourceInfo::schema;
  if (key == "table" || key == "collection") return &SourceInfo::table;
  if (key == "snapshot") return &SourceInfo::snapshot;
  if (key == "ts_ms") return &SourceInfo::millis;
  if (key == "file") return &SourceInfo::file;
  if (key == "pos") return &SourceInfo::pos;
  if (key == "row") return &SourceInfo::row;
  if (key == "lsn") return &SourceInfo::lsn;
  if (key == "sequence") return &SourceInfo::sequence;
  if (key == "commit_lsn") return &SourceInfo::commit_lsn;
  if (key == "change_lsn") return &SourceInfo::change_lsn;
  if (key == "event_serial_no") return &SourceInfo::event_serial_no;
  if (key == "scn") return &SourceInfo::scn;
  if (key == "commit_scn") return &SourceInfo::commit_scn;
  if (key == "txSeq") return &SourceInfo::index_in_transaction;
  if (key == "ord") return &SourceInfo::ord;
  return nullptr;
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

void DebeziumEvent::ParseFrom(json::object object, SourceInfo& source_info) {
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
    } else if (key == "source" && member.value().type() == json::json_type::object) {
      source_info.ParseFrom(member.value().get_object(), /*is_flattened=*/false);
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
    const auto text = MemberOf(is_flattened ? SourceKeyOf(key) : key);
    if (text == nullptr) continue;
    if (member.value().type() != json::json_type::string) {
      this->*text = Raw(member.value());
      continue;
    }
    const std::string_view quoted = Trim(member.value().raw_json_token());
    // Only the digits of `sequence` are read, so its escaped quotes can stay.
    this->*text = quoted.find(text == &SourceInfo::sequence ? "\\u" : "\\") == quoted.npos
                      ? quoted.substr(1, quoted.size() - 2)
                      : unescaped.emplace_front(member.value().get_string().value());
  }
}

void SourceInfo::QualifiedName(std::string& name) const {
  name.clear();
  for (const std::string_view part : {database, schema, table}) {
    if (!part.empty()) name.append(name.empty() ? "" : ".").append(part);
  }
}

}  // namespace tarn::files::debezium
