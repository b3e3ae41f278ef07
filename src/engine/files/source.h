#pragma once

#include "engine/files/listing.h"
#include "engine/files/options.h"
#include "engine/files/scan/batch.h"

// Plain files as a relation.
namespace tarn::files {

// Hidden columns that say where a row is from: as in "'a.csv', line", and the number to follow.
constexpr const char* kOriginFile = "__tarn_file";
constexpr const char* kOriginPlace = "__tarn_place";
// The file's path alone; and the record as it was written, if the format is text.
constexpr const char* kOriginPath = "__tarn_path";
constexpr const char* kOriginRecord = "__tarn_record";

struct Source {
  std::string path;  // a file, a folder or a glob
  std::vector<File> files;
  table::Properties options;
  // Those of a schema. Options override them, and one for another format is no error.
  table::Properties properties;

  // Columns that come first, with these types, whether or not a file has them.
  std::vector<Column> provided;

  // The same, for formats without types of their own: what the reader of the rows expects.
  // A field of unknown type only makes its name valid. A stored name is one that the column had
  // before it was renamed, and by which a change log's older events know it.
  std::vector<table::Field> expected;
  bool is_table = false;  // then its path is not as a user typed it
  // More files will follow, whose dates these cannot vouch for.
  bool is_one_batch = false;

  // The rest is for streams.
  bool is_sample = false;  // the files give the columns, and no rows
  OnReject on_reject;
  std::string* note = nullptr;                                       // as in Request
  std::map<std::string, std::string>* logs = nullptr;                // as in Request
  std::function<void(const std::vector<table::Field>&)> on_columns;  // once they are settled
};

// Where types are to be inferred, the files are read through once here.
TableRefPtr SourceRef(ClientContext& context, const Source& source, const std::string& alias);

// Fails on an option that is unknown or malformed, without looking at any file.
void CheckSource(ClientContext& context, const Source& source);

// Whether it names one, or has a path that does.
bool HasFormat(const Source& source);
// Whether its records are lines of text.
bool IsText(const Source& source);
// Whether it holds a database's changes, whose files have the hidden columns of change_log.h.
bool IsChangeLog(const Source& source);
// What its 'epoch' says; nothing unless it is a change log.
std::optional<int64_t> EpochOf(const Source& source);
// What its 'on_error' says.
ErrorPolicy::Mode ModeOf(const Source& source);

bool IsFormat(std::string_view name);
// Whether any format takes it.
bool IsOption(const std::string& key);

void RegisterFiles(dd::ExtensionLoader& loader);

}  // namespace tarn::files
