#include "engine/maintenance/analyze.h"

#include <bit>
#include <cmath>

#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/scan/scan.h"

namespace tarn::engine {
namespace {

// A HyperLogLog sketch, good to about 1%. DuckDB's own is off by 13%.
class DistinctSketch {
 public:
  void Add(uint64_t hash) {
    // DuckDB's hashes are made for tables, and are not even enough in every bit.
    hash = (hash ^ (hash >> 31)) * 0x9E3779B97F4A7C15;
    hash = (hash ^ (hash >> 29)) * 0xBF58476D1CE4E5B9;
    uint8_t& rank = ranks_[hash >> (64 - kBits)];
    rank = std::max<uint8_t>(rank, std::countl_zero(hash << kBits | 1) + 1);
  }

  void Add(const DistinctSketch& other) {
    for (size_t i = 0; i < ranks_.size(); ++i) ranks_[i] = std::max(ranks_[i], other.ranks_[i]);
  }

  int64_t Estimate() const {
    const auto slots = static_cast<double>(ranks_.size());
    const auto empty = static_cast<double>(std::ranges::count(ranks_, 0));
    double sum = 0;
    for (const uint8_t rank : ranks_) sum += std::ldexp(1.0, -rank);
    const double estimate = 0.7213 * slots * slots / sum;
    return std::llround(estimate < 3 * slots && empty > 0 ? slots * std::log(slots / empty)
                                                          : estimate);
  }

 private:
  static constexpr int kBits = 14;
  std::array<uint8_t, 1 << kBits> ranks_{};
};

struct WarningCounter {
  void Add(Vector& values) {
    values.Flatten();
    Vector hashes(LogicalType::HASH, values.size());
    dd::VectorOperations::Hash(values, hashes, values.size());
    hashes.Flatten();
    const dd::PhysicalType type = values.GetType().InternalType();
    const string_t* texts =
        type == dd::PhysicalType::VARCHAR ? FlatVector::GetData<string_t>(values) : nullptr;
    const auto width = static_cast<int64_t>(dd::GetTypeIdSize(type));
    const dd::ValidityMask& validity = FlatVector::Validity(values);
    const auto* hash_of = FlatVector::GetData<dd::hash_t>(hashes);
    for (idx_t row = 0; row < values.size(); ++row) {
      if (!validity.RowIsValid(row)) {
        ++figures.nulls;
        continue;
      }
      distinct.Add(hash_of[row]);
      const int64_t bytes = texts != nullptr ? static_cast<int64_t>(texts[row].GetSize()) : width;
      figures.max_bytes = std::max(figures.max_bytes, bytes);
      figures.total_bytes += bytes;
    }
  }

  void Add(const WarningCounter& other) {
    distinct.Add(other.distinct);
    figures.nulls += other.figures.nulls;
    figures.max_bytes = std::max(figures.max_bytes, other.figures.max_bytes);
    figures.total_bytes += other.figures.total_bytes;
  }

  DistinctSketch distinct;
  table::Statistics::Column figures;
};

// Counts rows, and tallies their first columns.
struct Tallies {
  class Stream {
   public:
    explicit Stream(Tallies& all) : all_(all), columns_(all.columns.size()) {}

    void Append(DataChunk& rows) {
      rows_ += static_cast<int64_t>(rows.size());
      for (size_t i = 0; i < columns_.size(); ++i) columns_[i].Add(rows.data[i]);
    }

    void Flush() {
      const std::scoped_lock lock(all_.mutex);
      all_.rows += rows_;
      for (size_t i = 0; i < columns_.size(); ++i) all_.columns[i].Add(columns_[i]);
    }

   private:
    Tallies& all_;
    std::vector<WarningCounter> columns_;
    int64_t rows_ = 0;
  };

  std::vector<WarningCounter> columns;
  int64_t rows = 0;
  std::mutex mutex;
};

}  // namespace

table::Statistics Analyze(ClientContext& context, const table::TablePtr& table) {
  const ScanSpecPtr scan = ScanVersion(context, table, table->current(), table->schema());
  std::vector<table::Field> measured;
  duck::ParsedExprs list;
  for (size_t i = 0; i < scan->columns.size(); ++i) {
    if (scan->columns[i].type.id >= table::TypeId::kVariant) continue;
    measured.push_back(scan->columns[i]);
    list.push_back(duck::Expr(context, Format("#{}", i + 1)));
  }
  list.push_back(duck::Constant(Value(true)));  // in case there is no other

  Tallies tallies{std::vector<WarningCounter>(measured.size())};
  duck::WriteSink sink(tallies);
  duck::Drain(context, duck::Select(std::move(list), ScanRef(scan, "t")), sink);

  table::Statistics statistics{tallies.rows};
  for (size_t i = 0; i < measured.size(); ++i) {
    auto& [distinct, figures] = tallies.columns[i];
    figures.distinct = std::min(distinct.Estimate(), tallies.rows - figures.nulls);
    statistics.Set(measured[i], figures);
  }
  return statistics;
}

}  // namespace tarn::engine
