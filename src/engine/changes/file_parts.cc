#include "engine/changes/file_parts.h"

#include <map>

namespace tarn::engine {
namespace {

// Every part is searched for each chunk of rows, so the parts must be few.
constexpr size_t kMaxParts = 64;

// The parts that have been collected so far for one merged entry.
struct Gathered {
  // Returns false if the entry is full, or already has some of the rows. A restore can let a row be
  // deleted twice.
  bool Add(const ScanFile& file) {
    if (parts.size() == kMaxParts) return false;
    table::Positions both = all;
    both.Add(*file.rows.only);
    if (both.size() != all.size() + file.rows.only->size()) return false;
    all = std::move(both);
    parts.push_back(file);
    return true;
  }

  ScanFile Take() {
    Gathered taken = std::exchange(*this, {});
    ScanFile file = taken.parts.front();
    if (taken.parts.size() == 1) return file;
    file.rows.only = std::make_shared<table::Positions>(std::move(taken.all));
    file.parts = std::make_shared<std::vector<ScanFile>>(std::move(taken.parts));
    return file;
  }

  table::Positions all;
  std::vector<ScanFile> parts;
};

struct Parts final : dd::FunctionData {
  explicit Parts(std::shared_ptr<const std::vector<ScanFile>> parts) : parts(std::move(parts)) {}
  dd::unique_ptr<dd::FunctionData> Copy() const override { return dd::make_uniq<Parts>(parts); }
  bool Equals(const dd::FunctionData& other) const override {
    return parts == other.Cast<Parts>().parts;
  }

  std::shared_ptr<const std::vector<ScanFile>> parts;
};

void FindTags(DataChunk& input, dd::ExpressionState& state, Vector& tags) {
  const auto& parts =
      *state.expr.Cast<dd::BoundFunctionExpression>().BindInfo()->Cast<Parts>().parts;
  // A chunk's positions lie in one window, so each part is searched once for all of them.
  std::array<int32_t, STANDARD_VECTOR_SIZE> window;
  std::array<uint32_t, STANDARD_VECTOR_SIZE> offsets;
  std::optional<uint64_t> first;
  dd::UnaryExecutor::Execute<int64_t, int64_t>(input.data[0], tags, [&](uint64_t position) {
    if (!first || position - *first >= window.size()) {
      first = position;
      // A filter may ask about a row that is in no part, and that the scan then leaves out.
      window.fill(parts.back().tag);
      for (const ScanFile& part : std::span(parts).first(parts.size() - 1)) {
        const size_t count = part.rows.only->Offsets(position, window.size(), offsets.data());
        for (const uint32_t offset : std::span(offsets).first(count)) window[offset] = part.tag;
      }
    }
    return window[position - *first];
  });
}

}  // namespace

std::vector<ScanFile> GatherParts(const std::vector<ScanFile>& files) {
  std::vector<ScanFile> result;
  // A file that was added again may have different lineage, so lineage is part of the key.
  std::map<std::tuple<std::string, std::optional<int64_t>, int64_t>, Gathered> open;
  for (const ScanFile& file : files) {
    if (!file.rows.only) {
      result.push_back(file);
      continue;
    }
    const table::LiveFile& live = *file.rows.file;
    Gathered& gathered = open[{live.path, live.first_row_id, live.version_number}];
    while (!gathered.Add(file)) result.push_back(gathered.Take());
  }
  for (auto& [key, gathered] : open) result.push_back(gathered.Take());
  return result;
}

BoundExpr TagOfPart(const ScanFile& file, BoundExpr position) {
  const dd::ScalarFunction find("tag_of_part", {LogicalType::BIGINT}, LogicalType::BIGINT,
                                FindTags);
  dd::vector<BoundExpr> arguments;
  arguments.push_back(std::move(position));
  return dd::make_uniq<dd::BoundFunctionExpression>(
      dd::BoundScalarFunction(find), std::move(arguments), dd::make_uniq<Parts>(file.parts));
}

}  // namespace tarn::engine
