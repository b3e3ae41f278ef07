#include "replica/run/replicator.h"

#include "base/text.h"
#include "engine/duck/errors.h"
#include "replica/run/claim.h"
#include "replica/run/rounds.h"

namespace tarn::replica {
namespace {

class DatabaseReplicator final : public Replicator {
 public:
  DatabaseReplicator(Definition definition, Host host)
      : definition_(std::move(definition)),
        options_(Options::From(definition_.address, definition_.options)),
        host_(std::move(host)),
        claim_(definition_, host_) {}

  void Refresh(const std::optional<catalog::TableName>& name) override {
    if (!name) memory_.gap = kRefreshNote;
    if (name) memory_.refreshed.insert({Lower(name->ns), Lower(name->name)});
  }

  Round RunRound(ClientContext& context) override {
    for (bool has_restarted = false;; has_restarted = true) {
      try {
        return Run(context);
      } catch (const std::exception& exception) {
        rounds_.reset();
        Error error = duck::Translate(exception);
        if (error.sqlstate() == sqlstate::kLogGap && !has_restarted && options_.recopies_on_gap) {
          memory_.gap = Format("{}.", error.message());
          host_.warn(Format("Every table is being copied again. {}", *memory_.gap));
          continue;
        }
        if (error.sqlstate() == sqlstate::kLogGap) {
          error =
              Error(sqlstate::kLogGap,
                    Format("{}. The replica is stopped, since it could miss changes. To copy every "
                           "table again, run with --full-refresh {}, or set 'on_gap' = 'recopy'.",
                           error.message(), definition_.ns));
        }
        claim_.SaveError(context, error);
        throw Error(error);
      }
    }
  }

 private:
  Round Run(ClientContext& context) {
    if (!rounds_)
      rounds_.emplace(context, definition_, options_, host_, claim_.Take(context), memory_);
    Round round = rounds_->Run(context);
    if (!round.has_more && !host_.is_continuous) {
      rounds_.reset();
      claim_.Release();
    }
    return round;
  }

  Definition definition_;
  const Options options_;
  const Host host_;
  Rounds::Memory memory_;
  Claim claim_;
  std::optional<Rounds> rounds_;
};

}  // namespace

std::unique_ptr<Replicator> FollowDatabase(const Definition& definition, Host host) {
  return std::make_unique<DatabaseReplicator>(definition, std::move(host));
}

}  // namespace tarn::replica
