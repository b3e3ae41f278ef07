#include "engine/files/hdf5/library.h"

#include <H5FDdevelop.h>
#include <liblzf/lzf.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace tarn::files::hdf5 {
namespace {

std::recursive_mutex library_mutex;
// The exception from ReadBytes. It is kept here because the library passes on only a failure code.
std::exception_ptr callback_failure;

// An open file of Tarn's virtual file driver, through which the library reads an object store.
struct StoreFile : H5FD_t {
  const storage::ReadableFile* file;
  haddr_t end;
};

const StoreFile& AsStoreFile(const H5FD_t* file) { return *static_cast<const StoreFile*>(file); }

herr_t ReadBytes(H5FD_t* opened, H5FD_mem_t, hid_t, haddr_t offset, size_t size, void* buffer) {
  const storage::ReadableFile& file = *AsStoreFile(opened).file;
  const std::span<char> out(static_cast<char*>(buffer), size);
  const size_t present = offset < file.size() ? std::min<uint64_t>(size, file.size() - offset) : 0;
  try {
    if (present > 0) file.ReadInto(offset, out.first(present));
  } catch (const std::exception&) {
    callback_failure = std::current_exception();
    return -1;
  }
  std::ranges::fill(out.subspan(present), 0);
  return 0;
}

hid_t RegisterDriver() {
  constexpr H5FD_class_value_t kPrivateDriver = 500;
  static const H5FD_class_t kDriver = {
      .version = H5FD_CLASS_VERSION,
      .value = kPrivateDriver,
      .name = "tarn",
      .maxaddr = HADDR_MAX,
      .fc_degree = H5F_CLOSE_WEAK,
      .fapl_size = sizeof(void*),
      .open = [](const char*, unsigned, hid_t access, haddr_t) -> H5FD_t* {
        return new (std::nothrow) StoreFile{
            {}, *static_cast<const storage::ReadableFile* const*>(H5Pget_driver_info(access)), 0};
      },
      .close = [](H5FD_t* file) { return delete &AsStoreFile(file), 0; },
      .query = [](const H5FD_t*,
                  unsigned long* features) { return *features = H5FD_FEAT_DATA_SIEVE, 0; },
      .get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return AsStoreFile(file).end; },
      .set_eoa = [](H5FD_t* file, H5FD_mem_t,
                    haddr_t end) { return static_cast<StoreFile*>(file)->end = end, 0; },
      .get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t {
        return AsStoreFile(file).file->size();
      },
      .read = ReadBytes,
      .write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, size_t, const void*) { return -1; },
      .fl_map = H5FD_FLMAP_DICHOTOMY};
  return Checked(H5FDregister(&kDriver));
}

// Decompresses a chunk of h5py's LZF filter. The filter's third setting is the size of a chunk.
size_t Unlzf(unsigned flags, size_t count, const unsigned settings[], size_t size, size_t* room,
             void** bytes) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  for (size_t wanted = std::max<size_t>(count > 2 ? settings[2] : 0, size + 1);
       wanted <= limits::kMetadataBytes; wanted *= 2) {
    void* plain = H5allocate_memory(wanted, false);
    if (plain == nullptr) break;
    const unsigned decompressed = lzf_decompress(*bytes, size, plain, wanted);
    const bool needs_room = decompressed == 0 && errno == E2BIG;
    H5free_memory(decompressed > 0 ? std::exchange(*bytes, plain) : plain);
    if (decompressed > 0) *room = wanted;
    if (!needs_room) return decompressed;
  }
  return 0;
}

hid_t Driver() {
  static const hid_t kDriver = [] {
    constexpr H5Z_filter_t kLzf = 32000;
    const H5Z_class2_t lzf{.version = H5Z_CLASS_T_VERS,
                           .id = kLzf,
                           .decoder_present = 1,
                           .name = "lzf",
                           .filter = Unlzf};
    Checked(H5Zregister(&lzf));
    // A file must not be able to make Tarn load a plugin.
    Checked(H5PLset_loading_state(0));
    return RegisterDriver();
  }();
  return kDriver;
}

}  // namespace

Lock::Lock() : held_(library_mutex) { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

void FailInLibrary() {
  if (callback_failure) std::rethrow_exception(std::exchange(callback_failure, nullptr));
  std::string cause;
  const auto note = [](unsigned, const H5E_error2_t* error, void* text) {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return error->maj_num == H5E_PLUGIN ? 0 : 1;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note, &cause);
  Fail(sqlstate::kCorrupt, "it is damaged, is not HDF5, or needs a filter that Tarn lacks ({})",
       Excerpt(cause));
}

Id::~Id() {
  if (id_ == H5I_INVALID_HID) return;
  const Lock lock;
  H5Idec_ref(id_);
}

Id OpenFile(const storage::ReadableFile& file) {
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  const storage::ReadableFile* address = &file;
  Checked(H5Pset_driver(*access, Driver(), static_cast<const void*>(&address)));
  return Id(H5Fopen("file", H5F_ACC_RDONLY, *access));
}

Id OpenDataset(const Id& file, const std::string& path) {
  constexpr size_t kCacheSlots = 10007;
  constexpr size_t kCacheBytes = size_t{64} << 20;
  const Id access(H5Pcreate(H5P_DATASET_ACCESS));
  Checked(H5Pset_chunk_cache(*access, kCacheSlots, kCacheBytes, 1));
  bool is_external = false;
  const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                         void* flag) {
    *static_cast<bool*>(flag) = true;
    return -1;
  };
  Checked(H5Pset_elink_cb(*access, refuse, &is_external));
  if (H5Oexists_by_name(*file, path.c_str(), *access) <= 0 && !is_external)
    Fail(sqlstate::kNoObject,
         "it has no dataset '{}'. Read it without the option to list what it has.", Excerpt(path));
  if (is_external)
    Fail(sqlstate::kUnsupported, "'{}' is a link to another file, which is not followed",
         Excerpt(path));
  if (H5Iget_type(*Id(H5Oopen(*file, path.c_str(), *access))) != H5I_DATASET)
    Fail(sqlstate::kWrongKind, "'{}' is not a dataset", Excerpt(path));
  Id dataset(H5Dopen2(*file, path.c_str(), *access));
  const Id creation(H5Dget_create_plist(*dataset));
  if (H5Pget_layout(*creation) == H5D_VIRTUAL || Checked(H5Pget_external_count(*creation)) > 0)
    Fail(sqlstate::kUnsupported, "the values of '{}' lie in other files, which are not opened",
         Excerpt(path));
  return dataset;
}

}  // namespace tarn::files::hdf5
