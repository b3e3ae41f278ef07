// Fuzzes deletion vectors: bare, framed as in a Puffin or Delta file, or inside a Delta action.

#include "format/delta/files/deletion_vector.h"
#include "fuzz/targets.h"
#include "support/memory_store.h"

namespace tarn::fuzz {
namespace {

using table::Positions;

void Use(const Positions& positions) {
  std::array<uint32_t, 64> offsets{};
  positions.Offsets(65'530, offsets.size(), offsets.data());
  Positions again = Positions::FromFramedVector(positions.ToFramedVector());
  if (again.size() != positions.size()) std::abort();
  again.Remove(positions);
  if (!again.empty()) std::abort();
}

}  // namespace

void Vectors(std::string_view bytes) {
  Succeeds([&] { Use(Positions::FromVector(bytes)); });
  Succeeds([&] { Use(Positions::FromFramedVector(bytes)); });
  test::MemoryStore store;
  Succeeds([&] { Use(delta::ReadVector(store, "/t", ParseJson(bytes))); });
}

Seeds VectorSeeds() {
  Seeds seeds = {
      R"({"path": "f", "deletionVector": {"storageType": "i", "sizeInBytes": 8, "cardinality": 0, "pathOrInlineDv": "^Bg9^00000"}})"};
  Positions positions = Positions::Below(70'000);
  for (const uint64_t position : {uint64_t{200'000}, uint64_t{1} << 40}) {
    positions.Insert(position);
    const std::string framed = seeds.emplace_back(positions.ToFramedVector());
    seeds.push_back(framed.substr(4, framed.size() - 8));
  }
  return seeds;
}

}  // namespace tarn::fuzz
