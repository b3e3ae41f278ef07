#include "connector/postgres/pgoutput.h"

#include <algorithm>
#include <cstring>

#include "encoding/pgwire/message.h"

namespace tarn::connector::postgres {
namespace {

using pgwire::WireReader;

// PostgreSQL counts time from 2000.
constexpr int64_t kEpochMicros = int64_t{946'684'800} * 1'000'000;

// A change is an Insert, an Update or a Delete message.
class TupleDecoder final : public RowDecoder {
 public:
  explicit TupleDecoder(std::vector<ColumnId> column_ids) { ids = std::move(column_ids); }

  void Decode(std::string_view change, RowChange& out) override {
    WireReader reader(change);
    const char type = reader.Get<char>();
    reader.Get<uint32_t>();  // Skips the relation's OID.
    out.kind = type == 'I'   ? RowChange::kInsert
               : type == 'U' ? RowChange::kUpdate
                             : RowChange::kDelete;
    out.before.clear();
    out.after.clear();
    char tuple = reader.Get<char>();
    if (type != 'I' && (tuple == 'K' || tuple == 'O')) {
      ReadTuple(reader, out.before);
      if (type == 'D') return reader.End();
      tuple = reader.Get<char>();
    }
    if (type == 'D' || tuple != 'N') reader.Malformed("a change lacks its row");
    ReadTuple(reader, out.after);
    reader.End();
  }

 private:
  void ReadTuple(WireReader& reader, std::vector<Cell>& cells) const {
    if (reader.Get<uint16_t>() != ids.size())
      reader.Malformed("a row has other columns than its relation");
    cells.resize(ids.size());
    for (Cell& cell : cells) {
      const char kind = reader.Get<char>();
      if (kind == 't') {
        cell = {.kind = Cell::kText, .text = reader.Take(reader.Get<int32_t>())};
      } else if (kind == 'n' || kind == 'u') {
        cell = {.kind = kind == 'n' ? Cell::kNull : Cell::kUnchanged};
      } else {
        reader.Malformed("a value is not in text");
      }
    }
  }
};

char Unescape(char letter) {
  constexpr std::string_view kLetters = "bfnrtv";
  constexpr std::string_view kCharacters = "\b\f\n\r\t\v";
  const size_t index = kLetters.find(letter);
  return index != kLetters.npos ? kCharacters[index] : letter;
}

}  // namespace

std::unique_ptr<RowDecoder> MakeTupleDecoder(std::vector<ColumnId> ids) {
  return std::make_unique<TupleDecoder>(std::move(ids));
}

void PgOutput::TakeRelation(std::string_view body) {
  WireReader reader(body);
  const auto relation = std::make_shared<RowLayout>();
  relation->part = reader.Get<uint32_t>();
  reader.Text();       // Skips the schema's name,
  reader.Text();       // the table's name,
  reader.Get<char>();  // and the kind of replica identity.
  for (int count = reader.Get<uint16_t>(); count > 0; --count) {
    relation->identity.push_back((reader.Get<uint8_t>() & 1) != 0);
    relation->names.emplace_back(reader.Text());
    reader.Get<uint64_t>();  // Skips the type's OID and its modifier.
  }
  reader.End();
  // The server repeats a relation whenever anything in the catalog has changed.
  std::shared_ptr<const RowLayout>& known = layouts_[relation->part];
  if (!known || known->names != relation->names || known->identity != relation->identity)
    known = relation;
}

void PgOutput::Decode(std::string_view message, LogListener& listener) {
  WireReader reader(message);
  const char type = reader.Get<char>();
  if (is_in_transaction_ == (type == 'B')) reader.Malformed("it is out of its transaction");
  switch (type) {
    case 'B': {
      Transaction transaction{.position = reader.Get<uint64_t>()};
      transaction.commit_micros = static_cast<int64_t>(reader.Get<uint64_t>() + kEpochMicros);
      transaction.id = reader.Get<uint32_t>();
      reader.End();
      is_in_transaction_ = true;
      return listener.Begin(transaction);
    }
    case 'C': {
      reader.Take(sizeof(uint8_t) + sizeof(Position));  // Skips the flags, and the commit's start.
      const auto end = reader.Get<Position>();
      is_in_transaction_ = false;
      return listener.Reach(end);
    }
    case 'R':
      return TakeRelation(message.substr(1));
    case 'I':
    case 'U':
    case 'D': {
      const auto layout = layouts_.find(reader.Get<uint32_t>());
      if (layout == layouts_.end()) reader.Malformed("a change comes before its relation");
      return listener.Change(layout->second, message);
    }
    case 'T': {
      std::vector<PartId> parts;
      auto count = reader.Get<uint32_t>();
      reader.Get<uint8_t>();  // Skips the options. A cascade's tables are among the parts.
      for (; count > 0; --count) parts.push_back(reader.Get<uint32_t>());
      reader.End();
      return listener.Truncate(parts);
    }
    case 'O':  // The transaction's origin.
    case 'Y':  // The name of a type, which the catalog gives too.
      return;
    default:
      reader.Malformed("it has an unknown type");
  }
}

void SplitCopyLine(std::span<char> line, std::vector<Cell>& cells) {
  if (line.empty() || line.back() != '\n')
    Fail(sqlstate::kProtocol, "Malformed message: a copied row has no end");
  cells.clear();
  char* const end = &line.back();
  const bool has_escapes = std::memchr(line.data(), '\\', line.size()) != nullptr;
  for (char* start = line.data(); start <= end;) {
    char* const tab = static_cast<char*>(std::memchr(start, '\t', end - start));
    char* const stop = tab != nullptr ? tab : end;
    char* out = has_escapes ? std::find(start, stop, '\\') : stop;
    if (out != stop && std::string_view(start, stop) == "\\N") {
      cells.emplace_back();
    } else {
      for (const char* in = out; in < stop; ++in)
        *out++ = *in == '\\' && in + 1 < stop ? Unescape(*++in) : *in;
      cells.push_back({.kind = Cell::kText, .text = {start, out}});
    }
    start = stop + 1;
  }
}

}  // namespace tarn::connector::postgres
