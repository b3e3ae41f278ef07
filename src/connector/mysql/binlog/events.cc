#include "connector/mysql/binlog/events.h"

#include <algorithm>

#include "base/compression.h"
#include "base/text.h"

namespace tarn::connector::mysql {
namespace {

constexpr size_t kChecksumBytes = 4;
constexpr size_t kUuidBytes = 16;
constexpr size_t kSizeOffset = 9;  // In an event's header.

// In MySQL's newer encoding, the low ones of an integer's first byte count its further bytes.
uint64_t TakeVariable(ByteReader& reader) {
  const auto first = reader.Little<uint8_t>();
  const int more = std::countr_one(first);
  const uint64_t rest = TakeLittle(reader, more);
  return more == 8 ? rest : (rest << 8 | first) >> (more + 1);
}

// Each variable has a code, and no length. So reading ends at one that is not known here.
void ReadStatus(ByteReader status, QueryEvent& query) {
  constexpr std::pair<uint8_t, size_t> kSkipped[] = {{0, 4}, {3, 4}, {7, 2},
                                                     {8, 2}, {9, 8}, {10, 4}};
  while (!status.done()) {
    const auto code = status.Little<uint8_t>();
    const auto* skipped = std::ranges::find(kSkipped, code, &std::pair<uint8_t, size_t>::first);
    if (skipped != std::end(kSkipped)) {
      status.Take(skipped->second);
    } else if (code == 1) {
      query.sql_mode = status.Little<uint64_t>();
    } else if (code == 4) {
      query.collation = ByteReader(status.Take(6)).Little<uint16_t>();
    } else if (code == 5 || code == 6 || code == 11) {
      for (int texts = code == 11 ? 2 : 1; texts > 0; --texts)
        status.Take(status.Little<uint8_t>());
    } else {
      constexpr uint8_t kTooMany = 254;
      const auto count = code == 12 ? status.Little<uint8_t>() : kTooMany;
      if (count < kTooMany) query.changed_schemas.emplace();
      while (count < kTooMany && query.changed_schemas->size() < count)
        query.changed_schemas->emplace_back(TakeTerminated(status));
      return;
    }
  }
}

}  // namespace

Event Event::Parse(std::string_view bytes, bool has_checksum) {
  ByteReader reader(bytes);
  Event event{.seconds = reader.Little<uint32_t>(),
              .type = reader.Little<uint8_t>(),
              .server_id = reader.Little<uint32_t>(),
              .size = reader.Little<uint32_t>(),
              .end = reader.Little<uint32_t>(),
              .flags = reader.Little<uint16_t>()};
  if (event.size != bytes.size()) Fail(sqlstate::kCorrupt, "an event has the wrong length");
  has_checksum &= event.type != kFormatDescription;
  event.body = reader.Take(reader.remaining() - (has_checksum ? kChecksumBytes : 0));
  if (has_checksum &&
      reader.Little<uint32_t>() != Crc32(bytes.substr(0, bytes.size() - kChecksumBytes)))
    Fail(sqlstate::kCorrupt, "an event has the wrong checksum");
  return event;
}

bool Event::has_rows() const {
  return (type >= kWriteRowsV1 && type <= kDeleteRowsV1) ||
         (type >= kWriteRows && type <= kDeleteRows) || type == kPartialUpdateRows ||
         (type >= kCompressedWriteRowsV1 && type <= kCompressedDeleteRows);
}

bool Event::is_ignorable() const {
  constexpr uint16_t kIgnorableFlag = 0x80;
  // These mark a server's stop, give a statement its variables or its file, repeat a statement's
  // text, list earlier transactions, and serve group replication, recovery and encryption.
  constexpr uint8_t kIgnorable[] = {3,  5,  9,  11, 13,  14,  17,  28,
                                    29, 35, 36, 37, 160, 161, 163, 164};
  return (flags & kIgnorableFlag) != 0 || std::ranges::count(kIgnorable, type) > 0;
}

bool AnnouncesChecksums(const Event& format_description) {
  ByteReader body(format_description.body);
  body.Take(body.remaining() - kChecksumBytes - 1);
  return body.Little<uint8_t>() == 1;
}

void GtidEvent::SetSource(std::string_view uuid, std::string_view tag) {
  gtid.server_id.reset();
  if (raw_source_.starts_with(uuid) && std::string_view(raw_source_).substr(kUuidBytes) == tag)
    return;
  if (tag.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") != tag.npos ||
      (!tag.empty() && IsDigit(tag[0])))
    Fail(sqlstate::kCorrupt, "a GTID has a malformed tag");
  raw_source_.assign(uuid).append(tag);
  gtid.source = FormatUuid(uuid) + (tag.empty() ? "" : ":") + std::string(tag);
}

// The fields come in order, each after its number.
void GtidEvent::ParseTagged(ByteReader body) {
  enum Field : uint8_t { kUuid = 1, kNumber = 2, kTag = 3, kCommitTime = 6 };
  for (int i = 0; i < 3; ++i)
    TakeVariable(body);  // Skips the version, the size and a field's number.
  std::string uuid;
  std::string_view tag;
  for (uint64_t field = 0; field < kCommitTime;) {
    field = TakeVariable(body);
    const uint64_t value = TakeVariable(body);
    if (field == kUuid) uuid.assign(1, static_cast<char>(value));
    while (field == kUuid && uuid.size() < kUuidBytes)
      uuid += static_cast<char>(TakeVariable(body));
    if (field == kNumber) gtid.number = value >> 1;  // The low bit is a sign.
    if (field == kTag) tag = body.Take(value);
    if (field == kCommitTime) commit_micros = static_cast<int64_t>(value);
  }
  SetSource(ByteReader(uuid).Take(kUuidBytes), tag);
}

void GtidEvent::ParseMariadb(const Event& event) {
  enum Flag : uint8_t { kStandalone = 1, kHasCommitId = 2, kPreparesXa = 64, kEndsXa = 128 };
  enum ExtraFlag : uint8_t { kStartsAlter = 2, kRollsBackAlter = 8 };
  ByteReader body(event.body);
  gtid.number = body.Little<uint64_t>();
  gtid.source = std::to_string(body.Little<uint32_t>());
  gtid.server_id = event.server_id;
  raw_source_.clear();
  const auto flags = body.Little<uint8_t>();
  has_begun = (flags & kStandalone) == 0;
  prepares_xa = (flags & kPreparesXa) != 0;
  if ((flags & kHasCommitId) != 0) body.Take(sizeof(uint64_t));
  if ((flags & (kPreparesXa | kEndsXa)) == 0 && !body.done())
    is_without_effect = (body.Little<uint8_t>() & (kStartsAlter | kRollsBackAlter)) != 0;
}

void GtidEvent::Parse(const Event& event) {
  commit_micros = int64_t{event.seconds} * 1'000'000;
  has_begun = prepares_xa = is_without_effect = false;
  if (event.type == Event::kMariadbGtid) return ParseMariadb(event);
  ByteReader body(event.body);
  if (event.type == Event::kTaggedGtid) {
    ParseTagged(body);
  } else {
    constexpr size_t kClockBytes = 17;
    constexpr size_t kTimeBytes = 7;
    body.Take(1);
    SetSource(body.Take(kUuidBytes), "");
    gtid.number = body.Little<uint64_t>();
    if (body.remaining() >= kClockBytes + kTimeBytes) {
      body.Take(kClockBytes);
      commit_micros =
          static_cast<int64_t>(TakeLittle(body, kTimeBytes) & ((uint64_t{1} << 55) - 1));
    }
  }
  if (gtid.number < 1 || gtid.number > INT64_MAX)
    Fail(sqlstate::kCorrupt, "a GTID has no valid number");
}

QueryEvent QueryEvent::Parse(const Event& event) {
  ByteReader body(event.body);
  body.Take(8);  // Skips the session's id, and the statement's duration.
  const auto schema_size = body.Little<uint8_t>();
  QueryEvent query{.has_failed = body.Little<uint16_t>() != 0};
  const auto status_size = body.Little<uint16_t>();
  if (event.type == Event::kExecuteLoad) body.Take(13);  // Skips what describes the file.
  const std::string_view status = body.Take(status_size);
  const std::string_view schema = body.Take(schema_size + 1).substr(0, schema_size);
  const std::string_view sql = TakeRest(body);
  query.sql = event.type == Event::kCompressedQuery ? InflateMariadb(sql, /*is_value=*/false)
                                                    : std::string(sql);
  if (query.sql == "BEGIN") return query;
  query.schema = schema;
  ReadStatus(ByteReader(status), query);
  return query;
}

void UnpackPayload(const Event& payload, const std::function<void(const Event&)>& consume) {
  constexpr uint64_t kMethodField = 2;
  constexpr uint64_t kZstd = 0;
  constexpr size_t kStepBytes = size_t{128} << 10;
  constexpr size_t kMaxEventBytes = size_t{1'100} << 20;
  ByteReader body(payload.body);
  bool is_compressed = true;
  while (const uint64_t field = TakePacked(body)) {
    ByteReader value(TakePackedText(body));
    if (field == kMethodField) is_compressed = TakePacked(value) == kZstd;
  }
  std::string_view packed = TakeRest(body);
  const std::unique_ptr<Decompressor> zstd = Decompressor::ForZstd();
  std::string pending = is_compressed ? "" : std::string(std::exchange(packed, {}));
  for (bool is_over = false; !is_over;) {
    std::span<char> room(Extend(pending, kStepBytes), kStepBytes);
    const bool ends_frame = !is_compressed || zstd->Step(packed, room);
    is_over = packed.empty() && (ends_frame || !room.empty());
    if (is_over && !ends_frame) FailDamagedCompression();
    pending.resize(pending.size() - room.size());
    std::string_view rest = pending;
    while (rest.size() >= Event::kHeaderBytes) {
      const auto size = Load<uint32_t>(rest.data() + kSizeOffset);
      if (size > kMaxEventBytes) Fail(sqlstate::kCorrupt, "an event has the wrong length");
      if (size > rest.size()) break;
      consume(Event::Parse(rest.substr(0, size), /*has_checksum=*/false));
      rest.remove_prefix(size);
    }
    pending.erase(0, pending.size() - rest.size());
  }
  if (!pending.empty()) Fail(sqlstate::kCorrupt, "a compressed transaction ends within an event");
}

// The first byte has the size of the original length, and for a value, whether zlib's header and
// checksum are left out.
std::string InflateMariadb(std::string_view bytes, bool is_value) {
  if (is_value && (bytes.empty() || bytes[0] == '\0'))
    return std::string(bytes.substr(bytes.empty() ? 0 : 1));
  ByteReader reader(bytes);
  const auto header = reader.Little<uint8_t>();
  const uint64_t size = TakeBig(reader, header & 0x7);
  const bool is_wrapped = !is_value || (header & 0x8) == 0;
  reader.Take(is_wrapped ? 2 : 0);
  std::string inflated =
      Inflate(reader.Take(reader.remaining() - (is_wrapped ? kChecksumBytes : 0)));
  if (inflated.size() != size) FailDamagedCompression();
  return inflated;
}

}  // namespace tarn::connector::mysql
