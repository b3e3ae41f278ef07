#pragma once

#include <nanobind/nanobind.h>

#include "shared_session.h"

namespace tarn::python {

// A statement's result, for Python. Its rows can be read only once: either as Python values, or
// through one Arrow stream.
class Cursor : public std::enable_shared_from_this<Cursor> {
 public:
  // The caller must hold the session's lock.
  Cursor(std::shared_ptr<SharedSession> session, Result result);

  const std::vector<Column>& columns() const { return result_->columns(); }
  const Result& result() const { return *result_; }
  std::vector<std::string> Warnings();
  // Rethrows the error that ended reading, if any. An Arrow stream passes on only an error's text.
  void RethrowReadError();

  // Returns the next rows as tuples, or an empty list at the end.
  nanobind::list Fetch();
  // Returns an ArrowArrayStream in a capsule, for __arrow_c_stream__.
  nanobind::capsule Stream();

 private:
  struct ArrowReader;

  // Calls `read`, unless another reader has started on the rows. Fetch is reader 0, and each Arrow
  // stream has a higher number. The caller must hold the session's lock.
  void Read(uint64_t reader, const std::function<void()>& read);

  const std::shared_ptr<SharedSession> session_;
  const std::shared_ptr<Result> result_;
  std::atomic<uint64_t> readers_ = 0;
  std::optional<uint64_t> reader_;
  std::optional<Error> error_;  // The error that ended reading.
};

}  // namespace tarn::python
