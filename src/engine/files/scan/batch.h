#pragma once

#include <bitset>

#include "base/error.h"
#include "base/warning_counter.h"
#include "engine/files/scan/column.h"

namespace tarn::files {

// A record that was rejected, and so gave no row. The strings are valid only during the callback.
struct Rejected {
  std::string_view file;
  int64_t record_number;  // A line or a row, counted from 1.
  std::string_view record;
  std::string_view reason;
};

// Receives each rejected record. Many threads call it at once.
using OnReject = std::function<void(const Rejected&)>;

// What a scan does with bad records and values, as the options 'on_error' and 'max_errors' say. All
// of the scan's threads share one policy.
struct ErrorPolicy {
  enum Mode : uint8_t { kFail, kSkip, kNull, kQuarantine };

  Mode mode = kFail;
  std::optional<int64_t> max_errors;
  std::atomic<int64_t> errors = 0;
  // Null during schema inference, because the scan will meet the same errors and count them.
  WarningCounter* warning_counter = nullptr;
  OnReject on_reject;  // May be null.
};

// Applies an ErrorPolicy to the errors in one file, and adds the file's path and the record's
// number to each message. A record number is a line or a row, counted from 1. A reporter is cheap
// to copy, and must not outlive its path or its policy.
class ErrorReporter {
 public:
  // An error whose message already has its location. Readers must let it propagate, whatever the
  // policy is.
  struct LocatedError : FileError {
    using FileError::FileError;
  };

  ErrorReporter(const std::string& path, const char* record_noun, ErrorPolicy& error_policy)
      : path_(&path), record_noun_(record_noun), error_policy_(&error_policy) {}

  // Reports a record that gives no row. Throws unless the policy lets the scan continue.
  void Reject(int64_t record_number, std::string_view record, const Error& error) const;
  // Counts a warning, which is reported when the query ends. `what`, `noun` and `is_loss` are as in
  // WarningCounter::Entry.
  void Warn(std::string what, const char* noun, int64_t record_number, std::string_view example,
            bool is_loss = false) const;
  // Counts records that are routinely skipped, such as heartbeats.
  void CountSkipped(int64_t count = 1) const {
    if (error_policy_->warning_counter != nullptr)
      error_policy_->warning_counter->AddSkipped(count);
  }
  bool continues_on_error() const { return error_policy_->mode != ErrorPolicy::kFail; }
  bool quarantines() const { return error_policy_->mode == ErrorPolicy::kQuarantine; }
  // Throws `error` as a LocatedError, whatever the policy is.
  [[noreturn]] void Throw(int64_t record_number, const Error& error) const;

 protected:
  // Counts a warning if the policy lets the scan continue after `error`, and throws otherwise.
  void CountOrThrow(const char* what, const char* noun, int64_t record_number,
                    const Error& error) const;
  bool nulls_bad_values() const { return error_policy_->mode == ErrorPolicy::kNull; }

 private:
  const std::string* path_;
  const char* record_noun_;
  ErrorPolicy* error_policy_;
};

// Up to one vector's worth of rows, which a Part fills. The batch has a flat vector for each column
// that the scan wants, and tracks which rows have been rejected.
class RowBatch : public ErrorReporter {
 public:
  RowBatch(const ErrorReporter& reporter, std::span<const ScanColumn> columns, DataChunk& rows)
      : ErrorReporter(reporter), columns_(columns), rows_(rows), is_missing_(columns.size()) {}

  std::span<const ScanColumn> columns() const { return columns_; }
  Vector& vector(size_t column) { return rows_.data[column]; }
  idx_t size() const { return size_; }
  bool is_full() const { return size_ == STANDARD_VECTOR_SIZE; }
  std::span<const int64_t> record_numbers() const { return {record_numbers_.data(), size_}; }

  std::string_view record(idx_t row) const { return records_[row]; }

  // Appends a row, and returns its index. `record` is the row's text, and must outlive the batch.
  idx_t Add(int64_t record_number, std::string_view record = {}) {
    records_[size_] = record;
    record_numbers_[size_] = record_number;
    return size_++;
  }

  // For a format whose records are not text: `describe` gives the text to report for a rejected
  // row.
  void DescribeRowsBy(std::function<std::string(idx_t)> describe) {
    describe_ = std::move(describe);
  }

  // The whole file, or one row's record, lacks the column, which therefore gets its default or
  // null.
  void SetMissing(size_t column) { is_missing_[column] = true; }
  void SetMissing(size_t column, idx_t row);
  void SetNull(size_t column, idx_t row) { FlatVector::SetNull(vector(column), row, true); }
  // Exempts a row from NOT NULL, as for a delete event that has only its key.
  void ExemptFromNotNull(idx_t row) { is_exempt_[row] = true; }

  // These two throw unless the policy lets the scan continue. RejectValue sets the value to null,
  // and also rejects the row unless the policy and the column allow that null.
  void RejectValue(size_t column, idx_t row, const Error& error);
  void RejectRow(idx_t row, const Error& error);

  // Fills in defaults and enforces NOT NULL. Returns the number of rows that are kept. If any row
  // was rejected, `kept` is set to the indexes of the other rows.
  idx_t Finish(SelectionVector& kept);

 private:
  void EnforceNotNull(size_t column);

  std::span<const ScanColumn> columns_;
  DataChunk& rows_;
  std::vector<bool> is_missing_;
  idx_t size_ = 0;
  std::array<int64_t, STANDARD_VECTOR_SIZE> record_numbers_{};
  std::array<std::string_view, STANDARD_VECTOR_SIZE> records_;
  std::function<std::string(idx_t)> describe_;
  std::bitset<STANDARD_VECTOR_SIZE> is_dropped_;
  std::bitset<STANDARD_VECTOR_SIZE> is_exempt_;
};

}  // namespace tarn::files
