#include "sql/parser/replica_syntax.h"

#include "base/text.h"
#include "catalog/path_tables.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "sql/parser/options.h"
#include "sql/parser/partition_syntax.h"
#include "sql/parser/type_syntax.h"

namespace tarn::sql {
namespace {

std::string ParsePatternPart(const Syntax& part) {
  const std::vector<std::string> words = part.Words();
  return Format("{}{}{}", part.Has("TarnLeadingStar") ? "*" : "", words.empty() ? "" : words[0],
                part.Has("TarnTrailingStar") ? "*" : "");
}

replica::TablePattern ParsePattern(const Syntax& pattern) {
  if (const auto text = pattern.Find("TarnText")) return replica::TablePattern::Parse(text->Word());
  const std::vector<Syntax> parts = pattern.All("TarnPatternPart");
  return {.schema = parts.size() > 1 ? ParsePatternPart(parts[0]) : "",
          .name = ParsePatternPart(parts.back())};
}

std::vector<replica::TablePattern> ParsePatterns(const std::optional<Syntax>& clause) {
  std::vector<replica::TablePattern> patterns;
  for (const Syntax& pattern : clause ? clause->All("TarnTablePattern") : std::vector<Syntax>())
    patterns.push_back(ParsePattern(pattern));
  return patterns;
}

void CheckReplicaType(const table::Field& column) {
  using table::TypeId;
  table::ForEachField({&column, 1}, [&](const table::Field& field) {
    const TypeId id = field.type.id;
    if (id == TypeId::kMap || id == TypeId::kTimestampNs || id == TypeId::kTimestampTzNs ||
        id == TypeId::kUnknown)
      Fail(sqlstate::kUnsupported, "TYPES cannot give the column {} the type {}", column.name,
           duck::TypeName(column.type));
  });
}

}  // namespace

void AddReplicaSyntax(Grammar& grammar) {
  grammar.Add("TarnLeadingStar <- '*'");
  grammar.Add("TarnTrailingStar <- '*'");
  grammar.Add(
      "TarnPatternPart <- (TarnLeadingStar? ReservedIdentifier TarnTrailingStar?) / "
      "TarnLeadingStar");
  grammar.Add("TarnTablePattern <- TarnText / (TarnPatternPart ('.' TarnPatternPart)?)");
  grammar.Add("TarnReplicaTables <- 'TABLES' Parens(List(TarnTablePattern))");
  grammar.Add("TarnReplicaExcept <- 'EXCEPT' Parens(List(TarnTablePattern))");
  grammar.Add("TarnReplicaNames <- Parens(List(ReservedIdentifier))");
  grammar.Add("TarnAllColumns <- '*' ('EXCEPT' TarnReplicaNames)?");
  grammar.Add("TarnReplicaColumns <- 'COLUMNS' (TarnAllColumns / TarnReplicaNames)");
  grammar.Add("TarnReplicaKeys <- 'KEYS' TarnReplicaNames");
  grammar.Add("TarnReplicaTypes <- 'TYPES' Parens(List(TarnColumn))");
  grammar.Add("TarnReplicaPartitioning <- 'PARTITIONED' 'BY' Parens(List(TarnPartitionTerm))");
  grammar.Add("TarnReplicaScd <- 'STORED' 'AS' 'SCD' 'TYPE' TarnNumber");
  grammar.Add(
      R"(TarnReplicaTable <- 'TABLE' TarnTablePattern '(' (TarnReplicaColumns / TarnReplicaKeys /
          TarnReplicaTypes / TarnReplicaPartitioning / TarnReplicaScd)* ')')");
  grammar.Add(
      R"(TarnReplicaSpec <- 'FROM' TarnText (TarnOptions / TarnReplicaTables / TarnReplicaExcept /
          TarnUsing / ('TBLPROPERTIES' TarnProperties) / TarnReplicaTable)*)");
}

ReplicaSyntax::ReplicaSyntax(const Syntax& spec)
    : given_{.address = connector::Address::Parse(spec.Get("TarnText").Word()),
             .tables = ParsePatterns(OnlyClause(spec, "TarnReplicaTables", "TABLES")),
             .except = ParsePatterns(OnlyClause(spec, "TarnReplicaExcept", "EXCEPT"))} {
  if (const auto options = OnlyClause(spec, "TarnOptions", "WITH"))
    options_ = ParseOptions(*options);
  if (const auto format = OnlyClause(spec, "TarnUsing", "USING")) given_.format = format->Word();
  for (const Syntax& list : spec.All("TarnProperties"))
    given_.properties.merge(ParseProperties(list, true));
  for (const Syntax& clause : spec.All("TarnReplicaTable")) ParseTable(clause);
}

void ReplicaSyntax::ParseTable(const Syntax& clause) {
  replica::TableRules& rules = given_.rules.emplace_back();
  std::vector<LogicalType>& types = types_.emplace_back();
  rules.table = ParsePattern(clause.Get("TarnTablePattern"));
  if (const auto columns = OnlyClause(clause, "TarnReplicaColumns", "COLUMNS")) {
    rules.excludes = columns->Has("TarnAllColumns");
    rules.columns = columns->Words();
  }
  if (const auto keys = OnlyClause(clause, "TarnReplicaKeys", "KEYS")) rules.keys = keys->Words();
  if (const auto list = OnlyClause(clause, "TarnReplicaTypes", "TYPES")) {
    for (const Syntax& syntax : list->All("TarnColumn")) {
      const ColumnSyntax column = ParseColumn(syntax);
      if (column.not_null || column.is_key || column.default_value || !column.comment.empty() ||
          !column.properties.empty())
        syntax.Fail(sqlstate::kUnsupported, "TYPES takes only the names and types of columns");
      if (table::FindField(rules.types, column.name))
        syntax.Fail(sqlstate::kDuplicateColumn, "TYPES names '{}' twice", column.name);
      rules.types.push_back({.name = column.name});
      types.push_back(column.type);
    }
  }
  if (const auto partitioning = OnlyClause(clause, "TarnReplicaPartitioning", "PARTITIONED BY")) {
    for (const Syntax& term : partitioning->All("TarnPartitionTerm"))
      rules.partitioning.push_back(ParsePartitionTerm(term));
  }
  if (const auto scd = OnlyClause(clause, "TarnReplicaScd", "STORED AS SCD TYPE"))
    rules.keeps_history = scd->Get("TarnNumber").Integer(1, 2, "The SCD TYPE") == 2;
}

replica::Definition ReplicaSyntax::Bind(ClientContext& context) const {
  replica::Definition definition = given_;
  if (options_)
    definition.options = EvaluatedOptions::Texts(duck::Evaluate(context, options_->Copy()));
  replica::Options::From(definition.address, definition.options);
  for (size_t i = 0; i < types_.size(); ++i) {
    for (size_t j = 0; table::Field& field : definition.rules[i].types) {
      field = BindType(context, field.name, types_[i][j++]);
      CheckReplicaType(field);
    }
  }
  definition.declares_format = !definition.format.empty();
  definition.format = Lower(definition.format);
  if (definition.declares_format && !catalog::IsTableFormat(definition.format))
    Fail(sqlstate::kUnsupported, "A replica's tables are USING iceberg or delta, not {}",
         Excerpt(definition.format));
  return definition;
}

}  // namespace tarn::sql
