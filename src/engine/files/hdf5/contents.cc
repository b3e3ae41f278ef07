#include "engine/files/hdf5/contents.h"

#include "base/limits.h"
#include "base/text.h"
#include "encoding/variant/builder.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/vectors.h"
#include "engine/files/hdf5/values.h"
#include "engine/files/scan/typed_part.h"
#include "io/storage/path.h"

namespace tarn::files::hdf5 {
namespace {

using table::TypeId;

enum ContentsColumn : uint8_t {
  kPath,
  kDataType,
  kFileName,
  kDataSize,
  kElementCount,
  kDatasetType,
  kDimensions,
  kIsLink,
  kAttributes
};

struct Link {
  std::string path;
  H5L_type_t type;
};

class ContentsReader final : public TypedReader {
 public:
  ContentsReader(const Request& request, const File& file)
      : context_(request.context),
        bytes_(request.Open(file)),
        name_(TextOrExcerpt(storage::FileName(file.path))) {
    const Lock lock;
    file_ = OpenFile(*bytes_);
    SetColumns(
        {{0, "path", {TypeId::kString}},
         {0, "data_type", {TypeId::kString}},
         {0, "file_name", {TypeId::kString}},
         {0, "data_size", {TypeId::kLong}},
         {0, "element_count", {TypeId::kLong}},
         {0, "dataset_data_type", {TypeId::kString}},
         {0, "dimensions", {.id = TypeId::kList, .children = {{0, "element", {TypeId::kLong}}}}},
         {0, "is_link", {TypeId::kBoolean}},
         {0, "attributes", {TypeId::kVariant}}});
  }

  std::unique_ptr<Part> Next(const ErrorReporter&) override {
    if (!links_.empty()) return nullptr;
    const Lock lock;
    links_.push_back({"/", H5L_TYPE_HARD});
    const auto note = [](hid_t, const char* name, const H5L_info2_t* info, void* links) {
      static_cast<std::vector<Link>*>(links)->push_back({std::string("/") + name, info->type});
      return 0;
    };
    Checked(H5Lvisit2(*file_, H5_INDEX_NAME, H5_ITER_INC, note, &links_));
    return std::make_unique<ContentsPart>(*this);
  }

 private:
  class ContentsPart final : public TypedPart {
   public:
    explicit ContentsPart(const ContentsReader& reader)
        : TypedPart(reader.context_, reader.names(), reader.types(), 0), reader_(reader) {}

   private:
    idx_t Decode(std::span<Vector* const> columns) override {
      const Lock lock;
      idx_t row = 0;
      for (; row < STANDARD_VECTOR_SIZE && next_ < reader_.links_.size(); ++row) {
        const std::vector<Value> values =
            reader_.RowOf(reader_.links_[next_++], columns[kAttributes] != nullptr);
        for (size_t i = 0; i < values.size(); ++i) {
          if (columns[i] != nullptr) columns[i]->SetValue(row, values[i]);
        }
      }
      return row;
    }

    const ContentsReader& reader_;
    size_t next_ = 0;
  };

  std::vector<Value> RowOf(const Link& link, bool with_attributes) const {
    std::vector<Value> row(types().begin(), types().end());
    row[kPath] = TextOrExcerpt(link.path);
    row[kFileName] = name_;
    row[kIsLink] = Value::BOOLEAN(link.type != H5L_TYPE_HARD);
    if (link.type != H5L_TYPE_HARD) {
      row[kDataType] = link.type == H5L_TYPE_SOFT ? "SOFT_LINK" : "EXTERNAL_LINK";
      return row;
    }
    const Id object(H5Oopen(*file_, link.path.c_str(), H5P_DEFAULT));
    const H5I_type_t kind = H5Iget_type(*object);
    row[kDataType] = kind == H5I_GROUP ? "GROUP" : kind == H5I_DATASET ? "DATASET" : "DATATYPE";
    if (with_attributes) row[kAttributes] = Attributes(object);
    if (kind == H5I_DATASET) DescribeDataset(object, row);
    return row;
  }

