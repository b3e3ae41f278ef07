#pragma once

#include "connector/broker.h"
#include "connector/database.h"
#include "format/table/new_table.h"

// A replica keeps the tables of a live database in one namespace of the lake.
namespace tarn::replica {

// Matches the names of source tables, ignoring case. A * stands for any characters.
struct TablePattern {
  // Splits text such as "public.audit_*" at its first dot.
  static TablePattern Parse(std::string_view text);
  bool Matches(std::string_view default_schema, std::string_view table_schema,
               std::string_view table) const;
  std::string ToString() const { return schema.empty() ? name : schema + "." + name; }

  std::string schema;  // Empty for the source's default schema.
  std::string name;
};

// The TABLE clause of one table. Columns have their names in the source.
struct TableRules {
  TablePattern table;
  bool excludes = true;  // Whether `columns` are those to leave out, or else those to keep.
  std::vector<std::string> columns;
  std::vector<std::string> keys;
  std::vector<table::Field> types;
  std::vector<table::NewTable::PartitionTerm> partitioning;
  bool keeps_history = false;  // STORED AS SCD TYPE 2.
};

// The options of the WITH clause that every kind of database has. A replica of topics has only
// the interval, and gives its other options to its streams.
struct Options {
  // Fails if an option is unknown, or has the wrong form.
  static Options From(const connector::Address& address, const OptionMap& options);

  std::optional<int64_t> interval_ms;
  bool recopies_on_gap = false;
  int64_t chunk_bytes = int64_t{128} << 20;
  std::optional<int64_t> connections;
};

// A CREATE REPLICA statement, with its names resolved.
struct Definition {
  std::string FullName() const { return catalog + "." + ns; }
  // Whether the source is the topics of a broker, and not a database.
  bool reads_topics() const { return connector::IsBrokerUri(address.uri); }
  // Says which of the database's tables the replica takes. The filter must not outlive this object.
  connector::Database::TableFilter FilterFor(const std::string& default_schema,
                                             bool includes_other_schemas) const;
  connector::Database::TableFilter FilterFor(const connector::Database& database) const {
    return FilterFor(database.default_schema(), database.includes_other_schemas());
  }
  // Null if the table has no TABLE clause.
  const TableRules* RulesFor(std::string_view default_schema,
                             const connector::SourceTable& table) const;

  std::string catalog;
  std::string ns;
  connector::Address address;
  OptionMap options;                 // The password is only a reference here.
  std::vector<TablePattern> tables;  // Empty for every table.
  std::vector<TablePattern> except;
  std::vector<TableRules> rules;

  // These are for the namespaces and tables that the replica creates.
  std::string format;
  bool declares_format = false;  // Whether `format` is from USING, and not the session's default.
  table::Properties properties;
  std::string owner;
};

// Connects to a replica's source, with the password that the options refer to, if they do.
std::unique_ptr<connector::Database> Connect(connector::Address address, const OptionMap& options,
                                             const std::string& replica_id,
                                             std::function<bool()> is_stopped);

}  // namespace tarn::replica
