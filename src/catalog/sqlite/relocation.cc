#include "catalog/sqlite/relocation.h"

#include <filesystem>

#include "catalog/catalog.h"
#include "format/iceberg/iceberg.h"
#include "io/storage/path.h"

namespace tarn::catalog {
namespace {

// Decides whether the catalog was copied, so that its original is still in use, or moved.
bool IsCopy(CatalogFile& file, const CatalogMove& move, Relocation kind) {
  std::error_code error;
  if (std::filesystem::equivalent(move.old_file(), move.new_file(), error)) {
    Fail(sqlstate::kBadState,
         "'{}' is a hard link to '{}', so changing it would change the original. "
         "Put a real copy of that file in its place.",
         move.new_file(), move.old_file());
  }
  if (kind != Relocation::kDetect) return kind == Relocation::kCopy;
  if (std::filesystem::exists(move.old_file(), error)) return true;
  for (const std::string& path : file.Column(R"(SELECT metadata_location FROM iceberg_tables
         UNION SELECT location FROM tarn_tables WHERE format = 'delta')",
                                             {})) {
    if (!storage::IsS3(path)) continue;
    Fail(sqlstate::kBadState,
         "The catalog '{}' names '{}', which its original may still write from another machine. "
         "If so, run RELOCATE WAREHOUSE AS COPY. "
         "If there is no original, run RELOCATE WAREHOUSE AS MOVE.",
         move.new_file(), path);
  }
  return false;
}

// Rewrites the rows of every catalog in one file. It runs within that file's transaction.
class Relocator {
 public:
  Relocator(CatalogFile& file, const CatalogMove& move, bool is_copy, const table::Io& io,
            table::PendingFiles& files)
      : file_(file), move_(move), is_copy_(is_copy), io_(io), files_(files) {}

  void Run() {
    for (const Sqlite::Row& row : file_.Query(
             "SELECT rowid, table_namespace, table_name, format, location FROM tarn_tables", {})) {
      RelocateTarnRow({.id = row[0], .name = {row[1], row[2]}, .type = row[3], .path = row[4]});
    }
    for (const Sqlite::Row& row : file_.Query(R"(SELECT rowid, table_namespace, table_name,
           iceberg_type, metadata_location FROM iceberg_tables)",
                                              {})) {
      const Row entry{.id = row[0], .name = {row[1], row[2]}, .type = row[3], .path = row[4]};
      entry.type == "VIEW" ? RelocateView(entry) : RelocateTable(entry);
    }
    RelocateNamespaces();
    for (const Sqlite::Row& row : file_.Query("SELECT name, options FROM tarn_catalogs", {})) {
      file_.Query("UPDATE tarn_catalogs SET options = ? WHERE name = ?",
                  {OptionsAfterMove(move_, ParseJson(row[1])).dump(), row[0]});
    }
  }

  std::vector<std::string> warnings;
  std::vector<std::string> obsolete;  // Files to remove after the commit.

 private:
  // An entry of iceberg_tables or tarn_tables. `id` is its rowid.
  struct Row {
    std::string id;
    TableName name;
    std::string type;
    std::string path;
  };

  void WarnOfSharing(const Row& row, std::string_view folder) {
    warnings.push_back(
        Format("Table {}.{} lies in '{}', and not all of it was copied. "
               "It still belongs to the original warehouse, and is read-only here.",
               row.name.ns, row.name.name, folder));
  }

  void RelocateTarnRow(Row row) {
    if (row.type == "delta" && is_copy_ && !move_.CarriesAll(row.path)) {
      row.type = kFollowedDelta;
      WarnOfSharing(row, row.path);
    } else {
      row.path =
          row.type == "files" ? FileTableAfterMove(move_, row.path) : move_.NewPathOf(row.path);
    }
    file_.Query("UPDATE tarn_tables SET format = ?, location = ? WHERE rowid = ?",
                {row.type, row.path, row.id});
  }

