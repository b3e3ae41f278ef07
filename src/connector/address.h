#pragma once

#include <string>
#include <string_view>

namespace tarn::connector {

// The URI of a source database, with its password set apart so that it is never shown or stored.
struct Address {
  // No error repeats any part of `text`.
  static Address Parse(std::string_view text);

  std::string scheme;
  std::string uri;       // Without the password.
  std::string database;  // Empty if the URI names none.
  std::string password;
};

}  // namespace tarn::connector
