#include "engine/files/json/values.h"

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/duck/types/convert.h"
#include "engine/duck/types/list_filler.h"
#include "engine/files/text/text_values.h"

namespace tarn::files {
namespace {

using json::json_type;
using table::TypeId;

static_assert(text::kPaddingBytes >= simdjson::SIMDJSON_PADDING);

// Python's json module writes these, though JSON has no such numbers.
bool IsNonFinite(std::string_view token) {
  return token == "NaN" || token == "Infinity" || token == "-Infinity";
}

void ObserveNumber(json::value value, InferredType& inferred, int64_t line) {
  const std::string_view token = Trim(value.raw_json_token());
  const int kind = InferredType::OfNumber(token);
  if (kind == 0 && IsNonFinite(token))
    return inferred.See(token == "NaN" ? InferredType::kBareNan
                                       : InferredType::kFraction | InferredType::kNonFinite);
  if (kind == 0 || kind == InferredType::kFraction)
    value.get_double().value();  // Checks the number's syntax.
  // If `kind` is still 0, the token is an integer too long for any number type.
  kind != 0 ? inferred.SeeNumber(kind, token, line) : inferred.See(InferredType::kText);
}

void ObserveQuoted(std::string_view text, InferredType& inferred, int64_t line) {
  constexpr size_t kSafeLength = std::numeric_limits<double>::digits10;
  // A table's DOUBLE column takes a number in quotes too.
  if (ObserveString(text, inferred) == InferredType::kText && text.size() > kSafeLength &&
      InferredType::OfNumber(text) == InferredType::kFraction)
    inferred.SeeIfRounded(text, line);
}

bool IsPlainString(std::string_view raw) {
  return raw.starts_with('"') && raw.find('\\') == raw.npos;
}

}  // namespace

bool ObservePlainJson(std::string_view raw, InferredType& inferred, int64_t line) {
  if (inferred.is_skipped()) return true;
  if (IsPlainString(raw)) {
    ObserveQuoted(raw.substr(1, raw.size() - 2), inferred, line);
    return true;
  }
  const int kind = InferredType::OfNumber(raw);
  if (kind != 0) inferred.SeeNumber(kind, raw, line);
  return kind != 0;
}

void ObserveJson(json::value value, InferredType& inferred, int depth, int64_t line) {
  if (inferred.is_skipped()) return;
  if (depth > limits::kTypeDepth) {
    Fail(sqlstate::kLimit, "it nests deeper than {} levels", limits::kTypeDepth);
  }
  switch (value.type()) {
    case json_type::object:
      inferred.See(InferredType::kObject);
      for (json::field field : value.get_object()) {
        const std::string_view key = field.unescaped_key();
        if (key.empty() && depth == 0)
          Fail(sqlstate::kBadFile, "an empty key cannot name a column");
        // A struct's field cannot have an empty name, so this object must become a variant.
        key.empty() ? inferred.See(InferredType::kText)
                    : ObserveJson(field.value(), inferred.Field(key), depth + 1, line);
      }
      break;
    case json_type::array:
      inferred.See(InferredType::kArray);
      for (auto item : value.get_array())
        ObserveJson(item.value(), inferred.Element(), depth + 1, line);
      break;
    case json_type::string:
      ObserveQuoted(value.get_string().value(), inferred, line);
      break;
    case json_type::boolean:
      value.get_bool().value();
      inferred.See(InferredType::kBoolean);
      break;
    case json_type::null:
      if (!value.is_null()) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
      break;
    default:
      ObserveNumber(value, inferred, line);
  }
}

JsonAdapter::JsonAdapter(const table::Field& field) : field_(field) {
  for (const table::Field& child : field.type.children) {
    names_.Add(child.name);
    children_.emplace_back(child);
  }
}

void JsonAdapter::FailRepeated(std::string_view first, std::string_view second) const {
  if (first == second) Fail(sqlstate::kBadFile, "the key '{}' is given twice", Excerpt(first));
  Fail(sqlstate::kBadFile, "the keys '{}' and '{}' differ only in case, which {}", Excerpt(first),
       Excerpt(second),
       field_.name.empty()
           ? "names of columns cannot. Rename one, or read each line with 'format' = 'log' and "
             "'schema' = 'record VARIANT'."
           : "fields of a struct cannot. Make their column a VARIANT in the 'schema'.");
}

void JsonAdapter::Write(json::value value, Vector& vector, idx_t row, const duck::TimeZone& zone) {
  const json_type kind = value.type();
  const TypeId type = field_.type.id;
  if ((kind == json_type::null && value.is_null()) || type == TypeId::kUnknown) {
    FlatVector::SetNull(vector, row, true);
  } else if (type == TypeId::kStruct && kind == json_type::object) {
    auto& entries = dd::StructVector::GetEntries(vector);
    ForEachField(
        value.get_object(),
        [&](size_t i, std::string_view, json::value part) {
          children_[i].Write(part, entries[i], row, zone);
        },
        [&](size_t i) { FlatVector::SetNull(entries[i], row, true); });
  } else if (type == TypeId::kList && kind == json_type::array) {
    WriteList(value.get_array(), vector, row, zone);
  } else if (type == TypeId::kMap && kind == json_type::object) {
    WriteMap(value.get_object(), vector, row, zone);
  } else if (kind == json_type::string && type != TypeId::kVariant) {
    WriteText(value.get_string().value(), vector, row, zone);
  } else {
    const std::string_view raw = Trim(value.raw_json());
    // pandas writes NaN for a missing value in a column of any type.
    if (raw == "NaN" && !field_.type.is_float() && type != TypeId::kVariant)
      return FlatVector::SetNull(vector, row, true);
    // simdjson has only found where the value ends, and has not checked its syntax.
    if (type == TypeId::kString && InferredType::OfNumber(raw) == 0 && !IsNonFinite(raw) &&
        !Json::accept(raw))
      throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    WriteText(raw, vector, row, zone);
  }
}

bool JsonAdapter::WritePlain(std::string_view raw, Vector& vector, idx_t row,
                             const duck::TimeZone& zone) const {
  const TypeId type = field_.type.id;
  const bool is_string = IsPlainString(raw);
  if (type >= TypeId::kVariant || type == TypeId::kUnknown ||
      (!is_string && (type == TypeId::kString || !IsDigit(raw.back()))))
    return false;
  WriteText(is_string ? raw.substr(1, raw.size() - 2) : raw, vector, row, zone);
  return true;
}

void JsonAdapter::WriteText(std::string_view text, Vector& vector, idx_t row,
                            const duck::TimeZone& zone) const {
  if (!duck::StoreText(vector, row, text, field_.type, zone)) throw BadValue(field_, text);
}

void JsonAdapter::WriteList(json::array array, Vector& list, idx_t row,
                            const duck::TimeZone& zone) {
  duck::ListFiller filler(list, row);
  for (auto item : array) {
    const idx_t position = filler.Add();
    children_[0].Write(item.value(), filler.elements(), position, zone);
  }
}

void JsonAdapter::WriteMap(json::object object, Vector& map, idx_t row,
                           const duck::TimeZone& zone) {
  duck::ListFiller filler(map, row);
  std::set<std::string_view> keys;
  for (json::field member : object) {
    const std::string_view key = member.unescaped_key();
    if (!keys.insert(key).second) FailRepeated(key, key);
    const idx_t position = filler.Add();
    children_[0].WriteText(key, filler.keys(), position, zone);
    children_[1].Write(member.value(), filler.values(), position, zone);
  }
}

table::Field RowField(const RowBatch& batch) {
  table::Field row{.type = {TypeId::kStruct}};
  // A column that the format adds gets an empty name here, so that no key matches the column.
  for (const ScanColumn& column : batch.columns())
    row.type.children.push_back(column.is_from_format ? table::Field() : column.field);
  return row;
}

void WriteJsonColumn(RowBatch& batch, size_t position, idx_t row, json::value value,
                     JsonAdapter& adapter) {
  const ScanColumn& column = batch.columns()[position];
  const json_type kind = value.type();
  const bool has_rules = column.pattern || column.trims || column.blank_as || column.field.required;
  if (has_rules && column.field.type.id < TypeId::kVariant &&
      (kind == json_type::string || kind == json_type::number)) {
    return WriteCell(
        batch, position, row,
        {.raw = kind == json_type::string ? value.get_string().value() : Trim(value.raw_json()),
         .is_quoted = true},
        {});
  }
  ConvertOrReject(batch, position, row,
                  [&] { adapter.Write(value, batch.vector(position), row, *column.zone); });
}

void JsonPart::FailNoObject(std::string_view text) {
  if (!IsUtf8(text)) throw text::NotUtf8(text);
  Fail(sqlstate::kBadFile, "a whole JSON object is expected, but this is: {}", Excerpt(text));
}

void JsonPart::ForEachRecord(const ErrorReporter& reporter, RowBatch* batch,
                             const std::function<void(std::string_view)>& use) {
  while (batch == nullptr || !batch->is_full()) {
    std::optional<std::string_view> record;
    try {
      record = records_.Next();
    } catch (const Error& error) {
      reporter.Throw(line(), error);
    }
    if (!record) return;
    const idx_t row = batch != nullptr ? batch->size() : 0;
    const auto reject = [&](const Error& error) {
      batch != nullptr && batch->size() > row ? batch->RejectRow(row, error)
                                              : reporter.Reject(line(), *record, error);
    };
    try {
      use(*record);
    } catch (const simdjson::simdjson_error& error) {
      reject(
          error.error() == simdjson::UTF8_ERROR
              ? text::NotUtf8(*record)
              : Error(sqlstate::kBadFile, Format("this is not valid JSON: {}", Excerpt(*record))));
    } catch (const ErrorReporter::LocatedError&) {
      throw;
    } catch (const Error& error) {
      reject(error);
    }
  }
}

}  // namespace tarn::files
