#pragma once

#include "engine/spark/function_table.h"
#include "sql/parser/syntax.h"

// What the files of this folder share.
namespace tarn::sql {

// A parsed expression, and the name that Spark gives a column of it that has no alias.
struct Term {
  ParsedExpr expr;
  std::string name;
};

void AddSparkLiterals(Grammar& grammar);
void AddSparkExpressions(Grammar& grammar);
void AddSparkCalls(Grammar& grammar);
void AddSparkQueries(Grammar& grammar);
void AddSparkRelations(Grammar& grammar);

// Adds a rule that matches one of `words`, and whose Word() is the word as it was typed. The
// matches of PEG's own keywords do not keep their text.
void AddWordRule(Grammar& grammar, const std::string& rule, std::string_view words);

// The match of whichever rule was chosen, among the choices of the rule that `syntax` matched.
Syntax Chosen(const Syntax& syntax);

// Each of these takes a match of the rule in its comment.
Term ParseTerm(const Syntax& expression);                                // Expression
Term ParseValue(const Syntax& value);                                    // SparkValue
Term ParseLiteral(const Syntax& literal);                                // SparkLiteral
Term ParseCall(const Syntax& call);                                      // SparkCall
Term ParseSpecialCall(const Syntax& call);                               // SparkSpecialCall
ParsedExpr ParseStar(const Syntax& star);                                // SparkStar
QueryNodePtr ParseQuery(const Syntax& query);                            // SelectStatementInternal
TableRefPtr ParseFrom(const Syntax& from);                               // SparkFrom
TableRefPtr ParseValues(const Syntax& values);                           // SparkValues
dd::vector<dd::OrderByNode> ParseOrder(const Syntax& order);             // SparkOrderBy
dd::unique_ptr<dd::WindowExpression> ParseWindow(const Syntax& window);  // SparkWindow

// Refuses a chain of operators or joins that is too long, since it nests as deep as it is long.
void CheckNesting(const Syntax& chain, size_t length);

// Like ParseTerm, for an Expression that is no part of another.
Term ParseWholeTerm(const Syntax& expression);

// The Expression within `parent`, which must be a boolean.
ParsedExpr ParseCondition(const Syntax& parent);

// Calls a function or an operator. Errors in the call will point to `place`.
ParsedExpr Located(const Syntax& place, ParsedExpr call);
ParsedExpr CallAt(const Syntax& place, spark::WrittenCall call);

// The name of the window that `window` only refers to, if it is not defined in place.
std::optional<std::string> WindowReference(const dd::WindowExpression& window);

// Spark's * gives the columns of USING first, and DuckDB's leaves them where they are.
void PutJoinKeysFirst(const Syntax& place, dd::SelectNode& select);

// Whether the expression is a call of explode, or of another function that gives rows.
bool IsGenerator(const dd::ParsedExpression& expr);
// The select list that gives the rows of a generator, as columns called `names` if there are any.
duck::ParsedExprs GeneratedColumns(ParsedExpr generator, const std::vector<std::string>& names);

}  // namespace tarn::sql
