#include "engine/files/scan/batch.h"

namespace tarn::files {

void ErrorReporter::Throw(int64_t record_number, const Error& error) const {
  throw LocatedError(
      error.sqlstate(), *path_,
      Format("'{}', {} {}: {}", *path_, record_noun_, record_number, error.message()));
}

void ErrorReporter::Warn(std::string what, const char* noun, int64_t record_number,
                         std::string_view example, bool is_loss) const {
  if (error_policy_->warning_counter == nullptr) return;
  error_policy_->warning_counter->Add(
      {.what = std::move(what),
       .count = 1,
       .example = Format("'{}', {} {}: {}", *path_, record_noun_, record_number, example),
       .is_loss = is_loss,
       .noun = noun});
}

void ErrorReporter::CountOrThrow(const char* what, const char* noun, int64_t record_number,
                                 const Error& error) const {
  const bool is_data_error =
      error.sqlstate().starts_with("22") || error.sqlstate() == sqlstate::kNotNull;
  if (error_policy_->mode == ErrorPolicy::kFail || !is_data_error) Throw(record_number, error);
  if (const auto max_errors = error_policy_->max_errors;
      max_errors && ++error_policy_->errors > *max_errors)
    Throw(record_number,
          Error(error.sqlstate(), Format("{} (That is more errors than 'max_errors', {}.)",
                                         error.message(), *max_errors)));
  Warn(what, noun, record_number, error.message(), /*is_loss=*/true);
}

void ErrorReporter::Reject(int64_t record_number, std::string_view record,
                           const Error& error) const {
  CountOrThrow(quarantines() ? "Quarantined {}" : "Skipped {}", "record", record_number, error);
  if (error_policy_->on_reject)
    error_policy_->on_reject({.file = *path_,
                              .record_number = record_number,
                              .record = record,
                              .reason = error.message()});
}

void RowBatch::SetMissing(size_t column, idx_t row) {
  const Value& default_value = columns_[column].default_value;
  default_value.IsNull() ? SetNull(column, row) : vector(column).SetValue(row, default_value);
}

void RowBatch::RejectValue(size_t column, idx_t row, const Error& error) {
  const bool may_be_null =
      !columns_[column].field.required || !columns_[column].default_value.IsNull();
  // A bad value in a column that the format adds does not reject the row, because only some queries
  // select such a column.
  if ((!nulls_bad_values() && !columns_[column].is_from_format) || !may_be_null || quarantines()) {
    RejectRow(row, error);
  } else if (!is_dropped_[row]) {
    CountOrThrow("Read {} as NULL", "bad value", record_numbers_[row], error);
  }
  SetNull(column, row);
}

void RowBatch::RejectRow(idx_t row, const Error& error) {
  if (!is_dropped_[row])
    Reject(record_numbers_[row], describe_ ? describe_(row) : records_[row], error);
  is_dropped_[row] = true;
}

void RowBatch::EnforceNotNull(size_t position) {
  const ScanColumn& column = columns_[position];
  Vector& values = vector(position);
  values.Flatten();
  if (FlatVector::Validity(values).CannotHaveNull()) return;
  for (idx_t row = 0; row < size_; ++row) {
    if (!FlatVector::IsNull(values, row) || is_exempt_[row]) continue;
    if (!column.default_value.IsNull()) {
      values.SetValue(row, column.default_value);
    } else {
      RejectRow(row, Error(sqlstate::kNotNull,
                           Format("column '{}' is NOT NULL, and has neither a value nor a DEFAULT",
                                  column.field.name)));
    }
  }
}

idx_t RowBatch::Finish(SelectionVector& kept) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Value& default_value = columns_[i].default_value;
    if (is_missing_[i])
      vector(i).Reference(default_value.IsNull() ? Value(vector(i).GetType()) : default_value,
                          dd::count_t(size_));
  }
  rows_.SetChildCardinality(size_);
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].field.required) EnforceNotNull(i);
  }
  if (is_dropped_.none()) return size_;
  kept.Initialize(size_);
  idx_t count = 0;
  for (idx_t row = 0; row < size_; ++row) {
    if (!is_dropped_[row]) kept.set_index(count++, row);
  }
  // A dropped row may be half written.
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (vector(i).GetVectorType() != dd::VectorType::FLAT_VECTOR) continue;
    for (idx_t row = 0; row < size_; ++row) {
      if (is_dropped_[row]) SetNull(i, row);
    }
  }
  return count;
}

}  // namespace tarn::files
