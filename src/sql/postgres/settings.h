#pragma once

#include "engine/duck/duckdb.h"
#include "sql/parser/syntax.h"

namespace tarn::postgres {

// PostgreSQL's settings, in one session. Names are in any case.
class Settings : public dd::ClientContextState {
 public:
  Settings(ClientContext& context, std::string user, bool is_always_read_only)
      : context_(context), user_(std::move(user)), is_always_read_only_(is_always_read_only) {}

  // Null unless the session is a PostgreSQL client's.
  static Settings* Of(ClientContext& context);
  static std::vector<std::string> Names();

  const std::string& user() const { return user_; }
  std::optional<std::string> Get(const std::string& name) const;
  // To its default, without a `value`. One that is not PostgreSQL's is taken for the engine's.
  void Set(const std::string& name, const std::optional<std::string>& value);
  // For a connection's options, which RESET goes back to.
  void SetAtStart(const std::string& name, const std::string& value);

  // Gives the engine's name for a value of TimeZone. Once the engine has that, Get shows the value.
  std::string ChooseTimeZone(const std::string& value);

 private:
  void SetSearchPath(const std::string& path);
  void SetInEngine(const std::string& name, const std::optional<std::string>& value);

  ClientContext& context_;
  const std::string user_;
  const bool is_always_read_only_;
  std::map<std::string, std::string> values_;
  std::map<std::string, std::string> at_start_;
  std::map<std::string, std::string> shown_zones_;  // by the engine's name
};

// SET, RESET and SHOW for those, and the other commands that drivers send.
void AddSettingCommands(sql::Grammar& grammar);

}  // namespace tarn::postgres
