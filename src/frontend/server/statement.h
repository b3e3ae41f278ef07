#pragma once

#include <optional>
#include <string>
#include <vector>

#include "encoding/pgwire/types.h"
#include "tarn/database.h"

namespace tarn::server {

// The name and the type of each column.
using Shape = std::vector<std::pair<std::string, pgwire::Oid>>;

struct Argument {
  std::optional<std::string_view> bytes;
  bool is_binary = false;
};

// What a Parse message made. The client may leave its parameters' types to us.
class Statement {
 public:
  Statement(Session& session, std::string_view sql, std::vector<pgwire::Oid> types);

  // Nothing if the text held no statement.
  const std::optional<Prepared>& prepared() const { return prepared_; }
  bool ends_transaction() const { return ends_transaction_; }

  // Whether a value's meaning may depend on a type that is not yet known. Other text is taken as a
  // string literal would be, which saves binding the statement twice.
  bool NeedsTypes(const std::vector<Argument>& arguments) const;
  // Gives every parameter a type. It ends the session's result.
  void InferTypes(Session& session);

  const std::vector<pgwire::Oid>& oids() const { return oids_; }
  // The columns that it will give, as far as the types alone can say.
  std::vector<Column> Describe(Session& session) const;
  // What to convert `values` to.
  std::vector<DataType> types(const std::vector<Datum>& values = {}) const;
  // A value for each parameter that the statement uses.
  std::vector<Datum> Read(const std::vector<Argument>& arguments) const;

  // What the client was last told to expect in the rows.
  std::optional<Shape> told;

 private:
  std::optional<Prepared> prepared_;
  bool ends_transaction_ = false;
  std::vector<pgwire::Oid> oids_;
};

}  // namespace tarn::server
