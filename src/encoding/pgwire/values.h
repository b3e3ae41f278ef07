#pragma once

#include <string>
#include <string_view>

#include "encoding/pgwire/types.h"
#include "tarn/datum.h"

// Converts values to and from PostgreSQL's text and binary formats. The caller handles nulls, and
// the types for which IsSentAsJson is true.
namespace tarn::pgwire {

void AppendText(std::string& out, const Datum& datum, const DataType& type);
void AppendBinary(std::string& out, const Datum& datum, const DataType& type);

// Returns a string for a type whose text Tarn's SQL casts already read as PostgreSQL does.
Datum ReadText(std::string_view text, const DataType& type);
Datum ReadBinary(std::string_view bytes, Oid oid);

}  // namespace tarn::pgwire
