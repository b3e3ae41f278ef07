#pragma once

#include "format/delta/metadata/schema_edits.h"

// Builds the metaData and protocol actions of a new or altered table.
namespace tarn::delta {

// Gives each field that has no id an id, a physical name, and a type that Delta supports.
void AssignFieldIds(const DeltaMetadata& metadata, std::span<table::Field> fields);

table::Description Describe(const DeltaMetadata& metadata);

// The metadata of a new table. Unless `replaced` is null, the table keeps the id and the protocol
// of the table that it replaces.
DeltaMetadata Define(const table::NewTable& definition, const DeltaMetadata* replaced);

// The metadata after `change`, whose file edits are ignored. The protocol is upgraded only for a
// property or a constraint that the change itself sets, unless `options` allows more.
DeltaMetadata Alter(const DeltaMetadata& base, const table::Change& change,
                    const SchemaChangeOptions& options);

// Fails if `next` is partitioned, or lacks a clustering column that `domain` names. `domain` is the
// domainMetadata action of "delta.clustering".
void CheckClustering(const Json& domain, const DeltaMetadata& next);

}  // namespace tarn::delta
