#pragma once

#include "engine/files/json/values.h"
#include "engine/files/records/records.h"

// The readers of a File that has Records in place of a path. The records must outlive them.
namespace tarn::files {

// Gives each block's values as JSON to a part that `make` makes. A tombstone is an empty object,
// unless the values `are_from_connect`.
std::unique_ptr<Reader> OpenJsonRecords(const Records& records, bool are_from_connect,
                                        JsonReader::Make make);

// Reads each value with its own schema. A tombstone is a row of nulls.
std::unique_ptr<Reader> OpenAvroRecords(ClientContext& context, const Records& records);

}  // namespace tarn::files
