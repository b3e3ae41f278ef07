// libFuzzer's entry points. FUZZ names the target, which is also the folder of its inputs.

#include <array>
#include <cstdint>
#include <fstream>

#include "fuzz/targets.h"

extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace {

const tarn::fuzz::Target* target = nullptr;

// Changing bytes seldom leaves JSON valid, so this puts another value after some colon.
std::string WithOtherValue(std::string text, unsigned seed) {
  constexpr std::array kValues = {"null",
                                  "true",
                                  "0",
                                  "1",
                                  "2",
                                  "-1",
                                  "2147483647",
                                  "2147483648",
                                  "9223372036854775807",
                                  "-9223372036854775808",
                                  "18446744073709551615",
                                  "1e308",
                                  "\"\"",
                                  "\"-1\"",
                                  "\"9223372036854775807\"",
                                  "\"\\u0000\"",
                                  "[]",
                                  "[null]",
                                  "{}"};
  const size_t colon = text.find("\":", seed / kValues.size() % text.size());
  if (colon == std::string::npos) return text;
  size_t end = colon + 2;
  for (int depth = 0; end < text.size(); ++end) {
    const char c = text[end];
    if (depth == 0 && (c == ',' || c == '}')) break;
    depth += int{c == '{' || c == '['} - int{c == '}' || c == ']'};
  }
  return text.replace(colon + 2, end - colon - 2, kValues[seed % kValues.size()]);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("FUZZ");
  target = &tarn::fuzz::Targets().at(name != nullptr ? name : "");
  int count = 0;
  for (const std::string& seed : target->seeds())
    std::ofstream(tarn::Format("{}/seed-{}", name, count++), std::ios::binary) << seed;
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  char* bytes = reinterpret_cast<char*>(data);
  if (seed % 2 == 0 || std::string_view(bytes, size).find("\":") == std::string_view::npos)
    return LLVMFuzzerMutate(data, size, most);
  return WithOtherValue({bytes, size}, seed / 2).copy(bytes, most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
