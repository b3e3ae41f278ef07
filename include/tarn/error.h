#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace tarn {

// The one exception type that Tarn throws. what() is "[SQLSTATE] message".
class Error : public std::runtime_error {
 public:
  Error(std::string_view sqlstate, std::string_view message)
      : std::runtime_error("[" + std::string(sqlstate) + "] " + std::string(message)) {}

  // The five-character error code. docs/operating/error-codes.md lists the codes.
  std::string_view sqlstate() const { return std::string_view(what()).substr(1, 5); }

  // What went wrong and where, and what to do about it if that is known.
  std::string_view message() const { return std::string_view(what()).substr(8); }
};

}  // namespace tarn
