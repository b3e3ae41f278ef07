#include "connector/mysql/binlog/rows.h"

#include "base/text.h"
#include "connector/mysql/schema/tokens.h"

namespace tarn::connector::mysql {
namespace {

// Each family of row events has a write, an update and a delete, in that order.
RowChange::Kind KindOfRows(uint8_t type) {
  if (type == Event::kPartialUpdateRows) return RowChange::kUpdate;
  const uint8_t first = type >= Event::kCompressedWriteRowsV1 ? Event::kCompressedWriteRowsV1
                        : type >= Event::kWriteRows           ? Event::kWriteRows
                                                              : Event::kWriteRowsV1;
  return static_cast<RowChange::Kind>((type - first) % 3);
}

std::vector<size_t> ColumnsIn(std::string_view bitmap, size_t width) {
  std::vector<size_t> columns;
  for (size_t i = 0; i < width; ++i) {
    if (RowImages::IsSet(bitmap, i)) columns.push_back(i);
  }
  return columns;
}

}  // namespace

QualifiedName Scope::Fold(QualifiedName name) const {
  return folds_case ? QualifiedName{.schema = Lower(name.schema), .name = Lower(name.name)} : name;
}

void RowSplitter::Use(const std::shared_ptr<const Lineage>& lineage,
                      std::shared_ptr<const Watchlist> watchlist) {
  constexpr size_t kMaxTables = 20'000;
  if (lineage == lineage_ && watchlist == watchlist_ && tables_.size() < kMaxTables) return;
  lineage_ = lineage;
  watchlist_ = std::move(watchlist);
  tables_.clear();
}

void RowSplitter::BeginTransaction(bool is_mariadb) {
  is_mariadb_ = is_mariadb;
  annotation_.clear();
}

void RowSplitter::TakeAnnotation(std::string_view statement) {
  constexpr size_t kKeptBytes = 1'000;
  annotation_ = statement.substr(0, kKeptBytes);
  annotated_tables_ = 0;
}

// MariaDB logs a REPLACE as an update, and leaves out the columns that it has reset as if they were
// unchanged. A trigger or a function may run a REPLACE too, but only on a second table.
bool RowSplitter::MayHideResets(const RowImages& images) const {
  if (!is_mariadb_ || images.kind != RowChange::kUpdate ||
      images.after.size() == images.names.size())
    return false;
  const std::vector<Token> tokens = Tokenize(annotation_);
  return annotated_tables_ != 1 || tokens.empty() ||
         !(EqualsFolded(tokens[0].text, "UPDATE") || EqualsFolded(tokens[0].text, "INSERT"));
}

void RowSplitter::TakeTableMap(const Event& event) {
  ++annotated_tables_;
  ByteReader body(event.body);
  Mapped& table = tables_[TableMap::TakeId(body)];
  if (table.event == event.body) return;
  table = {.event = std::string(event.body), .name = scope_.Fold(TableMap::TakeName(body))};
  if (scope_.takes(table.name.schema, table.name.name)) table.history = lineage_->Find(table.name);
  for (auto [child, end] = watchlist_->children.equal_range(table.name); child != end; ++child)
    table.children.push_back(child->second);
  if (!table.history && table.children.empty()) return;
  try {
    table.map = std::make_shared<TableMap>(TableMap::Take(body));
    if (table.map->names.empty())
      table.problem = Format("Rows of {} were logged while binlog_row_metadata was not FULL",
                             table.name.ToString());
  } catch (const Error& error) {
    table.problem = Format("The log's description of {} cannot be read: {}", table.name.ToString(),
                           error.message());
  }
}

const std::shared_ptr<const RowLayout>& RowSplitter::TakeLayout(Mapped& table, uint8_t type,
                                                                ByteReader& body) {
  const size_t width = table.map->columns.size();
  if (TakePacked(body) != width)
    Fail(sqlstate::kCorrupt, "the rows have other columns than their table");
  const RowChange::Kind kind = KindOfRows(type);
  const size_t bitmap_size = (width + 7) / 8;
  const std::string_view bitmaps = body.Take(bitmap_size * (kind == RowChange::kUpdate ? 2 : 1));
  std::shared_ptr<const RowLayout>& known =
      table.layouts[static_cast<char>(type) + std::string(bitmaps)];
  if (known) return known;
  const auto layout = std::make_shared<RowImages>();
  layout->history = table.history.value_or(Lineage::Table());
  layout->part = layout->history.id;
  layout->names = table.map->names;
  layout->identity.assign(width, true);
  layout->map = table.map;
  layout->kind = kind;
  layout->may_patch = type == Event::kPartialUpdateRows;
  if (kind != RowChange::kInsert) layout->before = ColumnsIn(bitmaps, width);
  if (kind != RowChange::kDelete)
    layout->after = ColumnsIn(bitmaps.substr(bitmaps.size() - bitmap_size), width);
  return known = layout;
}

void RowSplitter::PassOn(const Mapped& table, const RowImages& layout, std::string_view change) {
  std::map<size_t, std::string_view> old_values;
  std::set<std::string> causes;
  ByteReader row(change);
  layout.TakeImage(row, /*is_after=*/false, [&](const RowImages::Value& value) {
    if (!value.is_null) old_values[value.column] = value.bytes;
  });
  if (layout.kind == RowChange::kDelete) causes.insert("");
  if (layout.kind == RowChange::kUpdate) {
    layout.TakeImage(row, /*is_after=*/true, [&](const RowImages::Value& value) {
      const auto old = old_values.find(value.column);
      // No row can refer to a null.
      const bool was_null =
          old == old_values.end() && std::ranges::count(layout.before, value.column) > 0;
      if (!was_null && (old == old_values.end() || value.is_null || old->second != value.bytes))
        causes.insert(Lower(layout.names[value.column]));
    });
  }
  for (const auto& [cascade, child] : table.children) {
    if (!causes.contains(cascade.column)) continue;
    effects_.Invalidate(
        child,
        Format("A row of {} was {}, and the source does not log what foreign keys then do",
               table.name.ToString(), cascade.column.empty() ? "deleted" : "given another key"));
  }
}

void RowSplitter::Split(Mapped& table, const Event& event, ByteReader body) {
  constexpr uint16_t kIgnoresForeignKeys = 0x2;
  const bool checks_keys = (body.Little<uint16_t>() & kIgnoresForeignKeys) == 0;
  const bool is_compressed = event.type >= Event::kCompressedWriteRowsV1;
  if (event.type >= (is_compressed ? Event::kCompressedWriteRows : Event::kWriteRows))
    body.Take(body.Little<uint16_t>() - sizeof(uint16_t));  // Skips the number of the partition.
  const std::shared_ptr<const RowLayout>& layout = TakeLayout(table, event.type, body);
  const auto& images = static_cast<const RowImages&>(*layout);
  if (MayHideResets(images))
    return Invalidate(table, Format("The log has only some columns of rows of {} that may have "
                                    "been replaced, since binlog_row_image was not FULL",
                                    table.name.ToString()));
  const std::string inflated =
      is_compressed ? InflateMariadb(TakeRest(body), /*is_value=*/false) : "";
  std::string_view rows = is_compressed ? inflated : TakeRest(body);
  // A row of defaults has no bytes in a minimal image, so such rows cannot be counted.
  if (images.before.empty() && images.after.empty())
    Fail(sqlstate::kCorrupt, "a row has no columns");
  for (ByteReader reader(rows); !reader.done();) {
    const auto skip = [](const RowImages::Value&) {};
    if (images.kind != RowChange::kInsert) images.TakeImage(reader, /*is_after=*/false, skip);
    if (images.kind != RowChange::kDelete) images.TakeImage(reader, /*is_after=*/true, skip);
    const std::string_view change = rows.substr(0, rows.size() - reader.remaining());
    rows.remove_prefix(change.size());
    if (table.history) effects_.Change(layout, change);
    if (checks_keys && images.kind != RowChange::kInsert && !table.children.empty())
      PassOn(table, images, change);
  }
}

void RowSplitter::Invalidate(const Mapped& table, const std::string& reason) {
  if (table.history) effects_.Invalidate(table.history->id, reason);
  for (const auto& [cascade, child] : table.children) effects_.Invalidate(child, reason);
}

void RowSplitter::TakeRows(const Event& event) {
  ByteReader body(event.body);
  const auto found = tables_.find(TableMap::TakeId(body));
  if (found == tables_.end())
    return effects_.Invalidate(kEveryPart, "The log has rows of a table that it does not name");
  Mapped& table = found->second;
  if (!table.problem.empty()) return Invalidate(table, table.problem);
  if (!table.map) return;
  try {
    Split(table, event, body);
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kCorrupt) throw;
    Invalidate(table, Format("The log's rows of {} cannot be read: {}", table.name.ToString(),
                             error.message()));
  }
}

}  // namespace tarn::connector::mysql
