#include "engine/duck/workarounds/timestamp_casts.h"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/common/operator/cast_operators.hpp>
#include <duckdb/common/vector_operations/unary_executor.hpp>
#include <duckdb/function/cast/cast_function_set.hpp>

#include "base/error.h"
#include "base/text.h"

namespace tarn::duck {
namespace {

using dd::Timestamp;
using dd::timestamp_t;

// Reads text as a local time of one session.
class LocalTimeParser final : public dd::BoundCastData {
 public:
  LocalTimeParser(ClientContext& context, const TimeZone& zone) : context_(context), zone_(zone) {}

  dd::unique_ptr<dd::BoundCastData> Copy() const override {
    return dd::make_uniq<LocalTimeParser>(context_, zone_);
  }

  // Returns false, and sets `error`, if `text` is not a timestamp.
  bool Parse(const string_t& text, timestamp_t& local, int32_t& nanos, std::string& error) const {
    bool has_offset = false;
    string_t zone_name(nullptr, 0);
    const dd::TimestampCastResult result = Timestamp::TryConvertTimestampTZ(
        text.GetData(), text.GetSize(), local, true, has_offset, zone_name, &nanos);
    if (result != dd::TimestampCastResult::SUCCESS) {
      error = result == dd::TimestampCastResult::ERROR_RANGE ? Timestamp::RangeError(text)
                                                             : Timestamp::FormatError(text);
      return false;
    }
    // The parser reports an offset for the words 'epoch' and 'infinity' too.
    if (zone_name.Empty() && (!has_offset || View(text).find_first_of("0123456789") == kNowhere))
      return true;
    if (!zone_name.Empty() && !EqualsFolded(View(zone_name), "UTC")) {
      const auto instant = Value(text).TryCastAs(context_, LogicalType::TIMESTAMP_TZ, &error);
      if (!instant || instant->IsNull()) return false;
      local = timestamp_t(instant->GetValueUnsafe<int64_t>());
    }
    const std::optional<int64_t> micros = zone_.ToLocal(local.value);
    if (!micros) error = Timestamp::RangeError(text);
    local = timestamp_t(micros.value_or(0));
    return micros.has_value();
  }

 private:
  static constexpr size_t kNowhere = std::string_view::npos;

  ClientContext& context_;
  const TimeZone& zone_;
};

template <typename T>
bool ToUnit(timestamp_t micros, int32_t nanos, T& result) {
  if constexpr (std::is_same_v<T, dd::timestamp_ns_t>) {
    return Timestamp::TryFromTimestampNanos(micros, nanos, result);
  } else if constexpr (std::is_same_v<T, timestamp_t>) {
    result = micros;
    return true;
  } else {
    return dd::TryCast::Operation<timestamp_t, T>(micros, result, false);
  }
}

template <typename T>
bool CastText(Vector& source, Vector& result, idx_t count, dd::CastParameters& parameters) {
  const auto& parser = parameters.cast_data->Cast<LocalTimeParser>();
  bool has_converted_all = true;
  std::string error;
  dd::UnaryExecutor::Execute<string_t, T>(
      source, result, count, [&](string_t text) -> dd::optional<T> {
        timestamp_t micros;
        int32_t nanos = 0;
        T value;
        if (parser.Parse(text, micros, nanos, error)) {
          if (ToUnit(micros, nanos, value)) return value;
          error = Timestamp::RangeError(text);
        }
        dd::HandleCastError::AssignError(std::exchange(error, {}), parameters);
        has_converted_all = false;
        return {};
      });
  return has_converted_all;
}

template <typename T>
dd::BoundCastInfo Bind(dd::BindCastInput& input, const LogicalType&, const LogicalType&) {
  // Without a session there is no zone, so DuckDB falls back to its built-in cast.
  if (!input.context) return nullptr;
  return {CastText<T>,
          dd::make_uniq<LocalTimeParser>(*input.context, TimeZone::OfSession(*input.context))};
}

const SessionTimestamps*& Innermost() {
  thread_local const SessionTimestamps* innermost = nullptr;
  return innermost;
}

// A scan callback is a function pointer and cannot capture, so the original callback is kept in a
// static. The template parameter gives each reader a separate static.
template <size_t kReader>
void ScanInSession(dd::TableFunction& function) {
  static const dd::table_function_t kOriginal = function.function;
  if (function.function != kOriginal)
    Fail(sqlstate::kInternal, "The overloads of a DuckDB reader have different scan functions");
  function.function = [](ClientContext& context, dd::TableFunctionInput& input, DataChunk& output) {
    const SessionTimestamps timestamps(context);
    kOriginal(context, input, output);
  };
}

constexpr std::array kReaders = {"read_csv",    "read_csv_auto",   "read_single_csv_file",
                                 "read_json",   "read_json_auto",  "read_single_json_file",
                                 "read_ndjson", "read_ndjson_auto"};

}  // namespace

bool IsTimestamp(const LogicalType& type) {
  using enum LogicalTypeId;
  return std::ranges::count(std::array{TIMESTAMP, TIMESTAMP_NS, TIMESTAMP_MS, TIMESTAMP_SEC,
                                       TIMESTAMP_TZ, TIMESTAMP_TZ_NS},
                            type.id()) > 0;
}

SessionTimestamps::SessionTimestamps(ClientContext& context)
    : context(context),
      zone_(TimeZone::OfSession(context)),
      outer_(std::exchange(Innermost(), this)) {}

SessionTimestamps::~SessionTimestamps() { Innermost() = outer_; }

const SessionTimestamps* SessionTimestamps::Current() { return Innermost(); }

bool SessionTimestamps::ParseLocal(std::string_view text, timestamp_t& local) const {
  int32_t nanos = 0;
  std::string error;
  return LocalTimeParser(context, zone_)
      .Parse(string_t(text.data(), static_cast<uint32_t>(text.size())), local, nanos, error);
}

void RegisterTimestampCasts(dd::ExtensionLoader& loader) {
  [&]<size_t... kReader>(std::index_sequence<kReader...>) {
    (loader.GetTableFunction(kReaders[kReader]).functions.ApplyToFunctions(ScanInSession<kReader>),
     ...);
  }(std::make_index_sequence<kReaders.size()>());
  const LogicalType text = LogicalType::VARCHAR;
  loader.RegisterCastFunction(text, LogicalType::TIMESTAMP, Bind<timestamp_t>);
  loader.RegisterCastFunction(text, LogicalType::TIMESTAMP_NS, Bind<dd::timestamp_ns_t>);
  loader.RegisterCastFunction(text, LogicalType::TIMESTAMP_MS, Bind<dd::timestamp_ms_t>);
  loader.RegisterCastFunction(text, LogicalType::TIMESTAMP_S, Bind<dd::timestamp_sec_t>);
}

}  // namespace tarn::duck
