#include "files/text_scan.h"

#include "base/codec.h"
#include "base/limits.h"
#include "bridge/environment.h"
#include "bridge/parallel.h"
#include "bridge/query.h"
#include "bridge/types.h"

namespace tarn::files {
namespace {

constexpr const char* kFunction = "tarn_text";
constexpr uint64_t kPartBytes = uint64_t{2} << 20;

struct TextFile {
  std::string path;
  std::unique_ptr<Reader> reader;
};

struct Part {
  const TextFile* file;
  uint64_t offset;
  uint64_t bytes;
  int64_t first_line;
};

struct TextScan final : dd::TableFunctionInfo {
  std::shared_ptr<storage::ObjectStore> store;
  std::vector<TextFile> files;
  std::vector<Part> parts;
  std::vector<table::Field> columns;
  bool with_origin = false;
  std::atomic<idx_t> rows = 0;
};

[[noreturn]] void FailAt(const std::string& path, int64_t line, const Error& error) {
  Fail(error.sqlstate(), "'{}', line {}: {}", path, line, error.message());
}

// How many bytes of byte order mark to skip.
size_t CheckEncoding(std::string_view start) {
  if (IsGzip(start) || start.starts_with("\x28\xB5\x2F\xFD")) {
    Fail(sqlstate::kUnsupported, "the file is compressed. Unpack it first.");
  }
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") ||
      start.substr(0, 4).find('\0') != std::string_view::npos) {
    Fail(sqlstate::kUnsupported, "the file is UTF-16 or binary. Save it as UTF-8.");
  }
  return start.starts_with("\xEF\xBB\xBF") ? 3 : 0;
}

std::vector<Part> CutIntoParts(storage::ObjectStore& store, const TextFile& file, Shape& columns) {
  const auto input = store.Open(file.path);
  std::vector<Part> parts;
  int64_t line = 1;
  try {
    const std::string start = input->Read(0, std::min(kPartBytes, input->size()));
    uint64_t offset = CheckEncoding(start);
    offset += file.reader->ReadHeader(std::string_view(start).substr(offset), columns);
    if (offset == kPartBytes) Fail(sqlstate::kLimit, "the header is longer than {} bytes", offset);
    line += std::ranges::count(std::string_view(start).substr(0, offset), '\n');

    for (uint64_t wanted = kPartBytes; offset < input->size();) {
      const std::string text = input->Read(offset, std::min(wanted, input->size() - offset));
      const bool last = offset + text.size() == input->size();
      const size_t whole = last ? text.size() : file.reader->WholeRecords(text);
      if (whole == 0 && wanted >= limits::kRecordBytes) {
        Fail(sqlstate::kLimit, "the record is longer than {} bytes", limits::kRecordBytes);
      }
      wanted = whole == 0 ? 2 * wanted : kPartBytes;
      if (whole > 0) parts.push_back({&file, offset, whole, line});
      offset += whole;
      line += std::ranges::count(std::string_view(text).substr(0, whole), '\n');
    }
  } catch (const Error& error) {
    FailAt(file.path, line, error);
  }
  return parts;
}

// The records of one part, in memory.
class OpenPart {
 public:
  OpenPart(storage::ObjectStore& store, const Part& part, std::span<const table::Field> columns)
      : part_(part), text_(part.bytes + kPaddingBytes, '\0') {
    store.Open(part.file->path)->ReadInto(part.offset, {text_.data(), part.bytes});
    records_ = part.file->reader->Read({text_.data(), part.bytes}, columns);
  }

  const std::string& path() const { return part_.file->path; }
  int64_t line() const { return part_.first_line + records_->lines_before(); }

  // Calls visit(records, n) on the next records, at most `limit`. Says how many there were.
  template <typename Visit>
  idx_t Walk(idx_t limit, const Visit& visit) {
    idx_t count = 0;
    try {
      while (count < limit && records_->Next()) visit(*records_, count++);
    } catch (const Error& error) {
      FailAt(path(), line(), error);
    }
    return count;
  }

