#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

// Detects that a catalog's file has been copied or moved. A catalog records absolute paths, which
// then still lead to the old place.
namespace tarn::catalog {

// A copy or a move of a catalog's file. It maps the paths that the catalog recorded to where their
// files are. A file is "carried" if it was copied or moved along with the catalog.
class CatalogMove {
 public:
  // `old_files` are the paths under which the file was written. Returns nothing if they all lead to
  // `new_file`.
  static std::optional<CatalogMove> Between(std::vector<std::string> old_files,
                                            std::string new_file);

  // The paths that a catalog's file records.
  struct Contents {
    std::vector<std::string> metadata_files;  // Of Iceberg tables and views.
    std::vector<std::string> delta_folders;
    std::vector<std::string> catalog_files;
  };
  // Detects a move of a file whose layout is too old to record its own path. The file has moved if
  // a table that it records elsewhere also has a copy beside the file.
  static std::optional<CatalogMove> Infer(const std::string& file, const Contents& contents);

  // `file`, and the other paths to the same file that its contents imply. Such paths exist if a
  // symbolic link has taken the place of a moved folder.
  static std::set<std::string> EquivalentPaths(const std::string& file, const Contents& contents);

  // The file's old path. If there are several, a path that still exists is preferred.
  const std::string& old_file() const { return old_files_.front(); }
  const std::string& new_file() const { return new_file_; }
  std::string new_folder() const;
  bool IsInOldFolder(std::string_view path) const;
  // Maps each old folder to the location of the new folder.
  std::map<std::string, std::string> Relocations() const;

  // The new place of a recorded path or glob. The path is unchanged unless its files were carried.
  std::string NewPathOf(const std::string& path) const;
  bool Carries(const std::string& path) const { return NewPathOf(path) != path; }
  // Whether a folder and everything in it were carried. That is false if a symbolic link in the
  // folder leads back to the original's files.
  bool CarriesAll(const std::string& folder) const;

  // The message with which writes are refused until the catalog has been relocated.
  std::string ReadOnlyReason() const;

 private:
  CatalogMove(std::vector<std::string> old_files, std::string new_file)
      : old_files_(std::move(old_files)), new_file_(std::move(new_file)) {}

  std::vector<std::string> old_files_;
  std::string new_file_;
};

}  // namespace tarn::catalog
