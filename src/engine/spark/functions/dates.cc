// Functions of dates, and the fields of dates, timestamps and intervals.

#include "base/text.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"

namespace tarn::spark {
namespace {

// ISO 8601 gives a week to the year that has its Thursday.
int64_t ThursdayOf(Date date) { return date.days - WeekdayOf(date.days) + int64_t{3}; }

int32_t DayOfYear(int64_t days) {
  return CheckedDays(days - DateFrom(CivilFromDays(days).year, 1, 1).value_or(INT32_MIN) + 1);
}

Date NextDay(Date date, Text name) {
  for (size_t i = 0; i < kWeekdayNames.size(); ++i) {
    const Text day = kWeekdayNames.at(i);
    if (IsAmong(name, {day, day.substr(0, 2), day.substr(0, 3)}))
      return {CheckedDays(date.days + 1 +
                          FloorModulo(static_cast<int64_t>(i) - WeekdayOf(date.days) - 1, 7))};
  }
  Fail(sqlstate::kBadParameter, "'{}' is not a day of the week", Excerpt(name));
}

BoundExpr BindDateAdd(Call& call) {
  const LogicalTypeId count = call.type(1).id();
  call.Require(count != LogicalTypeId::BIGINT &&
               (IsInteger(call.type(1)) || !IsNumber(call.type(1))));
  return call.Apply([sign = call.name == "date_sub" ? -1 : 1](Date date, int32_t days) {
    return Date{CheckedDays(date.days + int64_t{sign} * days)};
  });
}

// With three arguments, date_add and datediff are timestampadd and timestampdiff.
Topic::Lowering WithUnit(const char* function) {
  return [function](WrittenCall& call) {
    if (call.arguments.size() == 2) return Deferred(call.name, std::move(call.arguments));
    const auto* unit = dynamic_cast<const dd::ColumnRefExpression*>(call.arguments[0].get());
    if (unit == nullptr || unit->IsQualified())
      Fail(sqlstate::kSyntax, "The first argument of {} is a unit without quotes, such as DAY",
           call.name);
    call.arguments[0] = dd::ConstantExpression::String(unit->GetColumnName().GetIdentifierName());
    return Deferred(function, std::move(call.arguments));
  };
}

BoundExpr BindIntervalField(Call& call, const std::string& field) {
  using Fields = IntervalFields;
  const Fields fields = Fields::Of(call.type(0));
  const auto unit = static_cast<Fields::Field>(
      std::ranges::find(Fields::kNames, dd::StringUtil::Upper(field)) - Fields::kNames.begin());
  call.Require(unit >= fields.first && unit <= fields.last);
  const bool is_largest = unit == Fields::kYear || unit == Fields::kDay;
  const int64_t cycle =
      is_largest ? INT64_MAX : Fields::SizeOf(static_cast<Fields::Field>(unit - 1));
  const int64_t size = unit == Fields::kSecond ? 1 : Fields::SizeOf(unit);
  call.name += "_" + field;
  return call.Map(
      unit == Fields::kSecond ? LogicalType::DECIMAL(8, 6)
      : is_largest            ? LogicalType::INTEGER
                              : LogicalType::TINYINT,
      [=](Cell interval, Slot out) { out.SetInteger(interval.integer() % cycle / size); });
}

BoundExpr BindExtract(Call& call) {
  static const std::map<std::string, std::string> kFunctions = [] {
    std::map<std::string, std::string> functions;
    for (const char* names :
         {"year y years yr yrs", "yearofweek", "quarter qtr", "month mon mons months",
          "weekofyear week w weeks", "day d days", "dayofweek dow", "dayofweek_iso dow_iso",
          "dayofyear doy", "hour h hours hr hrs", "minute m min mins minutes",
          "second s sec seconds secs"}) {
      for (const std::string& name : Split(names, ' ')) functions[name] = Split(names, ' ')[0];
    }
    return functions;
  }();
  call.Require(IsString(call.type(0)));
  const std::string field = Lower(call.ConstantText(0));
  if (!kFunctions.contains(field) || field == "weekofyear" || field == "dayofyear")
    Fail(sqlstate::kBadParameter, "{} has no field '{}'", call.name, Excerpt(field));
  const std::string& function = kFunctions.at(field);
  call.arguments.erase(call.arguments.begin());
  if (IsInterval(call.type(0))) return BindIntervalField(call, function);
  call.name = function == "second" ? "second_with_fraction" : function;
  return call.As(call.name);
}

void AddDateFields(const Topic& topic) {
  // The optimiser can turn a comparison of DuckDB's own fields into a range of dates.
  for (const auto& [names, function] : {std::pair("year", "year"),
                                        {"quarter", "quarter"},
                                        {"month", "month"},
                                        {"day dayofmonth", "day"}}) {
    topic.Add(names, {1}, [function](Call& call) {
      call.Expect(0, LogicalType::DATE);
      return Cast(call.context, call.BuiltIn(function), LogicalType::INTEGER);
    });
  }
  topic.Simple("dayofweek", [](Date date) { return (WeekdayOf(date.days) + 1) % 7 + 1; });
  topic.Simple("weekday", [](Date date) { return WeekdayOf(date.days); });
  topic.Simple("dayofyear", [](Date date) { return DayOfYear(date.days); });
  topic.Simple("weekofyear", [](Date date) { return (DayOfYear(ThursdayOf(date)) + 6) / 7; });
  topic.Simple("dayname",
               [](Date date) { return kWeekdayNames.at(WeekdayOf(date.days)).substr(0, 3); });
  topic.Simple("monthname", [](Date date) {
    return kMonthNames.at(CivilFromDays(date.days).month - 1).substr(0, 3);
  });
  topic.Internal("dayofweek_iso", [](Call& call) {
    return call.Apply([](Date date) { return WeekdayOf(date.days) + 1; });
  });
  topic.Internal("yearofweek", [](Call& call) {
    return call.Apply(
        [](Date date) { return static_cast<int32_t>(CivilFromDays(ThursdayOf(date)).year); });
  });
  topic.Add("extract date_part datepart", {2}, BindExtract);
}

}  // namespace

std::optional<int32_t> TruncateDate(int32_t days, Text unit) {
  if (EqualsFolded(unit, "week")) return CheckedDays(int64_t{days} - WeekdayOf(days));
  const CivilDate date = CivilFromDays(days);
  if (IsAmong(unit, {"month", "mon", "mm"})) return DateFrom(date.year, date.month, 1);
  if (EqualsFolded(unit, "quarter")) return DateFrom(date.year, (date.month - 1) / 3 * 3 + 1, 1);
  return IsAmong(unit, {"year", "yyyy", "yy"}) ? DateFrom(date.year, 1, 1) : std::nullopt;
}

void AddDates(const Topic& topic) {
  AddDateFields(topic);
  topic.Rewrite("current_date curdate", {0},
                [](WrittenCall&) { return Deferred("date", duck::Call("now", {})); });
  topic.Add("date_add dateadd", {2, 3}, BindDateAdd, WithUnit("timestamp_add"));
  topic.Add("date_sub", {2}, BindDateAdd);
  topic.Add(
      "datediff date_diff", {2, 3},
      [](Call& call) {
        return call.Apply(
            [](Date end, Date start) { return CheckedDays(int64_t{end.days} - start.days); });
      },
      WithUnit("timestamp_diff"));
  topic.Rewrite("timestampadd", {3}, WithUnit("timestamp_add"));
  topic.Rewrite("timestampdiff timediff", {3}, WithUnit("timestamp_diff"));
  topic.Simple("add_months",
               [](Date date, int32_t months) { return Date{AddMonths(date.days, months)}; });
  topic.Simple("last_day", [](Date date) {
    const CivilDate civil = CivilFromDays(date.days);
    return Date{CheckedDays(int64_t{date.days} + DaysInMonth(civil) - civil.day)};
  });
  topic.Simple("next_day", NextDay);
  topic.Add("trunc", {2}, [](Call& call) {
    return call.Apply([](Date date, Text unit) { return TruncateDate(date.days, unit); },
                      LogicalType::DATE);
  });
  topic.Simple("make_date", [](int32_t year, int32_t month, int32_t day) {
    if (const std::optional<int32_t> days = DateFrom(year, month, day)) return Date{*days};
    Fail(sqlstate::kBadParameter, "There is no date with the year {}, the month {} and the day {}",
         year, month, day);
  });
  topic.Add("unix_date", {1}, [](Call& call) {
    call.Require(IsDate(call.type(0)) || IsVoid(call.type(0)));
    return call.Apply([](Date date) { return date.days; });
  });
  topic.Simple("date_from_unix_date", [](int32_t days) { return Date{CheckedDays(days)}; });
}

}  // namespace tarn::spark
