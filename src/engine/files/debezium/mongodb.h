#pragma once

#include <string>
#include <string_view>

namespace tarn::files::debezium {

// MongoDB's connector sends a document as a string of Extended JSON. Returns the document as a
// plain JSON object, in which an ObjectId and a decimal are strings, and a date is ISO 8601.
std::string PlainDocument(std::string_view json_string);

}  // namespace tarn::files::debezium
