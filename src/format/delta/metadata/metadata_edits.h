#pragma once

#include "format/delta/metadata/schema_edits.h"

// Edits that make the next metaData and protocol actions out of the last.
namespace tarn::delta {

// Gives the fields that have no id one, a name in the files, and a type that Delta has.
void AssignFieldIds(const Metadata& metadata, std::span<table::Field> fields);

table::Description Describe(const Metadata& metadata);

// A table with no rows. It keeps the identity and the protocol of `replaced`, unless that is null.
Metadata Define(const table::NewTable& definition, const Metadata* replaced);

// All of `change` but its files. The protocol rises only for a property or a constraint that the
// change itself sets, unless `edit` allows more.
Metadata Alter(const Metadata& base, const table::Change& change, const SchemaEdit& edit);

// Fails unless the columns that the domain "delta.clustering" names can still be clustered by.
void CheckClustering(const Json& domain, const Metadata& next);

}  // namespace tarn::delta
