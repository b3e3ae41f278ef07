#pragma once

#include <string_view>

// Whether a double keeps the digits of a number that is written in decimal.
namespace tarn {

// Whether the nearest double prints with the same digits as `number`, zeros at either end aside.
bool SurvivesDouble(std::string_view number);

// Whether converting `number` to a double loses information. This is not quite the opposite of
// SurvivesDouble: a double that was printed with more digits than it needs, such as
// 0.10000000000000001, does not survive, but is not rounded either.
bool IsRoundedByDouble(std::string_view number);

}  // namespace tarn
