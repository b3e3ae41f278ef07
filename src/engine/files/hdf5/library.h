#pragma once

#include <hdf5.h>

#include <memory>
#include <mutex>
#include <utility>

#include "io/storage/object_store.h"

// Wrappers around the HDF5 library, which make it read only the file that it is given.
namespace tarn::files::hdf5 {

// A process-wide, recursive lock that must be held around every call into the library, because the
// library may not be built thread-safe.
class Lock {
 public:
  Lock();

 private:
  std::scoped_lock<std::recursive_mutex> held_;
};

// Throws the error of the library call that has just failed.
[[noreturn]] void FailInLibrary();

// Returns `result`, or throws if `result` is negative, which is how the library reports failure.
template <typename T>
T Checked(T result) {
  if (result < 0) FailInLibrary();
  return result;
}

// Owns an HDF5 identifier of any kind, and releases it on destruction. The constructor throws if
// the identifier signals a failure.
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

// `file` must outlive the result, and everything that is opened through the result.
Id OpenFile(const storage::ReadableFile& file);

// Opens the dataset at `path`. Fails on a link to another file, and on a dataset whose values are
// stored in other files.
Id OpenDataset(const Id& file, const std::string& path);

}  // namespace tarn::files::hdf5
