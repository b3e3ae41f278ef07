#include "frontend/server/conversation.h"

#include <array>
#include <utility>

#include "base/limits.h"
#include "base/sql_tokens.h"
#include "base/text.h"

namespace tarn::server {
namespace {

// A driver that gets this error prepares its statement again.
struct ResultTypeChanged : Error {
  ResultTypeChanged() : Error(sqlstate::kUnsupported, "cached plan must not change result type") {}
};

FormatCodes ReadFormats(pgwire::WireReader& reader) {
  std::vector<bool> is_binary;
  for (auto left = reader.Get<uint16_t>(); left > 0; --left) {
    const auto code = reader.Get<int16_t>();
    if (code != 0 && code != 1) reader.Malformed("a format is neither text nor binary");
    is_binary.push_back(code == 1);
  }
  return FormatCodes(std::move(is_binary));
}

std::vector<Argument> ReadArguments(pgwire::WireReader& reader) {
  const FormatCodes formats = ReadFormats(reader);
  std::vector<Argument> arguments(reader.Get<uint16_t>());
  formats.CheckCount(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const auto size = reader.Get<int32_t>(); size != -1) arguments[i].bytes = reader.Take(size);
    arguments[i].is_binary = formats.IsBinary(i);
  }
  return arguments;
}

// Reads a Describe or Close message. Returns whether it names a statement rather than a portal, and
// the name.
std::pair<bool, std::string_view> ReadTarget(pgwire::WireReader& reader) {
  const char kind = reader.Get<char>();
  if (kind != 'S' && kind != 'P') reader.Malformed("it is about neither a statement nor a portal");
  const std::string_view name = reader.Text();
  reader.End();
  return {kind == 'S', name};
}

ResultSignature SignatureOf(const std::vector<Column>& columns) {
  ResultSignature signature;
  for (const Column& column : columns)
    signature.emplace_back(column.name, pgwire::OidOf(column.data_type));
  return signature;
}

}  // namespace

template <typename T>
void Conversation::NamedObjects<T>::Add(std::string_view name, std::shared_ptr<T> object,
                                        size_t bytes) {
  if (objects_.contains(name)) Fail(taken_, "The {} '{}' already exists", kind_, Excerpt(name));
  if (objects_.size() == limits::kNamedObjects || bytes_ + bytes > limits::kNamedObjectBytes) {
    Fail(sqlstate::kLimit, "A connection may keep {}, of {} bytes in all",
         Count(limits::kNamedObjects, kind_), limits::kNamedObjectBytes);
  }
  objects_.try_emplace(std::string(name), std::move(object), bytes);
  bytes_ += bytes;
}

template <typename T>
std::shared_ptr<T> Conversation::NamedObjects<T>::Get(std::string_view name) const {
  const auto found = objects_.find(name);
  if (found == objects_.end()) Fail(missing_, "There is no {} '{}'", kind_, Excerpt(name));
  return found->second.first;
}

template <typename T>
const T* Conversation::NamedObjects<T>::Find(std::string_view name) const {
  const auto found = objects_.find(name);
  return found == objects_.end() ? nullptr : found->second.first.get();
}

template <typename T>
void Conversation::NamedObjects<T>::Remove(std::string_view name) {
  const auto found = objects_.find(name);
  if (found == objects_.end()) return;
  bytes_ -= found->second.second;
  objects_.erase(found);
}

template <typename T>
void Conversation::NamedObjects<T>::Clear() {
  objects_.clear();
  bytes_ = 0;
}

void Conversation::Run() {
  Ready();
  for (;;) {
    const Message message = NextMessage();
    if (message.type == 'X') return;
    if (std::string_view("QPBDECHSFdcf").find(message.type) == std::string_view::npos)
      Fail(sqlstate::kProtocol, "There is no message of type {}", static_cast<int>(message.type));
    if (awaits_sync_ && message.type != 'S') continue;
    if (message.type == 'Q' || message.type == 'E') ++channel_.traffic().queries;
    const bool ends_batch = message.type == 'Q' || message.type == 'S' || message.type == 'F';
    const bool is_lone_write = StartsWrite(message) && SyncFollows();
    try {
      const Canceller::Busy busy(canceller_, session_);
      Handle(message, is_lone_write);
    } catch (const Error& error) {
      const bool is_stale = dynamic_cast<const ResultTypeChanged*>(&error) != nullptr;
      running_.reset();  // its remaining rows cannot be fetched
      channel_.PutError("ERROR", batch_.Abort(error), is_stale ? "RevalidateCachedQuery" : nullptr);
      awaits_sync_ = true;
      if (!ends_batch) channel_.Flush();
    }
    if (std::exchange(replaces_session_, false)) session_ = connect_();
    ends_batch ? Ready() : channel_.FlushIfFull();
  }
}

Message Conversation::NextMessage() {
  if (read_ahead_.empty()) return channel_.Receive(limits::kMessageBytes, After(idle_ms_));
  Message message = std::move(read_ahead_.front());
  read_ahead_.pop_front();
  return message;
}

