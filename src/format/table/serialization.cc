#include "format/table/serialization.h"

void tarn::DeserializeValue(Deserializer& in, table::Literal& literal) {
  const auto index = in.Next<uint8_t>();
  literal = {};
  if (index == 1) literal = in.Next<Int128>();
  if (index == 2) literal = in.Next<double>();
  if (index == 3) literal = in.Next<std::string>();
}

namespace tarn::table {

TARN_SERIALIZABLE(SortField, source_id, transform, descending, nulls_first)
TARN_SERIALIZABLE(SortOrder, id, fields)
TARN_SERIALIZABLE(NameMapping, names, field_id, children)
TARN_SERIALIZABLE(ColumnMatching, key, name_mapping)
TARN_SERIALIZABLE(Lineage, row_id, last_updated, is_kept)
TARN_SERIALIZABLE(FeedDialect, columns, insert, remove, update_before, update_after)
TARN_SERIALIZABLE(Shredding, is_automatic, paths)
TARN_SERIALIZABLE(Settings, data_folder, codec, file_bytes, shredding, stores_partition_columns,
                  has_deletes, copy_on_write, change_folder, has_initial_defaults, widens_in_place,
                  checks, generated, no_new_rows, ages_once_replaced, may_remove_files, own_folders,
                  shared_folders, max_version_age_ms, sets_version_age, min_record_age_ms,
                  min_versions, max_ref_age_ms)

namespace {

struct DeserializedFile final : LiveFile {
  Positions ReadDeletes() const override { return deletes; }

  Positions deletes;
};

class UnpackedTable final : public Table {
 public:
  explicit UnpackedTable(Deserializer& in) {
    in(name_, uuid_, location_, schema_, spec_, sort_order_, properties_, matching_, lineage_,
       dialect_, state_, settings_);
  }

  const std::string& name() const override { return name_; }
  const std::string& uuid() const override { return uuid_; }
  const std::string& location() const override { return location_; }
  const Schema& schema() const override { return schema_; }
  PartitionSpecPtr spec() const override { return spec_; }
  const SortOrder& sort_order() const override { return sort_order_; }
  const Properties& properties() const override { return properties_; }
  ColumnMatching matching() const override { return matching_; }
  std::optional<Lineage> lineage() const override { return lineage_; }
  const FeedDialect& feed_dialect() const override { return dialect_; }
  std::optional<std::string> state() const override { return state_; }
  Settings settings() const override {
    CheckWritable();
    return *settings_;
  }
  void CheckWritable() const override {
    if (!settings_) Refuse();
  }

  // clang-format off
  Description Describe() const override { Refuse(); }
  void AssignFieldIds(std::span<Field>) const override { Refuse(); }
  const std::vector<Version>& versions() const override { Refuse(); }
  const std::map<std::string, Ref>& refs() const override { Refuse(); }
  const std::string& branch() const override { Refuse(); }
  TablePtr OnBranch(const std::string&) const override { Refuse(); }
  TablePtr Reload() const override { Refuse(); }
  const Version* FindRef(const std::string&) const override { Refuse(); }
  const Version* FindAt(int64_t) const override { Refuse(); }
  bool IsAncestor(int64_t) const override { Refuse(); }
  const Schema& SchemaOf(const Version&) const override { Refuse(); }
  VersionRecord RecordOf(const Version&) const override { Refuse(); }
  Extent Measure(const Version&) const override { Refuse(); }
  std::vector<LiveFilePtr> Files(const Version&, const Schema&, const Predicate&) const override { Refuse(); }
  std::vector<DataFile> DeleteFiles(const Version&) const override { Refuse(); }
  std::vector<FileChange> Diff(const Version*, const Version&, const Schema&) const override { Refuse(); }
  std::vector<LiveFilePtr> ChangeFiles(const Version&, const Schema&) const override { Refuse(); }
  std::set<std::string> Paths(std::span<const Version>) const override { Refuse(); }
  Stray Classify(const std::string&) const override { Refuse(); }
  int64_t next_version_number() const override { Refuse(); }
  TablePtr StageReplacement(const NewTable&) const override { Refuse(); }
  std::optional<Version> Commit(const Change&, PendingFiles&) const override { Refuse(); }
  // clang-format on

 private:
  [[noreturn]] void Refuse() const {
    Fail(sqlstate::kInternal, "A task needs more of {} than it was given", name_);
  }

  std::string name_;
  std::string uuid_;
  std::string location_;
  Schema schema_;
  PartitionSpecPtr spec_;
  SortOrder sort_order_;
  Properties properties_;
  ColumnMatching matching_;
  std::optional<Lineage> lineage_;
  FeedDialect dialect_;
  std::optional<std::string> state_;
  std::optional<Settings> settings_;
};

}  // namespace

void SerializeValue(Serializer& out, const Positions& positions) {
  out(positions.empty() ? std::string() : positions.ToFramedVector());
}

void DeserializeValue(Deserializer& in, Positions& positions) {
  const auto bytes = in.Next<std::string_view>();
  positions = bytes.empty() ? Positions() : Positions::FromFramedVector(bytes);
}

void SerializeValue(Serializer& out, const LiveFilePtr& file) {
  out(static_cast<const DataFile&>(*file),
      file->deleted_count == 0 ? Positions() : file->ReadDeletes(), file->first_row_id,
      file->version_number, file->is_committed);
}

void DeserializeValue(Deserializer& in, LiveFilePtr& file) {
  auto unpacked = std::make_shared<DeserializedFile>();
  in(static_cast<DataFile&>(*unpacked), unpacked->deletes, unpacked->first_row_id,
     unpacked->version_number, unpacked->is_committed);
  unpacked->deleted_count = unpacked->deletes.size();
  file = std::move(unpacked);
}

void SerializeValue(Serializer& out, const CommitRows& commit) {
  out(commit.removed, commit.added, commit.version, commit.ordinal, commit.change_files,
      commit.earlier);
}

void DeserializeValue(Deserializer& in, CommitRows& commit) {
  in(commit.removed, commit.added, commit.version, commit.ordinal, commit.change_files,
     commit.earlier);
}

void SerializeTable(Serializer& out, const Table& table, bool to_write) {
  if (to_write) table.CheckWritable();
  out(table.name(), table.uuid(), table.location(), table.schema(), table.spec(),
      table.sort_order(), table.properties(), table.matching(), table.lineage(),
      table.feed_dialect(), table.state(),
      to_write ? std::optional(table.settings()) : std::nullopt);
}

TablePtr DeserializeTable(Deserializer& in) { return std::make_shared<UnpackedTable>(in); }

}  // namespace tarn::table
