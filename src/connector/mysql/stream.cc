#include "connector/mysql/stream.h"

#include "base/ids.h"
#include "base/text.h"

namespace tarn::connector::mysql {
namespace {

constexpr uint32_t kFirstOffset = 4;

// The server ends an older stream that has the same id, so each stream has its own.
uint32_t RandomServerId() { return static_cast<uint32_t>(RandomPositive()) | uint32_t{1} << 31; }

std::string RequestByOffset(const std::string& file, uint32_t offset, bool is_mariadb) {
  constexpr uint16_t kSendsAnnotations = 0x2;
  std::string command = "\x12";
  AppendLittle(command, offset);
  AppendLittle<uint16_t>(command, is_mariadb ? kSendsAnnotations : 0);
  AppendLittle(command, RandomServerId());
  return command + file;
}

std::string RequestByGtids(const GtidSet& gtids) {
  constexpr uint16_t kHasGtids = 0x4;
  const std::string encoded = gtids.Encode();
  std::string command = "\x1E";
  AppendLittle(command, kHasGtids);
  AppendLittle(command, RandomServerId());
  AppendLittle<uint32_t>(command, 0);  // The length of a file's name.
  AppendLittle<uint64_t>(command, kFirstOffset);
  AppendLittle(command, static_cast<uint32_t>(encoded.size()));
  return command + encoded;
}

}  // namespace

void FailInUse() {
  Fail(sqlstate::kInUse, "Another process is reading the source's log for this replica");
}

void CheckLogReaches(const std::map<int64_t, LogFile>& files, const Coordinates& place) {
  const auto file = files.find(place.file);
  if (place.file > files.rbegin()->first ||
      (file != files.end() && file->second.size < place.offset)) {
    Fail(sqlstate::kLogGap,
         "The source's log has lost transactions that the replica has read, as after a restore or "
         "a reset");
  }
}

Stream::Stream(Server& server, const Checkpoint& start, const Scope& scope,
               std::shared_ptr<Charsets> charsets, Purpose purpose)
    : connection_(server.access()),
      decoder_(start, scope, std::move(charsets), /*skips_rows=*/purpose == kLineage) {
  // One name can lead to several servers.
  if (ReadServerId(connection_) != server.id())
    connection_.channel().FailLost("another server has answered");
  if (purpose == kReplica) Lock(server.access().replica_id);
  // The heartbeat says how far an idle log has come. Its period is in nanoseconds.
  connection_.Query(R"(
      SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',
          @master_heartbeat_period = 100000000, @source_heartbeat_period = 100000000,
          @mariadb_slave_capability = 4)");
  Request(server, start);
}

// The server takes a moment to notice that the last reader has died.
void Stream::Lock(const std::string& replica_id) {
  if (connection_.QueryValue(Format("SELECT get_lock({}, 5)", LockNameOf(replica_id))) != "1")
    FailInUse();
}

// Asked for an offset, the server need not search its files, and can go back to an XA transaction.
// GTIDs serve where the offset's file is gone, or was another server's.
void Stream::Request(Server& server, const Checkpoint& start) {
  const std::map<int64_t, LogFile> files = server.ListFiles();
  CheckLogReaches(files, start.numbering.CoordinatesOf(start.position));
  const auto is_usable = [&](Position position) {
    const Coordinates place = start.numbering.CoordinatesOf(position);
    return position != 0 && position >= start.ordered_from && files.contains(place.file) &&
           place.offset <= UINT32_MAX;
  };
  const Position from = is_usable(start.oldest_prepare) ? start.oldest_prepare : start.position;
  if (is_usable(from)) {
    const Coordinates place = start.numbering.CoordinatesOf(from);
    return connection_.StartStream(
        RequestByOffset(files.at(place.file).name, place.offset, connection_.is_mariadb()));
  }
  if (!server.ReadExecuted().Includes(start.gtids)) {
    Fail(sqlstate::kLogGap,
         "{} lacks transactions that the replica has, as after a failover or a restore. The "
         "replica has {}",
         connection_.uri(), start.gtids.Print());
  }
  if (!connection_.is_mariadb()) return connection_.StartStream(RequestByGtids(start.gtids));
  connection_.Query(Format("SET @slave_connect_state = {}, @slave_gtid_strict_mode = 1",
                           TextLiteral(start.gtids.Print())));
  connection_.StartStream(RequestByOffset("", kFirstOffset, /*is_mariadb=*/true));
}

void Stream::Read(LogListener& listener, int wait_ms) {
  constexpr int64_t kPatienceMs = 600'000;
  constexpr int kLogError = 1236;
  Channel& channel = connection_.channel();
  do {
    const std::optional<std::string_view> packet = channel.Read(wait_ms);
    silent_ms_ = packet ? 0 : silent_ms_ + wait_ms;
    if (silent_ms_ > kPatienceMs) channel.FailLost("the server has stopped sending its log");
    if (!packet) return;
    try {
      ServerError::Check(channel, *packet);
      if (!packet->starts_with('\0')) channel.FailLost("the server has ended its log");
      decoder_.Decode(packet->substr(1), listener);
    } catch (const ServerError& error) {
      // Later in the stream, the same code may pass. The next connection will tell.
      if (error.code == kLogError && !decoder_.has_started())
        throw Error(sqlstate::kLogGap, error.message());
      throw;
    } catch (const Error& error) {
      if (error.sqlstate() != sqlstate::kCorrupt) throw;
      Fail(sqlstate::kLogGap, "The log of {} cannot be read: {}", connection_.uri(),
           error.message());
    }
  } while (decoder_.is_in_transaction());
}

Checkpoint Stream::SkipTo(Position position) {
  for (IgnoringListener nobody; decoder_.position() < position;) Read(nobody, /*wait_ms=*/100);
  return decoder_.CheckpointAt(decoder_.position());
}

}  // namespace tarn::connector::mysql
