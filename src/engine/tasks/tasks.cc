#include "engine/tasks/tasks.h"

#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "io/storage/keyring.h"
#include "io/storage/path.h"

namespace tarn::engine {
namespace {

// Every task and every reply starts with these bytes.
constexpr std::string_view kMagic = "tarn " TARN_VERSION " task\n";

using Keys = std::map<std::string, storage::Keyring::Settings>;
using TaskError = std::optional<std::pair<std::string, std::string>>;  // SQLSTATE and message

Deserializer SkipMagic(std::string_view bytes, const char* what) {
  if (bytes.starts_with(kMagic)) return Deserializer(bytes.substr(kMagic.size()));
  Fail(sqlstate::kBadParameter,
       "This is not a {} from Tarn " TARN_VERSION
       ". Workers need the same version as their driver.",
       what);
}

// Whether the error lies with the worker rather than the data, so that another worker may succeed.
bool IsWorkerFailure(const Error& error) {
  return error.sqlstate().starts_with("53") || error.sqlstate().starts_with("57") ||
         error.sqlstate().starts_with("58");
}

}  // namespace

std::optional<Workers>& WorkersOf(ClientContext& context) {
  struct Held : dd::ClientContextState {
    std::optional<Workers> workers;
  };
  return duck::Install<Held>(context).workers;
}

Serializer BeginTask(ClientContext& context, TaskKind kind, const table::TableDefinition& table) {
  const std::string& location = table.location();
  if (!storage::IsS3(location) && !storage::WithoutFileScheme(location).starts_with('/')) {
    Fail(sqlstate::kBadParameter, "Workers would not find '{}'. Give the table's whole path.",
         location);
  }
  const bool writes = kind == TaskKind::kCompact || kind == TaskKind::kApply;
  if (writes) table.CheckWritable();
  storage::Keyring& keyring = *duck::EnvironmentOf(context).io.keyring;
  Keys keys = keyring.Export(location);
  std::vector<std::string> folders =
      writes ? table.settings().shared_folders : std::vector<std::string>();
  if (const auto& path = table.data_location()) folders.push_back(*path);
  for (const std::string& folder : folders) keys.merge(keyring.Export(folder));
  Value zone;
  context.TryGetCurrentSetting("TimeZone", zone);
  Serializer out{std::string(kMagic)};
  out(kind, zone.ToString(), keys);
  table::SerializeTable(out, table);
  return out;
}

Task OpenTask(ClientContext& context, std::string_view bytes) {
  Deserializer in = SkipMagic(bytes, "task");
  const auto kind = in.Next<TaskKind>();
  const Value zone(in.Next<std::string>());
  context.Query("SET TimeZone = " + zone.ToSQLString(), dd::QueryParameters())->ThrowIfError();
  for (const auto& [folder, settings] : in.Next<Keys>())
    duck::EnvironmentOf(context).io.keyring->Add(folder, {.settings = settings});
  table::TableDefinitionPtr table = table::DeserializeTable(in);
  return {.kind = kind, .table = std::move(table), .rest = in};
}

std::string ReplyTo(storage::ObjectStore& store,
                    const std::function<std::string(table::PendingFiles&)>& work) {
  Serializer out{std::string(kMagic)};
  try {
    table::PendingFiles pending(store);
    const std::string result = work(pending);
    out(TaskError(), pending.Keep(), result);
  } catch (const std::exception& exception) {
    const Error error = duck::Translate(exception);
    if (IsWorkerFailure(error)) throw;
    out(TaskError({std::string(error.sqlstate()), std::string(error.message())}));
  }
  return std::move(out.bytes);
}

std::vector<std::string> RunTasks(ClientContext& context, const std::vector<std::string>& tasks,
                                  table::PendingFiles& pending) {
  if (tasks.empty()) return {};
  std::vector<std::string> replies = WorkersOf(context).value().run(tasks);
  if (replies.size() != tasks.size()) {
    Fail(sqlstate::kBadState, "The workers gave {} replies to {} tasks. Nothing was committed.",
         replies.size(), tasks.size());
  }
  TaskError first;
  for (std::string& reply : replies) {
    Deserializer in = SkipMagic(reply, "reply");
    if (const auto error = in.Next<TaskError>()) {
      if (!first) first = error;
      continue;
    }
    for (std::string& path : in.Next<std::vector<std::string>>()) pending.Track(std::move(path));
    reply = in.Next<std::string>();
  }
  if (first) throw Error(first->first, first->second);
  if (duck::EnvironmentOf(context).is_cancelled) throw dd::InterruptException();
  return replies;
}

}  // namespace tarn::engine
