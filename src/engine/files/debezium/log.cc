#include "engine/files/debezium/log.h"

#include "base/text.h"
#include "base/time.h"
#include "engine/duck/environment.h"
#include "engine/duck/types/types.h"

namespace tarn::files::debezium {
namespace {

using table::TypeId;

constexpr std::array kHiddenNames = {"_op",     "_table",    "_timestamp",
                                     "_before", "_sequence", "_columns"};

std::vector<std::string> ListOf(const OptionMap& options, const std::string& key) {
  std::vector<std::string> items;
  for (const std::string& item : Split(FindText(options, key).value_or(""), ',')) {
    if (!Trim(item).empty()) items.emplace_back(Trim(item));
  }
  return items;
}

std::vector<int64_t> FailoversOf(const OptionMap& options) {
  std::vector<int64_t> times_ms;
  for (const std::string& text : ListOf(options, "failovers")) {
    const std::optional<Timestamp> time = ParseTimestamp(text);
    if (!time || !time->has_offset)
      FailOption("failovers", "times with zones, as in '2026-03-01 12:00:00+00'", text);
    times_ms.push_back(static_cast<int64_t>(time->nanos / 1'000'000));
  }
  std::ranges::sort(times_ms);
  return times_ms;
}

LayoutHistory::ColumnHints ColumnHintsOf(const Request& request) {
  LayoutHistory::ColumnHints hints;
  for (const std::string& item : ListOf(request.options, "renamed_columns")) {
    const std::vector<std::string> names = Split(item, ':');
    if (names.size() != 2 || Trim(names[0]).empty() || Trim(names[1]).empty()) {
      Fail(sqlstate::kBadParameter, "The 'renamed_columns' are pairs such as 'old:new', not '{}'",
           Excerpt(item));
    }
    // A column may be renamed several times.
    for (auto& [old, name] : hints.renamed) {
      if (EqualsFolded(name, Trim(names[0]))) name = Trim(names[1]);
    }
    hints.renamed[Lower(Trim(names[0]))] = Trim(names[1]);
  }
  for (const table::Field& field : request.expected) {
    if (!field.stored_name.empty()) hints.renamed.emplace(Lower(field.stored_name), field.name);
  }
  for (const std::string& name : ListOf(request.options, "dropped_columns"))
    hints.dropped.insert(Lower(name));
  for (const table::Field& field : request.provided) hints.provided.insert(Lower(field.name));
  return hints;
}

// Fails if several MySQL events share a position, as those of a compressed transaction do. A key
// change, which is a delete and an insert of different rows at one position, is allowed.
void CheckNotCompressed(const std::string& table, std::vector<TableFacts::FirstRow>& rows) {
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  for (size_t i = 1; i < rows.size(); ++i) {
    const auto& [position, op, checksum] = rows[i];
    if (position != rows[i - 1].position ||
        (rows[i - 1].op == 'c' && op == 'd' && checksum != rows[i - 1].checksum))
      continue;
    Fail(sqlstate::kUnsupported,
         "Several changes to {} have one _sequence, at position {} of binlog {}, as those of a "
         "compressed transaction do, so their order is unknown. Turn the source's "
         "binlog_transaction_compression off and take a new snapshot, or order events by file name "
         "and line with 'sequence' = 'arrival'. Nothing was committed.",
         table, position.offset, position.log);
  }
}

Json Save(const TableFacts& facts) {
  Json memory = facts.snapshots.Save();
  facts.servers.Save(memory);
  memory["layout"] = facts.layouts.Save();
  memory["large-columns"] = facts.large_columns;
  for (const auto& [epoch, file] : facts.last_files)
    memory["last-files"].push_back({{"epoch", epoch}, {"file", file}});
  // A compressed transaction may continue in the next batch.
  for (const auto& [position, op, checksum] : facts.first_rows) {
    if (position != facts.first_rows.back().position) continue;
    memory["first-rows"].push_back({{"epoch", position.epoch},
                                    {"log", position.log},
                                    {"position", position.offset},
                                    {"op", std::string(1, op)},
                                    {"checksum", checksum}});
  }
  return memory;
}

}  // namespace

DebeziumOptions::DebeziumOptions(const Request& request)
    : table(FindText(request.options, "table")),
      epoch(FindCount(request.options, "epoch").value_or(0)),
      failovers_ms(FailoversOf(request.options)),
      key_columns(request.key_columns),
      is_by_arrival(FindWord(request.options, "sequence", {"position", "arrival"}) == "arrival"),
      snapshots_replace(FindWord(request.options, "snapshots", {"replace", "merge"}) != "merge"),
      binary(FindChoice<BinaryText>(request.options, "binary",
                                    {{"base64", BinaryText::kBase64},
                                     {"base64-url-safe", BinaryText::kBase64},
                                     {"hex", BinaryText::kHex}})
                 .value_or(BinaryText::kUnknown)),
      large_nulls(FindChoice<LargeNulls>(
                      request.options, "large_nulls",
                      {{"unchanged", LargeNulls::kUnchanged}, {"null", LargeNulls::kNull}})
                      .value_or(LargeNulls::kUnknown)),
      placeholder(FindText(request.options, "unavailable_value").value_or(Placeholder::kDefault)),
      hints(ColumnHintsOf(request)),
      has_types(!request.provided.empty() || !request.expected.empty()) {
  for (const auto* fields : {&request.provided, &request.expected}) {
    for (const table::Field& field : *fields) {
      if (field.type.id == TypeId::kBinary) binary_columns.insert(Lower(field.name));
    }
  }
}

bool MatchesTable(const std::optional<std::string>& option, const std::string& name) {
  return !option || EqualsFolded(name, *option) || Lower(name).ends_with("." + Lower(*option));
}

std::string NameAsChosen(const std::optional<std::string>& option, const std::string& name,
                         std::string_view prefix) {
  const bool names_shard = !prefix.empty() && option && option->size() > name.size() &&
                           Lower(*option).ends_with("." + Lower(name));
  return names_shard ? Format("{}.{}", prefix, name) : name;
}

void TableFacts::Merge(const TableFacts& other) {
  if (short_name.empty()) short_name = other.short_name;
  if (other.lowest) lowest = std::min(lowest.value_or(*other.lowest), *other.lowest);
  servers.Merge(other.servers);
  snapshots.Merge(other.snapshots);
  for (const SourceLayout& layout : other.layouts.all()) layouts.Add(layout);
  large_columns.insert(other.large_columns.begin(), other.large_columns.end());
  first_rows.insert(first_rows.end(), other.first_rows.begin(), other.first_rows.end());
  for (const auto& [epoch, file] : other.last_files)
    last_files[epoch] = std::max(last_files[epoch], file);
}

DebeziumLog::DebeziumLog(const Request& request)
    : warnings_(duck::EnvironmentOf(request.context).warnings),
      options_(request),
      expected_(request.expected),
      partitions_(request.partitions),
      is_sample_(request.is_sample),
      note_(request.note),
      stream_memory_(request.is_sample ? nullptr : request.logs) {}

void DebeziumLog::Add(const Findings& findings) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, facts] : findings.tables) found_.tables[name].Merge(facts);
  found_.other_tables.insert(findings.other_tables.begin(), findings.other_tables.end());
  found_.columns_with_nans.insert(findings.columns_with_nans.begin(),
                                  findings.columns_with_nans.end());
  found_.databases.insert(findings.databases.begin(), findings.databases.end());
  std::ranges::copy(findings.partial_inserts, std::back_inserter(found_.partial_inserts));
  std::ranges::copy(findings.overlapping_inserts, std::back_inserter(found_.overlapping_inserts));
  std::ranges::copy(findings.moving_deletes, std::back_inserter(found_.moving_deletes));
  found_.unchanged_columns.insert(findings.unchanged_columns.begin(),
                                  findings.unchanged_columns.end());
  found_.tombstones.Merge(findings.tombstones);
  found_.has_tombstones |= findings.has_tombstones;
  found_.has_deletes |= findings.has_deletes;
  found_.has_flattened_without_deletes |= findings.has_flattened_without_deletes;
}