bool Conversation::StartsWrite(const Message& message) const {
  if (message.type != 'E' || session_.in_transaction()) return false;
  const Portal* portal = portals_.Find(message.body.substr(0, message.body.find('\0')));
  if (portal == nullptr || portal->result) return false;
  const std::optional<Prepared>& prepared = portal->statement->prepared();
  return prepared && prepared->effect() == Effect::kRows;
}

// A client cannot expect a reply until it has sent Flush or Sync, so until then it is safe to wait
// for more messages.
bool Conversation::SyncFollows() {
  constexpr size_t kMaxReadAhead = 4;  // drivers may close the portal and the statement, and flush
  bool may_wait = true;
  for (size_t i = 0; i < kMaxReadAhead; ++i) {
    if (i == read_ahead_.size()) {
      if (!may_wait && !channel_.has_unread()) return false;
      read_ahead_.push_back(channel_.Receive(limits::kMessageBytes, After(idle_ms_)));
    }
    const char type = read_ahead_[i].type;
    if (type != 'C' && type != 'H') return type == 'S';
    may_wait &= type != 'H';
  }
  return false;
}

void Conversation::Handle(const Message& message, bool is_last) {
  pgwire::WireReader reader(message.body);
  switch (message.type) {
    case 'Q':
      return Query(reader);
    case 'P':
      return Parse(reader);
    case 'B':
      return Bind(reader);
    case 'D':
      return Describe(reader);
    case 'E':
      return Execute(reader, is_last);
    case 'C':
      return Close(reader);
    case 'H':
      return channel_.Flush();
    case 'S':
      return CommitBatch();
    case 'F':
      Fail(sqlstate::kUnsupported, "Functions are called with SELECT, and not by OID");
    default:
      return;  // the rest of a COPY that was refused
  }
}

void Conversation::CommitBatch() {
  for (const std::string& warning : batch_.Commit()) channel_.PutNotice(warning, true);
}

void Conversation::Ready() {
  constexpr std::array kReported = {"application_name",
                                    "client_encoding",
                                    "DateStyle",
                                    "default_transaction_read_only",
                                    "in_hot_standby",
                                    "integer_datetimes",
                                    "IntervalStyle",
                                    "is_superuser",
                                    "server_encoding",
                                    "server_version",
                                    "standard_conforming_strings",
                                    "TimeZone"};
  awaits_sync_ = false;
  if (!session_.in_transaction()) portals_.Clear();
  std::string& out = channel_.out();
  for (const char* name : kReported) {
    const std::string value = session_.Setting(name).value();
    const auto [last, is_new] = reported_.try_emplace(name);
    if (std::exchange(last->second, value) == value && !is_new) continue;
    pgwire::PutMessage(out, 'S', [&] {
      pgwire::PutText(out, name);
      pgwire::PutText(out, value);
    });
  }
  const char status = batch_.is_aborted() ? 'E' : session_.in_transaction() ? 'T' : 'I';
  pgwire::PutMessage(out, 'Z', [&] { out += status; });
  channel_.Flush();
}

Session& Conversation::FreeSession() {
  if (const auto portal = std::exchange(running_, {}).lock()) portal->result->Keep();
  canceller_.Check();
  return session_;
}

void Conversation::CheckNotAborted(const PreparedStatement& statement) const {
  if (statement.prepared()) batch_.CheckNotAborted(*statement.prepared());
}

void Conversation::ApplyDeallocateOrDiscard(const Result& result, bool is_alone) {
  const std::vector<SqlToken> words = TokenizeSql(result.statement(), 3);
  if (words.size() < 2 || !(words[0].Is("DEALLOCATE") || words[0].Is("DISCARD"))) return;
  const SqlToken& name = words[words[1].Is("PREPARE") && words.size() > 2 ? 2 : 1];
  // The session is replaced after this message, which would lose any other statement's effects.
  if (words[0].Is("DISCARD") && (session_.in_transaction() || !is_alone))
    Fail(sqlstate::kInTransaction, "DISCARD ALL must come alone, and outside a transaction");
  replaces_session_ |= words[0].Is("DISCARD");
  name.Is("ALL") ? statements_.Clear() : statements_.Remove(name.Name());
}

void Conversation::Query(pgwire::WireReader& reader) {
  const std::string_view sql = reader.Text();
  reader.End();
  statements_.Remove("");
  portals_.Remove("");
  bool is_empty = true;
  FreeSession();
  batch_.ExecuteScript(sql, [&](Result& result, bool is_last) {
    ApplyDeallocateOrDiscard(result, std::exchange(is_empty, false) && is_last);
    if (!result.columns().empty()) PutRowDescription(channel_, result.columns(), {});
    const int64_t rows = SendRows(channel_, result, {}, 0);
    // A client expects the last statement's completion or an error, and never both.
    if (is_last) CommitBatch();
    PutCompletion(channel_, result, rows);
  });
  if (!is_empty) return;
  CommitBatch();
  pgwire::PutMessage(channel_.out(), 'I');
}

