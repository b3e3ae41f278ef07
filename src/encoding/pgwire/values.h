#pragma once

#include <string>
#include <string_view>

#include "encoding/pgwire/types.h"
#include "tarn/datum.h"

// Values in PostgreSQL's two formats. None is null, or of a type that GoesAsJson.
namespace tarn::pgwire {

void AppendText(std::string& out, const Datum& datum, const DataType& type);
void AppendBinary(std::string& out, const Datum& datum, const DataType& type);

// What SQL's own casts read alike is left as text.
Datum ReadText(std::string_view text, const DataType& type);
Datum ReadBinary(std::string_view bytes, Oid oid);

}  // namespace tarn::pgwire
