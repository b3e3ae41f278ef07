#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

// A catalog records absolute paths. If its file is copied or moved, those lead to the old place.
namespace tarn::catalog {

// The way from where a catalog's file was written to where it now lies.
class Move {
 public:
  // `old_files` are the paths by which the file was written. Nothing if all lead to `new_file`.
  static std::optional<Move> Between(std::vector<std::string> old_files, std::string new_file);

  // What a catalog's file names.
  struct Contents {
    std::vector<std::string> metadata_files;  // of Iceberg tables and views
    std::vector<std::string> delta_folders;
    std::vector<std::string> catalog_files;
  };
  // For a file of a layout that does not record its place. It has moved if a table that it names
  // elsewhere lies beside it too.
  static std::optional<Move> Infer(const std::string& file, const Contents& contents);

  // The paths to `file` that its contents imply. A link may have taken the place of a moved folder.
  static std::set<std::string> Spellings(const std::string& file, const Contents& contents);

  // Of several, one that still exists.
  const std::string& old_file() const { return old_files_.front(); }
  const std::string& new_file() const { return new_file_; }
  std::string new_folder() const;
  bool IsInOldFolder(std::string_view path) const;
  // The new folder's location, by each old folder.
  std::map<std::string, std::string> Relocations() const;

  // Where a recorded path or glob now leads. It is unchanged unless its files came along.
  std::string Follow(const std::string& path) const;
  bool Carries(const std::string& path) const { return Follow(path) != path; }
  // The same for a folder and all within it, where a link may lead back to the original's files.
  bool CarriesAll(const std::string& folder) const;

  // The message with which writes are refused until the catalog has been relocated.
  std::string ReadOnlyReason() const;

 private:
  Move(std::vector<std::string> old_files, std::string new_file)
      : old_files_(std::move(old_files)), new_file_(std::move(new_file)) {}

  std::vector<std::string> old_files_;
  std::string new_file_;
};

}  // namespace tarn::catalog
