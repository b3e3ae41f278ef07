#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "encoding/pgwire/message.h"
#include "frontend/server/canceller.h"
#include "frontend/server/channel.h"
#include "frontend/server/replies.h"
#include "frontend/server/statement.h"
#include "tarn/batch.h"

namespace tarn::server {

// Runs PostgreSQL's simple and extended query protocols with one client that has logged in. It owns
// the client's session, prepared statements and portals. Only the connection's thread may use it.
class Conversation {
 public:
  // `connect` makes the session. It is called again after DISCARD ALL.
  Conversation(Channel& channel, Canceller& canceller, int64_t idle_ms,
               std::function<Session()> connect)
      : channel_(channel),
        canceller_(canceller),
        idle_ms_(idle_ms),
        connect_(std::move(connect)),
        session_(connect_()) {}

  // Returns when the client sends Terminate. Any Error that it throws must end the connection.
  void Run();

 private:
  // A prepared statement with its parameter values and, once it has started, its result.
  struct Portal {
    std::shared_ptr<PreparedStatement> statement;
    std::vector<Datum> values;
    FormatCodes formats;
    std::optional<Result> result;
    std::optional<ResultSignature> described;  // As in PreparedStatement.
  };

  // Prepared statements or portals by name, with limits on their number and their total size.
  template <typename T>
  class NamedObjects {
   public:
    // `missing` and `taken` are the SQLSTATEs for an unknown name and for a duplicate name.
    NamedObjects(const char* kind, std::string_view missing, std::string_view taken)
        : kind_(kind), missing_(missing), taken_(taken) {}

    void Add(std::string_view name, std::shared_ptr<T> object, size_t bytes);
    std::shared_ptr<T> Get(std::string_view name) const;
    // As Get, but returns null for an unknown name.
    const T* Find(std::string_view name) const;
    void Remove(std::string_view name);
    void Clear();

   private:
    const char* kind_;
    std::string_view missing_;
    std::string_view taken_;
    std::map<std::string, std::pair<std::shared_ptr<T>, size_t>, std::less<>> objects_;
    size_t bytes_ = 0;
  };

  Message NextMessage();
  // Whether the message is an Execute that would open an implicit transaction.
  bool StartsWrite(const Message& message) const;
  // Whether a Sync follows before any other statement, as far as that can be known without replying
  // to the client.
  bool SyncFollows();

  void Handle(const Message& message, bool is_last);
  void Query(pgwire::WireReader& reader);
  void Parse(pgwire::WireReader& reader);
  void Bind(pgwire::WireReader& reader);
  void Describe(pgwire::WireReader& reader);
  void DescribeStatement(PreparedStatement& statement);
  void DescribePortal(const std::shared_ptr<Portal>& portal);
  void Execute(pgwire::WireReader& reader, bool is_last);
  void Close(pgwire::WireReader& reader);
  void CommitBatch();
  // Reports the settings that have changed, and sends ReadyForQuery.
  void Ready();

  void CheckNotAborted(const PreparedStatement& statement) const;
  void Start(const std::shared_ptr<Portal>& portal, bool is_last);
  // Returns the session, ready for another statement. A session streams one result at a time, so
  // the rows that the running portal has yet to send are buffered first.
  Session& FreeSession();
  // If `result` is from DEALLOCATE or DISCARD, applies the statement to the connection's state.
  void ApplyDeallocateOrDiscard(const Result& result, bool is_alone);

  Channel& channel_;
  Canceller& canceller_;
  const int64_t idle_ms_;
  const std::function<Session()> connect_;
  Session session_;
  Session::Batch batch_{session_};
  std::deque<Message> read_ahead_;
  NamedObjects<PreparedStatement> statements_{"prepared statement", sqlstate::kNoStatement,
                                              sqlstate::kStatementExists};
  NamedObjects<Portal> portals_{"portal", sqlstate::kNoPortal, sqlstate::kPortalExists};
  std::weak_ptr<Portal> running_;  // The portal whose result the session is streaming.
  std::map<std::string, std::string> reported_;  // The settings as the client last saw them.
  bool awaits_sync_ = false;                     // After an error, messages are skipped until Sync.
  bool replaces_session_ = false;  // DISCARD ALL replaces the session after the message.
};

}  // namespace tarn::server