void DebeziumLog::FinalizeColumns(std::vector<table::Field>& columns, size_t provided) {
  for (const TombstoneTracker::Delete* removal : found_.tombstones.Resolve(partitions_)) {
    if (!Wants(removal->table)) continue;
    found_.tables[removal->table].short_name = removal->short_name;
    found_.has_deletes = true;
  }
  ReportMissingTable(!columns.empty());
  std::set<std::string> sent;
  for (auto& [name, facts] : found_.tables) {
    facts.snapshots.AssignRanks(/*has_unknown_past=*/false);
    for (const SourceLayout& layout : facts.layouts.all()) {
      for (const SourceColumn& source : layout.columns) {
        sent.insert(Lower(source.name));
        const auto position = table::FindField(columns, source.name);
        if (!position || *position < provided || !source.connect_type) continue;
        table::Type& type = columns[*position].type;
        // A column that has become text at the source holds its older values as text too.
        const bool is_mixed =
            type.id == TypeId::kVariant && !table::FindField(expected_, source.name);
        type = is_mixed && source.connect_type->type.id == TypeId::kString
                   ? table::Type{TypeId::kString}
                   : Widened(type, source.connect_type->type);
      }
    }
  }
  for (table::Field& column : std::span(columns).subspan(provided)) {
    if (found_.columns_with_nans.contains(Lower(column.name)) && column.type.id == TypeId::kUnknown)
      column.type = {TypeId::kDouble};
  }
  // A column that no event has, and that is only expected from earlier batches, must not hide one
  // of the format's hidden columns, or bring back a column that has been renamed.
  const auto is_needless = [&](const table::Field& column) {
    const std::string name = Lower(column.name);
    return !sent.contains(name) &&
           (std::ranges::count(kHiddenNames, name) > 0 || options_.hints.renamed.contains(name));
  };
  columns.erase(std::remove_if(columns.begin() + provided, columns.end(), is_needless),
                columns.end());
  for (const table::Field& column : columns) columns_.insert(Lower(column.name));
}

