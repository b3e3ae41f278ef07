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

// The simple and the extended query protocol, with one client that has logged in.
class Conversation {
 public:
  Conversation(Channel& channel, Canceller& canceller, int64_t idle_ms,
               std::function<Session()> connect)
      : channel_(channel),
        canceller_(canceller),
        idle_ms_(idle_ms),
        connect_(std::move(connect)),
        session_(connect_()) {}

  // Returns when the client says goodbye. An Error that it throws is one that ends the connection.
  void Run();

 private:
  // A statement with its values, and then its result.
  struct Portal {
    std::shared_ptr<Statement> statement;
    std::vector<Datum> values;
    Formats formats;
    std::optional<Result> result;
    std::optional<Shape> told;  // as in Statement
  };

  // By name, within the limits on how much a client may have us keep.
  template <typename T>
  class Named {
   public:
    Named(const char* kind, std::string_view missing, std::string_view taken)
        : kind_(kind), missing_(missing), taken_(taken) {}

    void Add(std::string_view name, std::shared_ptr<T> object, size_t bytes);
    std::shared_ptr<T> Get(std::string_view name) const;
    // Null if there is none.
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
  // Whether the batch has no more statements, as far as that can be known without a reply.
  bool SyncFollows();

  void Handle(const Message& message, bool is_last);
  void Query(pgwire::Reader& reader);
  void Parse(pgwire::Reader& reader);
  void Bind(pgwire::Reader& reader);
  void Describe(pgwire::Reader& reader);
  void DescribeStatement(Statement& statement);
  void DescribePortal(const std::shared_ptr<Portal>& portal);
  void Execute(pgwire::Reader& reader, bool is_last);
  void Close(pgwire::Reader& reader);
  void CommitBatch();
  void Ready();

  void CheckNotAborted(const Statement& statement) const;
  void Start(const std::shared_ptr<Portal>& portal, bool is_last);
  // The session has one result at a time, so this puts by the rows that a portal has yet to send.
  Session& FreeSession();
  // For DEALLOCATE and DISCARD, which are about what we keep.
  void Forget(const Result& result, bool is_alone);

  Channel& channel_;
  Canceller& canceller_;
  const int64_t idle_ms_;
  const std::function<Session()> connect_;
  Session session_;
  Session::Batch batch_{session_};
  std::deque<Message> read_ahead_;
  Named<Statement> statements_{"prepared statement", sqlstate::kNoStatement,
                               sqlstate::kStatementExists};
  Named<Portal> portals_{"portal", sqlstate::kNoPortal, sqlstate::kPortalExists};
  std::weak_ptr<Portal> running_;
  std::map<std::string, std::string> reported_;
  bool awaits_sync_ = false;
  bool starts_afresh_ = false;
};

}  // namespace tarn::server
