#pragma once

#include "cdc/events/events.h"

// Splits rows into ranges of a key, which is a column of blobs.
namespace tarn::cdc {

// Rows in disjoint ranges of keys, in key order.
struct KeyRanges {
  // Returns the index of the range that holds a key.
  size_t Find(std::string_view key) const;

  std::vector<std::string> starts;  // The lowest key of every range but the first.
  std::vector<Events> events;       // The rows of each range.
};

// Returns the KeyRanges::starts of at most `count` ranges, with about as many rows in each.
std::vector<std::string> ChooseStarts(const dd::ColumnDataCollection& events, size_t key_column,
                                      size_t count);

// Splits the rows into the ranges that ChooseStarts gives.
KeyRanges SplitByKey(ClientContext& context, Events events, size_t key_column, size_t count);

}  // namespace tarn::cdc