void DebeziumLog::ReportMissingTable(bool has_columns) {
  const bool was_found =
      note_ != nullptr && !note_->empty() && MatchesTable(options_.table, *note_);
  if (!found_.tables.empty() && note_ != nullptr && !was_found)
    *note_ = found_.tables.begin()->first;
  if (!found_.tables.empty() || found_.other_tables.empty() || was_found) return;
  constexpr size_t kMaxShown = 10;
  std::vector<std::string> others(found_.other_tables.begin(), found_.other_tables.end());
  if (others.size() > kMaxShown) {
    others.resize(kMaxShown);
    others.emplace_back("and more");
  }
  missing_table_warning_ = Format("The 'table' '{}' matches none of the events, which are of {}.",
                                  options_.table.value_or(""), Join(others, ", "));
  // A stream waits for its table's first event.
  if (!has_columns && note_ == nullptr) throw Error(sqlstate::kNoTable, missing_table_warning_);
  WarnOnce(warnings_, missing_table_warning_);
}

bool DebeziumLog::Wants(const std::string& table) const {
  return MatchesTable(options_.table, table) && !unwanted_.contains(table);
}

const TableFacts& DebeziumLog::FactsOf(const std::string& table) const {
  const auto found = found_.tables.find(table);
  if (found == found_.tables.end())
    Fail(sqlstate::kIo, "the file has changed while it was being read");
  return found->second;
}

void DebeziumLog::CheckOneTable(bool uses_table_column) const {
  std::set<std::string> names;
  for (const auto& [name, facts] : found_.tables) names.insert(replica_ ? facts.memory_key : name);
  if (note_ != nullptr && !note_->empty() && Wants(*note_) && !found_.tables.contains(*note_))
    names.insert(*note_);
  if (replica_ && !options_.table) {
    for (const auto& [name, memory] : replica_->memory) names.insert(name);
  }
  // An event that does not name its table is assumed to be from the same table as the other events.
  names.erase("");
  if (names.size() < 2 || (uses_table_column && !options_.table)) return;
  if (options_.table) {
    Fail(sqlstate::kAmbiguousName, "the 'table' '{}' may be {} or {}. Give more of its name.",
         *options_.table, *names.begin(), *names.rbegin());
  }
  const std::string& newest = found_.tables.rbegin()->first;
  names.erase(newest);
  Fail(sqlstate::kAmbiguousName,
       "there are events of several tables, such as {0} and {1}{2}. Choose one, as in 'table' = "
       "'{1}', or tell them apart by the column _table.",
       *names.begin(), newest, found_.tables.size() < 2 ? ", with those read before" : "");
}

