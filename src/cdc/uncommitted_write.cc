#include "cdc/uncommitted_write.h"

#include "engine/duck/environment.h"

namespace tarn::cdc {

engine::RebaseState StateRebaser(storage::ObjectStore& store, MergeCheckpoint merge) {
  return [&store, merge = std::move(merge)](const table::Table& base, const table::Table& winner,
                                            table::Change& moved, table::PendingFiles& pending) {
    const std::string name = moved.state.value();
    if (name.empty() || !base.state()) return false;
    const std::optional<State> theirs = LoadState(store, winner);
    if (!theirs || !HasSameAutoCdcState(*theirs, ReadState(store, base, *base.state())))
      return false;
    State state = ReadState(store, base, name);
    state.checkpoint = theirs->checkpoint;
    state.checkpoint_files = theirs->checkpoint_files;
    if (merge && !merge(winner, state)) return false;
    moved.state = SaveState(state, winner, pending);
    pending.Discard(StatePath(base, name));
    return true;
  };
}

std::optional<table::Version> Commit(ClientContext& context, const table::TablePtr& table,
                                     table::Change change, table::PendingFiles& pending) {
  return engine::Commit(context, table, std::move(change), pending,
                        StateRebaser(duck::StoreOf(context)));
}

std::optional<table::Version> Commit(ClientContext& context, UncommittedWrite& write,
                                     table::PendingFiles& pending, const MergeCheckpoint& merge) {
  if (!write.has_effect) return std::nullopt;
  if (write.state) write.change.state = SaveState(*write.state, *write.table, pending);
  return engine::Commit(context, write.table, write.change, pending,
                        StateRebaser(duck::StoreOf(context), merge));
}

}  // namespace tarn::cdc
