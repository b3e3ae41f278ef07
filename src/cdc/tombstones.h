#pragma once

#include "bridge/parquet_writer.h"
#include "cdc/locate.h"

// Tombstones are Parquet files of keys, each with the sequence of its highest delete. A key may be
// in several; the highest sequence counts.
namespace tarn::cdc {

std::vector<table::Field> TombstoneFields(const Target& target);
bridge::ParquetOptions TombstoneOptions(const Target& target);

LiveFiles AsLiveFiles(const std::vector<table::DataFile>& files);

// Once there are many `files`, oldest first, merges the newer ones, so that their number stays
// logarithmic and each tombstone is rewritten only a few times.
void MergeTombstones(ClientContext& context, const Target& target,
                     std::vector<table::DataFile>& files, table::PendingFiles& pending);

}  // namespace tarn::cdc
