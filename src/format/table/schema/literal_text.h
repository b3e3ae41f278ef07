#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "format/table/schema/schema.h"

namespace tarn::table {

// Reads the ISO or decimal text of a value, without loss; for bytes, `text` is taken as it is.
std::optional<Literal> ParseLiteral(std::string_view text, const Type& type);

// A date, a time or a timestamp, if that type holds `moment` without loss.
std::optional<Literal> MomentAs(const Timestamp& moment, TypeId id);

// The text that ParseLiteral reads as `value`, which is not null.
std::string FormatLiteral(const Literal& value, const Type& type);

}  // namespace tarn::table
