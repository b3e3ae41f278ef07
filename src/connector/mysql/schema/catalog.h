#pragma once

#include "connector/mysql/binlog/checkpoint.h"
#include "connector/mysql/client/connection.h"
#include "connector/mysql/schema/details.h"

// Reads the tables of a MySQL server from its information_schema.
namespace tarn::connector::mysql {

// A table as the catalog has it. Its columns have no history yet.
struct CatalogTable {
  std::vector<Attribute> columns;
  std::vector<std::string> virtual_columns;
  std::string virtual_definitions;
  std::set<Cascade> cascades;
  int64_t estimated_rows = 0;
  std::optional<std::string> problem;
};

// The tables that a replica takes.
struct Catalog {
  // Reads the tables and their columns, which is quick enough for every round.
  static Catalog Read(Connection& connection, const Database::TableFilter& filter);
  // Adds what takes a query for each table: its cascades, its JSON columns and its size.
  void ReadDefinitions(Connection& connection);

  std::map<QualifiedName, CatalogTable> tables;
  uint64_t fingerprint = 0;  // Of what Read reads.
};

SourceTable DescribeTable(const QualifiedName& name, const CatalogTable& table,
                          const Lineage::Table& history, const Numbering& numbering);

std::string Backquote(const QualifiedName& name);

}  // namespace tarn::connector::mysql
