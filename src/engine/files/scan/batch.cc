#include "engine/files/scan/batch.h"

namespace tarn::files {

void Faults::Throw(int64_t place, const Error& error) const {
  throw Placed(error.sqlstate(), *path_,
               Format("'{}', {} {}: {}", *path_, place_name_, place, error.message()));
}

void Faults::Note(std::string what, int64_t place, std::string_view example, bool is_loss) const {
  if (error_policy_->warning_counter == nullptr) return;
  error_policy_->warning_counter->Add(
      {std::move(what), 1, Format("'{}', {} {}: {}", *path_, place_name_, place, example),
       is_loss});
}

void Faults::Tolerate(const char* what, int64_t place, const Error& error) const {
  const bool is_of_data =
      error.sqlstate().starts_with("22") || error.sqlstate() == sqlstate::kNotNull;
  if (error_policy_->mode == ErrorPolicy::kFail || !is_of_data) Throw(place, error);
  if (const auto most = error_policy_->max_errors; most && ++error_policy_->errors > *most)
    Throw(place, Error(error.sqlstate(), Format("{} (That is more errors than 'max_errors', {}.)",
                                                error.message(), *most)));
  Note(what, place, error.message(), true);
}

void Faults::Reject(int64_t place, std::string_view record, const Error& error) const {
  Tolerate(quarantines() ? "Records put in quarantine" : "Records left out", place, error);
  if (error_policy_->on_reject) error_policy_->on_reject({*path_, place, record, error.message()});
}

void Batch::Lack(size_t column, idx_t row) {
  const Value& fallback = columns_[column].fallback;
  fallback.IsNull() ? SetNull(column, row) : vector(column).SetValue(row, fallback);
}

void Batch::RejectValue(size_t column, idx_t row, const Error& error) {
  const bool may_be_null = !columns_[column].field.required || !columns_[column].fallback.IsNull();
  // A row is not lost to a column that only some queries ask for.
  if ((!nulls_bad_values() && !columns_[column].is_readers) || !may_be_null || quarantines()) {
    RejectRow(row, error);
  } else if (!is_dropped_[row]) {
    Tolerate("Values read as NULL", places_[row], error);
  }
  SetNull(column, row);
}

void Batch::RejectRow(idx_t row, const Error& error) {
  if (!is_dropped_[row]) Reject(places_[row], describe_ ? describe_(row) : records_[row], error);
  is_dropped_[row] = true;
}

void Batch::Require(size_t position) {
  const Column& column = columns_[position];
  Vector& values = vector(position);
  values.Flatten();
  if (FlatVector::Validity(values).CannotHaveNull()) return;
  for (idx_t row = 0; row < size_; ++row) {
    if (!FlatVector::IsNull(values, row) || is_exempt_[row]) continue;
    if (!column.fallback.IsNull()) {
      values.SetValue(row, column.fallback);
    } else {
      RejectRow(row, Error(sqlstate::kNotNull,
                           Format("column '{}' is NOT NULL, and has neither a value nor a DEFAULT",
                                  column.field.name)));
    }
  }
}

idx_t Batch::Finish(SelectionVector& kept) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Value& fallback = columns_[i].fallback;
    if (is_lacking_[i])
      vector(i).Reference(fallback.IsNull() ? Value(vector(i).GetType()) : fallback,
                          dd::count_t(size_));
  }
  rows_.SetChildCardinality(size_);
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].field.required) Require(i);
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
