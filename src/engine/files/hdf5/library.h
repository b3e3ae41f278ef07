#pragma once

#include <hdf5.h>

#include <memory>
#include <mutex>
#include <utility>

#include "io/storage/object_store.h"

// The HDF5 library, made to read only the file that it is given.
namespace tarn::files::hdf5 {

// Held around every use of the library, which may not be built for threads.
class Lock {
 public:
  Lock();

 private:
  std::scoped_lock<std::recursive_mutex> held_;
};

[[noreturn]] void FailInLibrary();

// Gives `result` back unless it is the library's sign of failure.
template <typename T>
T Checked(T result) {
  if (result < 0) FailInLibrary();
  return result;
}

// Owns an identifier of any kind.
class Id {
 public:
  Id() = default;
  explicit Id(hid_t id) : id_(Checked(id)) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id();

  hid_t operator*() const { return id_; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

// `file` must outlive the result, and all that is opened through it.
Id OpenFile(const storage::ReadableFile& file);

// Follows no link to another file, and refuses a dataset whose values lie in others.
Id OpenDataset(const Id& file, const std::string& path);

}  // namespace tarn::files::hdf5
