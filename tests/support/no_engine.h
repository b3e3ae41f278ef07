#pragma once

#include "base/error.h"
#include "format/table/engine.h"

namespace tarn::test {

// An engine that refuses all Parquet work. It lets a test read and write a table format's metadata
// without starting DuckDB.
struct NoEngine final : table::Engine {
  [[noreturn]] static void Refuse() { Fail(sqlstate::kUnsupported, "Parquet"); }

  void ReadPositions(
      const table::DataFile&, const table::Field&, const table::Field&,
      const std::function<void(std::string_view, std::span<const uint64_t>)>&) override {
    Refuse();
  }
  table::DataFile WritePositions(const std::string&, const table::Field&, const table::Field&,
                                 const std::string&, const table::Positions&,
                                 table::PendingFiles&) override {
    Refuse();
  }
  std::unique_ptr<table::DeletedKeys> ReadDeletedKeys(
      std::span<const std::pair<table::DataFile, int64_t>>, const std::vector<table::Field>&,
      const std::vector<table::NameMapping>&) override {
    Refuse();
  }
  int64_t CountRows(const std::string&) override { Refuse(); }
  int64_t ReadRecords(const std::string&, const table::RecordChoice&,
                      const std::function<void(Json&)>&) override {
    Refuse();
  }
  table::DataFile WriteRecords(const std::string&, const std::vector<table::Field>&, size_t,
                               const std::function<Json(size_t)>&, const table::RecordCopy&,
                               table::PendingFiles&) override {
    Refuse();
  }
};

}  // namespace tarn::test
