#pragma once

#include <optional>
#include <string>
#include <vector>

#include "encoding/pgwire/types.h"
#include "tarn/database.h"

namespace tarn::server {

// The name and the type of each column of a result.
using ResultSignature = std::vector<std::pair<std::string, pgwire::Oid>>;

// The value of one parameter, as it arrives in a Bind message.
struct Argument {
  std::optional<std::string_view> bytes;  // Nothing for NULL.
  bool is_binary = false;
};

// The prepared statement that a Parse message makes. The client may leave the types of the
// parameters for the server to infer.
class PreparedStatement {
 public:
  PreparedStatement(Session& session, std::string_view sql, std::vector<pgwire::Oid> types);

  // Nothing if the text held no statement.
  const std::optional<Prepared>& prepared() const { return prepared_; }
  bool ends_transaction() const { return ends_transaction_; }

  // Whether InferTypes must run before Read, because an argument's meaning may depend on a type
  // that is not yet known. Any other text is treated as a string literal, which saves binding the
  // statement twice. Fails if the number of arguments is wrong.
  bool NeedsTypes(const std::vector<Argument>& arguments) const;
  // Gives every parameter a type. This ends any result that the session has open.
  void InferTypes(Session& session);

  // The type of each parameter, or 0 where it is not yet known.
  const std::vector<pgwire::Oid>& oids() const { return oids_; }
  // The statement's result columns, as far as the parameters' types determine them.
  std::vector<Column> Describe(Session& session) const;
  // The types to which `values` should be converted.
  std::vector<DataType> types(const std::vector<Datum>& values = {}) const;
  // Decodes `arguments` into a value for each parameter that the statement uses.
  std::vector<Datum> Read(const std::vector<Argument>& arguments) const;

  // The columns of the last RowDescription that the client was sent for this statement.
  std::optional<ResultSignature> described;

 private:
  std::optional<Prepared> prepared_;
  bool ends_transaction_ = false;
  std::vector<pgwire::Oid> oids_;
};

}  // namespace tarn::server
