// Functions of timestamps, time zones and intervals.

#include "base/numbers.h"
#include "base/text.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"
#include "engine/spark/values/time_pattern.h"

namespace tarn::spark {
namespace {

using Fields = IntervalFields;

// Converts the argument to either kind of timestamp, and returns the zone of its local time.
Zone ExpectTimestamp(Call& call, size_t position) {
  if (call.type(position).id() == LogicalTypeId::TIMESTAMP) return call.zone().AtOffset(0);
  call.Expect(position, LogicalType::TIMESTAMP_TZ);
  return call.zone();
}

LastCompiled<TimePattern> PatternArgument(Call& call, TimePattern::Use use) {
  return {call, 1, [use](Text pattern) { return TimePattern(pattern, use); }};
}

LastCompiled<Zone> ZoneArgument(Call& call, size_t position) {
  return {call, position, [zone = call.zone()](Text name) { return zone.Get(name); }};
}

// Binds to_timestamp and its like, which give `type`.
BoundExpr BindParse(Call& call, const LogicalType& type) {
  const bool is_try = call.name.starts_with("try_");
  const bool is_text = IsString(call.type(0)) || IsVoid(call.type(0));
  if (call.size() == 1 || !is_text) {
    call.Require(
        is_text || IsDate(call.type(0)) || IsTimestamp(call.type(0)) ||
        (call.size() == 1 && IsNumber(call.type(0)) && type.id() == LogicalTypeId::TIMESTAMP_TZ));
    // Spark ignores the pattern here, unless that is null.
    if (call.size() == 2) call.ConstantText(1);
    call.Require(call.size() == 1 || call.type(0).id() != LogicalTypeId::TIMESTAMP);
    call.Require(call.size() == 1 || type.id() != LogicalTypeId::TIMESTAMP);
    return Cast(call.context, call.Take(0), type, is_try ? Converter::kGiveNull : Converter::kFail);
  }
  const bool is_local = type.id() == LogicalTypeId::TIMESTAMP;
  BoundExpr time = call.Apply(
      [=, zone = call.zone(), compiled = PatternArgument(call, TimePattern::kRead)](
          Text text, Text pattern) mutable -> std::optional<int64_t> {
        if (const std::optional<WrittenTimestamp> written = compiled(pattern).Read(text, zone))
          return is_local ? written->local : written->zone.value_or(zone).ToInstant(written->local);
        if (is_try) return std::nullopt;
        Fail(sqlstate::kBadCast,
             "'{}' does not match the pattern '{}'. try_to_timestamp would give NULL.",
             Excerpt(text), Excerpt(pattern));
      },
      is_local ? type : LogicalType::TIMESTAMP_TZ);
  return Cast(call.context, std::move(time), type);
}

BoundExpr BindUnixTimestamp(Call& call) {
  call.Default(1, "yyyy-MM-dd HH:mm:ss");
  // Spark counts a timestamp without a zone as if it were in UTC.
  if (call.type(0).id() != LogicalTypeId::TIMESTAMP)
    call.arguments = BoundList(BindParse(call, LogicalType::TIMESTAMP_TZ));
  else
    call.ConstantText(1);
  return call.Map(LogicalType::BIGINT, [](int64_t micros) { return micros / kSecond; });
}

std::optional<int64_t> TruncateTime(const Zone& zone, Text unit, int64_t instant) {
  const int64_t size = EqualsFolded(unit, "microsecond")   ? 1
                       : EqualsFolded(unit, "millisecond") ? 1'000
                       : EqualsFolded(unit, "second")      ? kSecond
                       : EqualsFolded(unit, "minute")      ? kMinute
                       : EqualsFolded(unit, "hour")        ? kHour
                       : IsAmong(unit, {"day", "dd"})      ? kDay
                                                           : 0;
  const int64_t local = zone.ToLocal(instant);
  if (size != 0) return zone.ToInstant(local - FloorModulo(local, size), local - instant);
  const std::optional<int32_t> days = TruncateDate(zone.ToDate(instant), unit);
  return days ? std::optional(zone.StartOf(*days)) : std::nullopt;
}

// A unit of timestampadd and timestampdiff. Exactly one member is set.
struct TimeUnit {
  static TimeUnit Named(const std::string& name) {
    static const std::map<std::string, TimeUnit> kUnits = {{"year", {.months = 12}},
                                                           {"quarter", {.months = 3}},
                                                           {"month", {.months = 1}},
                                                           {"week", {.days = 7}},
                                                           {"day", {.days = 1}},
                                                           {"hour", {.micros = kHour}},
                                                           {"minute", {.micros = kMinute}},
                                                           {"second", {.micros = kSecond}},
                                                           {"millisecond", {.micros = 1000}},
                                                           {"microsecond", {.micros = 1}}};
    if (const auto found = kUnits.find(Lower(name)); found != kUnits.end()) return found->second;
    Fail(sqlstate::kBadParameter, "'{}' is not a unit of time, such as DAY", Excerpt(name));
  }

