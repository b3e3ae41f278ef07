#include "engine/session/transaction.h"

#include "base/error.h"
#include "engine/changes/feed_query.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/write/change_writer.h"
#include "engine/write/table_writer.h"

namespace tarn::engine {
namespace {

std::vector<table::DataFile> Write(ClientContext& context, QueryNodePtr rows, TableWriter& writer) {
  duck::WriteSink sink(writer);
  duck::Drain(context, std::move(rows), sink);
  return writer.Finish();
}

// Copies the remaining rows of files that the transaction added and then partly deleted. A row that
// was both inserted and deleted in the transaction is then in no committed file.
std::vector<table::DataFile> CopySurvivors(ClientContext& context,
                                           const table::UncommittedTable& uncommitted,
                                           table::PendingFiles& files) {
  const std::vector<table::FileRows> rows = uncommitted.PartlyDeleted();
  if (rows.empty()) return {};
  const std::vector<table::Field>& columns = uncommitted.schema().fields;
  TableWriter writer(context, uncommitted, WithLineage(uncommitted, columns), files, {});
  return Write(context,
               StoredRows(context, uncommitted, columns, rows, LineageExtras(uncommitted, false)),
               writer);
}

// Writes change files for the transaction's net effect, if the table needs them.
std::vector<table::DataFile> RecordChanges(ClientContext& context,
                                           const table::UncommittedTable& uncommitted,
                                           table::PendingFiles& files) {
  const std::optional<std::string> folder = uncommitted.base().settings().change_folder;
  const table::ChangePlan plan{uncommitted.schema(), {{uncommitted.Difference()}}};
  if (!folder || plan.commits.front().removed.empty()) return {};

  std::vector<table::Field> fields = uncommitted.schema().fields;
  TableRefPtr feed = duck::Subquery(FeedQuery(context, uncommitted, plan, fields), "feed");
  fields.push_back(uncommitted.feed_dialect().change_file_column);
  duck::ParsedExprs list;
  for (size_t i = 1; i <= fields.size(); ++i) list.push_back(duck::Expr(context, Format("#{}", i)));
  TableWriter writer(context, uncommitted, fields, files, {.folder = folder});
  return Write(context, duck::Select(std::move(list), std::move(feed)), writer);
}

}  // namespace

table::TablePtr Transaction::Track(table::TablePtr table, table::TablePtr& slot) {
  const auto keep = [this, &slot](const std::shared_ptr<const table::UncommittedTable>& next,
                                  table::PendingFiles& files) {
    if (read_only_) Fail(sqlstate::kReadOnly, "The transaction is READ ONLY");
    if (uncommitted_ && slot_ != &slot) {
      Fail(sqlstate::kUnsupported,
           "A transaction writes to one table. This one has written to {}, and so cannot write to "
           "{}.",
           uncommitted_->name(), next->name());
    }
    files_.Take(files);
    slot_ = &slot;
    slot = uncommitted_ = next;
  };
  return std::make_shared<table::UncommittedTable>(std::move(table), keep);
}

std::optional<table::Version> Transaction::Commit(ClientContext& context, table::Predicate read,
                                                  const RebaseState& rebase_state) {
  table::Change change = uncommitted_->Net();
  change.read = table::Union(std::move(read), change.read);
  std::ranges::move(CopySurvivors(context, *uncommitted_, files_),
                    std::back_inserter(change.files.added));
  change.files.change_files = RecordChanges(context, *uncommitted_, files_);
  for (const std::string& path : uncommitted_->Superseded()) files_.Discard(path);
  return engine::Commit(context, table::UncommittedTable::Committed(uncommitted_),
                        std::move(change), files_, rebase_state);
}

}  // namespace tarn::engine
