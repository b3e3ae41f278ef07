#include "engine/duck/io/rebase.h"

#include <duckdb/common/multi_file/table_function_multi_file.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include "base/floor_divide.h"
#include "base/legacy_calendar.h"
#include "base/text.h"
#include "engine/duck/io/file_system.h"
#include "engine/duck/query/apply.h"

namespace tarn::duck {
namespace {

using Reference = dd::BoundReferenceExpression;

constexpr int64_t kMicrosPerDay = dd::Interval::MICROS_PER_DAY;
constexpr int64_t kFirstMicroOf1900 = kFirstDayOf1900 * kMicrosPerDay;
constexpr const char* kLeavesKey = "tarn_legacy_leaves";
constexpr const char* kZoneKey = "tarn_legacy_zone";

// Spark rebases with tables that were generated from an old release of the time zone database.
// DuckDB's release has different offsets for these zones. tests/interop/test_legacy_calendar.py
// checks the list.
constexpr std::string_view kRevisedZones = R"(
    Africa/Blantyre Africa/Bujumbura Africa/Gaborone Africa/Harare Africa/Kigali Africa/Lubumbashi
    Africa/Lusaka Africa/Maputo America/Asuncion America/Chihuahua America/Edmonton America/Godthab
    America/Inuvik America/Matamoros America/Nipigon America/Nuuk America/Ojinaga
    America/Rainy_River America/Scoresbysund America/Thunder_Bay America/Vancouver America/Winnipeg
    America/Yellowknife Antarctica/Casey Antarctica/Vostok Asia/Almaty Asia/Amman Asia/Choibalsan
    Asia/Damascus Asia/Manila Asia/Qostanay Canada/Central Canada/Mountain Canada/Pacific
    Europe/Uzhgorod Europe/Zaporozhye CAT CET EET EST HST MET MST WET
)";

// Whether `zone` is a fixed offset, such as "+08:00" or "GMT-5".
bool IsFixedOffset(const std::string& zone) {
  const std::string prefix = zone.substr(0, zone.find_first_of("+-"));
  return zone == "Z" || (prefix != zone &&
                         (prefix.empty() || prefix == "GMT" || prefix == "UTC" || prefix == "UT"));
}

// The zone's current offset outside summer time, in microseconds. Returns nothing if Spark may have
// used a different offset.
std::optional<int64_t> StandardOffset(const TimeZone& zone) {
  constexpr int64_t kJanuary2037 = 24'486 * kMicrosPerDay;
  constexpr int64_t kJuly2037 = 24'667 * kMicrosPerDay;
  for (const char* end : {" ", "\n"}) {
    if (kRevisedZones.find(" " + zone.name() + end) != std::string_view::npos) return std::nullopt;
  }
  try {
    return std::min(zone.ToLocal(kJanuary2037).value() - kJanuary2037,
                    zone.ToLocal(kJuly2037).value() - kJuly2037);
  } catch (const dd::Exception&) {
    return std::nullopt;  // DuckDB does not know the zone.
  }
}

int64_t RebaseLocal(int64_t micros) {
  const int64_t day = FloorDivide(micros, kMicrosPerDay);
  return micros + (RebaseDays(day) - day) * kMicrosPerDay;
}

// Rebases the instants before 1900 that Spark wrote in one zone.
class InstantRebaser {
 public:
  explicit InstantRebaser(const TimeZone& zone)
      : zone_(zone),
        is_fixed_(IsFixedOffset(zone.name())),
        offset_(is_fixed_ ? std::nullopt : StandardOffset(zone)) {}

  int64_t operator()(int64_t micros) const {
    if (micros > INT64_MIN + 2 * kMicrosPerDay) {
      if (const auto rebased = is_fixed_ ? AtAnyOffset(micros) : InZone(micros)) return *rebased;
    }
    Fail(sqlstate::kUnsupported,
         "it has a timestamp before 1900 in Spark's legacy calendar, which cannot be rebased "
         "exactly in the time zone '{}'. Rewrite the file in Spark, with datetimeRebaseModeInWrite "
         "and int96RebaseModeInWrite set to CORRECTED.",
         Excerpt(zone_.name()));
  }

