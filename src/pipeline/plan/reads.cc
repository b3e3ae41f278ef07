#include "pipeline/plan/reads.h"

#include <duckdb/parser/query_node/recursive_cte_node.hpp>
#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <ranges>

#include "base/limits.h"
#include "base/text.h"
#include "engine/duck/query/query.h"
#include "io/storage/path.h"
#include "sql/resolver/resolver.h"
#include "sql/resolver/views.h"

namespace tarn::pipeline {
namespace {

using dd::QueryNodeType;
using dd::TableReferenceType;

dd::FunctionExpression* AsCallOf(dd::ParsedExpression& expr, const char* name) {
  if (expr.GetExpressionClass() != dd::ExpressionClass::FUNCTION) return nullptr;
  auto& call = expr.Cast<dd::FunctionExpression>();
  return call.FunctionName() == name ? &call : nullptr;
}

std::optional<std::string> LiteralText(const dd::ParsedExpression& expr) {
  if (expr.GetExpressionClass() != dd::ExpressionClass::CONSTANT) return std::nullopt;
  return expr.Cast<dd::ConstantExpression>().GetLiteral().ToValue().ToString();
}

// Whether `path` is sure to name the same file from every folder, as '/data/' || day is.
bool StartsAtRoot(dd::ParsedExpression& path) {
  if (dd::FunctionExpression* joined = AsCallOf(path, "||"))
    return StartsAtRoot(*joined->GetArgumentsMutable().front().GetExpressionMutable());
  const std::string text = LiteralText(path).value_or("");
  return text.starts_with('~') || !storage::RemoteScheme(text).empty() ||
         storage::WithoutFileScheme(text).starts_with('/');
}

class Walker {
 public:
  Walker(ClientContext& context, const TemporaryViews& views, Flow& flow)
      : context_(context), views_(views), flow_(flow), script_(flow.script.get()) {}

  void Walk(dd::QueryNode& node) {
    const size_t outer = ctes_.size();
    for (auto& [name, cte] : node.cte_map.map) {
      Walk(*cte->query_node);
      ctes_.push_back(Lower(name.GetIdentifierName()));
    }
    if (node.type == QueryNodeType::SELECT_NODE) {
      Walk(node.Cast<dd::SelectNode>());
    } else if (node.type == QueryNodeType::SET_OPERATION_NODE) {
      for (QueryNodePtr& child : node.Cast<dd::SetOperationNode>().children) Walk(*child);
    } else if (node.type == QueryNodeType::RECURSIVE_CTE_NODE) {
      auto& recursive = node.Cast<dd::RecursiveCTENode>();
      Walk(*recursive.left);
      ctes_.push_back(Lower(recursive.ctename.GetIdentifierName()));
      Walk(*recursive.right);
    } else {
      flow_.has_unknown_reads = true;
    }
    dd::ParsedExpressionIterator::EnumerateQueryNodeModifiers(
        node, [&](ParsedExpr& expr) { Walk(expr); });
    ctes_.resize(outer);
  }

  void Walk(const ParsedExpr& expr) {
    if (!expr) return;
    if (is_outside_script()) expr->SetQueryLocation(dd::QueryLocation());
    if (expr->GetExpressionClass() == dd::ExpressionClass::SUBQUERY) {
      const size_t streams = flow_.streams.size();
      Walk(*expr->Cast<dd::SubqueryExpression>().SubqueryMutable()->node);
      if (flow_.streams.size() > streams) {
        duck::FailAt(expr->GetQueryLocation(),
                     Error(sqlstate::kUnsupported,
                           "A flow sees one batch at a time, so a STREAM belongs in its FROM, "
                           "and not within an expression"));
      }
    }
    dd::ParsedExpressionIterator::EnumerateChildren(*expr, [&](ParsedExpr& child) { Walk(child); });
  }

