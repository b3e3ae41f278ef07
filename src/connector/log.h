#pragma once

#include <memory>
#include <span>

#include "connector/source_table.h"

// Reads a source database's log of committed changes.
namespace tarn::connector {

// A point in the log. A transaction is before a point if its own position is lower.
using Position = uint64_t;

// A committed transaction.
struct Transaction {
  bool operator==(const Transaction&) const = default;

  Position position = 0;
  uint64_t id = 0;
  int64_t commit_micros = 0;  // Since 1970, by the source's clock.
};

// An insert, an update or a delete. The cells are in the order of a RowLayout's names.
struct RowChange {
  enum Kind : uint8_t { kInsert, kUpdate, kDelete };

  Kind kind = kInsert;
  // Has values only in the layout's identity. Empty for an insert, and for an update that kept the
  // identity.
  std::vector<Cell> before;
  std::vector<Cell> after;  // Empty for a delete.
};

// The columns that one part had when some of its changes were logged. Each connector adds what it
// needs to decode those changes. Thread-safe.
class RowLayout {
 public:
  virtual ~RowLayout() = default;

  PartId part = 0;
  std::vector<std::string> names;
  std::vector<bool> identity;  // For each column, whether RowChange::before may have its value.
};

// Decodes the changes that the log gave with one layout. Not thread-safe.
class RowDecoder {
 public:
  virtual ~RowDecoder() = default;

  // The cells last as long as `change`, and until the next call.
  virtual void Decode(std::string_view change, RowChange& out) = 0;

  std::vector<ColumnId> ids;  // For each of the layout's columns.
};

// Receives the log's transactions, whole and in the order of their commits.
class LogListener {
 public:
  virtual ~LogListener() = default;

  virtual void Begin(const Transaction& transaction) = 0;
  virtual void Change(const std::shared_ptr<const RowLayout>& layout, std::string_view change) = 0;
  virtual void Truncate(std::span<const PartId> parts) = 0;
  // Says that the transaction may have changed rows of a part, or of kEveryPart, in a way that the
  // log does not show. `reason` is a sentence about the table, without its full stop.
  virtual void Invalidate(PartId part, const std::string& reason) = 0;
  // Says that every transaction before `position` has been given, and that none is half given.
  virtual void Reach(Position position) = 0;
};

// Listens to a log that is read only to find out where it leads.
class IgnoringListener : public LogListener {
 public:
  void Begin(const Transaction&) override {}
  void Change(const std::shared_ptr<const RowLayout>&, std::string_view) override {}
  void Truncate(std::span<const PartId>) override {}
  void Invalidate(PartId, const std::string&) override {}
  void Reach(Position) override {}
};

// How far a replica has read the log, and which log that was.
struct Progress {
  Position position = 0;
  Transaction last;    // The last transaction before `position`. All zeros if there was none.
  std::string origin;  // JSON that only the connector reads.
};

// An open stream of the log. Not thread-safe, apart from OriginAt.
class Log {
 public:
  virtual ~Log() = default;

  // Gives `listener` the next message, if one comes within `wait_ms`.
  virtual void Read(LogListener& listener, int wait_ms) = 0;
  // False while the source holds up its own users' work until more has been read.
  virtual bool may_pause() const = 0;
  // Lets the source discard the log before `durable`, and asks how far the log has been sent. The
  // source hangs up unless this is called every second or so.
  virtual void Report(Position durable) = 0;
  // Returns Progress::origin as of `position`, if that moves with the log. `position` must be from
  // the listener's last Reach that has returned, and no later Reach may return during the call.
  virtual std::optional<std::string> OriginAt(Position) { return std::nullopt; }
  // Ends the stream, once the source has had the last report.
  virtual void Close() = 0;
};

}  // namespace tarn::connector
