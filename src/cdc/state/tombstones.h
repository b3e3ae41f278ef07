#pragma once

#include "cdc/lookup/locate.h"
#include "engine/duck/io/parquet_writer.h"

// A tombstone is the key of a deleted row, with the sequence of the key's highest delete. It stops
// a late event from bringing the row back. Tombstones are stored in Parquet files in the table's
// state folder. A key may be in several files, and its highest sequence counts.
//
// A type 2 table has an event log (scd2/event_log.h) in place of tombstones. "State files" below
// are the files of either kind.
namespace tarn::cdc {

// Returns the columns of the target's state files: the key columns and _cdc for tombstones, or all
// the columns for an event log.
std::vector<table::Field> StateFileFields(const Target& target);
// Returns all of the target's columns and _cdc, with the field ids that they have in the state
// folder's Parquet files.
std::vector<table::Field> StateFileColumns(const Target& target);
duck::ParquetOptions StateFileOptions(const Target& target);

LiveFiles AsLiveFiles(const std::vector<table::DataFile>& files);

// Returns a scan of `fields` in the `files`, whose columns are named c0, c1 and so on.
TableRefPtr ScanStateFiles(const Target& target, std::vector<table::Field> fields,
                           const std::vector<table::DataFile>& files, const std::string& alias);

// Removes from `files` each file whose tombstones are all older than the table's property
// 'pipelines.cdc.tombstoneGCThresholdInSeconds'. Does nothing without that property, or for type 2.
void ExpireTombstones(storage::ObjectStore& store, const Target& target,
                      std::vector<table::DataFile>& files);

// Merges the newer of `files`, which are oldest first, once there are many. The number of files
// thus stays logarithmic, and each tombstone is rewritten only a few times.
void MergeStateFiles(ClientContext& context, const Target& target,
                     std::vector<table::DataFile>& files, table::PendingFiles& pending);

}  // namespace tarn::cdc
