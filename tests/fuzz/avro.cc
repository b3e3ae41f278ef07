// Fuzzes the Avro reader. The input is a whole file, or a schema, a zero byte and a block's values.

#include "encoding/avro/container.h"
#include "fuzz/targets.h"

namespace tarn::fuzz {

void Avro(std::string_view bytes) {
  static const std::string kEveryKind =
      R"({"type": "record", "name": "r", "fields": [{"name": "a", "type": ["null", "boolean", "int", "long", "float",
          "double", "bytes", "string", "r", {"type": "fixed", "name": "f", "size": 2}, {"type": "array", "items": "r"},
          {"type": "enum", "name": "e", "symbols": ["x"]}, {"type": "map", "values": "e"}]}]})";
  const auto skip = [](avro::AvroDatum& datum) { datum.Skip(); };
  const auto file = [](const std::string& schema, std::string_view values) {
    return avro::WriteContainer(schema, {}, 1,
                                [&](size_t, avro::AvroEncoder& out) { out.Fixed(values); });
  };
  const size_t split = std::min(bytes.find('\0'), bytes.size());
  Succeeds([&] { avro::ReadContainer(bytes, skip); });
  Succeeds([&] {
    avro::ReadContainer(bytes.starts_with('{')
                            ? file(std::string(bytes.substr(0, split)), bytes.substr(split))
                            : file(kEveryKind, bytes),
                        skip);
  });
}

}  // namespace tarn::fuzz
