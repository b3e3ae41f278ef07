#pragma once

#include <string>
#include <string_view>

// Reads the JSON values of MySQL's log. Damaged bytes fail with kCorrupt.
namespace tarn::connector::mysql {

// Appends the text that a query would give.
void AppendBinaryJson(std::string_view bytes, std::string& out);

// Converts the edits of a partial update to a patch, as connector/json_patch.h has it.
std::string ReadJsonEdits(std::string_view bytes);

}  // namespace tarn::connector::mysql