  void DescribeDataset(const Id& dataset, std::vector<Value>& row) const {
    const Id stored(H5Dget_type(*dataset));
    if (const auto element = Supported(stored)) row[kDatasetType] = duck::TypeName(element->type());
    // A virtual dataset gets no size, because the library would open other files to compute the
    // size.
    if (H5Pget_layout(*Id(H5Dget_create_plist(*dataset))) == H5D_VIRTUAL) return;
    const Id space(H5Dget_space(*dataset));
    const hssize_t count = Checked(H5Sget_simple_extent_npoints(*space));
    row[kElementCount] = Value::BIGINT(count);
    row[kDataSize] = Value::BIGINT(static_cast<int64_t>(count * H5Tget_size(*stored)));
    const auto lengths = Extent(space);
    if (!lengths) return;
    dd::vector<Value> dimensions;
    for (const hsize_t length : *lengths)
      dimensions.push_back(Value::BIGINT(static_cast<int64_t>(length)));
    row[kDimensions] = Value::LIST(LogicalType::BIGINT, std::move(dimensions));
  }

  std::optional<Element> Supported(const Id& stored) const {
    try {
      return Element(*stored, *file_);
    } catch (const Error& error) {
      if (error.sqlstate() != sqlstate::kUnsupported) throw;
      return std::nullopt;
    }
  }

  void Encode(const Id& attribute, variant::Builder& out) const {
    const auto lengths = Extent(Id(H5Aget_space(*attribute)));
    std::optional<Element> inner = Supported(Id(H5Aget_type(*attribute)));
    if (!lengths || !inner) return out.Null();
    const Element element = Element::Array(std::move(*inner), *lengths);
    Buffer buffer(element.memory_type(), *lengths);
    Checked(H5Aread(*attribute, element.memory_type(), buffer.data()));
    Vector typed = duck::NewVector(duck::ToDuck(element.type()), 1);
    element.Write(buffer.data(), typed, 0);
    Vector encoded = duck::NewVector(duck::VariantType(), 1);
    dd::VectorOperations::Cast(context_, typed, encoded, 1);
    encoded.Flatten();
    out.Copy(duck::ViewVariant(FlatVector::GetData<string_t>(encoded)[0]),
             variant::Depth(limits::kVariantDepth));
  }

  Value Attributes(const Id& object) const {
    H5O_info2_t info;
    Checked(H5Oget_info3(*object, &info, H5O_INFO_NUM_ATTRS));
    variant::Builder builder;
    builder.Start();
    const variant::Builder::Mark mark = builder.Begin();
    for (hsize_t i = 0; i < info.num_attrs; ++i) {
      const Id attribute(
          H5Aopen_by_idx(*object, ".", H5_INDEX_NAME, H5_ITER_INC, i, H5P_DEFAULT, H5P_DEFAULT));
      std::string name(Checked(H5Aget_name(*attribute, 0, nullptr)), '\0');
      Checked(H5Aget_name(*attribute, name.size() + 1, name.data()));
      builder.Key(TextOrExcerpt(name));
      Encode(attribute, builder);
    }
    if (const auto repeated = builder.EndObject(mark))
      Fail(sqlstate::kCorrupt, "the attribute '{}' is given twice", Excerpt(*repeated));
    Vector value = duck::NewVector(duck::VariantType(), 1);
    FlatVector::GetDataMutable<string_t>(value)[0] =
        duck::AddVariant(value, builder.Finish(), builder.bytes());
    return value.GetValue(0);
  }

  ClientContext& context_;
  std::unique_ptr<storage::ReadableFile> bytes_;
  Id file_;
  std::string name_;
  std::vector<Link> links_;
};

}  // namespace

std::unique_ptr<Reader> OpenContents(const Request& request, const File& file) {
  return std::make_unique<ContentsReader>(request, file);
}

}  // namespace tarn::files::hdf5
