#include "engine/commit/turns.h"

#include <thread>

#include "base/ids.h"
#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "format/table/conflicts.h"
#include "io/storage/path.h"

namespace tarn::engine {
namespace {

constexpr const char* kClaimFormat = "v1";

// The path of the claim that the session holds, if any.
struct HeldClaim : dd::ClientContextState {
  std::string path;
};

// A claim's file, whose name is v1-<start>-<length>-<owner>.
struct Claim {
  std::string path;
  int64_t start_ms;
  int64_t length_ms;
  std::string owner;
};

std::string ClaimFolder(const std::string& state_folder) {
  return storage::JoinPath(state_folder, "turns");
}

// Returns the claims, oldest first.
std::vector<Claim> ListClaims(storage::ObjectStore& store, const std::string& state_folder) try {
  std::vector<Claim> claims;
  for (const storage::FileStatus& file : store.List(ClaimFolder(state_folder))) {
    const std::vector<std::string> parts = Split(storage::FileName(file.path), '-');
    if (parts.size() != 4 || parts[0] != kClaimFormat) continue;
    claims.push_back({.path = file.path,
                      .start_ms = std::min(ParseInteger(parts[1]).value_or(0), limits::kSizeOrTime),
                      .length_ms = std::min(ParseInteger(parts[2]).value_or(0), limits::kTurnMs),
                      .owner = parts[3]});
  }
  return claims;
} catch (const Error& error) {
  // A writer need not have the right to list.
  if (error.sqlstate() != sqlstate::kPermission) throw;
  return {};
}

// Waits until the claim is gone. If its time runs out first, its owner has died, and it is removed.
void WaitOut(ClientContext& context, const Claim& claim) {
  constexpr int64_t kClockSkewMs = 5'000;
  constexpr int64_t kLongestPauseMs = 200;
  storage::ObjectStore& store = duck::StoreOf(context);
  int64_t left_ms =
      std::min(claim.length_ms, claim.start_ms + claim.length_ms + kClockSkewMs - NowMillis());
  for (int64_t waited_ms = 0; left_ms > 0;) {
    if (duck::EnvironmentOf(context).is_cancelled) throw dd::InterruptException();
    const int64_t pause_ms = std::clamp<int64_t>(waited_ms / 4, 2, kLongestPauseMs);
    std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
    waited_ms += pause_ms;
    left_ms -= pause_ms;
    if (!store.Stat(claim.path)) return;
  }
  if (store.MayRemove(claim.path)) store.Remove(claim.path);
}

// Returns the claim that has replaced `claim`, if its owner has renewed it.
std::optional<Claim> FindRenewal(storage::ObjectStore& store, const std::string& state_folder,
                                 const Claim& claim) {
  for (Claim& other : ListClaims(store, state_folder)) {
    if (other.owner == claim.owner && other.start_ms > claim.start_ms) return std::move(other);
  }
  return std::nullopt;
}

}  // namespace

Turn::~Turn() {
  try {
    Release();
  } catch (const std::exception&) {
    return;  // The next writer removes the claim once its time is up.
  }
}

std::string Turn::WriteClaim(const std::string& state_folder, int64_t length_ms) {
  start_ms_ = std::max(NowMillis(), start_ms_ + 1);
  std::string path =
      storage::JoinPath(ClaimFolder(state_folder),
                        Format("{}-{:015}-{}-{}", kClaimFormat, start_ms_, length_ms, owner_));
  duck::StoreOf(context_).WriteWhole(path, "");
  return path;
}

// A turn can lose to a writer that was already committing. The renewal leaves no gap, because a
// waiting writer would commit in the gap and defeat the next attempt in the same way.
bool Turn::Renew(const std::string& state_folder, int64_t length_ms) {
  // After this many, the winner must be ignoring turns, and the waiting writers get their chance.
  constexpr int kMaxRenewals = 3;
  if (++renewals_ > kMaxRenewals) {
    Release();
    return false;
  }
  const std::string previous = std::exchange(claim_, WriteClaim(state_folder, length_ms));
  duck::Install<HeldClaim>(context_).path = claim_;
  duck::StoreOf(context_).Remove(previous);
  return true;
}

void Turn::Release() {
  if (claim_.empty()) return;
  duck::Install<HeldClaim>(context_).path.clear();
  duck::StoreOf(context_).Remove(std::exchange(claim_, ""));
}

bool Turn::AfterLoss(const std::string& state_folder, int64_t took_ms) {
  // One loss may be chance, which matters only if the attempt was costly.
  constexpr int64_t kCostlyMs = 1'000;
  if ((++losses_ < 2 && took_ms < kCostlyMs) || state_folder.empty()) return false;
  storage::ObjectStore& store = duck::StoreOf(context_);
  std::string& held = duck::Install<HeldClaim>(context_).path;
  if (held != claim_) return true;  // An enclosing loop has the turn.
  if (!store.MayRemove(state_folder)) return false;
  const int64_t length_ms =
      std::min(std::max(2 * took_ms, kCostlyMs / 2) << std::min(losses_ - 1, 8), limits::kTurnMs);
  if (claim_.starts_with(state_folder) && store.Stat(claim_)) return Renew(state_folder, length_ms);
  renewals_ = 0;
  for (;;) {
    Release();
    WaitForTurn(context_, state_folder);
    owner_ = RandomPositive();
    held = claim_ = WriteClaim(state_folder, length_ms);
    // Of the writers that claim at the same moment, the one with the oldest claim goes first.
    const std::vector<Claim> claims = ListClaims(store, state_folder);
    if (claims.empty() || claims.front().path >= claim_) return true;
  }
}

void WaitForTurn(ClientContext& context, const std::string& state_folder) {
  if (duck::Install<HeldClaim>(context).path.starts_with(state_folder)) return;
  storage::ObjectStore& store = duck::StoreOf(context);
  for (const Claim& first : ListClaims(store, state_folder)) {
    for (std::optional<Claim> claim = first; claim;
         claim = FindRenewal(store, state_folder, *claim))
      WaitOut(context, *claim);
  }
}

void RetryOnConflict(ClientContext& context, int max_attempts,
                     const std::function<bool()>& is_stopped, const std::function<void()>& body) {
  Turn turn(context);
  for (int attempt = 1;; ++attempt) {
    const int64_t start_ms = NowMillis();
    std::string state_folder;
    try {
      return body();
    } catch (const std::exception& exception) {
      if (duck::Translate(exception).sqlstate() != sqlstate::kCommitConflict ||
          attempt == max_attempts || is_stopped())
        throw;
      if (const auto* conflict = dynamic_cast<const table::CommitConflict*>(&exception))
        state_folder = conflict->state_folder();
    }
    const int64_t took_ms = NowMillis() - start_ms;
    if (!turn.AfterLoss(state_folder, took_ms)) BackOff(attempt, took_ms, is_stopped);
  }
}

}  // namespace tarn::engine
