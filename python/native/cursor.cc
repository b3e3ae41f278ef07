#include "cursor.h"

#include <cerrno>

#include "base/error.h"
#include "tarn/arrow.h"
#include "values.h"

namespace tarn::python {

// The state and callbacks of one Arrow stream. Any thread may call them, with or without the GIL.
struct Cursor::ArrowReader {
  template <typename Work>
  static int Call(ArrowArrayStream* stream, const Work& work) {
    auto& self = *static_cast<ArrowReader*>(stream->private_data);
    try {
      const std::unique_lock lock = self.cursor->session_->Lock();
      work(*self.cursor, self.number);
      return 0;
    } catch (const std::exception& exception) {
      self.error = exception.what();
      return EIO;
    }
  }

  static int GetSchema(ArrowArrayStream* stream, ArrowSchema* schema) {
    return Call(stream, [&](Cursor& cursor, uint64_t) { cursor.result_->ExportSchema(*schema); });
  }

  static int GetNext(ArrowArrayStream* stream, ArrowArray* batch) {
    return Call(stream, [&](Cursor& cursor, uint64_t number) {
      cursor.Read(number, [&] {
        if (!cursor.result_->NextBatch(*batch)) batch->release = nullptr;
      });
    });
  }

  static const char* GetError(ArrowArrayStream* stream) {
    return static_cast<ArrowReader*>(stream->private_data)->error.c_str();
  }

  static void Release(ArrowArrayStream* stream) {
    delete static_cast<ArrowReader*>(stream->private_data);
    stream->release = nullptr;
  }

  std::shared_ptr<Cursor> cursor;
  uint64_t number;
  std::string error;
};

Cursor::Cursor(std::shared_ptr<SharedSession> session, Result result)
    : session_(std::move(session)), result_(session_->Share(std::move(result))) {
  result_->Wait();
}

void Cursor::Read(uint64_t reader, const std::function<void()>& read) {
  if (reader_.value_or(reader) != reader)
    Fail(sqlstate::kBadState, "A result can be read only once. Run its statement again.");
  reader_ = reader;
  if (error_) throw Error(*error_);
  try {
    read();
  } catch (const Error& error) {
    error_ = error;
    throw;
  }
}

std::vector<std::string> Cursor::Warnings() {
  const nb::gil_scoped_release release;
  const std::unique_lock lock = session_->Lock();
  return result_->warnings();
}

void Cursor::RethrowReadError() {
  const nb::gil_scoped_release release;
  const std::unique_lock lock = session_->Lock();
  if (error_) throw Error(*error_);
}

nb::list Cursor::Fetch() {
  constexpr size_t kCells = size_t{1} << 15;
  const size_t width = columns().size();
  std::vector<Datum> cells;
  session_->Use([&](Session&) {
    Read(0, [&] {
      while (cells.size() < kCells && result_->Next()) {
        for (size_t i = 0; i < width; ++i) cells.push_back(result_->Get(i));
      }
    });
  });
  const Values values;
  nb::list rows;
  for (size_t first = 0; first < cells.size(); first += width) {
    const nb::object row = nb::steal(PyTuple_New(width));
    for (size_t i = 0; i < width; ++i)
      PyTuple_SetItem(row.ptr(), i,
                      values.ToPython(cells[first + i], columns()[i].data_type).release().ptr());
    rows.append(row);
  }
  return rows;
}

nb::capsule Cursor::Stream() {
  auto* stream =
      new ArrowArrayStream{ArrowReader::GetSchema, ArrowReader::GetNext, ArrowReader::GetError,
                           ArrowReader::Release, new ArrowReader{shared_from_this(), ++readers_}};
  return {stream, "arrow_array_stream", [](void* pointer) noexcept {
            const std::unique_ptr<ArrowArrayStream> left(static_cast<ArrowArrayStream*>(pointer));
            if (left->release != nullptr) left->release(left.get());
          }};
}

}  // namespace tarn::python
