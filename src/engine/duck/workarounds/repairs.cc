#include "engine/duck/workarounds/repairs.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <duckdb/main/database.hpp>
#include <map>
#include <memory>
#include "base/error.h"

namespace tarn::duck {
namespace {

using Address = Elf64_Addr;

template <typename T>
const T* At(Address address) {
  return reinterpret_cast<const T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// A program or a shared library, as the loader has mapped it.
class Module {
 public:
  // Finds the module that holds `address`. dladdr is not used because it also searches the module's
  // symbols, which is slow.
  explicit Module(const void* address) : address_(address) {
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t, void* data) -> int {
          auto& module = *static_cast<Module*>(data);
          module.path_ = info->dlpi_name;
          module.base_ = info->dlpi_addr;
          module.segments_ = {info->dlpi_phdr, info->dlpi_phnum};
          return module.Holds(module.address_);
        },
        this);
  }

  const char* path() const { return path_; }

  bool Holds(const void* address) const {
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD &&
             reinterpret_cast<Address>(address) - base_ - segment.p_vaddr < segment.p_memsz;
    });
  }

  // Calls visit(definition, target) for each relocation through which the module refers to a
  // symbol. `definition` is the address of the module's own definition, and `target` points to the
  // address that the loader chose. A lazily bound call targets a stub until the first call.
  template <typename Visit>
  void ForEachReference(const Visit& visit) const {
    const auto* symbols = At<Elf64_Sym>(Entry(DT_SYMTAB));
    for (const auto& [start, size] : {std::pair(DT_RELA, DT_RELASZ), {DT_JMPREL, DT_PLTRELSZ}}) {
      for (const Elf64_Rela& reference :
           std::span(At<Elf64_Rela>(Entry(start)), Entry(size) / sizeof(Elf64_Rela))) {
        if (const size_t symbol = ELF64_R_SYM(reference.r_info))
          visit(base_ + symbols[symbol].st_value, At<Address>(base_ + reference.r_offset));
      }
    }
  }

 private:
  // The value of an entry of the dynamic section, or 0. The loader has already made the section's
  // addresses absolute.
  Address Entry(Elf64_Sxword tag) const {
    const auto dynamic = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (dynamic == segments_.end()) return 0;
    for (const auto* entry = At<Elf64_Dyn>(base_ + dynamic->p_vaddr); entry->d_tag != DT_NULL;
         ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_ptr;
    }
    return 0;
  }

  const void* address_;
  const char* path_ = "";
  Address base_ = 0;
  std::span<const Elf64_Phdr> segments_;
};

// How the DuckDB library refers to one of the replaced functions.
struct Replaced {
  const char* symbol;
  bool is_referred_to = false;
  bool is_bound_to_original = false;
};

[[noreturn]] void FailUnrepaired(const Module& library, const char* symbol, const char* cause) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  const std::string_view name = demangled ? demangled.get() : symbol;
  Fail(sqlstate::kBadState,
       "Tarn cannot start, because its repair of {} does not apply to '{}', and queries could give "
       "wrong rows. {}",
       name.substr(0, name.find('(')), library.path(), cause);
}

}  // namespace

void CheckRepairs(std::string_view source_id, std::span<const char* const> symbols) {
  const Module library(duckdb::DuckDB::SourceID());
  if (duckdb::DuckDB::SourceID() != source_id) {
    Fail(sqlstate::kBadState,
         "Tarn cannot start, because '{}' is DuckDB {} of commit {}. It needs commit {}, as in the "
         "libduckdb.so that it comes with.",
         library.path(), duckdb::DuckDB::LibraryVersion(), duckdb::DuckDB::SourceID(), source_id);
  }

  std::map<Address, Replaced> by_original;
  const std::unique_ptr<void, int (*)(void*)> handle(
      dlopen(library.path(), RTLD_LAZY | RTLD_NOLOAD), dlclose);
  for (const char* symbol : symbols) {
    const void* original = handle ? dlsym(handle.get(), symbol) : nullptr;
    if (!library.Holds(original))
      FailUnrepaired(library, symbol, "That library does not export the function.");
    by_original[reinterpret_cast<Address>(original)] = {symbol};
  }
  // The library has 90,000 references, so a hash filter rejects nearly all before the map lookup.
  std::array<bool, 4093> may_be_replaced{};
  for (const auto& entry : by_original)
    may_be_replaced[entry.first % may_be_replaced.size()] = true;
  library.ForEachReference([&](Address definition, const Address* target) {
    if (!may_be_replaced[definition % may_be_replaced.size()]) return;
    const auto found = by_original.find(definition);
    if (found == by_original.end()) return;
    found->second.is_referred_to = true;
    found->second.is_bound_to_original |= *target == definition;
  });

  const Module ours(kDuckDbSourceId.data());
  for (const auto& [original, function] : by_original) {
    if (!function.is_referred_to) {
      FailUnrepaired(library, function.symbol,
                     "That library was linked to call its own functions directly, as with "
                     "-Bsymbolic. Use the libduckdb.so that Tarn comes with.");
    }
    if (function.is_bound_to_original || !ours.Holds(dlsym(RTLD_DEFAULT, function.symbol))) {
      FailUnrepaired(library, function.symbol,
                     "The loader finds DuckDB's definition first. Load or link libtarn before "
                     "libduckdb, and do not preload libduckdb.");
    }
  }
}

}  // namespace tarn::duck
