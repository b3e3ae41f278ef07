#pragma once

#include <map>
#include <string>
#include <vector>

namespace tarn::table {

constexpr const char* kShreddingKey = "write.variant.shredding";

// Which fields of a table's variants get Parquet columns of their own.
struct Shredding {
  bool is_on() const { return is_automatic || !paths.empty(); }

  bool is_automatic = false;                    // Shred the fields that are common in each file.
  std::vector<std::vector<std::string>> paths;  // The keys that lead to each field to shred.
};

// Parses the table property kShreddingKey. Fails if its value is invalid.
Shredding ReadShredding(const std::map<std::string, std::string>& properties);

}  // namespace tarn::table
