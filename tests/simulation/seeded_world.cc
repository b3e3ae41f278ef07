#include "simulation/seeded_world.h"

#include <atomic>
#include <chrono>

namespace tarn::test {
namespace {

std::atomic<SeededWorld*> current;

}  // namespace

SeededWorld::SeededWorld(Dice dice) : dice_(dice) { current = this; }

SeededWorld::~SeededWorld() { current = nullptr; }

void SeededWorld::Tick() {
  const std::scoped_lock lock(mutex_);
  now_ms_ += dice_.Below(8);
}

void SeededWorld::Pass(int64_t millis) {
  const std::scoped_lock lock(mutex_);
  now_ms_ += millis;
}

int64_t SeededWorld::NowMillis() {
  const std::scoped_lock lock(mutex_);
  return now_ms_;
}

void SeededWorld::Fill(unsigned char* bytes, size_t count) {
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < count; ++i) bytes[i] = dice_.Below(256);
}

// The linker's --wrap sends the tests' calls of getentropy and system_clock::now here.
using Time = std::chrono::system_clock::time_point;
int RealEntropy(void* bytes, size_t count) asm("__real_getentropy");
int Entropy(void* bytes, size_t count) asm("__wrap_getentropy");
Time RealNow() asm("__real__ZNSt6chrono3_V212system_clock3nowEv");
Time Now() asm("__wrap__ZNSt6chrono3_V212system_clock3nowEv");

int Entropy(void* bytes, size_t count) {
  SeededWorld* world = current;
  if (world == nullptr) return RealEntropy(bytes, count);
  world->Fill(static_cast<unsigned char*>(bytes), count);
  return 0;
}

Time Now() {
  SeededWorld* world = current;
  return world == nullptr ? RealNow() : Time(std::chrono::milliseconds(world->NowMillis()));
}

}  // namespace tarn::test
