#include "connector/kafka/librdkafka.h"

const tarn::connector::kafka::Librdkafka* TarnLibrdkafka() {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a function's name
#define TARN_RDKAFKA_ADDRESS(name) &name,
  static constexpr tarn::connector::kafka::Librdkafka kFunctions = {
      TARN_RDKAFKA_FUNCTIONS(TARN_RDKAFKA_ADDRESS)};
  return &kFunctions;
}
