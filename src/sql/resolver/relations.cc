#include "sql/resolver/relations.h"

#include <duckdb/parser/tableref/bound_ref_wrapper.hpp>

#include "base/numbers.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/query/query.h"
#include "engine/files/source.h"
#include "engine/scan/metadata_tables.h"
#include "engine/scan/scan.h"
#include "format/table/history/versions.h"
#include "format/table/uncommitted_table.h"
#include "sql/implicit_transaction.h"
#include "sql/parser/names.h"
#include "sql/parser/provided_schema.h"
#include "sql/parser/relation_syntax.h"
#include "sql/resolver/resolver.h"
#include "sql/resolver/versions.h"
#include "sql/resolver/views.h"

namespace tarn::sql {
namespace {

// What ExpectColumns and SetStream attach to a reference, for use when the reference is bound.
struct Hints final : dd::TableFunctionInfo {
  std::optional<std::vector<table::Field>> expected;
  std::shared_ptr<const StreamBatch> stream;
};

Hints HintsOf(const dd::TableRef& ref) {
  const auto* hints =
      ref.type == dd::TableReferenceType::TABLE_FUNCTION
          ? dynamic_cast<const Hints*>(ref.Cast<dd::TableFunctionRef>().bind_info.get())
          : nullptr;
  return hints != nullptr ? *hints : Hints();
}

// Copies of a reference share one Hints object, so the object is replaced and never modified.
void SetHints(dd::TableRef& ref, const Hints& hints) {
  if (CallOf(ref) != nullptr)
    ref.Cast<dd::TableFunctionRef>().bind_info = dd::make_shared_ptr<Hints>(hints);
}

// DuckDB gives a qualified name only to the bindings of its catalogs' tables, and has no setter for
// that name. This subclass exists only to reach the protected member.
struct NamedBinding : dd::Binding {
  static void SetName(dd::Binding& binding, const dd::BindingAlias& name) {
    binding.*& NamedBinding::alias = name;
  }
};

// Binds one table reference, whose clauses DuckDB has evaluated into the function's arguments.
class Reference {
 public:
  Reference(ClientContext& context, dd::TableFunctionBindInput& input)
      : context_(context), input_(input) {
    if (input.inputs[0].IsNull() || dd::ListValue::GetChildren(input.inputs[0]).empty() ||
        (!Argument("options").IsNull() &&
         Argument("options").type().id() != LogicalTypeId::STRUCT)) {
      Fail(sqlstate::kUnsupported, "{} is internal, and cannot be called from SQL",
           kRelationFunction);
    }
    for (const Value& part : dd::ListValue::GetChildren(input.inputs[0])) {
      name_.parts.push_back(part.ToString());
    }
    name_.is_path = IsSet("is_path");
    name_.location = input.ref.query_location;
    alias_ = DefaultAlias(name_);
  }

