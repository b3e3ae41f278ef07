#pragma once

#include <fmt/base.h>

#include <string>
#include <string_view>

#include "tarn/error.h"

// How Tarn reports errors: by throwing an Error, which has a SQLSTATE and a message.
namespace tarn {

namespace sqlstate {
constexpr std::string_view kConnectionFailed = "08006";
constexpr std::string_view kProtocol = "08P01";
constexpr std::string_view kUnsupported = "0A000";
constexpr std::string_view kCardinality = "21000";
constexpr std::string_view kBadData = "22000";
constexpr std::string_view kOverflow = "22003";
constexpr std::string_view kNullValue = "22004";
constexpr std::string_view kDivisionByZero = "22012";
constexpr std::string_view kBadCast = "22018";
constexpr std::string_view kBadEncoding = "22021";
constexpr std::string_view kBadParameter = "22023";
constexpr std::string_view kBadJson = "22032";
constexpr std::string_view kBadBinary = "22P03";
constexpr std::string_view kBadFile = "22P04";
constexpr std::string_view kNotNull = "23502";
constexpr std::string_view kCheckViolation = "23514";
constexpr std::string_view kInTransaction = "25001";
constexpr std::string_view kReadOnly = "25006";
constexpr std::string_view kNoStatement = "26000";
constexpr std::string_view kBadPassword = "28P01";
constexpr std::string_view kNamespaceNotEmpty = "2BP01";
constexpr std::string_view kNoPortal = "34000";
constexpr std::string_view kNoDatabase = "3D000";
constexpr std::string_view kCommitConflict = "40001";
constexpr std::string_view kCommitUnknown = "40003";
constexpr std::string_view kBadStatement = "42000";
constexpr std::string_view kPermission = "42501";
constexpr std::string_view kSyntax = "42601";
constexpr std::string_view kBadName = "42602";
constexpr std::string_view kDuplicateColumn = "42701";
constexpr std::string_view kAmbiguousName = "42702";
constexpr std::string_view kNoColumn = "42703";
constexpr std::string_view kNoObject = "42704";
constexpr std::string_view kObjectExists = "42710";
constexpr std::string_view kTypeMismatch = "42804";
constexpr std::string_view kWrongKind = "42809";
constexpr std::string_view kNoFunction = "42883";
constexpr std::string_view kNoTable = "42P01";
constexpr std::string_view kNoParameter = "42P02";
constexpr std::string_view kPortalExists = "42P03";
constexpr std::string_view kStatementExists = "42P05";
constexpr std::string_view kNamespaceExists = "42P06";
constexpr std::string_view kTableExists = "42P07";
constexpr std::string_view kNoCatalog = "42P08";
constexpr std::string_view kBadView = "42P17";
constexpr std::string_view kDiskFull = "53100";
constexpr std::string_view kOutOfMemory = "53200";
constexpr std::string_view kTooManyConnections = "53300";
constexpr std::string_view kLimit = "54000";
constexpr std::string_view kBadState = "55000";
constexpr std::string_view kInUse = "55006";
constexpr std::string_view kLockTimeout = "55P03";
constexpr std::string_view kLogGap = "55T01";
constexpr std::string_view kMustCopy = "55T02";
constexpr std::string_view kCancelled = "57014";
constexpr std::string_view kShutdown = "57P01";
constexpr std::string_view kIdle = "57P05";
constexpr std::string_view kIo = "58030";
constexpr std::string_view kNoFile = "58P01";
constexpr std::string_view kFileExists = "58P02";
constexpr std::string_view kInternal = "XX000";
constexpr std::string_view kCorrupt = "XX001";
}  // namespace sqlstate

// The out-of-line part of Format and Fail.
std::string FormatArgs(fmt::string_view format, fmt::format_args args);

// fmt::format without fmt/format.h, which would add a second to compiling every file.
template <typename... Args>
std::string Format(fmt::format_string<Args...> format, const Args&... args) {
  return FormatArgs(format.get(), fmt::make_format_args(args...));
}

// Throws an Error with the SQLSTATE `state` and a formatted message.
template <typename... Args>
[[noreturn]] void Fail(std::string_view state, fmt::format_string<Args...> format,
                       const Args&... args) {
  throw Error(state, FormatArgs(format.get(), fmt::make_format_args(args...)));
}

// An error whose message already names a file, so that InFile does not add the path again.
class FileError : public Error {
 public:
  FileError(std::string_view state, std::string_view path, std::string_view message)
      : Error(state, message), path_(std::string(path)) {}

  std::string_view path() const { return path_.what(); }

 private:
  std::runtime_error path_;  // Unlike a string, this can be copied without throwing.
};

// Like Fail, but throws a FileError. The message must name `path`.
template <typename... Args>
[[noreturn]] void FailOnFile(std::string_view state, std::string_view path,
                             fmt::format_string<Args...> format, const Args&... args) {
  throw FileError(state, path, FormatArgs(format.get(), fmt::make_format_args(args...)));
}

// The error for bytes that break the variant encoding. The manual documents the start of the
// message, so a file's name goes at the end.
struct MalformedVariant : Error {
  static constexpr std::string_view kOpening = "Malformed variant";

  using Error::Error;
};

// Throws `error` as a FileError, and adds `path` to the message. The message is left alone if it
// already names that file or, when `path` is a folder, a file inside the folder.
[[noreturn]] void FailInFile(const Error& error, std::string_view path);

// Returns the result of `parse`, and adds `path` to the message of any Error that `parse` throws.
// Parsers can therefore write messages such as "it is not an Avro file".
template <typename Parse>
auto InFile(std::string_view path, const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    FailInFile(error, path);
  }
}

}  // namespace tarn
