#pragma once

#include "engine/duck/duckdb.h"
#include "sql/parser/syntax.h"

namespace tarn::postgres {

// The PostgreSQL settings of one client's session, which owns this object. Names of settings are
// case-insensitive.
class PgSettings : public dd::ClientContextState {
 public:
  PgSettings(ClientContext& context, std::string user, bool is_always_read_only)
      : context_(context), user_(std::move(user)), is_always_read_only_(is_always_read_only) {}

  // Null unless the session is a PostgreSQL client's.
  static PgSettings* Of(ClientContext& context);
  static std::vector<std::string> Names();

  const std::string& user() const { return user_; }
  // Returns nullopt unless `name` is one of Names().
  std::optional<std::string> Get(const std::string& name) const;
  // Resets the setting if there is no `value`. A name that is not in Names() goes to the engine.
  void Set(const std::string& name, const std::optional<std::string>& value);
  // Sets a value from the connection's startup options. RESET returns to that value.
  void SetAtStart(const std::string& name, const std::string& value);

  // Returns the engine's name for the time zone `value`. Once the engine is set to that zone, Get
  // reports the zone in the form that PostgreSQL would show.
  std::string ChooseTimeZone(const std::string& value);

 private:
  void SetSearchPath(const std::string& path);
  void SetInEngine(const std::string& name, const std::optional<std::string>& value);

  ClientContext& context_;
  const std::string user_;
  const bool is_always_read_only_;
  std::map<std::string, std::string> values_;
  std::map<std::string, std::string> at_start_;
  // The name to show the client for a time zone, by the engine's name for the zone.
  std::map<std::string, std::string> shown_zones_;
};

// Adds SET, RESET and SHOW for these settings, and the other session commands that drivers send.
void AddSettingCommands(sql::Grammar& grammar);

}  // namespace tarn::postgres
