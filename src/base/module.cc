#include "base/module.h"

#include <dlfcn.h>

#include "base/error.h"

namespace tarn {

void* LoadModule(const char* file, const char* entry_point, const char* what) {
  void* library = ::dlopen(file, RTLD_NOW | RTLD_LOCAL);
  void* address = library != nullptr ? ::dlsym(library, entry_point) : nullptr;
  if (address == nullptr) Fail(sqlstate::kIo, "Cannot load Tarn's {}: {}", what, ::dlerror());
  return address;
}

}  // namespace tarn
