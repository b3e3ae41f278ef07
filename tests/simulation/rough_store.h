#pragma once

#include <functional>
#include <set>
#include <utility>

#include "simulation/dice.h"
#include "support/memory_store.h"

namespace tarn::test {

// The stalls and the fault to inject into one statement's calls of the store.
struct Mishaps {
  // How the failing call fails.
  enum class Fault : uint8_t {
    kNone,
    kRefusal,    // the call does nothing, and fails
    kLostReply,  // the call may take effect, and the caller cannot tell
    kPowerCut,   // as kLostReply, and every later call is refused
  };

  // Identifies a call by its number, from 0. Writes are few and matter most, so they are numbered
  // separately from reads.
  struct Call {
    auto operator<=>(const Call&) const = default;

    bool is_change;
    int number;
  };

  // `length` is the length of the work, as a multiple of a statement's.
  static Mishaps Roll(Dice& dice, int length = 1);

  std::set<Call> stalls;
  Fault fault = Fault::kNone;
  Call fault_at{};
  bool takes_effect = false;
};

// One simulated process's view of the shared disk. It stalls and fails as its Mishaps say.
class RoughStore final : public storage::ObjectStore {
 public:
  // `stall` is called at each planned stall, and returns when the process may continue.
  RoughStore(MemoryStore& disk, std::function<void()> stall)
      : disk_(disk), stall_(std::move(stall)) {}

  // Sets the plan for the next statement, and restarts the count of calls.
  void Expect(Mishaps mishaps);
  Mishaps::Fault fault_met() const { return fault_met_; }
  // Whether the store has been asked to write or remove a file since the last TakeChanged.
  bool TakeChanged() { return std::exchange(has_changed_, false); }
  // Applies the effects of a power cut: unfinished files are left half written, and some removals
  // are undone, because removals are not synced.
  void ForgetUnsynced(Dice dice);

  std::unique_ptr<storage::ReadableFile> Open(const std::string& path) override;
  std::unique_ptr<storage::WritableFile> Create(const std::string& path) override;
  storage::PublishOutcome Publish(const std::string& path, std::string_view bytes) override;
  void Replace(const std::string& path, std::string_view bytes) override;
  std::optional<storage::FileStatus> Stat(const std::string& path) override;
  std::vector<storage::FileStatus> List(const std::string& folder) override;
  void Remove(const std::string& path) override;

 private:
  class File;

  // Stalls, runs `action` or fails, as planned. Returns false if the reply is lost.
  bool Try(bool is_change, const std::function<void()>& action);
  // Like Try, but a lost reply is an error.
  void Do(bool is_change, const std::function<void()>& action);

  MemoryStore& disk_;
  const std::function<void()> stall_;
  std::mutex mutex_;
  Mishaps mishaps_;
  std::map<bool, int> counts_;
  bool has_changed_ = false;
  Mishaps::Fault fault_met_ = Mishaps::Fault::kNone;
  std::map<std::string, std::string> unfinished_;
  std::vector<std::pair<std::string, std::string>> removed_;
};

// Text that appears in the message of every injected failure.
constexpr const char* kMishap = "simulated fault";

}  // namespace tarn::test
