#pragma once

#include <memory>
#include <optional>
#include <ranges>
#include <tuple>

#include "base/bytes.h"

// Serializes values to send to another process of the same Tarn version. The encoding may change
// between versions, so nothing is stored in it but work in progress that another version discards.
namespace tarn {

// Makes a struct serializable, given a name for each of its members. The macro stops compiling if
// the struct gains or loses a member.
#define TARN_SERIALIZABLE(Struct, ...)                                      \
  inline auto MembersOf(std::add_lvalue_reference_t<Struct> serializable) { \
    auto& [__VA_ARGS__] = serializable;                                     \
    return std::tie(__VA_ARGS__);                                           \
  }

// Appends values to `bytes`. It handles scalars, strings, containers, pairs, optionals, shared
// pointers and TARN_SERIALIZABLE structs. Any other type needs overloads of SerializeValue and
// DeserializeValue in its own namespace.
class Serializer {
 public:
  template <typename... Values>
  void operator()(const Values&... values) {
    (Put(values), ...);
  }

  std::string bytes;

 private:
  template <typename T>
  void Put(const T& value) {
    if constexpr (requires { SerializeValue(*this, value); }) {
      SerializeValue(*this, value);
    } else if constexpr (requires(T other) { MembersOf(other); }) {
      std::apply(*this, MembersOf(const_cast<T&>(value)));
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      AppendVarint(bytes, value.size());
      bytes += value;
    } else if constexpr (std::ranges::range<T>) {
      AppendVarint(bytes, value.size());
      for (const auto& element : value) Put<std::ranges::range_value_t<T>>(element);
    } else if constexpr (requires { *value; }) {
      Put(static_cast<bool>(value));
      if (value) Put(*value);
    } else if constexpr (requires { value.first; }) {
      (*this)(value.first, value.second);
    } else {
      static_assert(!std::is_class_v<T>);
      AppendLittle(bytes, value);
    }
  }
};

// Reads back what a Serializer wrote, given the same types in the same order. The bytes must
// outlive the deserializer.
class Deserializer {
 public:
  explicit Deserializer(std::string_view bytes) : in_(bytes) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (Take(values), ...);
  }

  template <typename T>
  T Next() {
    T value{};
    Take(value);
    return value;
  }

 private:
  template <typename T>
  void Take(T& value) {
    if constexpr (requires { DeserializeValue(*this, value); }) {
      DeserializeValue(*this, value);
    } else if constexpr (requires { MembersOf(value); }) {
      std::apply(*this, MembersOf(value));
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      value = in_.Take(in_.Varint());
    } else if constexpr (std::ranges::range<T>) {
      value.clear();
      for (uint64_t count = in_.Varint(); count > 0; --count) {
        if constexpr (requires { typename T::mapped_type; }) {
          Take(value[Next<typename T::key_type>()]);
        } else {
          value.insert(value.end(), Next<typename T::value_type>());
        }
      }
    } else if constexpr (requires { value.has_value(); }) {
      value = Next<bool>() ? T(Next<typename T::value_type>()) : T();
    } else if constexpr (requires { typename T::element_type; }) {
      using Held = std::remove_const_t<typename T::element_type>;
      value = Next<bool>() ? std::make_shared<Held>(Next<Held>()) : nullptr;
    } else if constexpr (requires { value.first; }) {
      (*this)(value.first, value.second);
    } else {
      static_assert(!std::is_class_v<T>);
      value = in_.Little<T>();
    }
  }

  ByteReader in_;
};

template <typename... Values>
std::string Serialize(const Values&... values) {
  Serializer serializer;
  serializer(values...);
  return std::move(serializer.bytes);
}

}  // namespace tarn