  TableRefPtr Bind() const {
    // A name may mean something else each time that a prepared statement runs.
    input_.binder->SetAlwaysRequireRebind();
    if (IsSet("is_stream")) return Stream();
    if (IsCte()) return BaseTable(dd::QualifiedName(Identifier(name_.parts[0])));
    ResolvedRelation relation =
        Resolve(context_,
                UnresolvedRelation{name_, EvaluatedOptions::Map(Argument("options"), "relocate")});
    const bool has_time_travel = Has("version") || Has("timestamp");
    if (has_time_travel || IsSet("is_feed") || relation.metadata_table)
      relation.table = table::UncommittedTable::Committed(relation.table);
    CheckRowsAreCurrent(context_, relation);
    if (!relation.table && (has_time_travel || IsSet("is_feed"))) {
      if (relation.files && relation.owner) relation.owner->Load(context_);
      if (relation.files) {
        Fail(sqlstate::kNoTable, "There is no table at '{}', so there are no versions",
             relation.files->location);
      }
      Fail(sqlstate::kWrongKind, "{} is a view, and has no versions", Join(name_.parts, "."));
    }
    if (relation.files && relation.owner && !relation.owner->path)
      return WithQualifiedName(Files(*relation.files), *relation.owner);
    if (relation.files) return Files(*relation.files);
    if ((relation.tag && (has_time_travel || IsSet("is_feed"))) ||
        (relation.metadata_table && IsSet("is_feed"))) {
      Fail(sqlstate::kWrongKind, "{} is a tag or a metadata table, so it has no versions",
           Join(name_.parts, "."));
    }

    std::vector<std::string> known;
    if (relation.owner && relation.owner->path) known.emplace_back("relocate");
    if (IsSet("is_feed"))
      known.insert(known.end(), {"include_metadata_columns", "identifier_columns", "net_changes"});
    const EvaluatedOptions options(Argument("options"), known,
                                   IsSet("is_feed") ? "CHANGES" : "this table");
    if (IsSet("is_feed")) {
      return engine::FeedRef(
          context_, relation.table,
          table::PlanChanges(*relation.table, Range(options.Flag("net_changes"))),
          FeedOptionsOf(options), alias_);
    }
    if (relation.view && !relation.view->is_temporary())
      return WithQualifiedName(ViewRef(context_, *relation.view, alias_), *relation.view);
    // DuckDB binds a temporary view by itself, but only in the session's dialect.
    if (const std::string dialect =
            relation.view ? relation.view->Load(context_).query.dialect : "";
        !dialect.empty() && dialect != spark::NameOf(spark::DialectOf(context_)))
      return ViewRef(context_, *relation.view, alias_);
    if (!relation.table) return BaseTable(relation.duckdb_name.value());
    if (!relation.IsWholeTable() || relation.owner->path) return Scan(relation);
    if (has_time_travel) return WithQualifiedName(Scan(relation), *relation.owner);
    // Bind through the catalog adapter, so that columns can be qualified by the table's full name.
    const ResolvedTable& table = *relation.owner;
    return BaseTable({Identifier(table.catalog->name()), Identifier(table.name.ns),
                      Identifier(table.name.name)});
  }

 private:
  // Binds `ref` so that its columns can be qualified by its namespace and its catalog too.
  template <typename Resolved>
  TableRefPtr WithQualifiedName(TableRefPtr ref, const Resolved& entry) const {
    if (!input_.ref.alias.empty()) return ref;
    auto binder = dd::Binder::CreateBinder(context_, input_.binder);
    dd::BoundStatement bound = binder->Bind(*ref);
    for (const auto& binding : binder->bind_context.GetBindingsList()) {
      NamedBinding::SetName(*binding, {Identifier(entry.catalog->name()), Identifier(entry.name.ns),
                                       Identifier(alias_)});
    }
    return dd::make_uniq<dd::BoundRefWrapper>(std::move(bound), std::move(binder));
  }

  TableRefPtr Stream() const {
    const Hints hints = HintsOf(input_.ref);
    if (!hints.stream) {
      Fail(sqlstate::kUnsupported,
           "STREAM is what a flow has not yet read, so it belongs in a pipeline. "
           "Run its file with: tarn pipeline run FILE");
    }
    return hints.stream->Bind(*input_.binder, hints.expected.value_or(std::vector<table::Field>()),
                              alias_);
  }

  bool IsCte() const {
    if (name_.parts.size() > 1 || !input_.named_parameters.empty()) return false;
    const auto cte = input_.binder->GetCTEBinding(dd::BindingAlias(Identifier(name_.parts[0])));
    return cte && cte->CanBeReferenced();
  }

  static TableRefPtr BaseTable(const dd::QualifiedName& name) {
    auto ref = dd::make_uniq<dd::BaseTableRef>();
    ref->SetQualifiedName(name);
    return ref;
  }
  bool Has(const char* key) const { return input_.named_parameters.contains(key); }
  Value Argument(const std::string& key) const {
    return Has(key.c_str()) ? input_.named_parameters[Identifier(key)] : Value();
  }
  bool IsSet(const char* key) const {
    return !Argument(key).IsNull() && Argument(key).GetValue<bool>();
  }

  void ReadBound(const std::string& end, std::optional<int64_t>& version,
                 std::optional<int64_t>& millis) const {
    Value number = Argument(end + "_version");
    Value time = Argument(end + "_timestamp");
    if (const Value either = Argument(end); !either.IsNull()) {
      (either.type().IsNumeric() || ParseInteger(either.ToString()) ? number : time) = either;
    }
    if (!number.IsNull()) version = ToVersionNumber(number);
    if (!time.IsNull()) millis = ToMillis(context_, time, end == "start");
  }

