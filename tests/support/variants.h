#pragma once

#include "base/json.h"
#include "encoding/variant/value.h"
#include "support/workspace.h"

namespace tarn::test {

// The metadata and the value of JSON text, joined.
std::string Encoded(const std::string& json);
std::string JsonOf(const std::string& joined);

// {"type", "value"}, with the encoding's own name for the type, all the way down.
nlohmann::json Typed(const variant::Variant& variant);

// The rows of a query as JSON objects, in which a variant is {"metadata", "value"}.
Json RowsAsStored(Workspace& workspace, const std::string& query);
std::string JoinedParts(const Json& parts);

}  // namespace tarn::test
