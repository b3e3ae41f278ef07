// Fuzzes what a MySQL or MariaDB server sends: the events of its log, with their statements and
// values.

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/hash.h"
#include "connector/json_patch.h"
#include "connector/mysql/binlog/decoder.h"
#include "connector/mysql/values/image_decoder.h"
#include "connector/text_values.h"
#include "fuzz/targets.h"
#include "support/places.h"

namespace tarn::fuzz {
namespace {

namespace mysql = connector::mysql;

// Has each encoding, under its number.
class EveryCharset final : public mysql::Charsets {
 public:
  std::shared_ptr<const mysql::Charset> Named(const std::string& name) override {
    return OfCollation(name[0]);
  }
  std::shared_ptr<const mysql::Charset> OfCollation(int id) override {
    const auto encoding =
        static_cast<mysql::Charset::Encoding>(id % (mysql::Charset::kGb18030 + 1));
    return std::make_shared<mysql::Charset>(
        mysql::Charset{.encoding = encoding, .multiple = {{0x8140, "x"}}});
  }
};

std::vector<table::Type> NumberTypes() {
  using enum table::TypeId;
  return {{kInt},
          {kLong},
          {kFloat},
          {kDouble},
          {kDate},
          {kTimestamp},
          {.id = kDecimal, .width = 4},
          {.id = kDecimal, .width = 9, .scale = 2}};
}

// Whether a cell that is a number has the value that its text would be read as.
bool Agree(const connector::Cell& cell, const connector::Cell& printed, const table::Type& type) {
  if (cell.kind != connector::Cell::kNumber) return cell.kind == printed.kind;
  const bool is_real = type.id == table::TypeId::kFloat || type.id == table::TypeId::kDouble;
  return connector::ParseValue(printed.text, type) ==
         (is_real ? table::Literal(std::bit_cast<double>(cell.number)) : Int128{cell.number});
}

// Decodes every change as some type or other, and aborts if a promise of LogListener is broken.
class BinlogListener final : public connector::LogListener {
 public:
  void Begin(const connector::Transaction& transaction) override {
    Expect(!std::exchange(is_open_, true) && transaction.position >= reached_);
  }
  void Reach(connector::Position position) override {
    Expect(position >= std::exchange(reached_, position));
    is_open_ = false;
  }
  void Truncate(std::span<const connector::PartId>) override { Expect(is_open_); }
  void Invalidate(connector::PartId, const std::string&) override { Expect(is_open_); }

  void Change(const std::shared_ptr<const connector::RowLayout>& layout,
              std::string_view bytes) override {
    constexpr std::array kTypes = {"int", "uuid", "inet6", "text"};
    Expect(is_open_);
    const auto& images = static_cast<const mysql::RowImages&>(*layout);
    mysql::Details details;
    connector::UsedColumns used;
    for (const std::string& name : images.names) {
      const uint64_t choice = Hash(name);
      details.columns.push_back(
          {.name = name,
           .base_type = kTypes[choice % kTypes.size()],
           .type = choice / 8 % 2 == 0 ? "int" : "int unsigned",
           .charset = std::string(choice / 4 % 2, static_cast<char>(choice >> 57)),
           .history = images.history.Find(name)});
      used.after.push_back(details.columns.back().history.id);
    }
    used.before = used.after;
    Succeeds([&] {
      EveryCharset charsets;
      const auto decoder = MakeImageDecoder(details, images, used, charsets);
      connector::RowChange change;
      decoder->Decode(bytes, change);
      for (const table::Type& type : NumberTypes()) {
        for (const connector::ColumnId id : used.after) used.types[id] = type;
        connector::RowChange typed;
        MakeImageDecoder(details, images, used, charsets)->Decode(bytes, typed);
        for (size_t i = 0; i < typed.after.size(); ++i)
          Expect(Agree(typed.after[i], change.after[i], type));
      }
      for (const connector::Cell& cell : change.after) {
        if (cell.kind == connector::Cell::kPatch)
          connector::ApplyJsonPatch(R"({"a": [1, {"b": "]"}]})", cell.text);
      }
    });
  }

 private:
  static void Expect(bool holds) {
    if (!holds) std::abort();
  }

  bool is_open_ = false;
  connector::Position reached_ = 0;
};

}  // namespace

// The input is a file of a log. Its checkpoint must also read back as it was printed.
void Binlog(std::string_view bytes) {
  using namespace std::string_literals;
  const auto watchlist = std::make_shared<mysql::Watchlist>();
  for (const char* column : {"", "id"})
    watchlist->children.insert({{.schema = "shop", .name = "t"}, {{.column = column}, 1}});
  mysql::BinlogDecoder decoder(
      {.lineage = std::make_shared<mysql::Lineage>()},
      {.takes = [](const std::string& schema, const std::string&) { return schema == "shop"; },
       .watchlist = [&] { return std::shared_ptr<const mysql::Watchlist>(watchlist); }},
      std::make_shared<EveryCharset>(), /*skips_rows=*/false);
  BinlogListener listener;
  Succeeds([&] {
    decoder.Decode("\0\0\0\0\4\0\0\0\0\x1E\0\0\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0b.1"s, listener);
    ByteReader file(bytes);
    for (file.Take(4); !file.done();) {
      ByteReader header = file;
      header.Take(9);
      decoder.Decode(file.Take(header.Little<uint32_t>()), listener);
    }
  });
  const mysql::Checkpoint end = decoder.CheckpointAt(decoder.position());
  const mysql::Checkpoint parsed = mysql::Checkpoint::From({.origin = end.Print()});
  if (parsed.gtids.Print() != end.gtids.Print() || parsed.gtids.Encode() != end.gtids.Encode())
    std::abort();
}

Seeds BinlogSeeds() {
  Seeds seeds;
  for (const auto& file :
       std::filesystem::directory_iterator(test::SourceRoot() / "tests/fixtures/binlogs"))
    seeds.push_back((std::ostringstream() << std::ifstream(file.path()).rdbuf()).str());
  return seeds;
}

}  // namespace tarn::fuzz
