// The Avro format, which reads Avro's container files.

#include "base/legacy_calendar.h"
#include "encoding/avro/container.h"
#include "engine/duck/io/rebase.h"
#include "engine/files/avro/values.h"
#include "engine/files/formats.h"
#include "engine/files/records/readers.h"
#include "engine/files/scan/typed_part.h"

namespace tarn::files {
namespace {

class AvroReader final : public TypedReader {
 public:
  AvroReader(const Request& request, const File& file)
      : context_(request.context),
        file_(request.Open(file)),
        container_(file_->size(),
                   [this](uint64_t offset, uint64_t count) { return file_->Read(offset, count); }),
        columns_(container_.schema()) {
    SetColumns(columns_.fields);
    const LegacyCalendar calendar = LegacyCalendar::Of(container_.metadata());
    if (!calendar.has_datetimes) return;
    const auto is_legacy = [](const LogicalType& type) {
      return type.id() == LogicalTypeId::DATE || type.id() == LogicalTypeId::TIMESTAMP_TZ;
    };
    for (const LogicalType& type : types()) {
      rebasers_.emplace_back(context_, calendar.zone,
                             dd::MultiFileColumnDefinition::CreateNested({}, type), is_legacy);
    }
  }

  std::unique_ptr<Part> Next(const ErrorReporter& reporter) override {
    constexpr size_t kPartBytes = size_t{512} << 10;
    std::vector<avro::AvroBlock> blocks;
    const int64_t first = rows_;
    for (size_t bytes = 0; bytes < kPartBytes; bytes += blocks.back().stored.size()) {
      std::optional<avro::AvroBlock> block = container_.NextBlock();
      if (!block) break;
      rows_ += static_cast<int64_t>(blocks.emplace_back(std::move(*block)).count);
    }
    return blocks.empty() ? nullptr
                          : std::make_unique<AvroPart>(*this, std::move(blocks), first, reporter);
  }

 private:
  class AvroPart final : public TypedPart {
   public:
    AvroPart(const AvroReader& reader, std::vector<avro::AvroBlock> blocks, int64_t first_row,
             const ErrorReporter& reporter)
        : TypedPart(reader.context_, reader.names(), reader.types(), first_row),
          reader_(reader),
          blocks_(std::move(blocks)),
          reporter_(reporter),
          row_(first_row) {}

   private:
    std::optional<avro::AvroDatum> NextDatum() {
      for (;;) {
        if (auto datum = values_ ? values_->Next() : std::nullopt) return datum;
        if (next_block_ == blocks_.size()) return std::nullopt;
        values_.emplace(reader_.container_, blocks_[next_block_++]);
      }
    }

    idx_t Decode(std::span<Vector* const> columns) override {
      idx_t count = 0;
      try {
        for (; count < STANDARD_VECTOR_SIZE; ++count, ++row_) {
          std::optional<avro::AvroDatum> datum = NextDatum();
          if (!datum) break;
          reader_.columns_.Write(*datum, columns, count);
        }
      } catch (const Error& error) {
        reporter_.Throw(row_ + 1, error);
      }
      for (size_t i = 0; i < reader_.rebasers_.size(); ++i) {
        if (columns[i] == nullptr || !reader_.rebasers_[i].is_needed()) continue;
        FlatVector::SetSize(*columns[i], count);
        columns[i]->Reference(reader_.rebasers_[i].Rebase(*columns[i]));
      }
      return count;
    }

    const AvroReader& reader_;
    std::vector<avro::AvroBlock> blocks_;
    size_t next_block_ = 0;
    std::optional<avro::BlockDecoder> values_;
    ErrorReporter reporter_;
    int64_t row_;
  };

  ClientContext& context_;
  std::unique_ptr<storage::ReadableFile> file_;
  avro::ContainerReader container_;
  const AvroColumns columns_;
  // A rebaser for each column if the file uses the legacy calendar, and otherwise empty.
  std::vector<duck::Rebaser> rebasers_;
  int64_t rows_ = 0;
};

class Avro final : public FileFormat {
 public:
  explicit Avro(Request request) : request_(std::move(request)) {}
  std::unique_ptr<Reader> Open(const File& file, const ErrorReporter&) const override {
    if (file.records) return OpenAvroRecords(request_.context, *file.records);
    return std::make_unique<AvroReader>(request_, file);
  }

 private:
  Request request_;
};

}  // namespace

FormatPtr MakeAvro(const Request& request) { return std::make_unique<Avro>(request); }

}  // namespace tarn::files
