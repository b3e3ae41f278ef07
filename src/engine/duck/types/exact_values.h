#pragma once

#include "engine/duck/duckdb.h"

// Exact comparison, for deciding whether a value has changed. SQL's equality is too loose for that:
// it treats -0.0 as 0.0, and follows the session's default collation.
namespace tarn::duck {

// The SQL function that calls ExactValues. The strings in its result have the binary collation.
constexpr const char* kExactFunction = "tarn_comparable";

// Maps `values` to substitutes that are equal only if the values are identical, at any depth. All
// NaNs count as identical, since a Parquet dictionary keeps only one NaN. So do variants that
// differ only in their encoding.
Vector ExactValues(const Vector& values);

// Whether a query of this session has to compare values of `type` through kExactFunction.
bool NeedsExactFunction(ClientContext& context, const LogicalType& type);

// Whether `type` is or contains a FLOAT or a DOUBLE.
bool HasFloat(const LogicalType& type);

void RegisterExactFunction(dd::ExtensionLoader& loader);

// Makes the session compare strings by their bytes for the lifetime of this object. Use it only for
// queries that contain no expression written by the user.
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
