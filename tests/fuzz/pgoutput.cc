// Fuzzes what a PostgreSQL source sends: the messages of its log, copied rows, and values as text.

#include "connector/postgres/pgoutput.h"

#include <utility>

#include "connector/text_values.h"
#include "encoding/pgwire/message.h"
#include "fuzz/targets.h"

namespace tarn::fuzz {
namespace {

using connector::Cell;
using table::TypeId;

void ReadAsEveryType(std::string_view text) {
  for (auto id = TypeId::kBoolean; id < TypeId::kVariant; id = TypeId(static_cast<int>(id) + 1))
    connector::ParseValue(text, {.id = id, .width = 38, .scale = 18});
  connector::SplitArray(text, /*is_nested=*/true);
  connector::SplitStruct(text, connector::IntervalType());
  connector::HasExactNumbers(text);
}

// Decodes every change, and aborts if the decoder breaks a promise of LogListener.
class StrictListener final : public connector::LogListener {
 public:
  void Begin(const connector::Transaction&) override { Expect(!std::exchange(is_open_, true)); }
  void Reach(connector::Position) override { Expect(std::exchange(is_open_, false)); }
  void Truncate(std::span<const connector::PartId>) override { Expect(is_open_); }
  void Invalidate(connector::PartId, const std::string&) override { Expect(is_open_); }
  void Change(const std::shared_ptr<const connector::RowLayout>& layout,
              std::string_view bytes) override {
    Expect(is_open_);
    connector::RowChange change;
    connector::postgres::MakeTupleDecoder(std::vector<connector::ColumnId>(layout->names.size()))
        ->Decode(bytes, change);
    for (const std::vector<Cell>* row : {&change.before, &change.after}) {
      Expect(row->empty() || row->size() == layout->names.size());
      for (const Cell& cell : *row) ReadAsEveryType(cell.text);
    }
  }

 private:
  static void Expect(bool holds) {
    if (!holds) std::abort();
  }

  bool is_open_ = false;
};

std::string Tuple(const std::vector<std::string>& texts) {
  std::string tuple;
  pgwire::Put<int16_t>(tuple, texts.size() + 2);
  for (const std::string& text : texts) {
    tuple += 't';
    pgwire::PutSized(tuple, 0, [&] { tuple += text; });
  }
  return tuple + "nu";
}

}  // namespace

// The input is a run of messages, each after a byte that gives its length.
void PgOutput(std::string_view bytes) {
  std::string line = std::string(bytes) + '\n';
  std::vector<Cell> cells;
  connector::postgres::SplitCopyLine(line, cells);
  ReadAsEveryType(cells.front().text);

  connector::postgres::PgOutput decoder;
  StrictListener listener;
  Succeeds([&] {
    for (pgwire::WireReader reader(bytes); reader.remaining() > 0;)
      decoder.Decode(reader.Take(reader.Get<uint8_t>()), listener);
  });
}

Seeds PgOutputSeeds() {
  using namespace std::string_literals;
  const std::string oid = "\0\0\0\7"s;
  std::string relation = "R" + oid + "public\0t\0d\0\4"s;
  for (const char* name : {"\1a", "\1b", "\1c", "\1d"}) relation += name + std::string(9, '\0');
  std::string seed;
  for (const std::string& message :
       {"B" + std::string(20, '\1'), relation,
        "I" + oid + "N" + Tuple({"0044-03-15 12:00:00.5+00 BC", R"({{"a\"",NULL},{1e-50}})"}),
        "U" + oid + "K" + Tuple({"-1.50", "\\x00ff"}) + "N" +
            Tuple({"1 year -2 days +03:04:05.6", R"x((1,"a""b",))x"}),
        "D" + oid + "O" + Tuple({"t", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}),
        "T\0\0\0\1\0"s + oid, "C" + std::string(25, '\0')})
    seed += static_cast<char>(message.size()) + message;
  return {seed, "a\\tb\t\\N\t\\\\"};
}

}  // namespace tarn::fuzz
