#pragma once

#include "catalog/replica_record.h"
#include "connector/log.h"

// Keeps a replica's place in its source's log in the replica's record.
namespace tarn::replica {

void SetProgress(const connector::Progress& progress, catalog::ReplicaRecord& record);
// The record must have a position.
connector::Progress ProgressOf(const catalog::ReplicaRecord& record);

}  // namespace tarn::replica
