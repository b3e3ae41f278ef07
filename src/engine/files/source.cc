#include "engine/files/source.h"

#include "base/limits.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/types/types.h"
#include "engine/files/formats.h"
#include "engine/files/inference/infer_schema.h"
#include "engine/files/parquet/native_scan.h"
#include "engine/files/scan/scan.h"
#include "engine/files/text/text_values.h"
#include "io/storage/path.h"

namespace tarn::files {
namespace {

const FormatEntry& FormatOf(const Source& source) {
  const File pattern{{source.path}};
  return ChooseFormat(FindText(AllOptions(source), "format"),
                      source.files.empty() ? std::span(&pattern, 1) : source.files);
}

// Decides a source's format and columns. The constructor checks the options, and opens no file.
class Planner {
 public:
  Planner(ClientContext& context, const Source& source)
      : context_(context),
        source_(source),
        options_(AllOptions(source)),
        keys_(PartitionKeys(source.files)),
        is_strict_(FindFlag(options_, "strict").value_or(false)) {
    plan_->path = source.path;
    if (!source.is_sample) plan_->files = source.files;
    plan_->entry = &FormatOf(source);
    plan_->record_noun = is_topic()                                    ? "offset"
                         : plan_->entry->typing == FormatEntry::kTyped ? "row"
                                                                       : "line";
    CheckOptions(*plan_->entry, NormalizeOptionNames(source.options));
    plan_->mode = ModeOf(source);
    plan_->on_reject = source.on_reject;
    if (plan_->mode == ErrorPolicy::kQuarantine && !source.on_reject)
      Fail(sqlstate::kBadParameter, "'on_error' = 'quarantine' is for a STREAM in a pipeline");
    plan_->max_errors = FindCount(options_, "max_errors");

    Request request{
        .context = context, .store = duck::EnvironmentOf(context).io.store, .options = options_};
    for (const ScanColumn& column : source.provided) {
      declared_.push_back(column.field);
      if (!FindName(keys_, column.field.name)) request.provided.push_back(column.field);
    }
    if (!is_strict_ && plan_->entry->typing != FormatEntry::kTyped)
      declared_.insert(declared_.end(), source.expected.begin(), source.expected.end());
    request.expected = source.expected;
    request.is_sample = source.is_sample;
    request.note = source.note;
    request.logs = source.logs;
    request.key_columns = source.key_columns;
    for (const File& file : source.files) {
      if (file.records) request.partitions.push_back(file.records.get());
    }
    plan_->format = plan_->entry->make(request);
  }

  TableRefPtr Plan(const std::string& alias) {
    if (is_strict_ && source_.provided.empty())
      Fail(sqlstate::kBadParameter, "'strict' needs a schema with columns");
    if (plan_->entry->name == "parquet" && source_.provided.empty() && !plan_->files.empty() &&
        HasPlainFolders())
      return ParquetRef(source_.files, alias);
    InferredType inferred;
    // A change log is read even under 'strict', because its snapshots decide the order of events.
    if (!is_strict_ || IsChangeLog(source_))
      inferred = InferSchema(context_, *plan_->format, plan_->record_noun, source_.files,
                             plan_->mode, declared_);
    if (is_strict_) inferred = {};
    const std::vector<table::Field> fields =
        InFile(source_.path, [&] { return FinalizeColumns(inferred); });
    if (source_.on_columns) source_.on_columns(fields);
    AddColumns(inferred, fields);
    if (plan_->visible.empty()) {
      Fail(sqlstate::kBadFile, "'{}' has no columns. Give them with WITH ('schema' = '...').",
           source_.path);
    }
    return ScanRef(plan_, alias);
  }

 private:
  bool is_topic() const { return connector::IsBrokerUri(source_.path); }

  // Whether DuckDB's Parquet scan would treat the key=value folders as Tarn does. DuckDB takes such
  // folders from the whole path, uses them only if all files have the same keys, and lets them
  // replace the files' columns of the same names.
  bool HasPlainFolders() const {
    File whole = source_.files.front();
    whole.folders = Split(storage::Parent(whole.path), '/');
    const std::vector<std::string> all_keys = PartitionKeys({&whole, 1});
    const auto has_all = [&](const File& file) {
      return PartitionKeys({&file, 1}).size() == keys_.size();
    };
    if (!std::ranges::all_of(source_.files, has_all) ||
        (source_.is_table && all_keys.size() != keys_.size()))
      return false;
    if (all_keys.empty()) return true;
    const std::vector<std::string> data_columns = ParquetColumnNames(context_, whole.path);
    return std::ranges::none_of(
        all_keys, [&](const std::string& key) { return FindName(data_columns, key).has_value(); });
  }

