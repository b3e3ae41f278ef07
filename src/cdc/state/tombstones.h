#pragma once

#include "cdc/lookup/locate.h"
#include "engine/duck/io/parquet_writer.h"

// Tombstones are Parquet files of keys, each with the sequence of its highest delete. A key may be
// in several; the highest sequence counts.
namespace tarn::cdc {

// For type 2 these functions are about the log of events instead.
std::vector<table::Field> StateFileFields(const Target& target);
// All of the target's columns and the version map's, as a remembered file of any kind holds them.
std::vector<table::Field> StateFileColumns(const Target& target);
duck::ParquetOptions StateFileOptions(const Target& target);

LiveFiles AsLiveFiles(const std::vector<table::DataFile>& files);

TableRefPtr ScanStateFiles(const Target& target, std::vector<table::Field> fields,
                           const std::vector<table::DataFile>& files, const std::string& alias);

// Drops the files whose every tombstone is older than the table's retention, if it has one.
void ForgetOldTombstones(storage::ObjectStore& store, const Target& target,
                         std::vector<table::DataFile>& files);

// Once there are many `files`, oldest first, merges the newer ones, so that their number stays
// logarithmic and each tombstone is rewritten only a few times.
void MergeStateFiles(ClientContext& context, const Target& target,
                     std::vector<table::DataFile>& files, table::PendingFiles& pending);

}  // namespace tarn::cdc