 private:
  const Part& part_;
  std::string text_;
  std::unique_ptr<Records> records_;
};

// Cuts the files into parts, and gives the shape of all their records.
Shape Survey(ClientContext& context, TextScan& scan) {
  std::vector<std::vector<Part>> parts(scan.files.size());
  std::vector<Shape> shapes(scan.files.size());
  bridge::ParallelFor(context, scan.files.size(), [&](size_t i) {
    parts[i] = CutIntoParts(*scan.store, scan.files[i], shapes[i]);
  });
  for (const auto& of_file : parts)
    scan.parts.insert(scan.parts.end(), of_file.begin(), of_file.end());

  shapes.resize(scan.files.size() + scan.parts.size());
  bridge::ParallelFor(context, scan.parts.size(), [&](size_t i) {
    Shape& shape = shapes[scan.files.size() + i];
    scan.rows +=
        OpenPart(*scan.store, scan.parts[i], {}).Walk(UINT64_MAX, [&](Records& records, idx_t) {
          records.Observe(shape);
        });
  });
  Shape all;
  for (const Shape& shape : shapes) all.Merge(shape);
  return all;
}

struct BindData final : dd::TableFunctionData {
  bool SupportStatementCache() const override { return false; }
  dd::shared_ptr<TextScan> scan;
};

struct GlobalState final : dd::GlobalTableFunctionState {
  idx_t MaxThreads() const override { return std::max<idx_t>(parts, 1); }
  size_t parts = 0;
  std::atomic<size_t> next_part = 0;
  std::vector<table::Field> projected;
  dd::vector<dd::column_t> column_ids;
};

struct LocalState final : dd::LocalTableFunctionState {
  size_t part = 0;
  std::optional<OpenPart> open;
};

dd::unique_ptr<dd::FunctionData> Bind(ClientContext&, dd::TableFunctionBindInput& input,
                                      Types& types, dd::vector<Identifier>& names) {
  auto data = dd::make_uniq<BindData>();
  data->scan = bridge::InfoOf<TextScan>(input);
  types = bridge::ToDuck(data->scan->columns);
  for (const table::Field& column : data->scan->columns) names.emplace_back(column.name);
  if (data->scan->with_origin) {
    names.insert(names.end(), {kOriginFile, kOriginPlace});
    types.insert(types.end(), {LogicalType::VARCHAR, LogicalType::BIGINT});
  }
  return data;
}

dd::unique_ptr<dd::GlobalTableFunctionState> Start(ClientContext&,
                                                   dd::TableFunctionInitInput& input) {
  const TextScan& scan = *input.bind_data->Cast<BindData>().scan;
  auto state = dd::make_uniq<GlobalState>();
  state->parts = scan.parts.size();
  state->column_ids = input.column_ids;
  for (const dd::column_t id : input.column_ids) {
    if (id < scan.columns.size()) state->projected.push_back(scan.columns[id]);
  }
  return state;
}

// Fills `output` from the part, and says how many rows it had.
idx_t ReadRows(const TextScan& scan, const GlobalState& global, OpenPart& part, DataChunk& output) {
  std::vector<Vector*> columns;
  Vector* file = nullptr;
  int64_t* lines = nullptr;
  for (size_t i = 0; i < global.column_ids.size(); ++i) {
    const dd::column_t id = global.column_ids[i];
    if (id < scan.columns.size()) columns.push_back(&output.data[i]);
    if (id == scan.columns.size()) file = &output.data[i];
    if (id == scan.columns.size() + 1) lines = FlatVector::GetDataMutable<int64_t>(output.data[i]);
  }
  const idx_t count = part.Walk(STANDARD_VECTOR_SIZE, [&](Records& records, idx_t row) {
    records.Write(columns, row);
    if (lines != nullptr) lines[row] = part.line();
  });
  if (count == 0) return 0;
  if (file != nullptr) file->Reference(Value(part.path()), dd::count_t(count));
  output.SetChildCardinality(count);
  return count;
}

void Scan(ClientContext&, dd::TableFunctionInput& input, DataChunk& output) {
  const TextScan& scan = *input.bind_data->Cast<BindData>().scan;
  auto& global = input.global_state->Cast<GlobalState>();
  auto& local = input.local_state->Cast<LocalState>();
  while (!local.open || ReadRows(scan, global, *local.open, output) == 0) {
    const size_t part = global.next_part++;
    if (part >= scan.parts.size()) return;
    local.part = part;
    local.open.emplace(*scan.store, scan.parts[part], global.projected);
  }
}

}  // namespace

TableRefPtr TextRef(ClientContext& context, const Source& source,
                    const std::vector<std::string>& paths,
                    const std::function<std::unique_ptr<Reader>()>& make_reader,
                    const std::string& alias) {
  auto scan = dd::make_shared_ptr<TextScan>();
  scan->store = bridge::EnvironmentOf(context).io.store;
  scan->with_origin = source.with_origin;
  for (const std::string& path : paths) scan->files.push_back({path, make_reader()});
  Shape shape = Survey(context, *scan);

  std::vector<table::Field> declared = source.provided;
  declared.insert(declared.end(), source.expected.begin(), source.expected.end());
  scan->columns = InFile(source.path, [&] {
    for (const table::Field& field : source.expected) {
      if (!table::FindField(source.provided, field.name)) shape.RefusePadded(field);
    }
    return shape.Fields(declared, scan->files.front().reader->all_is_text());
  });
  if (scan->columns.empty()) {
    Fail(sqlstate::kBadFile, "'{}' has no columns. Give them with WITH ('schema' = '...').",
         source.path);
  }
  return bridge::FunctionRef(kFunction, std::move(scan), alias);
}

void RegisterTextScan(dd::ExtensionLoader& loader) {
  dd::TableFunction function(
      kFunction, {}, Scan, Bind, Start,
      [](dd::ExecutionContext&, dd::TableFunctionInitInput&, dd::GlobalTableFunctionState*)
          -> dd::unique_ptr<dd::LocalTableFunctionState> { return dd::make_uniq<LocalState>(); });
  function.projection_pushdown = true;
  function.get_partition_data = [](ClientContext&, dd::TableFunctionGetPartitionInput& input) {
    return dd::OperatorPartitionData(input.local_state->Cast<LocalState>().part);
  };
  function.cardinality = [](ClientContext&, const dd::FunctionData* data) {
    return dd::make_uniq<dd::NodeStatistics>(data->Cast<BindData>().scan->rows.load());
  };
  bridge::ForbidSerializing(function);
  loader.RegisterFunction(std::move(function));
}

}  // namespace tarn::files
