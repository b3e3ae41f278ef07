#pragma once

#include "encoding/pgwire/types.h"
#include "engine/duck/duckdb.h"

namespace tarn::postgres {

// The namespaces, tables and views of the current catalog, in the terms of pg_catalog. Each session
// has a directory, which is filled on demand and cleared for each statement. An object's OID is a
// hash of its name, so that a client finds the object again in its next query.
class ObjectDirectory : public dd::ClientContextState {
 public:
  static constexpr pgwire::Oid kPgCatalogOid = 11;

  // A row of pg_namespace.
  struct Namespace {
    pgwire::Oid oid;
    std::string name;
    Value comment;
  };

  // A column of a table or a view.
  struct Attribute {
    std::string name;
    DataType type;
    bool is_required = false;
    Value comment;
    Value default_sql = Value();
  };

  // A table or a view.
  struct Relation {
    std::string KeyName() const { return name + "_pkey"; }

    pgwire::Oid oid;
    const Namespace* ns;
    std::string name;
    std::string owner;
    Value comment;
    std::optional<std::string> view_sql;
    std::vector<Attribute> columns;
    std::vector<int> key;  // The positions of the primary key's columns, from 1.
    pgwire::Oid key_oid;   // The OID of both the primary key's index and its constraint.
  };

  explicit ObjectDirectory(ClientContext& context) : context_(context) {}

  // Fails unless the session is a PostgreSQL client's.
  static ObjectDirectory& Of(ClientContext& context);
  static pgwire::Oid RoleOid(const std::string& name);

  ClientContext& context() const { return context_; }
  void Clear();

  const std::vector<Namespace>& namespaces();
  // The first call in a statement loads every table of the catalog.
  const std::vector<Relation>& relations();
  // The session's user, and the owners of all relations.
  std::set<std::string> Roles();

 private:
  pgwire::Oid TakeOid(const std::string& name);
  void Add(const Namespace& ns, dd::CatalogEntry& entry, std::vector<Relation>& relations);

  ClientContext& context_;
  std::set<pgwire::Oid> taken_;
  std::optional<std::vector<Namespace>> namespaces_;
  std::optional<std::vector<Relation>> relations_;
};

}  // namespace tarn::postgres
