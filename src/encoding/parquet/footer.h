#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "encoding/parquet/thrift.h"
#include "io/storage/object_store.h"

// Reads and edits the footer of a Parquet file. An edit of the schema must keep the number and the
// order of the leaf columns.
namespace tarn::parquet {

// A group or a leaf column in a Parquet schema's tree. It wraps one Thrift SchemaElement.
class Node {
 public:
  explicit Node(Thrift element) : element_(std::move(element)) {}
  static Node Group(const std::string& name, bool required);

  const Thrift& element() const { return element_; }
  std::string name() const;
  bool is_required() const;
  bool is_list() const;
  bool is_variant() const;

  void SetName(const std::string& name);
  void SetRequired();
  void SetFieldId(int id);
  // Replaces any logical type with the VARIANT annotation or, if `is_variant` is false, with none.
  void SetVariant(bool is_variant);

  std::vector<Node> children;

 private:
  Thrift element_;
};

// Edits a schema in place, given its root. Returns whether anything changed.
using ParquetSchemaEdit = std::function<bool(Node& root)>;

// Returns a view of `file` whose footer has been passed through `edit`, which returns whether it
// changed the bytes. The stored file is not modified. A file that is not unencrypted Parquet is
// returned as it is, for the reader to refuse.
std::unique_ptr<storage::ReadableFile> WithFooter(std::unique_ptr<storage::ReadableFile> file,
                                                  const std::function<bool(std::string&)>& edit);

// Applies `edit` to the schema in a footer's bytes, and returns whether anything changed. The
// column chunks keep their old paths, so the result only suits a reader that matches chunks by
// position.
bool EditSchema(std::string& footer, const ParquetSchemaEdit& edit);

// Fails unless the footer's total, or else the sum of its row groups, is `rows`.
void CheckRowCount(std::string_view footer, int64_t rows);

// Applies `edit` to the schema in `tail`, which is the end of a file and holds the whole footer.
// The column chunks' paths are updated to match.
void AmendTail(std::string& tail, const ParquetSchemaEdit& edit);

// The root of the schema, given a file's bytes or a tail that holds the whole footer.
Node ReadSchema(std::string_view file);

// The compressed size of the top-level column `name`, over all row groups.
uint64_t ColumnBytes(const storage::ReadableFile& file, std::string_view name);

}  // namespace tarn::parquet
