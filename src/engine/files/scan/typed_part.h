#pragma once

#include "engine/files/reader.h"

namespace tarn::files {

// A part of a file that has types of its own. Its values are decoded as those, and then converted
// a vector at a time.
class TypedPart : public Part {
 public:
  bool Read(Batch& batch) final;

 protected:
  // `first_row` counts from 0. The names and types must outlive it.
  TypedPart(ClientContext& context, std::span<const std::string> names, const Types& types,
            int64_t first_row)
      : context_(context), names_(names), types_(types), next_row_(first_row) {}

  ClientContext& context() const { return context_; }

 private:
  // Fills the vectors, which are by the file's columns and null for those not wanted. Says how many
  // rows that was: at most a vector's, and none only at the end.
  virtual idx_t Decode(std::span<Vector* const> columns) = 0;

  ClientContext& context_;
  std::span<const std::string> names_;
  const Types& types_;
  int64_t next_row_;
};

// A reader of such a file.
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
