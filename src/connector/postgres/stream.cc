#include "connector/postgres/stream.h"

#include "base/time.h"
#include "connector/postgres/pgoutput.h"
#include "encoding/pgwire/message.h"

namespace tarn::connector::postgres {
namespace {

// A server that is restored from a copy of its files keeps its identifier, its timeline and the
// slot, and uses the same positions again. So the part of the log that the replica has read, and
// that the slot still has, is read again, and must hold just the replica's last transaction.
class ReplayCheck final : public IgnoringListener {
 public:
  ReplayCheck(const Progress& progress, Position confirmed)
      : progress_(progress),
        awaits_last_(progress.last.position != 0 && progress.last.position >= confirmed) {}

  // Whether the log has come to the replica's position.
  bool is_done() const { return is_done_; }
  void ForwardTo(LogListener& listener) { listener_ = &listener; }

  void Begin(const Transaction& transaction) override {
    if (transaction.position >= progress_.position) {
      Reach(progress_.position);
      return listener_->Begin(transaction);
    }
    if (!std::exchange(awaits_last_, false) || transaction != progress_.last) FailRestored();
  }
  void Reach(Position position) override {
    if (position < progress_.position) return;
    if (awaits_last_) FailRestored();
    is_done_ = true;
    listener_->Reach(position);
  }

 private:
  [[noreturn]] void FailRestored() const {
    Fail(sqlstate::kLogGap,
         "The source's log before {} is not the one that the replica has read, as after a restore",
         FormatLsn(progress_.position));
  }

  const Progress progress_;
  bool awaits_last_;
  bool is_done_ = false;
  LogListener* listener_ = nullptr;
};

[[noreturn]] void FailIncomplete(std::string_view cause) {
  Fail(sqlstate::kLogGap, "The source has left out changes: {}", cause);
}

// From version 18, the server only warns if it cannot find the publication.
void CheckNoWarning(const std::string& warning) {
  if (!warning.empty()) FailIncomplete(warning);
}

class SlotStream final : public Log {
 public:
  SlotStream(std::unique_ptr<Connection> connection, StreamRequest request,
             std::unique_ptr<Backlog> backlog)
      : connection_(std::move(connection)),
        request_(std::move(request)),
        backlog_(std::move(backlog)),
        check_(request_.progress, request_.confirmed) {
    if (!backlog_) Start(request_.start());
  }

  void Read(LogListener& given, int wait_ms) override {
    check_.ForwardTo(given);
    LogListener& listener = check_.is_done() ? given : check_;
    backlog_ ? ReadBacklog(listener, wait_ms) : ReadStream(listener, wait_ms);
  }

  bool may_pause() const override { return !backlog_ || !backlog_->is_in_step(); }

  void Report(Position durable) override {
    if (!check_.is_done()) durable = 0;
    if (!backlog_) return Reply(durable, durable, /*asks=*/true);
    if (durable <= request_.confirmed) return;
    const std::string advance = Format("SELECT pg_replication_slot_advance({}, '{}')",
                                       QuoteText(request_.slot), FormatLsn(durable));
    // The slot retains the log from its restart position. One call moves that position only to the
    // first possible place in the newly confirmed log. A second call moves it to the last.
    UseSlot(advance);
    UseSlot(advance);
    request_.confirmed = durable;
    backlog_->NoteSlotPosition(durable);
  }

  void Close() override {
    constexpr int kPatienceMs = 2'000;
    if (backlog_) return;
    connection_->EndCopy();
    for (const int64_t start_ms = NowMillis(); NowMillis() - start_ms < kPatienceMs;) {
      if (!connection_->ReadCopy(/*wait_ms=*/50)) return;
    }
  }

 private:
  void UseSlot(const std::string& sql) try {
    // Until the stream holds the slot, another process can drop it or move it.
    connection_->Query(sql);
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kNoObject && error.sqlstate() != sqlstate::kBadState) throw;
    Fail(sqlstate::kLogGap, "The replication slot has been dropped, moved or invalidated. {}",
         error.message());
  }

  void Start(Position position) {
    UseSlot(Format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {})",
                   QuoteName(request_.slot), FormatLsn(position),
                   QuoteText(QuoteName(request_.publication))));
  }

  void ReadBacklog(LogListener& listener, int wait_ms) {
    const std::optional<std::string_view> message = backlog_->Read(wait_ms);
    CheckNoWarning(backlog_->plugin_warning());
    if (message && !message->empty()) return decoder_.Decode(*message, listener);
    const Position position = backlog_->position();
    if (!decoder_.is_in_transaction()) listener.Reach(position);
    if (message) return;
    Start(position);
    if (backlog_->FindSlotPosition() > std::max(position, request_.progress.position)) {
      Fail(sqlstate::kLogGap, "The replication slot {} has been moved ahead of the tables",
           request_.slot);
    }
    backlog_.reset();
  }

  void ReadStream(LogListener& listener, int wait_ms) {
    const std::optional<std::span<char>> message = ReadMessage(wait_ms);
    if (!message) Fail(sqlstate::kConnectionFailed, "The source has ended the stream of its log");
    CheckNoWarning(connection_->plugin_warning());
    if (message->empty()) return;
    pgwire::WireReader reader({message->data(), message->size()});
    const char type = reader.Get<char>();
    if (type == 'w') {
      reader.Take(2 * sizeof(Position) + sizeof(int64_t));  // Skips two positions and the time.
      return decoder_.Decode(reader.Take(reader.remaining()), listener);
    }
    if (type != 'k') reader.Malformed("it is neither data nor a keepalive");
    const auto sent = reader.Get<Position>();
    if (!decoder_.is_in_transaction()) listener.Reach(sent);
    reader.Take(sizeof(int64_t));
    // A server that is shutting down waits for its log to be flushed here or, if the reply names no
    // flushed position, only to be received. So this reply lets it stop, and releases no log.
    if (reader.Get<uint8_t>() != 0) Reply(/*received=*/sent, /*durable=*/0, /*asks=*/false);
  }

  // The server fails at the same place each time, if it cannot convert a value to UTF-8 or, before
  // version 18, if the publication was missing when a change was made.
  std::optional<std::span<char>> ReadMessage(int wait_ms) try {
    // A reader that waits on the socket is woken for each message, at the server's cost too.
    return connection_->ReadCopy(wait_ms, /*gather_ms=*/2);
  } catch (const Error& error) {
    if (error.sqlstate() == sqlstate::kNoObject) FailIncomplete(error.message());
    if (!error.sqlstate().starts_with("22")) throw;
    Fail(sqlstate::kLogGap, "The source cannot send a value in its log. {}", error.message());
  }

  // Zero says nothing of a position. If `asks`, the server answers with a keepalive.
  void Reply(Position received, Position durable, bool asks) {
    std::string message = "r";
    for (const Position position : {received, durable, durable}) pgwire::Put(message, position);
    pgwire::Put(message, int64_t{0});  // The time, which the server only shows.
    pgwire::Put(message, static_cast<uint8_t>(asks));
    connection_->WriteCopy(message);
  }

  const std::unique_ptr<Connection> connection_;
  StreamRequest request_;
  std::unique_ptr<Backlog> backlog_;  // Null once the stream has started.
  PgOutput decoder_;
  ReplayCheck check_;
};

}  // namespace

std::unique_ptr<Log> OpenStream(std::unique_ptr<Connection> replication, StreamRequest request,
                                std::unique_ptr<Backlog> backlog) {
  return std::make_unique<SlotStream>(std::move(replication), std::move(request),
                                      std::move(backlog));
}

}  // namespace tarn::connector::postgres
