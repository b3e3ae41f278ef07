#include "connector/postgres/libpq.h"

const tarn::connector::postgres::Libpq* TarnLibpq() {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a function's name
#define TARN_LIBPQ_ADDRESS(name) &name,
  static constexpr tarn::connector::postgres::Libpq kFunctions = {
      TARN_LIBPQ_FUNCTIONS(TARN_LIBPQ_ADDRESS)};
  return &kFunctions;
}