  void SetPointer(const Row& row, const std::string& path) {
    file_.Query(R"(UPDATE iceberg_tables SET metadata_location = ?,
      previous_metadata_location = NULL WHERE rowid = ?)",
                {path, row.id});
  }

  // Moves an Iceberg table to tarn_tables, which makes it read-only. Other engines then no longer
  // see the table, and so cannot commit to it either.
  void MakeReadOnly(const Row& row, std::string_view path) {
    file_.Query(R"(INSERT INTO tarn_tables SELECT catalog_name, table_namespace, table_name,
      'iceberg', ? FROM iceberg_tables WHERE rowid = ?)",
                {std::string(path), row.id});
    file_.Query("DELETE FROM iceberg_tables WHERE rowid = ?", {row.id});
  }

  // Rewrites an Iceberg table's metadata for its new place. Returns false if the table's files were
  // not copied or moved with the catalog.
  bool Rewrite(const Row& row) {
    if (storage::IsS3(row.path)) return false;
    const iceberg::MetadataFile stored =
        iceberg::ReadMetadataFile(*io_.store, move_.NewPathOf(row.path));
    const auto location = Get<std::string>(stored.document, "location");
    const auto is_carried = [&](const std::string& path) { return move_.Carries(path); };
    // A copy that was made during a commit may lack the table's newest files.
    if (storage::Beneath(row.path, location) && !is_carried(row.path) && is_carried(location))
      return false;
    const std::vector<std::string> write_paths = iceberg::WritePaths(stored.document);
    const auto is_shared = [&](const std::string& folder) {
      return move_.IsInOldFolder(folder) && !move_.CarriesAll(folder);
    };
    if (is_copy_ ? !move_.CarriesAll(location) || std::ranges::any_of(write_paths, is_shared)
                 : !is_carried(location) && std::ranges::none_of(write_paths, is_carried)) {
      return false;
    }
    table::PendingFiles files(*io_.store);
    iceberg::Relocated relocated =
        iceberg::RelocateTable(io_, stored, move_.Relocations(), is_copy_, files);
    for (const std::string& folder : write_paths) {
      if (!is_copy_ || is_carried(folder)) continue;
      warnings.push_back(
          Format("Table {0}.{1} goes on reading the original's files in '{2}', which the original "
                 "may remove. CREATE OR REPLACE TABLE {0}.{1} AS FROM {0}.{1} gives the table "
                 "files of its own.",
                 row.name.ns, row.name.name, folder));
    }
    SetPointer(row, relocated.metadata_path);
    files_.Take(files);
    std::ranges::move(relocated.obsolete, std::back_inserter(obsolete));
    return true;
  }

  void RelocateTable(const Row& row) {
    try {
      if (Rewrite(row)) return;
    } catch (const Error& error) {
      if (!IsAboutOneTable(error)) throw;
      if (move_.Carries(row.path)) {
        warnings.push_back(Format("Table {}.{} could not be relocated, and is read-only here. {}",
                                  row.name.ns, row.name.name, error.message()));
        return MakeReadOnly(row, move_.NewPathOf(row.path));
      }
    }
    if (!is_copy_) return;
    const std::string_view folder = storage::Parent(row.path);
    const std::string_view path =
        storage::FileName(folder) == "metadata" ? storage::Parent(folder) : row.path;
    WarnOfSharing(row, path);
    MakeReadOnly(row, path);
  }

  // A view is small, so a copied catalog gets its own copy even of a view outside the warehouse.
  void RelocateView(const Row& row) try {
    if (!is_copy_ && !move_.Carries(row.path)) return;
    const std::string path = move_.NewPathOf(row.path);
    const std::string location =
        move_.Carries(row.path)
            ? std::string(storage::Parent(storage::Parent(path)))
            : FreshFolder(*io_.store,
                          ToLocation(move_.new_folder()) + "/" + FolderName(row.name.ns), row.name);
    SetPointer(
        row, iceberg::RelocateView(iceberg::ReadMetadataFile(*io_.store, path), location, files_));
  } catch (const Error& error) {
    if (!IsAboutOneTable(error)) throw;
    SetPointer(row, move_.NewPathOf(row.path));
    warnings.push_back(
        Format("View {}.{} cannot be read. {}", row.name.ns, row.name.name, error.message()));
  }

  // Such an error must not keep the rest of the warehouse read-only.
  static bool IsAboutOneTable(const Error& error) {
    return error.sqlstate() == sqlstate::kUnsupported || error.sqlstate() == sqlstate::kCorrupt ||
           error.sqlstate() == sqlstate::kNoFile;
  }

  // A copied catalog must not create tables among the original's, so a namespace loses a location
  // that was not copied.
  void RelocateNamespaces() {
    for (const Sqlite::Row& row : file_.Query(R"(SELECT rowid, property_value
           FROM iceberg_namespace_properties WHERE property_key = ?)",
                                              {kLocationKey})) {
      if (is_copy_ && !move_.Carries(row[1])) {
        file_.Query(R"(UPDATE OR REPLACE iceberg_namespace_properties
          SET property_key = 'exists', property_value = 'true' WHERE rowid = ?)",
                    {row[0]});
      } else {
        file_.Query("UPDATE iceberg_namespace_properties SET property_value = ? WHERE rowid = ?",
                    {move_.NewPathOf(row[1]), row[0]});
      }
    }
  }

  CatalogFile& file_;
  const CatalogMove& move_;
  const bool is_copy_;
  const table::Io& io_;
  table::PendingFiles& files_;
};

}  // namespace

bool Relocate(CatalogFile& file, const table::Io& io, Relocation kind,
              std::vector<std::string>& warnings) {
  table::PendingFiles files(*io.store);
  std::vector<std::string> obsolete;
  try {
    const bool had_moved = file.Relocate([&](const CatalogMove& move) {
      Relocator relocator(file, move, IsCopy(file, move, kind), io, files);
      relocator.Run();
      obsolete = std::move(relocator.obsolete);
      std::ranges::move(relocator.warnings, std::back_inserter(warnings));
    });
    if (!had_moved) return false;
  } catch (const Error& error) {
    if (error.sqlstate() == sqlstate::kCommitUnknown) files.Keep();
    throw;
  }
  files.Keep();
  try {
    io.store->RemoveAll(obsolete);
  } catch (const Error& error) {
    warnings.push_back(Format("Some old metadata was left for VACUUM. {}", error.message()));
  }
  return true;
}

Json OptionsAfterMove(const CatalogMove& move, Json options) {
  if (GetOptional<std::string>(options, "type") != "sqlite") return options;
  for (const char* key : {"uri", "warehouse"})
    options[key] = move.NewPathOf(Get<std::string>(options, key));
  return options;
}

std::string FileTableAfterMove(const CatalogMove& move, const std::string& definition) {
  table::FileTable table = table::FileTable::Parse(definition);
  table.location = move.NewPathOf(table.location);
  return table.ToText();
}

}  // namespace tarn::catalog
