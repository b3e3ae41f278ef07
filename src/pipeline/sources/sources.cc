#include "pipeline/sources/sources.h"

#include "engine/session/tables.h"
#include "pipeline/sources/tables/table_source.h"
#include "pipeline/views/view_inputs.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {
namespace {

// Returns nothing for a name that does not resolve. The flow reports that when it runs.
std::optional<std::string> PathOfFiles(ClientContext& context, const Read& read) try {
  const sql::ResolvedRelation relation = ResolveRead(context, read);
  return relation.files ? std::optional(relation.files->location) : std::nullopt;
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace

Sources::Sources(ClientContext& context, std::function<void(FlowId)> wake,
                 std::function<bool()> is_stopped)
    : watches_(wake != nullptr),
      is_stopped_(std::move(is_stopped)),
      progress_(engine::TablesOf(context).registry().warehouse()),
      subscriptions_(std::move(wake)) {}

void Sources::Subscribe(ClientContext& context, FlowId id, const FlowSlot& slot) {
  // A replica reads its own source, and has a round at each of its intervals.
  if (slot.dataset->replica() != nullptr) return;
  sql::BeginStatement(context);
  const auto watch = [&](const Read& read) {
    if (watches_)
      subscriptions_.Subscribe<TableSource>(id, Subscriptions::kWatch, read.label, read);
  };
  watch({.name = slot.dataset->name, .label = slot.dataset->full_name});
  if (slot.flow == nullptr) return;
  for (const Read& read : slot.flow->reads) {
    // A stream of a topic subscribes at its first batch, when its options are known.
    if (read.name.is_path && connector::IsBrokerUri(read.name.parts[0])) continue;
    watch(read);
    if (!read.is_stream && !(watches_ && slot.flow->is_view())) continue;
    if (const std::optional<std::string> path = PathOfFiles(context, read))
      SubscribeToFiles(id, read.is_stream ? Subscriptions::kStream : Subscriptions::kWatch, *path);
  }
}

connector::Broker& Sources::BrokerFor(const connector::TopicAddress& address,
                                      const OptionMap& options) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<connector::Broker>& broker = brokers_[{address.servers, options}];
  if (!broker) broker = connector::Broker::Open(address, options);
  return *broker;
}

FileSource& Sources::SubscribeToFiles(FlowId id, Subscriptions::Use use, const std::string& path) {
  return subscriptions_.Subscribe<FileSource>(id, use, path, path, progress_);
}

}  // namespace tarn::pipeline