  void Walk(TableRefPtr& ref) {
    if (is_outside_script()) ref->query_location = {};
    if (const sql::RelationCall* call = sql::CallOf(*ref))
      return Visit(sql::RelationCall(*call), ref);
    switch (ref->type) {
      case TableReferenceType::JOIN:
        Walk(ref->Cast<dd::JoinRef>().left);
        Walk(ref->Cast<dd::JoinRef>().right);
        return Walk(ref->Cast<dd::JoinRef>().condition);
      case TableReferenceType::SUBQUERY:
        return Walk(*ref->Cast<dd::SubqueryRef>().subquery->node);
      case TableReferenceType::PIVOT:
        return Walk(ref->Cast<dd::PivotRef>().source);
      case TableReferenceType::EXPRESSION_LIST:
        for (const auto& row : ref->Cast<dd::ExpressionListRef>().values) Walk(row);
        return;
      case TableReferenceType::TABLE_FUNCTION: {
        const ParsedExpr& function = ref->Cast<dd::TableFunctionRef>().function;
        const std::string name =
            Lower(function->Cast<dd::FunctionExpression>().FunctionName().GetIdentifierName());
        if (name == "query" || name == "query_table")
          duck::FailAt(
              ref->query_location,
              Error(sqlstate::kUnsupported,
                    Format("{} hides what a flow reads, so the pipeline could not be put in order",
                           name)));
        flow_.has_unknown_reads |= !IsPureTableFunction(name);
        if (flow_.statement && script_ != nullptr &&
            (name.starts_with("read_") || name.starts_with("parquet_") || name == "glob"))
          ResolvePaths(function->Cast<dd::FunctionExpression>(), 1);
        return Walk(function);
      }
      default:
        flow_.has_unknown_reads |= ref->type != TableReferenceType::EMPTY_FROM;
    }
  }

 private:
  // Whether the text being walked is outside the flow's own script. An error cannot point into such
  // text.
  bool is_outside_script() const { return script_ != flow_.script.get(); }

  // Makes the paths in the first `count` arguments absolute. A view outside a pipeline may be
  // refreshed from any folder.
  void ResolvePaths(dd::FunctionExpression& call, size_t count) const {
    for (dd::FunctionArgument& argument : call.GetArgumentsMutable() | std::views::take(count)) {
      ParsedExpr& path = argument.GetExpressionMutable();
      if (dd::FunctionExpression* list = AsCallOf(*path, "list_value")) {
        ResolvePaths(*list, SIZE_MAX);
      } else if (const std::optional<std::string> text = LiteralText(*path)) {
        if (!text->starts_with('~')) path = duck::Constant(Value(script_->ResolvePath(*text)));
      } else if (!StartsAtRoot(*path)) {
        duck::FailAt(
            path->GetQueryLocation(),
            Error(sqlstate::kBadView,
                  "A materialized view may be refreshed from any folder, so a path that it "
                  "computes must begin with an absolute one, as in '/data/' || name"));
      }
    }
  }

  void Walk(const duck::ParsedExprs& list) {
    for (const ParsedExpr& expr : list) Walk(expr);
  }

  void Walk(dd::SelectNode& select) {
    if (select.from_table) Walk(select.from_table);
    Walk(select.select_list);
    Walk(select.where_clause);
    Walk(select.groups.group_expressions);
    Walk(select.having);
    Walk(select.qualify);
  }

  void Visit(sql::RelationCall call, TableRefPtr& ref) {
    if (++visits_ > limits::kFlowReads)
      Fail(sqlstate::kLimit, "The flow {} names more than {} tables and views", flow_.name,
           limits::kFlowReads);
    sql::Name& name = call.name;
    if (is_outside_script()) name.location = {};
    const bool is_word = name.parts.size() == 1 && !name.is_path;
    const auto cte = std::ranges::find(ctes_.rbegin(), ctes_.rend(), Lower(name.parts[0]));
    const bool has_cte = is_word && cte != ctes_.rend() && !call.is_feed && !call.has_clauses;
    if (has_cte && !call.is_stream && static_cast<size_t>(ctes_.rend() - cte) > hidden_ctes_)
      return;
    const auto view = views_.find(Lower(name.parts[0]));
    if (is_word && view != views_.end() && !home_) return Inline(call, view->second, ref);

    sql::ResolvedIdentifier found = Locate(name);
    if (has_cte) {
      // The name is qualified, so that it cannot be mistaken for a CTE outside the view.
      name.parts = Split(found.table.name.ns, '.');
      name.parts.insert(name.parts.begin(), found.table.catalog->name());
      name.parts.push_back(found.table.name.name);
    }
    if (name.parts != sql::CallOf(*ref)->name.parts) sql::Redirect(*ref, name);
    std::string label = found.table.FullName();
    const std::string key = Lower(label);
    if (call.is_feed) label = Format("CHANGES({})", label);
    if (call.is_stream) {
      label = Format("STREAM({})", label);
      sql::SetStream(*ref, flow_.streams.emplace_back(std::make_shared<Stream>(call)));
    }
    flow_.reads.push_back({.name = name,
                           .home = home_,
                           .key = key,
                           .label = label,
                           .is_stream = call.is_stream,
                           .has_clauses = call.has_clauses});
    if (found.view.exists) WalkStored(found.view);
  }

