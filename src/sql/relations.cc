#include "sql/relations.h"

#include "base/numbers.h"
#include "base/text.h"
#include "bridge/query.h"
#include "files/source.h"
#include "lake/feed.h"
#include "lake/metadata_tables.h"
#include "lake/scan.h"
#include "sql/names.h"
#include "sql/options.h"
#include "sql/type_syntax.h"
#include "sql/versions.h"
#include "table/history.h"

namespace tarn::sql {
namespace {

struct Expectation final : dd::TableFunctionInfo {
  std::vector<table::Field> columns;
};

// One table reference, with its clauses evaluated.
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
    alias_ = DefaultAlias(name_);
  }

  TableRefPtr Bind() const {
    const ResolvedRelation relation =
        Resolve(context_, UnresolvedRelation{name_, Options::Map(Argument("options"), "relocate")});
    const bool travels = Has("version") || Has("timestamp");
    if (!relation.table && (travels || IsSet("is_feed"))) {
      if (relation.files) {
        Fail(sqlstate::kNoTable, "There is no table at '{}', so there are no versions",
             *relation.files);
      }
      Fail(sqlstate::kWrongKind, "{} is a view, and has no versions", Join(name_.parts, "."));
    }
    if (relation.files) return Files(*relation.files);
    if ((relation.tag && (travels || IsSet("is_feed"))) ||
        (relation.metadata_table && IsSet("is_feed"))) {
      Fail(sqlstate::kWrongKind, "{} has no versions of its own", Join(name_.parts, "."));
    }

    std::vector<std::string> known;
    if (relation.by_path) known.emplace_back("relocate");
    if (IsSet("is_feed"))
      known.insert(known.end(), {"include_metadata_columns", "identifier_columns", "net_changes"});
    const Options options(Argument("options"), known, IsSet("is_feed") ? "CHANGES" : "this table");
    if (IsSet("is_feed")) {
      return lake::FeedRef(
          context_, relation.table,
          {Range(options.Flag("net_changes")),
           options.Names("include_metadata_columns").value_or(std::vector<std::string>()),
           options.Names("identifier_columns")},
          alias_);
    }
    if (travels || (relation.table && !relation.catalog_name)) return Scan(relation);
    auto ref = dd::make_uniq<dd::BaseTableRef>();
    ref->SetQualifiedName(relation.table ? *relation.catalog_name : relation.duckdb_name.value());
    return ref;
  }

 private:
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
    // A branch moves on with the table, so it has the table's columns.
    bool is_branch = !relation.tag && !Has("timestamp");
    if (relation.tag) {
      version = &table::GetRef(table, *relation.tag);
    } else if (Has("timestamp")) {
      version = &table::GetVersionAt(table, ToMillis(context_, Argument("timestamp"), false));
    } else if (Has("version")) {
      version = &VersionNamed(table, Argument("version"));
      const auto ref = table.refs().find(Argument("version").ToString());
      is_branch = Argument("version").type().id() == LogicalTypeId::VARCHAR &&
                  ref != table.refs().end() && ref->second.is_branch;
    }
    if (relation.metadata_table) {
      return bridge::Subquery(
          lake::MetadataTable(context_, table, *relation.metadata_table, version), alias_);
    }
    const table::Schema& schema = is_branch ? table.schema() : table.SchemaOf(*version);
    return lake::ScanRef(lake::ScanVersion(context_, relation.table, version, schema), alias_);
  }

  TableRefPtr Files(const std::string& path) const {
    const Options options(Argument("options"), {"format", "schema", "delimiter"}, "files");
    files::Source source{path, options.Text("format"), options.Text("delimiter")};
    if (const auto schema = options.Text("schema"))
      source.provided = BindSchemaText(context_, *schema);
    if (const auto* expectation = dynamic_cast<Expectation*>(input_.ref.bind_info.get())) {
      source.expected = expectation->columns;
      source.with_origin = true;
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
    return Reference(context, input).Bind();
  };
  loader.RegisterFunction(std::move(function));

  // DuckDB asks these about a name that it cannot find. Its own would read orders.csv with its
  // lossy readers; ours gives the resolver's error.
  auto& fallbacks = loader.GetDatabaseInstance().config.replacement_scans;
  fallbacks = dd::ReplacementScanList();
  fallbacks.emplace_back([](ClientContext& context, dd::ReplacementScanInput& input,
                            dd::optional_ptr<dd::ReplacementScanData>) -> TableRefPtr {
    Resolve(context, UnresolvedTable{{dd::IdentifiersToStrings(input.name.Path())}});
    return nullptr;
  });
}

void ExpectColumns(dd::TableRef& ref, std::vector<table::Field> expected) {
  if (ref.type != dd::TableReferenceType::TABLE_FUNCTION) return;
  auto expectation = dd::make_shared_ptr<Expectation>();
  expectation->columns = std::move(expected);
  ref.Cast<dd::TableFunctionRef>().bind_info = std::move(expectation);
}

}  // namespace tarn::sql
