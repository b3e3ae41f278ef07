#include "sql/postgres/settings.h"

#include "base/numbers.h"
#include "base/sql_tokens.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/session/tables.h"
#include "sql/postgres/time_zone.h"
#include "sql/resolver/scope.h"
#include "sql/rights.h"

namespace tarn::postgres {
namespace {

constexpr const char* kReadOnly = "default_transaction_read_only";
constexpr const char* kSearchPath = "search_path";
constexpr const char* kTimeZone = "TimeZone";

// A PostgreSQL setting, with its default value. Most settings cannot be changed.
struct KnownSetting {
  const char* name;
  const char* value;
  // For a fixed setting, the prefixes of other values that mean the same, in lower case and
  // separated by spaces. Null if the setting takes any value.
  const char* accepted_prefixes = "";
};

constexpr KnownSetting kKnownSettings[] = {
    {"application_name", "", nullptr},
    {"bytea_output", "hex"},
    {"client_encoding", "UTF8", "utf8 utf-8 unicode sql_ascii"},
    {"client_min_messages", "notice", nullptr},
    {"DateStyle", "ISO, MDY", "iso"},
    {"default_transaction_isolation", "read committed", "r s"},
    {kReadOnly, "off", nullptr},
    {"extra_float_digits", "1", nullptr},
    {"in_hot_standby", "off"},
    {"integer_datetimes", "on"},
    {"IntervalStyle", "postgres"},
    {"is_superuser", "off"},
    {"lock_timeout", "0"},
    {"max_identifier_length", "255"},
    {"max_index_keys", "32"},
    {kSearchPath, "", nullptr},
    {"server_encoding", "UTF8"},
    {"server_version", "16.0 (Tarn " TARN_VERSION ")"},
    {"server_version_num", "160000"},
    {"session_authorization", ""},
    {"standard_conforming_strings", "on", "true"},
    {"statement_timeout", "0"},
    {kTimeZone, "", nullptr},
    {"transaction_isolation", "read committed"},
    {"transaction_read_only", "off"}};

const KnownSetting* Find(const std::string& name) {
  const KnownSetting* found = std::ranges::find_if(
      kKnownSettings, [&](const KnownSetting& known) { return EqualsFolded(known.name, name); });
  return found == std::end(kKnownSettings) ? nullptr : found;
}

bool MeansTheSame(const KnownSetting& known, std::string value) {
  std::erase(value, '\'');  // asyncpg quotes the encoding's name.
  const auto starts = [&](const std::string& prefix) {
    return !prefix.empty() && Lower(value).starts_with(prefix);
  };
  return EqualsFolded(value, known.value) ||
         std::ranges::any_of(Split(known.accepted_prefixes, ' '), starts);
}

}  // namespace

PgSettings* PgSettings::Of(ClientContext& context) {
  return duck::FindSessionState<PgSettings>(context);
}

std::vector<std::string> PgSettings::Names() {
  std::vector<std::string> names;
  for (const KnownSetting& known : kKnownSettings) names.emplace_back(known.name);
  return names;
}

std::optional<std::string> PgSettings::Get(const std::string& name) const {
  const KnownSetting* known = Find(name);
  if (known == nullptr) return std::nullopt;
  const std::string_view exact = known->name;
  if (exact == kSearchPath) return duck::SqlName(sql::Scope::Of(context_).home().ns);
  if (exact == "session_authorization") return user_;
  if (exact == kTimeZone) {
    Value zone;
    context_.TryGetCurrentSetting(kTimeZone, zone);
    const auto shown = shown_zones_.find(zone.ToString());
    return shown != shown_zones_.end() ? shown->second : zone.ToString();
  }
  if (exact.ends_with("read_only"))
    return duck::EnvironmentOf(context_).is_read_only ? "on" : "off";
  const auto set = values_.find(known->name);
  return set != values_.end() ? set->second : known->value;
}

void PgSettings::Set(const std::string& name, const std::optional<std::string>& value) {
  const KnownSetting* known = Find(name);
  if (known == nullptr) return SetInEngine(name, value);
  if (const auto first = at_start_.find(known->name); !value && first != at_start_.end())
    return Set(name, first->second);
  const std::string text = value.value_or(known->value);
  const std::string_view exact = known->name;
  if (exact == kTimeZone) return SetInEngine(name, value ? ChooseTimeZone(text) : value);
  if (exact == kSearchPath) return SetSearchPath(value.value_or(catalog::kDefaultNamespace));
  if (exact == kReadOnly) {
    const std::optional<bool> flag = ParseBoolean(text);
    if (!flag) Fail(sqlstate::kBadParameter, "{} is on or off, not '{}'", name, Excerpt(text));
    duck::EnvironmentOf(context_).is_read_only = *flag || is_always_read_only_;
  } else if (known->accepted_prefixes == nullptr) {
    values_[known->name] = text;
  } else if (!MeansTheSame(*known, text)) {
    Fail(sqlstate::kUnsupported, "{} is always '{}', and cannot be '{}'", known->name, known->value,
         Excerpt(text));
  }
}

void PgSettings::SetAtStart(const std::string& name, const std::string& value) {
  Set(name, value);
  if (const KnownSetting* known = Find(name)) at_start_[known->name] = value;
}

std::string PgSettings::ChooseTimeZone(const std::string& value) {
  PgTimeZone zone = ReadTimeZone(value);
  if (!zone.shown.empty()) shown_zones_[zone.in_engine] = zone.shown;
  return std::move(zone.in_engine);
}

// A session has only one current namespace, so it takes the first one in `path` that exists.
void PgSettings::SetSearchPath(const std::string& path) {
  const std::string catalog = sql::Scope::Of(context_).home().catalog;
  catalog::Catalog* current = engine::TablesOf(context_).FindCatalog(catalog);
  std::vector<std::string> names(1);
  for (const SqlToken& token : TokenizeSql(path))
    token.Is(",") ? names.emplace_back() : names.back() += token.Name();
  for (const std::string& name : names) {
    if (const auto ns = current != nullptr ? current->FindNamespace(name) : std::nullopt)
      return sql::Use(context_, catalog, *ns);
  }
  // Tools ask for these names whether or not they exist, so they select the default namespace.
  const auto is_conventional = [](const std::string& name) {
    return name.empty() || name == "public" || name == "pg_catalog" || name == "$user";
  };
  if (!std::ranges::all_of(names, is_conventional))
    Fail(sqlstate::kNoObject, "Catalog {} has no namespace {}", catalog, Excerpt(path));
  sql::Use(context_, catalog, catalog::kDefaultNamespace);
}

void PgSettings::SetInEngine(const std::string& name, const std::optional<std::string>& value) {
  dd::unique_ptr<dd::SQLStatement> statement;
  if (value) {
    statement = dd::make_uniq<dd::SetVariableStatement>(
        Identifier(name), duck::Constant(Value(*value)), dd::SetScope::SESSION);
  } else {
    statement = dd::make_uniq<dd::ResetVariableStatement>(Identifier(name), dd::SetScope::SESSION);
  }
  sql::CheckRights(context_, *statement);
  duck::Run(context_, std::move(statement));
}

}  // namespace tarn::postgres
