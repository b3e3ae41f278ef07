#include "sql/postgres/session.h"

#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/session/tables.h"
#include "sql/dispatch.h"
#include "sql/grammar.h"
#include "sql/postgres/literals.h"
#include "sql/postgres/lookups.h"
#include "sql/postgres/relations.h"
#include "sql/postgres/settings.h"
#include "sql/resolver/scope.h"

namespace tarn::postgres {
namespace {

// The database names a catalog. A client that was given no database sends an empty name, its user's
// name or "postgres", and stays in the default catalog.
void ChooseCatalog(ClientContext& context, const std::string& database, const std::string& user) {
  if (const catalog::Catalog* catalog = engine::TablesOf(context).FindCatalog(database))
    return sql::Use(context, catalog->name(), catalog::kDefaultNamespace);
  if (database.empty() || database == user || database == "postgres") return;
  Fail(sqlstate::kNoDatabase, "There is no catalog {}. The warehouse's own is {}.",
       Excerpt(database), catalog::kDefaultCatalog);
}

// Splits at spaces. A backslash escapes the next character.
std::vector<std::string> SplitOptions(const std::string& options) {
  std::vector<std::string> words(1);
  for (size_t i = 0; i < options.size(); ++i) {
    if (options[i] == ' ') {
      words.emplace_back();
      continue;
    }
    if (options[i] == '\\' && i + 1 < options.size()) ++i;
    words.back() += options[i];
  }
  return words;
}

// As in PGOPTIONS: -c name=value, or --name=value.
void ApplyOptions(PgSettings& settings, const std::string& options) {
  for (std::string word : SplitOptions(options)) {
    if (word.starts_with("-c") || word.starts_with("--")) word.erase(0, 2);
    if (word.empty()) continue;
    const size_t equals = word.find('=');
    if (equals == std::string::npos)
      Fail(sqlstate::kBadParameter, "An option is -c name=value, not '{}'", Excerpt(word));
    settings.SetAtStart(word.substr(0, equals), word.substr(equals + 1));
  }
}

}  // namespace

void RegisterFunctions(dd::ExtensionLoader& loader) {
  RegisterRelations(loader);
  RegisterLookups(loader);
  RegisterLiterals(loader);
}

void Begin(ClientContext& context, const std::map<std::string, std::string>& parameters) {
  sql::UseGrammar(context, [](sql::Grammar& grammar) {
    AddSettingCommands(grammar);
    AddLiterals(grammar);
  });
  std::map<std::string, std::string> rest = parameters;
  const auto take = [&](const char* name) {
    const auto node = rest.extract(name);
    return node ? node.mapped() : "";
  };
  PgSettings& settings = duck::Install<PgSettings>(context, context, AsText(take("user")),
                                                   duck::EnvironmentOf(context).is_read_only);
  sql::BeginStatement(context);
  ChooseCatalog(context, take("database"), settings.user());
  ApplyOptions(settings, take("options"));
  for (const auto& [name, value] : rest) settings.SetAtStart(name, value);
}

std::optional<std::string> Setting(ClientContext& context, const std::string& name) {
  const PgSettings* settings = PgSettings::Of(context);
  if (auto value = settings != nullptr ? settings->Get(name) : std::nullopt) return value;
  Value value;
  if (!context.TryGetCurrentSetting(Identifier(name), value)) return std::nullopt;
  return value.ToString();
}

}  // namespace tarn::postgres
