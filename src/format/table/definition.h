#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/or_error.h"
#include "format/table/change.h"
#include "format/table/files/partition.h"
#include "format/table/schema/schema.h"
#include "format/table/schema/shredding.h"

namespace tarn::table {

// The columns in which a data file may store each row's id and the version that last changed it.
struct Lineage {
  Field row_id;
  Field last_updated;
  bool is_kept = false;  // If false, both columns read as null and are not written.
};

// The names that a format gives to the metadata columns and the change types of its change feed.
struct FeedDialect {
  // What a metadata column tells about a change.
  enum class Fact : uint8_t {
    kChangeType,
    kVersionId,
    kVersionNumber,
    kTimestamp,
    kOrdinal,
    kRowId,
    kLastUpdated,
  };

  std::vector<std::pair<std::string, Fact>> columns;
  std::string insert;
  std::string remove;
  std::string update_before;
  std::string update_after;
  // The column that holds each row's change type in a change file, if the format has such files.
  Field change_file_column;
};

// Gives field ids to the columns of files that were written without them.
struct NameMapping {
  std::vector<std::string> names;
  std::optional<int> field_id;
  std::vector<NameMapping> children;
};

// How the columns of a data file are matched to the fields of the table's schema.
struct ColumnMatching {
  enum Key : uint8_t {
    kFieldId,  // A column that has no field id gets one from `name_mapping`.
    kStoredName,
    kStoredId,  // A field that has no stored id is matched by name.
  };

  Key key = kFieldId;
  std::vector<NameMapping> name_mapping;
  // A partition column's value comes from the table's metadata, even if the file has a column of
  // its name. This is only for matching by stored name or stored id.
  bool ignores_partition_columns = false;
};

// What a table's properties ask of writers and of maintenance, in the same terms for every format.
struct Settings {
  std::string data_folder;
  std::string codec = "zstd";
  // Whether integers may be DELTA_BINARY_PACKED, which is quicker than compressed plain values. Old
  // readers lack that encoding, so it is only for tables that already need a recent reader.
  bool packs_deltas = false;
  int64_t file_bytes = int64_t{512} << 20;
  Shredding shredding;
  bool stores_partition_columns = true;
  bool has_deletes = true;              // If false, every change to a file rewrites the file.
  std::set<std::string> copy_on_write;  // The commands that must rewrite files, such as "MERGE".

  bool has_variants = true;  // Whether a column can be a VARIANT.

  // Set if updates and deletes must also be recorded in change files.
  std::optional<std::string> change_folder;

  // These two say which changes of schema need no file to be rewritten.
  bool has_initial_defaults = false;  // A new column can give the existing rows a value.
  bool widens_in_place = true;        // A column can take a type that table::Widens allows.

  // CHECK constraints in Spark SQL, by name. Each must be true of a row, so a null breaks it. A
  // format that lets nulls pass, as standard SQL does, must say so in the condition.
  std::map<std::string, std::string> checks;
  std::map<int, std::string> generated;    // Generated columns in Spark SQL, by field id.
  std::optional<std::string> no_new_rows;  // Why rows cannot be added, if Tarn cannot keep a rule.

  // Whether a version's age counts from when it was replaced, rather than from when it was made.
  bool ages_once_replaced = false;
  bool may_remove_files = true;
  std::vector<std::string> own_folders;     // Here a file that no version names is an orphan.
  std::vector<std::string> shared_folders;  // Here the table's files lie among other tables'.
  int64_t max_version_age_ms = int64_t{7} * 24 * 60 * 60 * 1000;
  bool sets_version_age = false;  // Whether a property gives that age, as against the default.
  // The format keeps a version's record this long anyway, so a version whose expiry would free no
  // file is kept as long.
  int64_t min_record_age_ms = 0;
  int64_t min_versions = 1;
  std::optional<int64_t> max_ref_age_ms;
  // Whether tags, branches or `min_versions` can keep a version that is past its age.
  bool can_pin_versions = false;

  // These are for advice in warnings. Each is empty if the format has no such property.
  std::string min_versions_property;
  std::string record_age_property;
  std::string zero_record_age;  // The value of that property which keeps no old record.
};

// What DESCRIBE and SHOW CREATE TABLE tell of a table. Each format records it in its own way.
struct Description {
  std::string format;  // In lower case.
  std::optional<std::string> comment;
  std::optional<std::string> owner;
  Properties protocol;     // The format's versions and features, as properties that ask for them.
  Properties to_recreate;  // The protocol, and the other properties that a user can set.
};

// What a table is as of one commit: its name, schema, layout and settings. That is all that is
// needed to read and write its data files. It is a plain value, so a worker that has no catalog can
// be sent a copy.
class TableDefinition {
 public:
  // The members of a definition, for the code that builds or serializes one.
  struct Members {
    std::string name;
    std::string uuid;
    std::string location;
    std::optional<std::string> data_location;
    std::string branch = kMainBranch;
    Schema schema;
    PartitionSpecPtr spec;
    SortOrder sort_order;
    Properties properties;
    Description description;
    ColumnMatching matching;
    std::optional<Lineage> lineage;
    // A table can be read though one of these is in error, so the error waits until it is needed.
    OrError<std::optional<std::string>> state;
    OrError<FeedDialect> feed_dialect;
    OrError<Settings> settings;
    OrError<std::monostate> writability;
  };

  explicit TableDefinition(Members members) : members_(std::move(members)) {}

  const Members& members() const { return members_; }

  // The table's full name, for messages.
  const std::string& name() const { return members_.name; }
  const std::string& uuid() const { return members_.uuid; }
  const std::string& location() const { return members_.location; }
  // The folder that the table sets apart for its data files, if any. Readers need access to it, so
  // unlike Settings::data_folder it is known even if the settings are in error.
  const std::optional<std::string>& data_location() const { return members_.data_location; }

  // The branch that is read and committed to.
  const std::string& branch() const { return members_.branch; }
  const Schema& schema() const { return members_.schema; }
  // How new files are partitioned. Never null.
  const PartitionSpecPtr& spec() const { return members_.spec; }
  const SortOrder& sort_order() const { return members_.sort_order; }
  const Properties& properties() const { return members_.properties; }
  const Description& description() const { return members_.description; }
  const ColumnMatching& matching() const { return members_.matching; }
  const std::optional<Lineage>& lineage() const { return members_.lineage; }

  // The name of the flow state that the last commit with a Change::state gave the table.
  const std::optional<std::string>& state() const { return members_.state.value(); }
  // Fails if Tarn cannot read the table's change feed.
  const FeedDialect& feed_dialect() const { return members_.feed_dialect.value(); }
  // Fails if a property has a value that Tarn cannot honour.
  const Settings& settings() const { return members_.settings.value(); }
  // Fails, naming the reason, unless files can be committed to the table.
  void CheckWritable() const { members_.writability.value(); }

 protected:
  // A format fills these in while it loads the table.
  Members& mutable_members() { return members_; }

 private:
  Members members_;
};

using TableDefinitionPtr = std::shared_ptr<const TableDefinition>;

// The folder in which flows keep their state. Other engines' clean-ups pass over a name that starts
// with an underscore.
std::string StateFolder(const TableDefinition& table);

}  // namespace tarn::table
