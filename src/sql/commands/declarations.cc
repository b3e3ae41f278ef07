// The statements that only a pipeline's file may hold.

#include "base/text.h"
#include "sql/commands/registry.h"
#include "sql/declaration.h"

namespace tarn::sql {
namespace {

std::vector<Expectation> ParseExpectations(const Syntax& spec) {
  std::vector<Expectation> expectations;
  std::set<std::string> names;
  for (const Syntax& clause : spec.All("TarnExpectation")) {
    catalog::CheckName("constraint", clause.Word());
    if (!names.insert(Lower(clause.Word())).second)
      clause.Fail(sqlstate::kObjectExists, "The constraint '{}' is given twice", clause.Word());
    expectations.push_back({clause.Word(), clause.Expression(),
                            clause.Has("TarnDropRow")      ? Expectation::kDrop
                            : clause.Has("TarnFailUpdate") ? Expectation::kFail
                            : clause.Has("TarnQuarantine") ? Expectation::kQuarantine
                                                           : Expectation::kCount});
  }
  return expectations;
}

void ParseFlow(const Syntax& syntax, Declaration& flow) {
  flow.kind = Declaration::kFlow;
  if (flow.name.parts.size() > 1)
    syntax.Get("TarnName").Fail(sqlstate::kBadName, "A flow is in no namespace");
  catalog::CheckName("flow", flow.name.parts[0]);
  if (const auto cdc = syntax.Find("TarnAutoCdc")) {
    flow.cdc.emplace(*cdc);
    return;
  }
  const InsertSyntax& insert = flow.insert.emplace(syntax.Get("TarnInsert"));
  if (insert.overwrite || !insert.partition.empty())
    syntax.Get("TarnInsert")
        .Fail(sqlstate::kUnsupported, "A flow is INSERT INTO, with no OVERWRITE or PARTITION");
}

class DeclarationCommand final : public Command {
 public:
  explicit DeclarationCommand(const Syntax& syntax) {
    declaration_->name = ParseName(syntax.Get("TarnName"));
    if (const auto replica = syntax.Find("TarnReplicaSpec")) {
      declaration_->kind = Declaration::kReplica;
      declaration_->replica.emplace(*replica);
    } else if (syntax.Has("TarnTableSpec")) {
      declaration_->kind = Declaration::kStreamingTable;
      ParseDataset(syntax, *declaration_);
    } else {
      ParseFlow(syntax, *declaration_);
    }
    syntax.transformer().PivotEntryCheck("pipeline");
  }

  Outcome Run(ClientContext&) const override {
    Fail(sqlstate::kUnsupported,
         "This statement belongs in a pipeline. Run its file with: tarn pipeline run FILE");
  }
  std::shared_ptr<Declaration> Declare() const override { return declaration_; }

 private:
  std::shared_ptr<Declaration> declaration_ = std::make_shared<Declaration>();
};

}  // namespace

void ParseDataset(const Syntax& syntax, Declaration& dataset) {
  const Syntax spec = syntax.Get("TarnTableSpec");
  if (dataset.spec.emplace(spec).is_files())
    spec.Fail(sqlstate::kUnsupported,
              "Streaming tables and materialized views are USING iceberg or delta");
  if (const auto options = spec.Find("TarnTableOptions"))
    options->Fail(sqlstate::kUnsupported,
                  "Streaming tables and materialized views take no OPTIONS");
  dataset.expectations = ParseExpectations(spec);
  if (syntax.Has("TarnQuery")) dataset.query = syntax.Query();
}

void AddDeclarations(Grammar& grammar) {
  AddCommand<DeclarationCommand>(grammar,
                                 R"(TarnCreateDataset <- 'CREATE' ('OR' ('REFRESH' / 'REPLACE'))?
          'STREAMING' 'TABLE' TarnName TarnTableSpec ('AS' TarnQuery)?)");
  AddCommand<DeclarationCommand>(
      grammar,
      "TarnCreateFlow <- 'CREATE' 'FLOW' TarnName TarnComment? 'AS' (TarnAutoCdc / TarnInsert)");
  AddReplicaSyntax(grammar);
  AddCommand<DeclarationCommand>(
      grammar, "TarnCreateReplica <- 'CREATE' 'REPLICA' TarnName TarnReplicaSpec");
}

}  // namespace tarn::sql
