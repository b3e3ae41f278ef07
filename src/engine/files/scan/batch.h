#pragma once

#include <bitset>

#include "base/error.h"
#include "base/warning_counter.h"
#include "engine/files/scan/column.h"

namespace tarn::files {

// A record that gave no row. It lasts for the call that it is passed to.
struct Rejected {
  std::string_view file;
  int64_t place;
  std::string_view record;
  std::string_view reason;
};

// Called on many threads at once.
using OnReject = std::function<void(const Rejected&)>;

struct ErrorPolicy {
  enum Mode : uint8_t { kFail, kSkip, kNull, kQuarantine };

  Mode mode = kFail;
  std::optional<int64_t> max_errors;
  std::atomic<int64_t> errors = 0;
  WarningCounter* warning_counter =
      nullptr;         // null while files are surveyed, since the scan will count
  OnReject on_reject;  // may be null
};

// What becomes of the faults in one file. A place is a line or a row, from 1.
class Faults {
 public:
  // An error that says where it is, and is past tolerating.
  struct Placed : FileError {
    using FileError::FileError;
  };

  Faults(const std::string& path, const char* place_name, ErrorPolicy& error_policy)
      : path_(&path), place_name_(place_name), error_policy_(&error_policy) {}

  // A record that gives no row. Throws, unless that is tolerated.
  void Reject(int64_t place, std::string_view record, const Error& error) const;
  // Something passed over, to report when the query ends.
  void Note(std::string what, int64_t place, std::string_view example, bool is_loss = false) const;
  // Counts a record that is routinely passed over, such as a heartbeat.
  void Skip() const {
    if (error_policy_->warning_counter != nullptr) error_policy_->warning_counter->AddSkipped(1);
  }
  bool is_tolerant() const { return error_policy_->mode != ErrorPolicy::kFail; }
  bool quarantines() const { return error_policy_->mode == ErrorPolicy::kQuarantine; }
  [[noreturn]] void Throw(int64_t place, const Error& error) const;

 protected:
  void Tolerate(const char* what, int64_t place, const Error& error) const;
  bool nulls_bad_values() const { return error_policy_->mode == ErrorPolicy::kNull; }

 private:
  const std::string* path_;
  const char* place_name_;
  ErrorPolicy* error_policy_;
};

// The rows that a reader is filling, in flat vectors of the wanted columns.
class Batch : public Faults {
 public:
  Batch(const Faults& faults, std::span<const Column> columns, DataChunk& rows)
      : Faults(faults), columns_(columns), rows_(rows), is_lacking_(columns.size()) {}

  std::span<const Column> columns() const { return columns_; }
  Vector& vector(size_t column) { return rows_.data[column]; }
  idx_t size() const { return size_; }
  bool is_full() const { return size_ == STANDARD_VECTOR_SIZE; }
  std::span<const int64_t> places() const { return {places_.data(), size_}; }

  std::string_view record(idx_t row) const { return records_[row]; }

  // Gives the new row's position. `record` is its text, and must outlive the batch.
  idx_t Add(int64_t place, std::string_view record = {}) {
    records_[size_] = record;
    places_[size_] = place;
    return size_++;
  }

  // For a format whose records are not text: what stands for a rejected one.
  void DescribeRowsBy(std::function<std::string(idx_t)> describe) {
    describe_ = std::move(describe);
  }

  // The file, or the row's record, has no such column.
  void Lack(size_t column) { is_lacking_[column] = true; }
  void Lack(size_t column, idx_t row);
  void SetNull(size_t column, idx_t row) { FlatVector::SetNull(vector(column), row, true); }
  // The row is not one that NOT NULL speaks of.
  void Exempt(idx_t row) { is_exempt_[row] = true; }

  // These throw, unless the fault is tolerated.
  void RejectValue(size_t column, idx_t row, const Error& error);
  void RejectRow(idx_t row, const Error& error);

  // Fills in defaults. Gives the rows that are kept, and their number.
  idx_t Finish(SelectionVector& kept);

 private:
  void Require(size_t column);

  std::span<const Column> columns_;
  DataChunk& rows_;
  std::vector<bool> is_lacking_;
  idx_t size_ = 0;
  std::array<int64_t, STANDARD_VECTOR_SIZE> places_{};
  std::array<std::string_view, STANDARD_VECTOR_SIZE> records_;
  std::function<std::string(idx_t)> describe_;
  std::bitset<STANDARD_VECTOR_SIZE> is_dropped_;
  std::bitset<STANDARD_VECTOR_SIZE> is_exempt_;
};

}  // namespace tarn::files