  int64_t months = 0;
  int64_t days = 0;
  int64_t micros = 0;
};

// The whole months from one local time to another.
int64_t WholeMonths(int64_t start, int64_t end) {
  const auto split = [](int64_t local) {
    const CivilDate date = CivilFromDays(FloorDivide(local, kDay));
    return date.year * 12 * 32 + date.month * 32 + date.day;
  };
  // The last day counts only if its time of day has been reached.
  const int64_t days = FloorDivide(end, kDay) - FloorDivide(start, kDay);
  const int64_t time = FloorModulo(end, kDay) - FloorModulo(start, kDay);
  if (days > 0 && time < 0) end -= kDay;
  if (days < 0 && time > 0) end += kDay;
  return (split(end) - split(start)) / 32;
}

double MonthsBetween(const Zone& zone, int64_t end, int64_t start, bool rounds) {
  const CivilDate last = CivilFromDays(zone.ToDate(end));
  const CivilDate first = CivilFromDays(zone.ToDate(start));
  const auto months = static_cast<double>((last.year - first.year) * 12 + last.month - first.month);
  if (last.day == first.day || (last.day == DaysInMonth(last) && first.day == DaysInMonth(first)))
    return months;
  const auto seconds_in_day = [&](int64_t time) {
    return (time - zone.StartOf(zone.ToDate(time))) / kSecond;
  };
  const int64_t seconds =
      (last.day - first.day) * (kDay / kSecond) + seconds_in_day(end) - seconds_in_day(start);
  const double exact = months + static_cast<double>(seconds) / (31 * 86'400.0);
  return rounds ? std::floor(exact * 1e8 + 0.5) / 1e8 : exact;
}

BoundExpr BindMakeTimestamp(Call& call) {
  const bool is_local = call.name.ends_with("_ntz");
  call.Require(!is_local || call.size() == 6);
  call.Default(6, is_local ? "UTC" : call.zone().name());
  for (size_t i = 0; i < 5; ++i) call.Expect(i, LogicalType::INTEGER);
  call.Expect(5, LogicalType::DECIMAL(16, 6));
  return MapOrNull(
      call, is_local ? LogicalType::TIMESTAMP : LogicalType::TIMESTAMP_TZ,
      [zones = ZoneArgument(call, 6)](int32_t year, int32_t month, int32_t day, int32_t hour,
                                      int32_t minute, int64_t micros, Text zone, Slot out) mutable {
        const std::optional<int32_t> days = DateFrom(year, month, day);
        if (!days || hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 ||
            micros > kMinute) {
          Fail(sqlstate::kBadParameter, "There is no time {}-{}-{} {}:{}:{}", year, month, day,
               hour, minute, FormatDecimal(micros, 6));
        }
        out.Set(zones(zone).ToInstant(
            CheckedMicros(Int128{*days} * kDay + hour * kHour + minute * kMinute + micros)));
      });
}

BoundExpr BindTimeDifference(Call& call) {
  if (IsTimestamp(call.type(0)) && IsTimestamp(call.type(1)) && call.type(0) != call.type(1)) {
    for (const size_t i : {0, 1}) call.CastTo(i, LogicalType::TIMESTAMP);
  }
  if (IsString(call.type(0)) || IsString(call.type(1)) || IsTimestamp(call.type(0)) ||
      IsTimestamp(call.type(1)))
    call.Unify();
  if (!IsTimestamp(call.type(0))) {
    return call.Apply(
        [](Date end, Date start, Slot out) {
          SetChecked(out, (Int128{end.days} - start.days) * kDay, "-");
        },
        Fields{Fields::kDay, Fields::kDay}.ToType());
  }
  return call.Map(Fields{Fields::kDay, Fields::kSecond}.ToType(),
                  [zone = ExpectTimestamp(call, 0)](int64_t end, int64_t start, Slot out) {
                    SetChecked(out, Int128{zone.ToLocal(end)} - zone.ToLocal(start), "-");
                  });
}

void AddParsingAndPrinting(const Topic& topic) {
  topic.Add("to_date try_to_date", {1, 2},
            [](Call& call) { return BindParse(call, LogicalType::DATE); });
  topic.Add("to_timestamp to_timestamp_ltz try_to_timestamp", {1, 2},
            [](Call& call) { return BindParse(call, LogicalType::TIMESTAMP_TZ); });
  topic.Add("to_timestamp_ntz", {1, 2},
            [](Call& call) { return BindParse(call, LogicalType::TIMESTAMP); });
  topic.Add("to_unix_timestamp", {1, 2}, BindUnixTimestamp);
  topic.Rewrite("unix_timestamp", {0, 2}, [](WrittenCall& call) {
    if (call.arguments.empty()) call.arguments.push_back(duck::Call("now", {}));
    return Deferred("to_unix_timestamp", std::move(call.arguments));
  });
  topic.Add("date_format", {2}, [](Call& call) {
    return call.Apply([zone = call.zone(), compiled = PatternArgument(call, TimePattern::kPrint)](
                          Instant time, Text pattern) mutable {
      return compiled(pattern).Print(time.micros, zone);
    });
  });
  topic.Add("from_unixtime", {1, 2}, [](Call& call) {
    call.Default(1, "yyyy-MM-dd HH:mm:ss");
    return call.Apply([zone = call.zone(), compiled = PatternArgument(call, TimePattern::kPrint)](
                          int64_t seconds, Text pattern) mutable {
      return compiled(pattern).Print(CheckedMicros(Int128{seconds} * kSecond), zone);
    });
  });
}

void AddEpochCounts(const Topic& topic) {
  for (const auto& [name, unit] :
       {std::pair<std::string, int64_t>("seconds", kSecond), {"millis", 1'000}, {"micros", 1}}) {
    topic.Add("unix_" + name, {1}, [unit](Call& call) {
      call.Require(call.type(0).id() == LogicalTypeId::TIMESTAMP_TZ || IsVoid(call.type(0)));
      return call.Apply([unit](Instant time) { return FloorDivide(time.micros, unit); });
    });
    topic.Add("timestamp_" + name, {1}, [unit](Call& call) {
      const LogicalType& type = call.type(0);
      const bool takes_fraction = unit == kSecond && IsNumber(type) && ScaleOf(type) <= 6;
      call.Require(IsInteger(type) || IsVoid(type) || takes_fraction);
      if (IsDecimal(type)) return Cast(call.context, call.Take(0), LogicalType::TIMESTAMP_TZ);
      if (IsFloating(type))
        return Cast(call.context, call.Take(0), LogicalType::TIMESTAMP_TZ, Converter::kGiveNull);
      return call.Apply(
          [unit](int64_t count) { return Instant{CheckedMicros(Int128{count} * unit)}; });
    });
  }
}

void AddZones(const Topic& topic) {
  topic.Add("current_timezone", {0}, [](Call& call) { return BoundConstant(call.zone().name()); });
  topic.Add("from_utc_timestamp to_utc_timestamp", {2}, [](Call& call) {
    return call.Apply([zones = ZoneArgument(call, 1), from = call.name.starts_with("from")](
                          Instant time, Text zone) mutable {
      return Instant{from ? zones(zone).ToLocal(time.micros) : zones(zone).ToInstant(time.micros)};
    });
  });
  topic.Add("convert_timezone", {2, 3}, [](Call& call) {
    if (call.size() == 2)
      call.arguments.insert(call.arguments.begin(), BoundConstant(call.zone().name()));
    call.Expect(2, LogicalType::TIMESTAMP);
    return call.Map(LogicalType::TIMESTAMP,
                    [sources = ZoneArgument(call, 0), targets = ZoneArgument(call, 1)](
                        Text source, Text target, int64_t local) mutable {
                      return targets(target).ToLocal(sources(source).ToInstant(local));
                    });
  });
}

void AddTimeFields(const Topic& topic) {
  for (const auto& [name, unit, cycle] : {std::tuple("hour", kHour, kDay),
                                          {"minute", kMinute, kHour},
                                          {"second", kSecond, kMinute}}) {
    topic.Add(name, {1}, [unit, cycle](Call& call) {
      return call.Map(LogicalType::INTEGER, [=, zone = ExpectTimestamp(call, 0)](int64_t time) {
        return static_cast<int32_t>(FloorModulo(zone.ToLocal(time), cycle) / unit);
      });
    });
  }
  topic.Internal("second_with_fraction", [](Call& call) {
    return call.Map(LogicalType::DECIMAL(8, 6), [zone = ExpectTimestamp(call, 0)](int64_t time) {
      return static_cast<int32_t>(FloorModulo(zone.ToLocal(time), kMinute));
    });
  });
  topic.Add("date_trunc", {2}, [](Call& call) {
    return call.Apply(
        [zone = call.zone()](Text unit, Instant time) {
          return TruncateTime(zone, unit, time.micros);
        },
        LogicalType::TIMESTAMP_TZ);
  });
}

void AddDurations(const Topic& topic) {
  // The arguments are the count of months or microseconds, and the first and the last field.
  topic.Internal("interval", [](Call& call) {
    const auto field = [&](size_t i) {
      return static_cast<Fields::Field>(call.Constant(i, LogicalType::INTEGER).GetValue<uint8_t>());
    };
    return call.Apply([](int64_t count, Slot out) { SetChecked(out, count, "INTERVAL"); },
                      Fields{field(1), field(2)}.ToType());
  });
  topic.Internal("timestamp_add", [](Call& call) {
    const TimeUnit unit = TimeUnit::Named(call.ConstantText(0));
    const Zone zone = ExpectTimestamp(call, 2);
    call.Expect(1, LogicalType::BIGINT);
    return call.Map(call.type(2), [=](Text, int64_t count, int64_t time) {
      const int64_t whole = unit.micros == 0 ? CheckedDays(count) : 0;
      return zone.Add(time, whole * unit.months, whole * unit.days, Int128{count} * unit.micros);
    });
  });
  topic.Internal("timestamp_diff", [](Call& call) {
    return call.Apply([unit = TimeUnit::Named(call.ConstantText(0)), zone = call.zone()](
                          Text, Instant start, Instant end) {
      const int64_t first = zone.ToLocal(start.micros);
      const int64_t last = zone.ToLocal(end.micros);
      return unit.months != 0
                 ? WholeMonths(first, last) / unit.months
                 : CheckedMicros((Int128{last} - first) / (unit.days * kDay + unit.micros));
    });
  });
  topic.Add("months_between", {2, 3}, [](Call& call) {
    call.Default(2, Value::BOOLEAN(true));
    return call.Apply([zone = call.zone()](Instant end, Instant start, bool rounds) {
      return MonthsBetween(zone, end.micros, start.micros, rounds);
    });
  });
  topic.Add("make_dt_interval", {0, 4}, [](Call& call) {
    for (size_t i = 0; i < 4; ++i) call.Default(i, Value::INTEGER(0));
    call.Expect(3, LogicalType::DECIMAL(18, 6));
    return call.Apply(
        [](int32_t days, int32_t hours, int32_t minutes, Cell micros, Slot out) {
          SetChecked(out,
                     Int128{days} * kDay + hours * kHour + minutes * kMinute + micros.integer(),
                     "make_dt_interval");
        },
        Fields{Fields::kDay, Fields::kSecond}.ToType());
  });
  topic.Add("make_ym_interval", {0, 2}, [](Call& call) {
    for (size_t i = 0; i < 2; ++i) call.Default(i, Value::INTEGER(0));
    return call.Apply(
        [](int32_t years, int32_t months, Slot out) {
          SetChecked(out, int64_t{years} * 12 + months, "make_ym_interval");
        },
        Fields{Fields::kYear, Fields::kMonth}.ToType());
  });
}

}  // namespace

BoundExpr BindTimeArithmetic(Call& call, bool subtracts) {
  const int sign = subtracts ? -1 : 1;
  if (IsInterval(call.type(0)) && IsInterval(call.type(1))) {
    return call.Map(call.Unify(), [sign](Cell left, Cell right, Slot out) {
      SetChecked(out, left.integer() + sign * right.integer(), "the sum of intervals");
    });
  }
  if (!subtracts && (IsInterval(call.type(0)) || IsInteger(call.type(0))))
    std::swap(call.arguments[0], call.arguments[1]);
  if (IsDate(call.type(0)) && IsInteger(call.type(1))) {
    call.name = subtracts ? "date_sub" : "date_add";
    return call.As(call.name);
  }
  if (!IsInterval(call.type(1))) {
    call.Require(subtracts && !IsVoid(call.type(0)) && !IsVoid(call.type(1)) &&
                 !(IsDate(call.type(0)) && IsString(call.type(1))));
    return BindTimeDifference(call);
  }
  call.Require(IsDate(call.type(0)) || IsTimestamp(call.type(0)));
  const Fields fields = Fields::Of(call.type(1));
  const bool counts_months = fields.counts_months();
  if (IsDate(call.type(0)) && fields.last <= Fields::kDay) {
    return call.Apply([=](Date date, Cell interval) {
      const Int128 count = sign * interval.integer();
      return Date{counts_months ? AddMonths(date.days, count)
                                : CheckedDays(date.days + count / kDay)};
    });
  }
  const Zone zone = ExpectTimestamp(call, 0);
  return call.Map(call.type(0), [=](int64_t time, Cell interval) {
    const Int128 count = sign * interval.integer();
    return counts_months ? zone.Add(time, count, 0, 0)
                         : zone.Add(time, 0, count / kDay, count % kDay);
  });
}

void AddTimestamps(const Topic& topic) {
  AddParsingAndPrinting(topic);
  AddEpochCounts(topic);
  AddZones(topic);
  AddTimeFields(topic);
  AddDurations(topic);
  topic.Rewrite("current_timestamp now", {0}, [](WrittenCall&) { return duck::Call("now", {}); });
  topic.Rewrite("localtimestamp", {0},
                [](WrittenCall&) { return Deferred("to_timestamp_ntz", duck::Call("now", {})); });
  topic.Add("make_timestamp make_timestamp_ltz make_timestamp_ntz try_make_timestamp", {6, 7},
            BindMakeTimestamp);
}

}  // namespace tarn::spark
