#pragma once

#include <string>
#include <type_traits>

#include "base/error.h"

namespace tarn {

// A value, or the error that came of computing it. The error is thrown when the value is asked for.
template <typename T>
struct OrError {
  // Calls `compute`, which returns nothing if T is an empty type.
  template <typename Compute>
  static OrError Of(const Compute& compute) {
    try {
      if constexpr (std::is_empty_v<T>) {
        compute();
        return {};
      } else {
        return {.held = compute()};
      }
    } catch (const Error& error) {
      return {.sqlstate = std::string(error.sqlstate()), .message = std::string(error.message())};
    }
  }

  const T& value() const {
    if (!sqlstate.empty()) throw Error(sqlstate, message);
    return held;
  }

  T held{};
  std::string sqlstate;  // Empty unless there is an error.
  std::string message;
};

}  // namespace tarn