 private:
  std::optional<int64_t> InZone(int64_t micros) const {
    return offset_ ? zone_.ToInstant(RebaseLocal(micros + *offset_)) : std::nullopt;
  }

  // Java reads some forms of a fixed offset as GMT, so the writer's true offset is uncertain. The
  // offset matters only in the hours around a change in the difference between the calendars, and
  // for those hours this returns nothing.
  static std::optional<int64_t> AtAnyOffset(int64_t micros) {
    constexpr int64_t kMaxOffset = 18 * dd::Interval::MICROS_PER_HOUR;
    const int64_t east = RebaseLocal(micros + kMaxOffset) - kMaxOffset;
    const int64_t west = RebaseLocal(micros - kMaxOffset) + kMaxOffset;
    return east == west ? std::optional(east) : std::nullopt;
  }

  const TimeZone& zone_;
  bool is_fixed_;
  std::optional<int64_t> offset_;
};

// Applies `change` to the values below `first_modern`, except DuckDB's minus infinity.
template <typename T, typename Change>
void ChangeValuesBelow(Vector& vector, idx_t count, T first_modern, const Change& change) {
  T* values = FlatVector::GetDataMutableUnsafe<T>(vector);
  const dd::ValidityMask& validity = FlatVector::Validity(vector);
  for (idx_t row = 0; row < count; ++row) {
    if (validity.RowIsValid(row) && values[row] < first_modern &&
        values[row] > -std::numeric_limits<T>::max())
      values[row] = static_cast<T>(change(values[row]));
  }
}

// Replaces the references in `expr` to the input at `position`.
void ReplaceInput(BoundExpr& expr, idx_t position, const dd::Expression& replacement) {
  if (expr->GetExpressionClass() != dd::ExpressionClass::BOUND_REF) {
    return dd::ExpressionIterator::EnumerateChildren(
        *expr, [&](BoundExpr& child) { ReplaceInput(child, position, replacement); });
  }
  if (expr->Cast<Reference>().Index() == position) expr = replacement.Copy();
}

// What a reader reads for one input of an expression: a column, or a field within its structs.
struct Input {
  Input(const dd::BaseFileReader& reader, std::span<const Rebaser> rebasers,
        dd::ColumnIndex& column)
      : index(&column),
        stored(&reader.columns[column.GetPrimaryIndex()]),
        rebaser(&rebasers[column.GetPrimaryIndex()]) {
    while (index->IsPushdownExtract()) {
      index = &index->GetChildIndex(0);
      stored = &stored->children[index->GetPrimaryIndex()];
      rebaser = &rebaser->field(index->GetPrimaryIndex());
    }
    is_cast = index != &column && !index->HasChildren() && index->GetType() != stored->type;
  }

  LogicalType type() const { return is_cast ? index->GetType() : stored->type; }

  // An expression for the rebased input. The reader would cast a field while reading it, but the
  // cast must follow the rebasing, so the cast moves into this expression.
  BoundExpr Rebased(ClientContext& context, idx_t position) const {
    const LogicalType wanted = type();
    if (is_cast) index->SetType(stored->type);
    dd::vector<BoundExpr> inputs;
    inputs.push_back(dd::make_uniq<Reference>(stored->type, position));
    BoundExpr rebased = Apply("rebase", std::move(inputs), stored->type,
                              [own = *rebaser](DataChunk& input, Vector& result) {
                                result.Reference(own.Rebase(input.data[0]));
                              });
    return dd::BoundCastExpression::AddCastToType(context, std::move(rebased), wanted);
  }

  dd::ColumnIndex* index;
  const dd::MultiFileColumnDefinition* stored;
  const Rebaser* rebaser;
  bool is_cast;
};

}  // namespace

Rebaser::Rebaser(ClientContext& context, const std::string& zone,
                 const dd::MultiFileColumnDefinition& column,
                 const std::function<bool(const LogicalType&)>& is_legacy) {
  for (const dd::MultiFileColumnDefinition& part : column.children)
    is_needed_ |= parts_.emplace_back(context, zone, part, is_legacy).is_needed_;
  if (!parts_.empty() || !is_legacy(column.type)) return;
  is_needed_ = true;
  zone_ = zone.empty() ? &TimeZone::OfSession(context) : &TimeZone::Named(*context.db, zone);
}

