#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "encoding/parquet/thrift.h"
#include "io/storage/object_store.h"

// A Parquet file's footer. When its schema is amended, the leaves keep their number and order.
namespace tarn::parquet {

// A group or a leaf of the schema.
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
  void SetVariant(bool is_variant);

  std::vector<Node> children;

 private:
  Thrift element_;
};

// Gets the root, and says whether it changed anything.
using SchemaEdit = std::function<bool(Node& root)>;

// `file` as it would be with its footer's bytes edited; `edit` says whether it changed them. What
// is not a plain Parquet file comes back as it is, for the reader to refuse.
std::unique_ptr<storage::ReadableFile> WithFooter(std::unique_ptr<storage::ReadableFile> file,
                                                  const std::function<bool(std::string&)>& edit);

// Such an edit, for a reader that takes columns by position.
bool EditSchema(std::string& footer, const SchemaEdit& edit);

// Fails unless the footer counts that many rows.
void CheckRowCount(std::string_view footer, int64_t rows);

// Edits the footer that `tail`, the end of a file, holds whole. The columns' paths follow.
void AmendTail(std::string& tail, const SchemaEdit& edit);

// The schema of a whole file.
Node ReadSchema(std::string_view file);

// How much of the file the top-level column of that name takes.
uint64_t ColumnBytes(const storage::ReadableFile& file, std::string_view name);

}  // namespace tarn::parquet
