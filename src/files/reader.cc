#include "files/reader.h"

#include "base/numbers.h"
#include "base/text.h"
#include "bridge/types.h"

namespace tarn::files {

void FailValue(const table::Field& field, std::string_view text) {
  const bool integer =
      field.type.id == table::TypeId::kInt || field.type.id == table::TypeId::kLong;
  const std::string advice =
      integer && ParseFloat<double>(text) && !ParseInteger(text)
          ? Format(
                " If it may hold fractions, it needs another type from the start, as in WITH "
                "('schema' = '{} DOUBLE').",
                field.name)
          : "";
  Fail(sqlstate::kBadCast, "column '{}' is {}, and cannot hold '{}' without loss.{}", field.name,
       bridge::TypeName(field.type), Excerpt(text), advice);
}

}  // namespace tarn::files