Vector Rebaser::Rebase(const Vector& values) const {
  // The copy is flat throughout, and shares no dictionary with later chunks.
  const idx_t count = values.size();
  Vector result(values.GetType(), std::max<idx_t>(count, 1));
  result.Append(values, count);
  RebaseInPlace(result, count);
  return result;
}

void Rebaser::RebaseInPlace(Vector& values, idx_t count) const {
  if (!is_needed_) return;
  const LogicalTypeId type = values.GetType().id();
  if (type == LogicalTypeId::DATE) {
    ChangeValuesBelow<int32_t>(values, count, kFirstGregorianDay, RebaseDays);
  } else if (type == LogicalTypeId::TIMESTAMP || type == LogicalTypeId::TIMESTAMP_TZ) {
    std::optional<InstantRebaser> rebaser;
    ChangeValuesBelow<int64_t>(values, count, kFirstMicroOf1900, [&](int64_t micros) {
      return (rebaser ? *rebaser : rebaser.emplace(*zone_))(micros);
    });
  } else if (type == LogicalTypeId::STRUCT) {
    for (size_t i = 0; i < parts_.size(); ++i)
      parts_[i].RebaseInPlace(dd::StructVector::GetEntries(values)[i], count);
  } else if (type == LogicalTypeId::LIST || type == LogicalTypeId::MAP) {
    // Some readers describe a map by its key and value, without the struct that holds them.
    const Rebaser& element = parts_.size() == 1 ? parts_[0] : *this;
    element.RebaseInPlace(dd::ListVector::GetChildMutable(values),
                          dd::ListVector::GetListSize(values));
  } else {
    Fail(sqlstate::kUnsupported, "its {} values in Spark's legacy calendar cannot be rebased",
         values.GetType().ToString());
  }
}

FileReaderPtr OpenAndDetectCalendar(const std::function<FileReaderPtr()>& open) {
  FileReaderPtr reader;
  const std::optional<parquet::LegacyColumns> legacy = FindLegacyColumns([&] { reader = open(); });
  if (!legacy) return reader;
  auto& notes = reader->Cast<dd::TableFunctionFileReader>().metadata;
  dd::vector<Value> leaves;
  for (const bool is_legacy : legacy->leaves) leaves.push_back(Value::BOOLEAN(is_legacy));
  notes[kLeavesKey] = Value::LIST(LogicalType::BOOLEAN, std::move(leaves));
  notes[kZoneKey] = Value::BLOB_RAW(legacy->zone);
  return reader;
}

void RebaseWhileReading(ClientContext& context, dd::BaseFileReader& reader) {
  auto notes = reader.GetMetadata();
  if (!notes.contains(kLeavesKey)) return;
  const dd::vector<Value>& leaves = dd::ListValue::GetChildren(notes.at(kLeavesKey));
  size_t next_leaf = 0;
  // Leaves past the end of the list belong to virtual columns, which follow the file's columns.
  const auto is_legacy = [&](const LogicalType&) {
    const size_t leaf = next_leaf++;
    return leaf < leaves.size() && leaves[leaf].GetValue<bool>();
  };
  std::vector<Rebaser> rebasers;
  for (const dd::MultiFileColumnDefinition& column : reader.columns)
    rebasers.emplace_back(context, dd::StringValue::Get(notes.at(kZoneKey)), column, is_legacy);

  for (idx_t output = 0; output < reader.column_indexes.size(); ++output) {
    const dd::ProjectionIndex place(output);
    if (!reader.expression_map.contains(place)) {
      const Input input(reader, rebasers, reader.column_indexes[output]);
      if (!input.rebaser->is_needed()) continue;
      reader.expression_map.try_emplace(place, dd::make_uniq<Reference>(input.type(), 0),
                                        dd::vector<dd::ColumnIndex>{reader.column_indexes[output]});
    }
    auto& [expression, columns] = reader.expression_map.at(place);
    for (idx_t position = 0; position < columns.size(); ++position) {
      const Input input(reader, rebasers, columns[position]);
      if (input.rebaser->is_needed())
        ReplaceInput(expression, position, *input.Rebased(context, position));
    }
  }
}

}  // namespace tarn::duck
