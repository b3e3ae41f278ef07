#pragma once

#include "engine/files/reader.h"

namespace tarn::files {

// A part of a file that declares its types, such as Avro. A subclass decodes values in the file's
// types, and this class converts them to the scan's types, a vector at a time.
class TypedPart : public Part {
 public:
  bool Read(RowBatch& batch) final;

 protected:
  // `first_row` counts from 0. `names` and `types` describe the file's columns, and must outlive
  // the part.
  TypedPart(ClientContext& context, std::span<const std::string> names, const Types& types,
            int64_t first_row)
      : context_(context), names_(names), types_(types), next_row_(first_row) {}

  ClientContext& context() const { return context_; }

 private:
  // Decodes the next rows into `columns`, which has a vector for each wanted column of the file and
  // null for the others. Returns the number of rows, which is at most a vector's size, and 0 only
  // at the end.
  virtual idx_t Decode(std::span<Vector* const> columns) = 0;
  // Adds the rows that have just been decoded to the batch.
  virtual void AddRows(RowBatch& batch, idx_t count) {
    while (batch.size() < count) batch.Add(++next_row_);
  }

  ClientContext& context_;
  std::span<const std::string> names_;
  const Types& types_;
  int64_t next_row_;
};

// The base of readers whose files declare their types. A subclass's constructor calls SetColumns.
class TypedReader : public Reader {
 public:
  bool Describe(InferredType& columns) override;

  const std::vector<std::string>& names() const { return names_; }
  const Types& types() const { return types_; }

 protected:
  void SetColumns(std::vector<table::Field> fields);

 private:
  std::vector<table::Field> fields_;
  std::vector<std::string> names_;
  Types types_;
};

}  // namespace tarn::files
