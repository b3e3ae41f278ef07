#include "connector/mysql/values/image_decoder.h"

#include <algorithm>

#include "base/text.h"
#include "connector/json_patch.h"
#include "connector/mysql/binlog/events.h"
#include "connector/mysql/values/binary_json.h"
#include "connector/mysql/values/number_reader.h"
#include "connector/mysql/values/real_text.h"
#include "connector/mysql/values/scalars.h"

namespace tarn::connector::mysql {
namespace {

// Prints the values of one column as a query would give them.
class ColumnPrinter {
 public:
  ColumnPrinter(const ColumnFormat& format, const Attribute& attribute, Charsets& charsets)
      : format_(format), family_(attribute.family()), is_unsigned_(attribute.is_unsigned()) {
    if (!attribute.charset.empty()) charset_ = charsets.Named(attribute.charset);
    std::string buffer;
    for (const std::string& label : format.labels)
      labels_.emplace_back(charset_ ? charset_->ToUtf8(label, buffer) : label);
  }

  // The result points into `bytes`, `out` or the printer.
  std::string_view Print(std::string_view bytes, std::string& out) const {
    using Type = ColumnFormat::Type;
    out.clear();
    ByteReader reader(bytes);
    switch (format_.type) {
      case Type::kTiny:
      case Type::kShort:
      case Type::kInt24:
      case Type::kLong:
      case Type::kLongLong:
        AppendInteger(bytes, is_unsigned_, out);
        return out;
      case Type::kYear:
        return out = std::to_string(bytes[0] == 0 ? 0 : 1900 + reader.Little<uint8_t>());
      case Type::kBit:
        return out = std::to_string(TakeBig(reader, bytes.size()));
      case Type::kFloat:
        AppendReal(reader.Little<float>(), out);
        return out;
      case Type::kDouble:
        AppendReal(reader.Little<double>(), out);
        return out;
      case Type::kDecimal:
        AppendDecimal(bytes, format_.precision, format_.scale, out);
        return out;
      case Type::kJson:
        AppendBinaryJson(bytes, out);
        return out;
      case Type::kEnum: {
        // The index 0 is what a lenient session stores for an unknown label.
        const uint64_t index = TakeLittle(reader, bytes.size());
        return index == 0 ? std::string_view("") : Label(index - 1);
      }
      case Type::kSet:
        for (uint64_t bits = TakeLittle(reader, bytes.size()); bits != 0; bits &= bits - 1)
          out.append(out.empty() ? "" : ",").append(Label(std::countr_zero(bits)));
        return out;
      case Type::kCompressedBlob:
      case Type::kCompressedVarchar: {
        const std::string inflated = InflateMariadb(bytes, /*is_value=*/true);
        return out = std::string(PrintString(inflated, out));
      }
      default:
        if (format_.length_bytes > 0) return PrintString(bytes, out);
        AppendTemporal(format_, bytes, out);
        return out;
    }
  }

 private:
  std::string_view Label(uint64_t index) const {
    if (index >= labels_.size()) Fail(sqlstate::kCorrupt, "a value has no label");
    return labels_[index];
  }

  std::string_view PrintString(std::string_view bytes, std::string& out) const {
    if (charset_) return charset_->ToUtf8(bytes, out);
    // The log leaves out the zeros at the end of a value of fixed size.
    std::string padded;
    if (bytes.size() < format_.size)
      bytes = padded.assign(bytes).append(format_.size - bytes.size(), '\0');
    if (family_ == Attribute::kInet4 || family_ == Attribute::kInet6) {
      AppendAddress(bytes, out);
    } else if (family_ == Attribute::kUuid && bytes.size() == 16) {
      out = FormatUuid(bytes);
    } else {
      out = "\\x" + ToHex(bytes);
    }
    return out;
  }

