#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tarn::files::debezium {

// Recognises the value that a connector sends in place of a large value that did not change. That
// value is the connector's setting unavailable.value.placeholder, in a form that suits the column's
// type.
class Placeholder {
 public:
  static constexpr const char* kDefault = "__debezium_unavailable_value";

  // `setting` is text, or hex: followed by bytes.
  explicit Placeholder(const std::string& setting);

  // Whether a value's JSON text is the placeholder, in any of its forms.
  bool Is(std::string_view json) const;

 private:
  std::vector<std::string> strings_;     // The forms that are strings, as JSON.
  std::vector<std::string> containers_;  // The arrays and objects, as JSON without spaces.
};

}  // namespace tarn::files::debezium
