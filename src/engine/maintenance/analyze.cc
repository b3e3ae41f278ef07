#include "engine/maintenance/analyze.h"

#include <bit>
#include <cmath>

#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/scan/scan.h"

namespace tarn::engine {
namespace {

// A HyperLogLog sketch, accurate to about 1%. DuckDB's sketch is off by 13%.
class DistinctSketch {
 public:
  void Add(uint64_t hash) {
    // Mix the bits again: DuckDB's hashes are made for hash tables, and are not uniform enough.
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

// Accumulates the statistics of one column.
struct ColumnAccumulator {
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
        ++stats.nulls;
        continue;
      }
      distinct.Add(hash_of[row]);
      const int64_t bytes = texts != nullptr ? static_cast<int64_t>(texts[row].GetSize()) : width;
      stats.max_bytes = std::max(stats.max_bytes, bytes);
      stats.total_bytes += bytes;
    }
  }

  void Add(const ColumnAccumulator& other) {
    distinct.Add(other.distinct);
    stats.nulls += other.stats.nulls;
    stats.max_bytes = std::max(stats.max_bytes, other.stats.max_bytes);
    stats.total_bytes += other.stats.total_bytes;
  }

  DistinctSketch distinct;
  table::Statistics::Column stats;
};

// Counts rows, and accumulates the statistics of their leading columns. Each thread has a Stream.
struct TableAccumulator {
  class Stream {
   public:
    explicit Stream(TableAccumulator& all) : all_(all), columns_(all.columns.size()) {}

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
    TableAccumulator& all_;
    std::vector<ColumnAccumulator> columns_;
    int64_t rows_ = 0;
  };

  std::vector<ColumnAccumulator> columns;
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
  list.push_back(duck::Constant(Value(true)));  // in case no column is measured

  TableAccumulator totals{std::vector<ColumnAccumulator>(measured.size())};
  duck::WriteSink sink(totals);
  duck::Drain(context, duck::Select(std::move(list), ScanRef(scan, "t")), sink);

  table::Statistics statistics{totals.rows};
  for (size_t i = 0; i < measured.size(); ++i) {
    auto& [distinct, stats] = totals.columns[i];
    stats.distinct = std::min(distinct.Estimate(), totals.rows - stats.nulls);
    statistics.Set(measured[i], stats);
  }
  return statistics;
}

}  // namespace tarn::engine
