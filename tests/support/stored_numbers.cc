#include "support/stored_numbers.h"

#include <regex>

#include "base/compression.h"
#include "encoding/avro/container.h"

namespace tarn::test {
namespace {

using Numbers = std::map<std::string, NumberEdit>;

// An Avro file split into its header and its decompressed records.
struct DecompressedAvro {
  explicit DecompressedAvro(const std::string& file)
      : reader(file.size(), [&](uint64_t at, uint64_t count) { return file.substr(at, count); }),
        sync(file.substr(file.size() - 16)),
        header(file.substr(0, file.find(sync) + sync.size())) {
    const std::string_view codec = "\016deflate";
    header.replace(header.find(codec), codec.size(), "\010null");
    while (const auto block = reader.NextBlock()) {
      count += static_cast<int64_t>(block->count);
      values += Inflate(block->stored);
    }
  }

  std::string With(std::string_view other_values) const {
    avro::AvroEncoder block;
    block.Long(count);
    block.Bytes(other_values);
    return count == 0 ? header : header + block.bytes() + sync;
  }

  avro::ContainerReader reader;
  std::string sync;
  std::string header;
  std::string values;
  int64_t count = 0;
};

void FindInAvro(const std::shared_ptr<const DecompressedAvro>& file, ByteReader& input,
                avro::AvroDatum& datum, const std::string& name, Numbers& numbers) {
  if (datum.kind() == avro::AvroKind::kRecord) {
    auto child = datum.schema().children.begin();
    datum.AllFields([&](int, avro::AvroDatum& field) {
      FindInAvro(file, input, field, name + "." + child++->name, numbers);
    });
  } else if (datum.kind() == avro::AvroKind::kArray) {
    datum.Items([&](avro::AvroDatum& item) { FindInAvro(file, input, item, name, numbers); });
  } else {
    const size_t left = input.remaining();
    datum.Skip();
    if (datum.kind() != avro::AvroKind::kInt && datum.kind() != avro::AvroKind::kLong) return;
    numbers[name] = [file, left, size = left - input.remaining()](int64_t value) {
      avro::AvroEncoder number;
      number.Long(value);
      std::string values = file->values;
      return file->With(values.replace(values.size() - left, size, number.bytes()));
    };
  }
}

}  // namespace

Numbers NumbersIn(const std::string& file) {
  Numbers numbers;
  if (file.starts_with("Obj")) {
    const auto decompressed = std::make_shared<const DecompressedAvro>(file);
    ByteReader input(decompressed->values);
    while (input.remaining() > 0) {
      avro::AvroDatum record(input, decompressed->reader.schema());
      FindInAvro(decompressed, input, record, "", numbers);
    }
    return numbers;
  }
  static const std::regex kMember(R"(([\w.-]+)\\?":["\[]?(-?\d+)["\],}])");
  for (std::sregex_iterator at(file.begin(), file.end(), kMember), end; at != end; ++at) {
    numbers[at->str(1)] = [file, start = at->position(2), size = at->length(2)](int64_t value) {
      return std::string(file).replace(start, size, std::to_string(value));
    };
  }
  return numbers;
}

std::string Uncompressed(const std::string& file) {
  const DecompressedAvro decompressed(file);
  return decompressed.With(decompressed.values);
}

}  // namespace tarn::test
