#include "engine/files/change_log.h"

#include "engine/duck/types/types.h"

namespace tarn::files {

table::Type LogPosition::Type() {
  const table::Type number{table::TypeId::kLong};
  return {.id = table::TypeId::kStruct,
          .children = {{0, "epoch", number},
                       {0, "log", number},
                       {0, "position", number},
                       {0, "streamed", {table::TypeId::kBoolean}},
                       {0, "row", number}}};
}

Value LogPosition::ToValue() const {
  return Value::STRUCT(duck::ToDuck(Type()),
                       {Value::BIGINT(epoch), Value::BIGINT(log), Value::BIGINT(offset),
                        Value::BOOLEAN(is_streamed), Value::BIGINT(row)});
}

}  // namespace tarn::files
