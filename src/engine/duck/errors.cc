#include "engine/duck/errors.h"

#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/io/file_system.h"

namespace tarn::duck {
namespace {

using dd::ExceptionType;

std::string Extra(const dd::ErrorData& error, const std::string& key) {
  const auto found = error.ExtraInfo().find(key);
  return found == error.ExtraInfo().end() ? "" : found->second;
}

bool MessageContains(const dd::ErrorData& error, std::string_view text) {
  return error.RawMessage().find(text) != std::string::npos;
}

std::string_view CatalogState(const dd::ErrorData& error) {
  const std::string kind = Extra(error, "type");
  if (kind == "Table" || kind == "View") return sqlstate::kNoTable;
  if (kind.ends_with("Function")) return sqlstate::kNoFunction;
  return MessageContains(error, "already exists") ? sqlstate::kTableExists : sqlstate::kNoObject;
}

std::string_view BinderState(const dd::ErrorData& error) {
  const std::string subtype = Extra(error, "error_subtype");
  if (subtype == "COLUMN_NOT_FOUND" || MessageContains(error, "does not have a column named") ||
      MessageContains(error, "Referenced column")) {
    return sqlstate::kNoColumn;
  }
  if (subtype == "NO_MATCHING_FUNCTION") return sqlstate::kNoFunction;
  return MessageContains(error, "Ambiguous reference") ? sqlstate::kAmbiguousName
                                                       : sqlstate::kBadStatement;
}

std::string_view StateOf(const dd::ErrorData& error) {
  switch (error.Type()) {
    case ExceptionType::PARSER:
    case ExceptionType::SYNTAX:
      return sqlstate::kSyntax;
    case ExceptionType::CATALOG:
      return CatalogState(error);
    case ExceptionType::BINDER:
      return BinderState(error);
    case ExceptionType::CONVERSION:
      return MessageContains(error, "out of range") ? sqlstate::kOverflow : sqlstate::kBadCast;
    case ExceptionType::OUT_OF_RANGE:
    case ExceptionType::DECIMAL:
      return sqlstate::kOverflow;
    case ExceptionType::DIVIDE_BY_ZERO:
      return sqlstate::kDivisionByZero;
    case ExceptionType::MISMATCH_TYPE:
    case ExceptionType::INVALID_TYPE:
      return sqlstate::kTypeMismatch;
    case ExceptionType::NOT_IMPLEMENTED:
    case ExceptionType::MISSING_EXTENSION:
      return sqlstate::kUnsupported;
    case ExceptionType::IO:
      return MessageContains(error, "No space left") ? sqlstate::kDiskFull : sqlstate::kIo;
    case ExceptionType::PERMISSION:
      return sqlstate::kPermission;
    case ExceptionType::OUT_OF_MEMORY:
      return sqlstate::kOutOfMemory;
    case ExceptionType::INTERRUPT:
      return sqlstate::kCancelled;
    case ExceptionType::INTERNAL:
    case ExceptionType::FATAL:
      return sqlstate::kInternal;
    default:
      return MessageContains(error, "Division by zero") ? sqlstate::kDivisionByZero
                                                        : sqlstate::kBadData;
  }
}

}  // namespace

Error Translate(const std::exception& exception, const std::string& sql) {
  if (const auto* ours = dynamic_cast<const Error*>(&exception)) return *ours;
  dd::ErrorData error(exception);
  if (error.Type() == ExceptionType::INTERRUPT && error.RawMessage().starts_with("Interrupted"))
    return {sqlstate::kCancelled, "The statement was cancelled"};
  std::string state(StateOf(error));
  // The location quotes a line, which may have the source of a replica.
  error.AddErrorLocation(HidePasswords(sql));
  std::string message =
      HidePasswords(dd::StringUtil::Replace(error.RawMessage(), kStorePrefix, ""));
  // DuckDB keeps only the what() of a foreign exception. For a Tarn error, that text starts with
  // the SQLSTATE in brackets.
  if (error.Type() == ExceptionType::INVALID && message.starts_with('[') &&
      message.find("] ") == 6) {
    state = message.substr(1, 5);
    message.erase(0, 8);
  }
  return {state, message};
}

Error TranslateWithHints(ClientContext& context, const std::exception& exception,
                         const std::string& sql) {
  const Error error = Translate(exception, sql);
  std::string message(error.message());
  for (const std::string& hint : EnvironmentOf(context).column_hints) {
    if (error.sqlstate() == sqlstate::kNoColumn) message += "\n" + hint;
  }
  return {error.sqlstate(), message};
}

std::string MissingName(const std::exception& exception) {
  return dynamic_cast<const Error*>(&exception) != nullptr
             ? ""
             : Extra(dd::ErrorData(exception), "name");
}

bool ShowsLocation(const Error& translated) {
  return translated.message().find("\nLINE ") != std::string_view::npos;
}

bool NamesInternalColumn(const Error& translated) {
  return translated.sqlstate().starts_with("42") &&
         translated.message().find("\"__tarn_") != std::string_view::npos;
}

void BlameFile(const Error& translated, const std::string& path) {
  const std::string_view state = translated.sqlstate();
  const std::string_view message = translated.message();
  if (message.find(path) != std::string_view::npos) throw FileError(state, path, message);
  if (message.starts_with(MalformedVariant::kOpening))
    FailInFile(MalformedVariant(state, message), path);
  FailInFile(translated, path);
}

void FailAt(dd::QueryLocation location, const Error& error) {
  const std::string_view kind = error.sqlstate().substr(0, 2);
  if (!location.IsValid() || (kind != "42" && kind != "22" && kind != "0A")) throw error;
  throw dd::Exception(dd::Exception::InitializeExtraInfo(location), ExceptionType::INVALID,
                      error.what());
}

void FailReading(const std::string& path, const std::exception& exception) {
  const Error error = Translate(exception);
  std::string_view state = error.sqlstate();
  std::string_view message = error.message();
  if (dynamic_cast<const Error*>(&exception) == nullptr) {
    const ExceptionType type = dd::ErrorData(exception).Type();
    if (state == sqlstate::kInternal || state == sqlstate::kBadData) state = sqlstate::kCorrupt;
    if (type == ExceptionType::INTERNAL) message = message.substr(0, message.find('\n'));
  }
  if (state == sqlstate::kCancelled) throw Error(state, message);
  BlameFile({state, message}, path);
}

}  // namespace tarn::duck
