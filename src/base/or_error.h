#pragma once

#include <string>
#include <type_traits>

#include "base/error.h"

namespace tarn {

// A value, or the error from computing it. The error is not thrown until value() is called.
template <typename T>
struct OrError {
  // Stores the result of `compute`, or the Error that it throws. If T is an empty type, `compute`
  // returns void.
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