  table::ChangeRange Range(bool is_net) const {
    table::ChangeRange range{.is_net = is_net};
    ReadBound("start", range.start_version, range.start_ms);
    ReadBound("end", range.end_version, range.end_ms);
    return range;
  }

  TableRefPtr Scan(const ResolvedRelation& relation) const {
    const table::Table& table = *relation.table;
    const table::Version* version = table.current();
    // A branch is read with the table's current schema, and a fixed version with the schema it had.
    bool is_branch = !relation.tag && !Has("timestamp");
    if (relation.tag) {
      version = &table::GetRef(table, *relation.tag);
    } else if (Has("timestamp")) {
      version = &table::GetVersionAt(table, ToMillis(context_, Argument("timestamp"), false));
    } else if (Has("version")) {
      version = &VersionNamed(table, Argument("version"));
      const auto ref = table.history().refs().find(Argument("version").ToString());
      is_branch = Argument("version").type().id() == LogicalTypeId::VARCHAR &&
                  ref != table.history().refs().end() && ref->second.is_branch;
    }
    if (relation.metadata_table) {
      return duck::Subquery(
          engine::MetadataTable(context_, table, *relation.metadata_table, version), alias_);
    }
    const table::Schema& schema = is_branch ? table.schema() : table.history().SchemaOf(*version);
    return engine::ScanRef(engine::ScanVersion(context_, relation.table, version, schema), alias_);
  }

  TableRefPtr Files(const table::FileTable& table) const {
    files::Source source = SourceOf(context_, table, EvaluatedOptions::Texts(Argument("options")));
    source.files = files::ListSource(duck::StoreOf(context_), source.path);
    // A table's folder may be waiting for its first file.
    if (source.files.empty() && table.format.empty())
      Fail(sqlstate::kNoFile, "No file matches '{}'", source.path);
    if (const auto expected = HintsOf(input_.ref).expected) {
      source.expected = *expected;
      source.is_one_batch = true;
    }
    return files::SourceRef(context_, source, alias_);
  }

  ClientContext& context_;
  dd::TableFunctionBindInput& input_;
  Name name_;
  std::string alias_;
};

}  // namespace

void RegisterRelations(dd::ExtensionLoader& loader) {
  dd::TableFunction function(kRelationFunction, {LogicalType::LIST(LogicalType::VARCHAR)}, nullptr);
  function.GetSignature().AddKwargs("clauses", LogicalType::ANY);
  function.bind_replace = [](ClientContext& context, dd::TableFunctionBindInput& input) {
    return duck::At(input.ref.query_location, [&] { return Reference(context, input).Bind(); });
  };
  loader.RegisterFunction(std::move(function));

  // DuckDB tries its replacement scans on a name that it looked up itself and did not find, as in
  // query_table. The built-in scans would read orders.csv with DuckDB's lossy readers.
  auto& fallbacks = loader.GetDatabaseInstance().config.replacement_scans;
  fallbacks = dd::ReplacementScanList();
  fallbacks.emplace_back(
      [](ClientContext&, dd::ReplacementScanInput& input,
         dd::optional_ptr<dd::ReplacementScanData>) { return RelationRef(NameOf(input.name)); });
}

void ExpectColumns(dd::TableRef& ref, std::vector<table::Field> expected) {
  Hints hints = HintsOf(ref);
  hints.expected = std::move(expected);
  SetHints(ref, hints);
}

engine::FeedOptions FeedOptionsOf(const EvaluatedOptions& options) {
  return {options.Names("include_metadata_columns").value_or(std::vector<std::string>()),
          options.Names("identifier_columns")};
}

void SetStream(dd::TableRef& ref, std::shared_ptr<const StreamBatch> batch) {
  Hints hints;
  hints.stream = std::move(batch);
  SetHints(ref, hints);
}

const StreamBatch* StreamOf(const dd::TableRef& ref) { return HintsOf(ref).stream.get(); }

}  // namespace tarn::sql
