#include "engine/duck/types/time_zone.h"

#include <duckdb/function/cast/cast_function_set.hpp>
#include <duckdb/storage/object_cache.hpp>

#include "base/floor_divide.h"
#include "engine/duck/query/query.h"

namespace tarn::duck {
namespace {

constexpr int64_t kMicrosPerSecond = dd::Interval::MICROS_PER_SEC;
constexpr int64_t kMicrosPerDay = dd::Interval::MICROS_PER_DAY;

class UtcZone final : public TimeZone {
 public:
  const std::string& name() const override { return name_; }
  std::optional<int64_t> ToInstant(int64_t local) const override { return local; }
  std::optional<int64_t> ToLocal(int64_t instant) const override { return instant; }

 private:
  std::string name_ = "UTC";
};

// Converts in one direction between a zone's local times and instants. Casting a single value is
// slow, so this class caches the offset of each day on which the offset does not change.
class ZoneConverter {
 public:
  ZoneConverter(ClientContext& context, LogicalType from, LogicalType to)
      : from_(std::move(from)), to_(std::move(to)), cast_(Bind(context)) {}

  std::optional<int64_t> operator()(int64_t micros) const {
    constexpr int64_t kSafeDays = INT64_MAX / kMicrosPerDay - 2;
    const int64_t day = FloorDivide(micros, kMicrosPerDay);
    if (day <= -kSafeDays || day >= kSafeDays) return Cast(micros);
    std::atomic<Day>& slot = days_[static_cast<uint64_t>(day) % kDays];
    Day known = slot.load(std::memory_order_relaxed);
    if (known.number != day) slot.store(known = Measure(day), std::memory_order_relaxed);
    if (known.offset_seconds == kChanging) return Cast(micros);
    return micros + known.offset_seconds * kMicrosPerSecond;
  }

 private:
  static constexpr size_t kDays = 1 << 14;
  static constexpr int32_t kChanging = INT32_MIN;

  struct alignas(int64_t) Day {
    int32_t number;
    int32_t offset_seconds;
  };

  static std::vector<std::atomic<Day>> NoDays() {
    std::vector<std::atomic<Day>> days(kDays);
    for (std::atomic<Day>& day : days) day.store({INT32_MIN, kChanging}, std::memory_order_relaxed);
    return days;
  }

  dd::BoundCastInfo Bind(ClientContext& context) const {
    dd::GetCastFunctionInput input(context);
    return dd::CastFunctionSet::Get(context).GetCastFunction(from_, to_, input);
  }

  std::optional<int64_t> Cast(int64_t micros) const {
    Vector source(from_, 1);
    FlatVector::GetDataMutableUnsafe<int64_t>(source)[0] = micros;
    FlatVector::SetSize(source, 1);
    Vector result(to_, 1);
    std::string error;
    dd::CastParameters parameters(cast_.GetCastData(), false, &error, nullptr);
    if (!cast_.Cast(source, result, 1, parameters) || !error.empty()) return std::nullopt;
    return FlatVector::GetDataUnsafe<int64_t>(result)[0];
  }

  Day Measure(int64_t day) const {
    const int64_t start = day * kMicrosPerDay;
    const std::optional<int64_t> first = Cast(start);
    const std::optional<int64_t> last = Cast(start + kMicrosPerDay - 1);
    const bool is_steady = first && last && *last - *first == kMicrosPerDay - 1;
    return {static_cast<int32_t>(day),
            is_steady ? static_cast<int32_t>((*first - start) / kMicrosPerSecond) : kChanging};
  }

  LogicalType from_;
  LogicalType to_;
  dd::BoundCastInfo cast_;
  mutable std::vector<std::atomic<Day>> days_ = NoDays();
};

// A zone from DuckDB's time zone database. The zone is looked up at the first conversion, because
// most queries never convert a value.
class NamedZone final : public TimeZone, public dd::ObjectCacheEntry {
 public:
  NamedZone(dd::DatabaseInstance& db, std::string name) : db_(db), name_(std::move(name)) {}

  static std::string ObjectType() { return "tarn_time_zone"; }
  std::string GetObjectType() override { return ObjectType(); }
  // An entry without a size is never evicted.
  dd::optional_idx GetEstimatedCacheMemory() const override { return {}; }

  const std::string& name() const override { return name_; }

  std::optional<int64_t> ToInstant(int64_t local) const override {
    if (!is_bound_.load(std::memory_order_acquire)) Bind();
    return (*to_instant_)(local);
  }

  std::optional<int64_t> ToLocal(int64_t instant) const override {
    if (!is_bound_.load(std::memory_order_acquire)) Bind();
    return (*to_local_)(instant);
  }

 private:
  // A cast keeps the zone that its session had when it was bound.
  void Bind() const {
    const std::scoped_lock lock(mutex_);
    if (is_bound_) return;
    dd::Connection connection(db_);
    dd::unique_ptr<dd::SQLStatement> set = dd::make_uniq<dd::SetVariableStatement>(
        Identifier("TimeZone"), Constant(Value(name_)), dd::SetScope::SESSION);
    connection.Query(std::move(set))->ThrowIfError();
    to_instant_.emplace(*connection.context, LogicalType::TIMESTAMP, LogicalType::TIMESTAMP_TZ);
    to_local_.emplace(*connection.context, LogicalType::TIMESTAMP_TZ, LogicalType::TIMESTAMP);
    is_bound_ = true;
  }

  dd::DatabaseInstance& db_;
  std::string name_;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_bound_ = false;
  mutable std::optional<ZoneConverter> to_instant_;
  mutable std::optional<ZoneConverter> to_local_;
};

}  // namespace

const TimeZone& TimeZone::Utc() {
  static const UtcZone kUtc;
  return kUtc;
}

const TimeZone& TimeZone::Named(dd::DatabaseInstance& db, const std::string& name) {
  if (name == "UTC" || name == "Etc/UTC") return Utc();
  return *db.GetObjectCache().GetOrCreateWithTypePrefix<NamedZone>(name, db, name);
}

const TimeZone& TimeZone::OfSession(ClientContext& context) {
  Value name;
  context.TryGetCurrentSetting("TimeZone", name);
  return Named(*context.db, name.ToString());
}

}  // namespace tarn::duck
