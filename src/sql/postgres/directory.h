#pragma once

#include "encoding/pgwire/types.h"
#include "engine/duck/duckdb.h"

namespace tarn::postgres {

// The current catalog as PostgreSQL would list it, for one statement. An object's OID comes from
// its name, so that a client finds it again in its next query.
class Directory : public dd::ClientContextState {
 public:
  static constexpr pgwire::Oid kSystemSpace = 11;

  struct Space {
    pgwire::Oid oid;
    std::string name;
    Value comment;
  };

  struct Attribute {
    std::string name;
    DataType type;
    bool is_required = false;
    Value comment;
    Value default_sql = Value();
  };

  struct Relation {
    std::string KeyName() const { return name + "_pkey"; }

    pgwire::Oid oid;
    const Space* ns;
    std::string name;
    std::string owner;
    Value comment;
    std::optional<std::string> view_sql;
    std::vector<Attribute> columns;
    std::vector<int> key;  // positions, from 1
    pgwire::Oid key_oid;   // of both its index and its constraint
  };

  explicit Directory(ClientContext& context) : context_(context) {}

  static Directory& Of(ClientContext& context);
  static pgwire::Oid RoleOid(const std::string& name);

  ClientContext& context() const { return context_; }
  void Forget();

  const std::vector<Space>& spaces();
  // Loads every table.
  const std::vector<Relation>& relations();
  // The session's user, and the owners of those.
  std::set<std::string> Roles();

 private:
  pgwire::Oid TakeOid(const std::string& name);
  void Add(const Space& ns, dd::CatalogEntry& entry, std::vector<Relation>& relations);

  ClientContext& context_;
  std::set<pgwire::Oid> taken_;
  std::optional<std::vector<Space>> spaces_;
  std::optional<std::vector<Relation>> relations_;
};

}  // namespace tarn::postgres