void DebeziumLog::CheckStreamedServers() {
  const std::scoped_lock lock(mutex_);
  if (stream_memory_ == nullptr || replica_) return;
  for (const auto& [table, facts] : found_.tables) {
    ServerTracker servers = facts.servers;
    if (const auto stored = stream_memory_->find(table); stored != stream_memory_->end())
      servers.Restore(ParseJson(stored->second));
    servers.CheckOnePerEpoch(table, !partitions_.empty());
    Json memory = Json::object();
    servers.Save(memory);
    if (!memory.empty()) (*stream_memory_)[table] = memory.dump();
  }
  stream_memory_ = nullptr;
}

table::Type DebeziumLog::PositionType() const {
  const table::Type number{TypeId::kLong};
  if (options_.is_by_arrival) {
    return {
        .id = TypeId::kStruct,
        .children = {{0, "epoch", number}, {0, "file", {TypeId::kString}}, {0, "line", number}}};
  }
  return LogPosition::Type();
}

void DebeziumLog::LeaveOutOtherTables() {
  std::map<std::string, std::string> by_short_name;
  for (const auto& [table, facts] : found_.tables) {
    if (!facts.short_name.empty() && !replica_.value().takes(facts.short_name)) {
      unwanted_.insert(table);
    } else if (const auto [other, is_new] = by_short_name.emplace(facts.short_name, table);
               !is_new && !table.empty() && !other->second.empty()) {
      Fail(sqlstate::kAmbiguousName,
           "There are events of both {0} and {1}, which _table does not tell apart. Choose one, as "
           "in 'table' = '{0}'.",
           other->second, table);
    }
  }
  for (const std::string& table : unwanted_) found_.tables.erase(table);
}

bool DebeziumLog::HasUnknownPast() const {
  return replica_.value().has_events && replica_.value().memory.empty();
}

void DebeziumLog::CheckNames() const {
  const Replica& replica = replica_.value();
  for (const auto& [old, name] : options_.hints.renamed) {
    if (!table::FindField(replica.columns, old) || table::FindField(replica.columns, name))
      continue;
    Fail(sqlstate::kBadState,
         "The source's column '{0}' has been renamed, and the table's has not. Run ALTER TABLE {1} "
         "RENAME COLUMN {0} TO {2}.",
         old, replica.name, name);
  }
  for (const auto& [table, facts] : found_.tables) {
    for (const SourceLayout& layout : facts.layouts.all()) {
      for (const char* name : {"_op", "_sequence", "_columns"}) {
        if (layout.Find(name) == nullptr || !replica.names(name)) continue;
        Fail(sqlstate::kAmbiguousName,
             "The source table has a column {0} of its own, which hides the event's {0}. Apply the "
             "files themselves with AUTO CDC, and leave out the clauses that name {0}: they are "
             "then taken from the events.",
             name);
      }
    }
  }
}

// The key of a source table's memory. The table keeps its memory whether or not the option 'table'
// includes the connector's prefix. Without a prefix, the table continues from any connector's
// memory, so that a change of connector is noticed.
std::string DebeziumLog::MemoryKey(const std::string& table, const TableFacts& facts) const {
  const LogMemory& memories = replica_.value().memory;
  std::string best = table;
  for (const auto& [key, memory] : memories) {
    if (!key.ends_with("." + table) && !table.ends_with("." + key)) continue;
    ServerTracker stored_servers;
    stored_servers.Restore(ParseJson(memory));
    for (const std::string& prefix : stored_servers.Prefixes()) {
      const bool key_has_prefix = key == Format("{}.{}", prefix, table);
      if (!key_has_prefix && table != Format("{}.{}", prefix, key)) continue;
      if (facts.servers.Prefixes().contains(prefix)) return key;
      if (key_has_prefix && !memories.contains(table)) best = key;
    }
  }
  return best;
}

