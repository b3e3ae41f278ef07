#pragma once

#include <string_view>

// Whether a double keeps the digits of a number that is written in decimal.
namespace tarn {

// Whether the nearest double prints with the same digits as `number`, zeros at either end aside.
bool SurvivesDouble(std::string_view number);

// Whether `number` has digits that no double has. That is less strict than the above: a double that
// was printed with more digits than it needs, as in 0.10000000000000001, is not rounded.
bool IsRoundedByDouble(std::string_view number);

}  // namespace tarn
