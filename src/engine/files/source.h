#pragma once

#include "engine/files/listing.h"
#include "engine/files/options.h"
#include "engine/files/scan/batch.h"

// The entry point for reading plain files, such as CSV or JSON, as a relation.
namespace tarn::files {

// Hidden columns that say where a row came from, for messages. The first has text such as "'a.csv',
// line", and the second has the line or row number that follows the text.
constexpr const char* kOriginFile = "__tarn_file";
constexpr const char* kOriginNumber = "__tarn_place";
// Hidden columns with the file's path alone and, if the format is text, the record as it was
// written.
constexpr const char* kOriginPath = "__tarn_path";
constexpr const char* kOriginRecord = "__tarn_record";

// The files that a query reads, and everything that decides their format and columns.
struct Source {
  std::string path;  // A file, a folder or a glob.
  std::vector<File> files;
  table::Properties options;
  // The properties of a provided schema. `options` override them. Unlike an option, a property that
  // belongs to another format is not an error.
  table::Properties properties;

  // The provided schema's columns. They come first, with these types, whether or not a file has
  // them.
  std::vector<ScanColumn> provided;

  // The columns that the consumer of the rows expects, such as those of a target table. They act
  // like provided columns, but only for formats that declare no types. A field of unknown type only
  // makes its name valid. A field's stored name is the column's name from before a rename, which a
  // change log's older events still use.
  std::vector<table::Field> expected;
  bool is_table = false;  // True for a table of files, whose path is not as a user typed it.
  // More files will follow into the same columns, so a date format that fits these files cannot be
  // assumed.
  bool is_one_batch = false;

  // The remaining members are for streams.
  bool is_sample = false;  // The files give only the columns, and no rows.
  OnReject on_reject;
  std::string* note = nullptr;                         // See Request::note.
  std::map<std::string, std::string>* logs = nullptr;  // See Request::logs.
  // If set, the fields that the key of each of a topic's events must have.
  std::optional<std::vector<std::string>> key_columns;
  // Called with the source's columns once their types are final.
  std::function<void(const std::vector<table::Field>&)> on_columns;
};

// The source's options, and the properties that they do not override.
OptionMap AllOptions(const Source& source);

// A table reference that scans the source. If types must be inferred, this call reads through all
// of the files once.
TableRefPtr SourceRef(ClientContext& context, const Source& source, const std::string& alias);

// Fails on an option that is unknown or malformed, without looking at any file.
void CheckSource(ClientContext& context, const Source& source);

// Whether the source has a 'format' option, or a path whose extension stands for a format.
bool HasFormat(const Source& source);
// Whether the source's records are lines of text.
bool IsText(const Source& source);
// Whether the source holds a database's changes, and so has the hidden columns of change_log.h.
bool IsChangeLog(const Source& source);
// The source's 'epoch' option. Nothing unless the source is a change log.
std::optional<int64_t> EpochOf(const Source& source);
// The source's 'on_error' option.
ErrorPolicy::Mode ModeOf(const Source& source);

bool IsFormat(std::string_view name);
// Whether any format takes an option called `key`.
bool IsOption(const std::string& key);

// Registers the table functions that SourceRef's result calls.
void RegisterFiles(dd::ExtensionLoader& loader);

}  // namespace tarn::files