void DebeziumLog::Restore(TableFacts& facts) const {
  const Replica& replica = replica_.value();
  const auto stored = replica.memory.find(facts.memory_key);
  const Json memory = stored != replica.memory.end() ? ParseJson(stored->second) : Json::object();
  facts.servers.Restore(memory);
  facts.snapshots.Restore(memory);
  facts.snapshots.AssignRanks(HasUnknownPast());
  facts.layouts.Restore(FindMember(memory, "layout"), replica, options_.hints);
  for (const Json& name : ArrayMember(memory, "large-columns"))
    facts.large_columns.insert(As<std::string>(name, "large-columns"));
  for (const Json& row : ArrayMember(memory, "first-rows")) {
    facts.first_rows.push_back({.position = {.epoch = Get<int64_t>(row, "epoch"),
                                             .log = Get<int64_t>(row, "log"),
                                             .offset = Get<int64_t>(row, "position"),
                                             .is_streamed = true},
                                .op = Get<std::string>(row, "op").c_str()[0],
                                .checksum = static_cast<uint32_t>(Get<int64_t>(row, "checksum"))});
  }
  for (const Json& last : ArrayMember(memory, "last-files"))
    facts.last_files.emplace(Get<int64_t>(last, "epoch"), Get<std::string>(last, "file"));
}

void DebeziumLog::Begin(Replica replica) {
  replica_ = std::move(replica);
  // If the replica has had events of the source table before, that table is not missing but quiet.
  for (const auto& [table, memory] : replica_->memory) {
    if (MatchesTable(options_.table, table)) std::erase(warnings_, missing_table_warning_);
  }
  if (found_.has_flattened_without_deletes && found_.has_tombstones && !found_.has_deletes) {
    Fail(sqlstate::kUnsupported,
         "The events are flattened, and their deletes are tombstones, which name no row. Give "
         "ExtractNewRecordState delete.tombstone.handling.mode=rewrite. Nothing was committed.");
  }
  LeaveOutOtherTables();
  CheckNames();
  // With several source tables, one table's default does not apply to the other tables' rows.
  for (Replica::Output& output : replica_->outputs) output.is_copy &= found_.tables.size() == 1;
  for (auto& [table, facts] : found_.tables) {
    facts.memory_key = MemoryKey(table, facts);
    Restore(facts);
    facts.servers.CheckOnePerEpoch(table, !partitions_.empty());
    facts.snapshots.CheckOneServer(table, !partitions_.empty());
    facts.layouts.Check(*replica_, options_.hints);
  }
}

table::Literal DebeziumLog::DefaultOf(const table::Field& column) const {
  if (found_.tables.size() != 1) return {};
  return found_.tables.begin()->second.layouts.DefaultOf(column);
}

ChangeLog::Summary DebeziumLog::Finish() {
  Summary summary{.unchanged_columns = found_.unchanged_columns,
                  .may_omit_values = found_.databases.contains(SourceDatabase::kPostgres) ||
                                     found_.databases.contains(SourceDatabase::kOracle),
                  .shares_positions = found_.databases.contains(SourceDatabase::kMongoDb) ||
                                      found_.databases.contains(SourceDatabase::kOracle),
                  .reinserts = found_.databases.contains(SourceDatabase::kSqlServer),
                  .memory = replica_.value().memory};
  if (is_sample_) return summary;
  for (auto& [table, facts] : found_.tables) {
    if (!options_.is_by_arrival) CheckNotCompressed(table, facts.first_rows);
    summary.memory[facts.memory_key] = Save(facts).dump();
    summary.needs_commit |= facts.servers.HasNewEvent();
    if (facts.lowest && !replica_.value().memory.contains(facts.memory_key)) {
      std::vector<LogPosition> starts = facts.snapshots.InitialRanks();
      starts.push_back(*facts.lowest);
      summary.new_tables[table] = std::ranges::min(starts);
    }
    if (HasUnknownPast())
      std::ranges::move(facts.snapshots.InitialRanks(),
                        std::back_inserter(summary.unverified_snapshots));
    if (options_.snapshots_replace)
      std::ranges::move(facts.snapshots.ReplacingRanks(),
                        std::back_inserter(summary.new_snapshots));
  }
  summary.partial_inserts = found_.partial_inserts;
  summary.overlapping_inserts = found_.overlapping_inserts;
  summary.moving_deletes = found_.moving_deletes;
  return summary;
}

}  // namespace tarn::files::debezium
