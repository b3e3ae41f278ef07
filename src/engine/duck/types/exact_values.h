#pragma once

#include "engine/duck/duckdb.h"

// For deciding whether a value has changed, where SQL's equality is too loose: it takes -0.0 for
// 0.0, and follows the session's default collation.
namespace tarn::duck {

// ExactValues in SQL. Its strings have the binary collation.
constexpr const char* kExactFunction = "tarn_comparable";

// Stand-ins that are equal only if the values are the same, at any depth. Every NaN is the same,
// since a Parquet dictionary keeps only one of them. So are variants that only encode a value
// differently.
Vector ExactValues(const Vector& values);

// Whether a query of this session has to compare values of `type` through kExactFunction.
bool NeedsExactFunction(ClientContext& context, const LogicalType& type);

// Whether `type` is a float, or has one somewhere within.
bool HasFloat(const LogicalType& type);

void RegisterExactFunction(dd::ExtensionLoader& loader);

// While this lives, the session compares strings by their bytes. It is for queries that hold no
// expression of the user's.
class BinaryCollation {
 public:
  explicit BinaryCollation(ClientContext& context);
  BinaryCollation(const BinaryCollation&) = delete;
  BinaryCollation& operator=(const BinaryCollation&) = delete;
  ~BinaryCollation();

 private:
  ClientContext& context_;
  std::optional<std::string> session_collation_;
};

}  // namespace tarn::duck
