#include "base/text.h"
#include "sql/commands/listing.h"
#include "sql/commands/registry.h"
#include "sql/postgres/settings.h"

namespace tarn::postgres {
namespace {

using sql::Syntax;

std::string RuleOf(const std::string& setting) {
  return "TarnPgName" + dd::StringUtil::Replace(setting, "_", "");
}

std::string NameIn(const Syntax& command) {
  for (const std::string& name : PgSettings::Names()) {
    if (command.Get("TarnPgName").Has(RuleOf(name))) return name;
  }
  Fail(sqlstate::kInternal, "A setting has no name");
}

std::string TextIn(const Syntax& value) {
  return (value.Has("TarnPgMinus") ? "-" : "") + value.Word();
}

class Set final : public sql::WithEffect<Effect::kSession, sql::Command> {
 public:
  explicit Set(const Syntax& syntax) : name_(NameIn(syntax)) {
    std::vector<std::string> items;
    for (const Syntax& item : syntax.All("TarnPgValue")) {
      const std::string word = TextIn(item);
      items.push_back(name_ == "search_path" ? sql::Quoted(word) : word);
    }
    if (!items.empty()) value_ = Join(items, ", ");
  }

  sql::Outcome Run(ClientContext& context) const override {
    PgSettings::Of(context)->Set(name_, value_);
    return {};
  }

 private:
  std::string name_;
  std::optional<std::string> value_;
};

// SET TIME ZONE and RESET TIME ZONE.
class SetTimeZone final : public sql::WithEffect<Effect::kSession, sql::Command> {
 public:
  explicit SetTimeZone(const Syntax& syntax) {
    if (const auto value = syntax.Find("TarnPgValue")) value_ = TextIn(*value);
    if (const auto interval = syntax.Find("TarnPgInterval")) value_ = IntervalText(*interval);
  }

  sql::Outcome Run(ClientContext& context) const override {
    PgSettings::Of(context)->Set("TimeZone", value_);
    return {};
  }

 private:
  // Returns the interval as a value of the time zone setting. The last field in HOUR or HOUR TO
  // MINUTE is the unit of a bare number, and any finer part is dropped.
  static std::string IntervalText(const Syntax& interval) {
    std::string text = interval.Get("TarnText").Word();
    const bool is_number = text.find_first_not_of("+-.0123456789 ") == std::string::npos;
    if (interval.Has("TarnPgToMinute")) {
      if (is_number) text += " minutes";
    } else if (interval.Has("TarnPgHour")) {
      if (text.find_first_not_of("+-.:0123456789 ") != std::string::npos)
        interval.Fail(sqlstate::kBadParameter, "INTERVAL '…' HOUR takes a number of hours");
      text = text.substr(0, text.find_first_of(".:")) + " hours";
    }
    return Format("INTERVAL '{}'", text);
  }

  std::optional<std::string> value_;
};

class Show final : public sql::WithEffect<Effect::kNone, sql::Command> {
 public:
  explicit Show(const Syntax& syntax)
      : name_(syntax.Has("TarnPgZone")   ? "TimeZone"
              : syntax.Has("TarnPgName") ? NameIn(syntax)
                                         : "transaction_isolation") {}

  sql::Outcome Run(ClientContext& context) const override {
    return sql::Listing({name_}, {{Value(PgSettings::Of(context)->Get(name_).value())}});
  }

 private:
  std::string name_;
};

// SET SESSION CHARACTERISTICS, SET TRANSACTION, DEALLOCATE ALL and DISCARD ALL. Only READ ONLY and
// READ WRITE change the session here. The server handles DEALLOCATE and DISCARD itself.
class SetCharacteristics final : public sql::WithEffect<Effect::kSession, sql::Command> {
 public:
  explicit SetCharacteristics(const Syntax& syntax) {
    if (syntax.Has("TarnReadOnly") || syntax.Has("TarnReadWrite"))
      value_ = syntax.Has("TarnReadOnly") ? "on" : "off";
  }

  sql::Outcome Run(ClientContext& context) const override {
    if (value_) PgSettings::Of(context)->Set("default_transaction_read_only", value_);
    return {};
  }

 private:
  std::optional<std::string> value_;
};

}  // namespace

void AddSettingCommands(sql::Grammar& grammar) {
  std::vector<std::string> rules;
  for (const std::string& name : PgSettings::Names()) {
    rules.push_back(RuleOf(name));
    grammar.Add(Format("{} <- '{}'", rules.back(), dd::StringUtil::Upper(name)));
  }
  grammar.Add("TarnPgName <- " + Join(rules, " / "));
  grammar.Add("TarnPgMinus <- '-'");
  grammar.Add(
      "TarnPgValue <- StringLiteral / ((TarnPgMinus / '+')? NumberLiteral) / ReservedIdentifier");
  grammar.Add("TarnPgZone <- 'TIME' 'ZONE'");
  grammar.Add("TarnPgHour <- 'HOUR'");
  grammar.Add("TarnPgToMinute <- 'HOUR' 'TO' 'MINUTE'");
  grammar.Add(R"(TarnPgInterval <- 'INTERVAL' Parens(NumberLiteral)? TarnText
          (TarnPgToMinute / TarnPgHour)?)");
  sql::AddCommand<SetTimeZone>(grammar,
                               R"(TarnPgSetZone <- ('RESET' TarnPgZone) /
          ('SET' 'SESSION'? TarnPgZone ('DEFAULT' / 'LOCAL' / TarnPgInterval / TarnPgValue)))");
  sql::AddCommand<Set>(grammar,
                       R"(TarnPgSet <- 'SET' 'SESSION'? TarnPgName ('=' / 'TO')
          (('DEFAULT' TarnEnd) / List(TarnPgValue)))");
  sql::AddCommand<Set>(grammar, "TarnPgReset <- 'RESET' TarnPgName");
  sql::AddCommand<Show>(
      grammar,
      R"(TarnPgShow <- 'SHOW' (TarnPgName / TarnPgZone / ('TRANSACTION' 'ISOLATION' 'LEVEL'))
          TarnEnd)");
  sql::AddCommand<SetCharacteristics>(
      grammar,
      R"(TarnPgAccess <- ('SET' 'SESSION' 'CHARACTERISTICS' 'AS' 'TRANSACTION' (','?
          (TarnReadOnly / TarnReadWrite / TarnIsolation))+) / ('SET' 'TRANSACTION' TarnIsolation) /
          ('DEALLOCATE' 'PREPARE'? 'ALL') / ('DISCARD' 'ALL'))");
}

}  // namespace tarn::postgres
