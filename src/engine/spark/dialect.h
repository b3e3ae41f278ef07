#pragma once

#include "base/error.h"
#include "engine/duck/duckdb.h"

// The setting `dialect`, and what code outside this folder needs of Spark's SQL.
//
// An expression that Spark's grammar has parsed carries its meaning in its tree. The setting
// decides only which grammar parses new text, and the conversions that no expression shows: those
// of INSERT and UPDATE, and those between the branches of a UNION or the rows of VALUES.
namespace tarn::spark {

enum class Dialect : uint8_t { kTarn, kSpark };

constexpr const char* kDialectSetting = "dialect";

// The setting's values are 'tarn' and 'spark'. Iceberg's views name their dialects alike.
const char* NameOf(Dialect dialect);
Dialect ParseDialect(std::string_view name);

// Registers the setting and the function through which Spark's functions are bound.
void Register(dd::ExtensionLoader& loader, Dialect default_dialect);

Dialect DialectOf(ClientContext& context);
// The dialect in which the database's sessions start.
Dialect DefaultDialect(ClientContext& context);

// Sets the session's dialect for the lifetime of this object.
class DialectScope {
 public:
  DialectScope(ClientContext& context, Dialect dialect);
  DialectScope(const DialectScope&) = delete;
  DialectScope& operator=(const DialectScope&) = delete;
  ~DialectScope();

 private:
  ClientContext& context_;
  Dialect outer_;
};

// Session state through which this layer reaches Spark's grammar, which a higher layer compiles at
// its first use.
struct SparkGrammar final : dd::ClientContextState {
  std::function<dd::shared_ptr<dd::CompiledGrammar>()> get;
};

dd::shared_ptr<dd::CompiledGrammar> GrammarOf(ClientContext& context, Dialect dialect);
// A plain dd::Parser(context) reads Tarn's dialect, in which Tarn writes its own queries.
dd::Parser ParserOf(ClientContext& context, Dialect dialect);
dd::Parser ParserWith(ClientContext& context, dd::shared_ptr<dd::CompiledGrammar> grammar);

// Parses one expression of Spark's, such as a constraint of a Delta table.
ParsedExpr ParseExpression(ClientContext& context, const std::string& sql);
// Parses one of Spark's types, or a list of fields such as "a INT, b STRING".
LogicalType ParseType(ClientContext& context, const std::string& text);

// These convert a value for a column of type `type`, by the rules of the session's dialect.
ParsedExpr Assign(ClientContext& context, ParsedExpr value, const LogicalType& type);
BoundExpr Assign(ClientContext& context, BoundExpr value, const LogicalType& type);

// Translates an exception as duck::TranslateWithHints does. If the error is about one of Spark's
// functions or a string in double quotes, and the session speaks Tarn's dialect, the message
// points to the setting.
Error ExplainError(ClientContext& context, const std::exception& exception, const std::string& sql);

}  // namespace tarn::spark
