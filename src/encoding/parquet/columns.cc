#include "encoding/parquet/columns.h"

#include "encoding/parquet/fields.h"
#include "encoding/parquet/footer.h"

namespace tarn::parquet {
namespace {

bool IsRepeated(const Node& node) {
  const Thrift* repetition = node.element().Find(kRepetition);
  return repetition != nullptr && repetition->number > kOptional;
}

void AddChildren(const Node& group, std::vector<StoredField>& fields) {
  for (const Node& node : group.children) {
    if (!IsRepeated(group) && !IsRepeated(node)) {
      const Thrift* id = node.element().Find(kFieldId);
      fields.push_back({.name = node.name(),
                        .id = id != nullptr ? std::optional<int>(id->number) : std::nullopt});
    }
    if (!node.is_variant()) AddChildren(node, fields);
  }
}

}  // namespace

std::vector<StoredField> ListFields(std::unique_ptr<storage::ReadableFile> file) {
  std::vector<StoredField> fields;
  WithFooter(std::move(file), [&](std::string& footer) {
    return EditSchema(footer, [&](const Node& root) {
      AddChildren(root, fields);
      return false;
    });
  });
  return fields;
}

}  // namespace tarn::parquet
