#pragma once

#include "base/json.h"
#include "encoding/variant/value.h"
#include "support/workspace.h"

namespace tarn::test {

// Encodes JSON text as a variant: the metadata bytes followed by the value bytes.
std::string Encoded(const std::string& json);
// The inverse of Encoded.
std::string JsonOf(const std::string& joined);

// Describes a variant, recursively, as {"type", "value"} with the Variant encoding's type names.
nlohmann::json Typed(const variant::Variant& variant);

// The rows of a query as JSON objects, in which a variant is {"metadata", "value"}.
Json RowsAsStored(Workspace& workspace, const std::string& query);
// The bytes of a variant that RowsAsStored returned, in the form that Encoded gives.
std::string JoinedParts(const Json& parts);

}  // namespace tarn::test