  // Looks up a name. If the name is a path, it is first made absolute.
  sql::ResolvedIdentifier Locate(sql::Name& name) const {
    if (sql::IsPath(context_, name) && script_ != nullptr)
      name.parts.back() = script_->ResolvePath(name.parts.back());
    // The name may be a part of a table that is given by its path, as in iceberg.`t`.snapshots.
    if (name.parts.size() == 3 && sql::IsPath(context_, {{name.parts[0], name.parts[1]}})) {
      sql::Name owner{{name.parts[0], name.parts[1]}};
      sql::ResolvedIdentifier found = Locate(owner);
      name.parts[1] = owner.parts[1];
      return found;
    }
    return sql::Locate(context_, name);
  }

  void Inline(const sql::RelationCall& call, const ScriptStatement& view, TableRefPtr& ref) {
    const std::string& name = call.name.parts[0];
    const auto fail = [&](std::string_view state, const char* problem) {
      duck::FailAt(call.name.location,
                   Error(state, Format("The temporary view {} {}", name, problem)));
    };
    if (call.is_feed || call.has_clauses || call.options)
      fail(sqlstate::kWrongKind, "has no versions and takes no options");
    if (std::ranges::count(inside_, &view) > 0) fail(sqlstate::kBadView, "reads itself");
    if (inside_.size() == limits::kViewDepth) fail(sqlstate::kLimit, "is nested too deeply");
    QueryNodePtr query = view.declaration->query->Copy();
    const size_t streams = flow_.streams.size();
    inside_.push_back(&view);
    WalkInside(view.script.get(), std::nullopt, *query);
    inside_.pop_back();
    if (call.is_stream && flow_.streams.size() == streams)
      fail(sqlstate::kWrongKind,
           "is no stream. Put STREAM(...) around the source in its own query.");
    flow_.text += view.text;

    TableRefPtr subquery = duck::Subquery(std::move(query), sql::AliasOf(*ref));
    auto& names = subquery->column_name_alias = ref->column_name_alias;
    const std::vector<std::string>& declared = view.declaration->column_names;
    while (names.size() < declared.size()) names.emplace_back(declared[names.size()]);
    subquery->sample = std::move(ref->sample);
    ref = std::move(subquery);
  }

  void WalkStored(const sql::ResolvedView& target) {
    const table::View::Query query = target.Load(context_).query;
    const sql::Home home{query.catalog, query.ns, target.catalog, query.own_catalog};
    const sql::Scope::InView scope(context_, target.FullName(), home, false);
    WalkInside(nullptr, home, *sql::ParseViewQuery(context_, query));
  }

  void WalkInside(const Script* script, std::optional<sql::Home> home, dd::QueryNode& query) {
    const size_t hidden = std::exchange(hidden_ctes_, ctes_.size());
    std::swap(script_, script);
    std::swap(home_, home);
    Walk(query);
    script_ = script;
    home_ = std::move(home);
    hidden_ctes_ = hidden;
  }

  ClientContext& context_;
  const TemporaryViews& views_;
  Flow& flow_;
  const Script* script_;  // The script being walked. Null in a stored view.
  std::optional<sql::Home> home_;
  std::vector<const ScriptStatement*> inside_;  // The temporary views being inlined.
  std::vector<std::string> ctes_;
  size_t hidden_ctes_ = 0;  // How many of `ctes_` are outside the view being walked.
  size_t visits_ = 0;
};

}  // namespace

bool IsPureTableFunction(const std::string& name) {
  return IsAmong(name, {"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"});
}

void CheckReadsNoStream(const Flow& view) {
  if (view.streams.empty()) return;
  duck::FailAt(
      view.declaration->name.location,
      Error(
          sqlstate::kBadStatement,
          Format("The materialized view {} keeps track of its inputs itself, so it takes no STREAM",
                 view.name)));
}

void FindReads(ClientContext& context, const TemporaryViews& views, sql::Declaration& declaration,
               Flow& flow) {
  Walker walker(context, views, flow);
  std::optional<sql::AutoCdcSyntax>& cdc = declaration.cdc;
  if (flow.is_view()) {
    for (const sql::Expectation& expectation : declaration.expectations)
      walker.Walk(expectation.condition);
  }
  if (!cdc) return walker.Walk(*flow.query());
  walker.Walk(cdc->source);
  for (const ParsedExpr* expr :
       {&cdc->clauses.sequence, &cdc->clauses.delete_when, &cdc->clauses.truncate_when})
    walker.Walk(*expr);
}

}  // namespace tarn::pipeline