  std::vector<table::Field> FinalizeColumns(InferredType& inferred) const {
    for (const table::Field& field : std::span(declared_).subspan(source_.provided.size())) {
      if (!table::FindField(std::span(declared_).first(source_.provided.size()), field.name))
        inferred.CheckLossless(field);
    }
    std::vector<table::Field> fields =
        inferred.Fields(declared_, plan_->entry->typing == FormatEntry::kText);
    plan_->format->FinalizeColumns(fields, source_.provided.size());
    for (const std::string& key : keys_) {
      if (!is_strict_ && !table::FindField(fields, key)) fields.push_back({0, key});
    }
    return fields;
  }

  void AddColumns(InferredType& inferred, std::span<const table::Field> fields) {
    const duck::TimeZone& zone = duck::TimeZone::OfSession(context_);
    std::vector<ScanColumn> data_columns;
    for (size_t i = 0; i < fields.size(); ++i) {
      ScanColumn column = i < source_.provided.size() ? source_.provided[i] : ScanColumn{fields[i]};
      column.field.type = fields[i].type;
      column.zone = &zone;
      const InferredType* seen = inferred.Find(column.field.name);
      auto& outputs = column.is_hidden ? plan_->hidden : plan_->visible;
      if (seen == nullptr && FindName(keys_, column.field.name)) {
        // A change log's folders, such as Kafka Connect's partition=0, are not columns of the
        // source table.
        const bool is_left_out = IsChangeLog(source_) && i >= source_.provided.size();
        (is_left_out ? plan_->hidden : outputs)
            .push_back({.from_path = PartitionColumn(source_.files, column.field.name, &column)});
        continue;
      }
      if (seen != nullptr && !table::FindField(declared_, column.field.name)) {
        const bool may_convert =
            plan_->entry->typing == FormatEntry::kText && !source_.is_one_batch;
        if (const auto warning = RefineText(*seen, may_convert, column))
          duck::EnvironmentOf(context_).Warn(*warning);
      }
      data_columns.push_back(column);
      outputs.push_back({.from_data = std::move(column)});
    }
    for (table::Field& field : plan_->format->HiddenColumns(data_columns))
      plan_->hidden.push_back(
          {.from_data = ScanColumn{.field = std::move(field), .is_from_format = true}});
    plan_->hidden.push_back({.is_record = true});
    for (const auto& columns : {is_topic() ? TopicColumns() : ImplicitColumns(source_.files),
                                OriginColumns(plan_->record_noun)}) {
      for (const FileColumn& column : columns) plan_->hidden.push_back({.from_path = column});
    }
    for (RecordColumn& column : is_topic() ? RecordColumns() : std::vector<RecordColumn>())
      plan_->hidden.push_back({.from_record = std::move(column)});
    plan_->hidden.emplace_back();  // The line or row number.
  }

  ClientContext& context_;
  const Source& source_;
  OptionMap options_;
  std::vector<std::string> keys_;  // The keys of key=value folders.
  bool is_strict_;
  std::vector<table::Field> declared_;  // The provided columns, then the expected columns.
  dd::shared_ptr<ScanPlan> plan_ = dd::make_shared_ptr<ScanPlan>();
};

}  // namespace

OptionMap AllOptions(const Source& source) {
  table::Properties options = NormalizeOptionNames(source.options);
  options.merge(NormalizeOptionNames(source.properties));
  return options;
}

TableRefPtr SourceRef(ClientContext& context, const Source& source, const std::string& alias) {
  if (source.files.size() > limits::kScannedFiles)
    Fail(sqlstate::kLimit, "'{}' has more than {} files", source.path, limits::kScannedFiles);
  return Planner(context, source).Plan(alias);
}

void CheckSource(ClientContext& context, const Source& source) {
  const Planner checked(context, source);
}

bool HasFormat(const Source& source) {
  return FindText(AllOptions(source), "format") || FindFormat(File{{source.path}}) != nullptr;
}

bool IsText(const Source& source) { return FormatOf(source).typing != FormatEntry::kTyped; }

bool IsChangeLog(const Source& source) {
  return EqualsFolded(FindText(AllOptions(source), "format").value_or(""), "debezium");
}

std::optional<int64_t> EpochOf(const Source& source) {
  if (!IsChangeLog(source)) return std::nullopt;
  return FindCount(AllOptions(source), "epoch").value_or(0);
}

ErrorPolicy::Mode ModeOf(const Source& source) {
  return FindChoice<ErrorPolicy::Mode>(AllOptions(source), "on_error",
                                       {{"fail", ErrorPolicy::kFail},
                                        {"skip", ErrorPolicy::kSkip},
                                        {"null", ErrorPolicy::kNull},
                                        {"quarantine", ErrorPolicy::kQuarantine}})
      .value_or(ErrorPolicy::kFail);
}

void RegisterFiles(dd::ExtensionLoader& loader) {
  RegisterScan(loader);
  RegisterParquetScan(loader);
}

}  // namespace tarn::files
