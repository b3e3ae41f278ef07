// The HDF5 format, which reads one dataset of a file. Each index of the first dimension is a row.

#include "base/limits.h"
#include "engine/files/formats.h"
#include "engine/files/hdf5/contents.h"
#include "engine/files/hdf5/values.h"
#include "engine/files/scan/typed_part.h"
#include "io/storage/path.h"

namespace tarn::files {
namespace {

using hdf5::Checked;
using hdf5::Element;
using hdf5::Id;

class DatasetReader final : public TypedReader {
 public:
  DatasetReader(const Request& request, const File& file, const std::string& path)
      : context_(request.context), bytes_(request.Open(file)) {
    const hdf5::Lock lock;
    file_ = hdf5::OpenFile(*bytes_);
    dataset_ = hdf5::OpenDataset(file_, path);
    const auto extent = hdf5::Extent(Id(H5Dget_space(*dataset_)));
    lengths_ = extent.value_or(std::vector<hsize_t>{0});
    const std::span<const hsize_t> inner = std::span(lengths_).subspan(lengths_.empty() ? 0 : 1);
    row_ = std::make_unique<Element>(
        Element::Array(Element(*Id(H5Dget_type(*dataset_)), *file_), inner));

    const std::string name(storage::FileName(path));
    std::vector<table::Field> fields;
    if (row_->type().id == table::TypeId::kStruct) {
      fields = row_->type().children;
      for (const Element& member : row_->parts()) columns_.emplace_back(&member, member.offset());
    } else if (inner.size() == 1 && inner[0] > 0 && inner[0] <= limits::kFileColumns) {
      const Element& cell = row_->parts()[0];
      for (hsize_t i = 0; i < inner[0]; ++i) {
        fields.push_back({0, Format("{}_{}", name, i), cell.type()});
        columns_.emplace_back(&cell, i * cell.size());
      }
    } else {
      fields = {{0, name, row_->type()}};
      columns_ = {{row_.get(), 0}};
    }
    SetColumns(std::move(fields));
  }

  // The library serves one thread at a time, so more parts would gain nothing.
  std::unique_ptr<Part> Next(const ErrorReporter&) override {
    return std::exchange(is_taken_, true) ? nullptr : std::make_unique<SlabPart>(*this);
  }

 private:
  class SlabPart final : public TypedPart {
   public:
    explicit SlabPart(const DatasetReader& reader)
        : TypedPart(reader.context_, reader.names(), reader.types(), 0), reader_(reader) {}

   private:
    idx_t Decode(std::span<Vector* const> columns) override {
      constexpr size_t kSlabBytes = size_t{8} << 20;
      const Element& row = *reader_.row_;
      std::vector<hsize_t> lengths = reader_.lengths_;
      const hsize_t fitting =
          std::clamp<size_t>(kSlabBytes / std::max<size_t>(row.size(), 1), 1, STANDARD_VECTOR_SIZE);
      const hsize_t count = std::min((lengths.empty() ? 1 : lengths[0]) - next_, fitting);
      if (count == 0) return 0;
      const hdf5::Lock lock;
      const Id selected(H5Dget_space(*reader_.dataset_));
      if (!lengths.empty()) {
        std::vector<hsize_t> start(lengths.size());
        start[0] = next_;
        lengths[0] = count;
        Checked(H5Sselect_hyperslab(*selected, H5S_SELECT_SET, start.data(), nullptr,
                                    lengths.data(), nullptr));
      }
      next_ += count;
      hdf5::Buffer buffer(row.memory_type(), lengths);
      Checked(H5Dread(*reader_.dataset_, row.memory_type(), buffer.space(), *selected, H5P_DEFAULT,
                      buffer.data()));
      for (size_t i = 0; i < columns.size(); ++i) {
        const auto& [element, offset] = reader_.columns_[i];
        for (idx_t r = 0; columns[i] != nullptr && r < count; ++r)
          element->Write(buffer.data() + r * row.size() + offset, *columns[i], r);
      }
      return count;
    }

    const DatasetReader& reader_;
    hsize_t next_ = 0;
  };

  ClientContext& context_;
  std::unique_ptr<storage::ReadableFile> bytes_;
  Id file_;
  Id dataset_;
  std::vector<hsize_t> lengths_;
  std::unique_ptr<Element> row_;
  // Each column's element, and its offset within a row.
  std::vector<std::pair<const Element*, size_t>> columns_;
  bool is_taken_ = false;
};

class Hdf5 final : public FileFormat {
 public:
  explicit Hdf5(Request request) : request_(std::move(request)) {}

  std::unique_ptr<Reader> Open(const File& file, const ErrorReporter&) const override {
    const auto dataset = FindText(request_.options, "dataset");
    return dataset ? std::make_unique<DatasetReader>(request_, file, *dataset)
                   : hdf5::OpenContents(request_, file);
  }

 private:
  Request request_;
};

}  // namespace

FormatPtr MakeHdf5(const Request& request) { return std::make_unique<Hdf5>(request); }

}  // namespace tarn::files
