#include "replica/definition.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"
#include "catalog/options.h"

namespace tarn::replica {
namespace {

bool MatchesPart(std::string_view pattern, std::string_view name) {
  std::string escaped;
  for (const char c : Lower(pattern)) escaped.append(c == '*' ? "" : "\\").push_back(c);
  return ::fnmatch(escaped.c_str(), Lower(name).c_str(), 0) == 0;
}

std::optional<int64_t> FindPositive(const OptionMap& options, const std::string& key,
                                    std::optional<int64_t> (*parse)(std::string_view),
                                    std::string_view wanted) {
  const std::optional<std::string> text = FindText(options, key);
  if (!text) return std::nullopt;
  const std::optional<int64_t> value = parse(*text);
  if (!value || *value < 1) FailOption(key, wanted, *text);
  return value;
}

}  // namespace

TablePattern TablePattern::Parse(std::string_view text) {
  const size_t dot = text.find('.');
  if (dot == text.npos) return {.name = std::string(text)};
  return {.schema = std::string(text.substr(0, dot)), .name = std::string(text.substr(dot + 1))};
}

bool TablePattern::Matches(std::string_view default_schema, std::string_view table_schema,
                           std::string_view table) const {
  return MatchesPart(schema.empty() ? default_schema : schema, table_schema) &&
         MatchesPart(name, table);
}

Options Options::From(const connector::Address& address, const OptionMap& options) {
  constexpr int64_t kMaxConnections = 64;
  const auto interval_ms = FindPositive(options, "interval", ParseDuration, "a time such as '5s'");
  if (connector::IsBrokerUri(address.uri)) {
    connector::TopicAddress::Parse(address.uri);
    std::vector<std::string> known = connector::Broker::OptionKeys();
    known.insert(known.end(), {"interval", "start", "on_gap", "max_bytes", "timeout", "on_error",
                               "epoch", "failovers", "snapshots", "renamed_columns",
                               "dropped_columns", "binary", "unavailable_value", "large_nulls"});
    CheckOptionKeys(options, known, "a replica");
    return {.interval_ms = interval_ms};
  }
  std::vector<std::string> known = connector::OptionsFor(address);
  known.insert(known.begin(), {"password", "interval", "on_gap", "chunk_size", "connections"});
  CheckOptionKeys(options, known, "a replica");
  Options parsed{.interval_ms = interval_ms,
                 .recopies_on_gap = FindWord(options, "on_gap", {"fail", "recopy"}) == "recopy",
                 .connections = FindInteger(options, "connections", 1, kMaxConnections)};
  parsed.chunk_bytes = FindPositive(options, "chunk_size", ParseSize, "a size such as '128MB'")
                           .value_or(parsed.chunk_bytes);
  return parsed;
}

connector::Database::TableFilter Definition::FilterFor(const std::string& default_schema,
                                                       bool includes_other_schemas) const {
  return [=, this](const std::string& schema, const std::string& name) {
    const auto matches = [&](const TablePattern& pattern) {
      return pattern.Matches(default_schema, schema, name);
    };
    const bool is_named = tables.empty() ? includes_other_schemas || schema == default_schema
                                         : std::ranges::any_of(tables, matches);
    return is_named && std::ranges::none_of(except, matches);
  };
}

const TableRules* Definition::RulesFor(std::string_view default_schema,
                                       const connector::SourceTable& table) const {
  const TableRules* found = nullptr;
  for (const TableRules& one : rules) {
    if (!one.table.Matches(default_schema, table.schema, table.name)) continue;
    if (found != nullptr)
      Fail(sqlstate::kBadStatement, "The replica has two TABLE clauses for {}", table.FullName());
    found = &one;
  }
  return found;
}

std::unique_ptr<connector::Database> Connect(connector::Address address, const OptionMap& options,
                                             const std::string& replica_id,
                                             std::function<bool()> is_stopped) {
  if (options.contains("password")) address.password = catalog::ReadSecret(options, "password");
  return connector::Connect({.address = std::move(address),
                             .options = options,
                             .replica_id = replica_id,
                             .is_stopped = std::move(is_stopped)});
}

}  // namespace tarn::replica
