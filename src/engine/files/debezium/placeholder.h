#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tarn::files::debezium {

// What a connector sends in place of a large value that did not change: its setting
// unavailable.value.placeholder, in a form that suits the column's type.
class Placeholder {
 public:
  static constexpr const char* kUsual = "__debezium_unavailable_value";

  // `setting` is text, or hex: followed by bytes.
  explicit Placeholder(const std::string& setting);

  bool Is(std::string_view json) const;

 private:
  std::vector<std::string> strings_;     // as JSON
  std::vector<std::string> containers_;  // as JSON without its spaces
};

}  // namespace tarn::files::debezium
