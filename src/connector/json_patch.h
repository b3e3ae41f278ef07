#pragma once

#include <string>
#include <string_view>

// Edits the text of a JSON document as MySQL's partial updates do.
//
// A patch is a JSON array of edits. An edit is an array of the word "replace", "insert" or
// "remove", a path, and the text of the new value as a string. A path is an array of keys and
// indexes, in which -1 is the index of the last element.
namespace tarn::connector {

// Returns the edited document. All that no edit touches keeps its text, and an object that MySQL
// printed keeps MySQL's order of keys. Fails with kMustCopy if the patch does not fit the document.
std::string ApplyJsonPatch(std::string_view document, std::string_view patch);

}  // namespace tarn::connector
