#include "cdc/uncommitted_write.h"

namespace tarn::cdc {

std::optional<table::Version> Commit(UncommittedWrite& write, table::PendingFiles& pending) {
  if (!write.has_effect) return std::nullopt;
  if (write.state) write.change.state = SaveState(*write.state, *write.table, pending);
  return write.table->committer().Commit(write.change, pending);
}

}  // namespace tarn::cdc