  const ColumnFormat& format_;
  const Attribute::Family family_;
  const bool is_unsigned_;
  std::shared_ptr<const Charset> charset_;
  std::vector<std::string> labels_;
};

class ImageDecoder final : public RowDecoder {
 public:
  ImageDecoder(const Details& details, const RowImages& layout, const UsedColumns& used,
               Charsets& charsets)
      : layout_(layout),
        columns_(layout.names.size()),
        blank_(columns_.size(), {.kind = Cell::kUnchanged}) {
    for (const std::string& name : layout.names) ids.push_back(layout.history.Find(name).id);
    CheckColumns(details);
    absent_ = blank_;
    for (size_t i = 0; i < ids.size(); ++i) {
      const Attribute* attribute = details.FindColumn(ids[i]);
      if (attribute == nullptr || std::ranges::count(used.after, ids[i]) == 0) continue;
      Decoded& column = columns_[i];
      column.printer.emplace(layout.map->columns[i], *attribute, charsets);
      if (const auto type = used.types.find(ids[i]); type != used.types.end()) {
        column.numbers =
            NumberReader::For(layout.map->columns[i], attribute->is_unsigned(), type->second);
      }
      column.is_used_before = std::ranges::count(used.before, ids[i]) > 0;
      // A minimal image leaves out the columns of a new row that have their defaults.
      if (layout.kind != RowChange::kInsert ||
          layout.history.Find(layout.names[i]).default_set_at != attribute->history.default_set_at)
        continue;
      if (const std::optional<Attribute::Text> value =
              attribute->ValueOf(attribute->default_clause))
        absent_[i] =
            *value ? Cell{.kind = Cell::kText, .text = column.default_text = **value} : Cell();
    }
  }

  void Decode(std::string_view change, RowChange& out) override try {
    ByteReader row(change);
    out.kind = layout_.kind;
    out.before.clear();
    out.after.clear();
    if (out.kind != RowChange::kInsert) {
      out.before = blank_;
      layout_.TakeImage(row, /*is_after=*/false, [&](const RowImages::Value& value) {
        Decoded& column = columns_[value.column];
        if (layout_.may_patch)
          column.old_bytes = value.is_null ? std::nullopt : std::optional(value.bytes);
        if (column.is_used_before) Fill(out.before[value.column], column, value, column.before);
      });
    }
    if (out.kind == RowChange::kDelete) return;
    out.after = absent_;
    layout_.TakeImage(row, /*is_after=*/true, [&](const RowImages::Value& value) {
      Decoded& column = columns_[value.column];
      if (column.printer) Fill(out.after[value.column], column, value, column.after);
    });
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kCorrupt) throw;
    Fail(sqlstate::kMustCopy, "A value in the log cannot be read: {}", error.message());
  }

 private:
  // One of the layout's columns, with the text of its values in the last change.
  struct Decoded {
    std::optional<ColumnPrinter> printer;  // Set if the column is used.
    std::optional<NumberReader> numbers;
    bool is_used_before = false;
    std::string default_text;
    std::optional<std::string_view> old_bytes;
    std::string before;
    std::string after;
  };

  void CheckColumns(const Details& details) const {
    for (const Attribute& column : details.columns) {
      const Lineage::Column& history = column.history;
      if (std::ranges::count(ids, history.id) == 0 &&
          (history.added_at <= layout_.history.changed_at || history.modifications > 0))
        Fail(sqlstate::kMustCopy, "The log has rows without the column {}", column.name);
    }
    std::vector<ColumnId> key;
    for (const size_t i : layout_.map->key) key.push_back(ids[i]);
    if (!details.Key().empty() && !std::ranges::is_permutation(key, details.Key()))
      Fail(sqlstate::kMustCopy, "The log has rows from a time when it had another key");
  }

  // The cell is set in place, since a copy of a cell that was just written stalls the processor.
  static void Fill(Cell& cell, const Decoded& column, const RowImages::Value& value,
                   std::string& text) {
    if (value.is_null) {
      cell = {};
    } else if (const auto number =
                   column.numbers ? column.numbers->Read(value.bytes) : std::nullopt) {
      cell = {.kind = Cell::kNumber, .number = *number};
    } else if (!value.is_patch) {
      cell = {.kind = Cell::kText, .text = column.printer->Print(value.bytes, text)};
    } else if (column.old_bytes) {
      text = ApplyJsonPatch(column.printer->Print(*column.old_bytes, text),
                            ReadJsonEdits(value.bytes));
      cell = {.kind = Cell::kText, .text = text};
    } else {
      cell = {.kind = Cell::kPatch, .text = text = ReadJsonEdits(value.bytes)};
    }
  }

  const RowImages& layout_;
  std::vector<Decoded> columns_;
  const std::vector<Cell> blank_;
  std::vector<Cell> absent_;  // Stand for the columns that an image after a change lacks.
};

}  // namespace

std::unique_ptr<RowDecoder> MakeImageDecoder(const Details& details, const RowImages& layout,
                                             const UsedColumns& used, Charsets& charsets) {
  return std::make_unique<ImageDecoder>(details, layout, used, charsets);
}

}  // namespace tarn::connector::mysql