void Conversation::Parse(pgwire::WireReader& reader) {
  const size_t bytes = reader.remaining();
  const std::string_view name = reader.Text();
  const std::string_view sql = reader.Text();
  std::vector<pgwire::Oid> types(reader.Get<uint16_t>());
  for (pgwire::Oid& type : types) type = reader.Get<pgwire::Oid>();
  reader.End();
  if (name.empty()) statements_.Remove(name);
  auto statement = std::make_shared<PreparedStatement>(session_, sql, std::move(types));
  CheckNotAborted(*statement);
  statements_.Add(name, std::move(statement), bytes);
  pgwire::PutMessage(channel_.out(), '1');
}

void Conversation::Bind(pgwire::WireReader& reader) {
  const size_t bytes = reader.remaining();
  const std::string_view name = reader.Text();
  const auto portal = std::make_shared<Portal>(statements_.Get(reader.Text()));
  const std::vector<Argument> arguments = ReadArguments(reader);
  portal->formats = ReadFormats(reader);
  reader.End();
  CheckNotAborted(*portal->statement);
  if (name.empty()) portals_.Remove(name);
  if (portal->statement->NeedsTypes(arguments)) portal->statement->InferTypes(FreeSession());
  canceller_.Check();
  portal->values = portal->statement->Read(arguments);
  portals_.Add(name, portal, bytes);
  pgwire::PutMessage(channel_.out(), '2');
}

void Conversation::Describe(pgwire::WireReader& reader) {
  const auto [is_statement, name] = ReadTarget(reader);
  is_statement ? DescribeStatement(*statements_.Get(name)) : DescribePortal(portals_.Get(name));
}

void Conversation::DescribeStatement(PreparedStatement& statement) {
  CheckNotAborted(statement);
  statement.InferTypes(FreeSession());
  const std::vector<Column> columns = statement.Describe(FreeSession());
  std::string& out = channel_.out();
  pgwire::PutMessage(out, 't', [&] {
    pgwire::Put<uint16_t>(out, statement.oids().size());
    for (const pgwire::Oid type : statement.oids()) pgwire::Put(out, type);
  });
  PutRowDescription(channel_, columns, {});
  statement.described = SignatureOf(columns);
}

void Conversation::DescribePortal(const std::shared_ptr<Portal>& portal) {
  PreparedStatement& statement = *portal->statement;
  CheckNotAborted(statement);
  const std::optional<Prepared>& prepared = statement.prepared();
  // Starting a query changes nothing, and saves binding it twice.
  if (prepared && prepared->effect() == Effect::kNone) Start(portal, false);
  std::vector<Column> columns;
  if (portal->result) {
    columns = portal->result->columns();
  } else if (prepared && !statement.ends_transaction()) {
    columns = FreeSession().Describe(*prepared, portal->values, statement.types(portal->values));
  }
  PutRowDescription(channel_, columns, portal->formats);
  statement.described = portal->described = SignatureOf(columns);
}

void Conversation::Start(const std::shared_ptr<Portal>& portal, bool is_last) {
  if (portal->result) return;
  const PreparedStatement& statement = *portal->statement;
  if (statement.ends_transaction()) running_.reset();  // its remaining rows cannot be fetched
  FreeSession();
  const bool is_first = batch_.is_empty();
  portal->result = batch_.Execute(*statement.prepared(), portal->values,
                                  statement.types(portal->values), is_last);
  running_ = portal;
  ApplyDeallocateOrDiscard(*portal->result, is_first);
}

void Conversation::Execute(pgwire::WireReader& reader, bool is_last) {
  const std::string_view name = reader.Text();
  const std::shared_ptr<Portal> portal = portals_.Get(name);
  const auto max_rows = reader.Get<int32_t>();
  reader.End();
  if (!portal->statement->prepared()) return pgwire::PutMessage(channel_.out(), 'I');
  CheckNotAborted(*portal->statement);
  try {
    Start(portal, is_last);
    Result& result = *portal->result;
    const auto& described = portal->described ? portal->described : portal->statement->described;
    if (described && *described != SignatureOf(result.columns())) throw ResultTypeChanged();
    const int64_t rows = SendRows(channel_, result, portal->formats, max_rows);
    max_rows > 0 && rows == max_rows ? pgwire::PutMessage(channel_.out(), 's')
                                     : PutCompletion(channel_, result, rows);
  } catch (const Error&) {
    portals_.Remove(name);  // or another Execute would report that the rows had ended
    throw;
  }
}

void Conversation::Close(pgwire::WireReader& reader) {
  const auto [is_statement, name] = ReadTarget(reader);
  is_statement ? statements_.Remove(name) : portals_.Remove(name);
  pgwire::PutMessage(channel_.out(), '3');
}

}  // namespace tarn::server
