#include "engine/session/catalog_adapter.h"

#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/parsed_data/attach_info.hpp>

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/scan/columns.h"
#include "engine/scan/scan.h"
#include "engine/scan/table_reader.h"
#include "engine/session/tables.h"

namespace tarn::engine {
namespace {

using dd::CatalogTransaction;
using dd::PhysicalOperator;
using dd::PhysicalPlanGenerator;
using EntryPtr = dd::optional_ptr<dd::CatalogEntry>;

constexpr const char* kType = "tarn";

[[noreturn]] void Refuse() {
  Fail(sqlstate::kUnsupported, "This way of changing a catalog or its tables is not supported");
}

// The catalog behind `adapter`. Null if the catalog has been dropped but DuckDB still has it
// attached.
catalog::Catalog* CatalogOf(ClientContext& context, const dd::Catalog& adapter) {
  return TablesOf(context).FindCatalog(adapter.GetName().GetIdentifierName());
}

// One query may list catalogs on several threads, and the session's Tables is not thread-safe.
auto LockListings(ClientContext& context) {
  struct Listings : dd::ClientContextState {
    std::recursive_mutex mutex;
  };
  return std::unique_lock(duck::Install<Listings>(context).mutex);
}

// Warns that a listing skips an object that cannot be read.
void LeaveOut(ClientContext& context, const std::string& name, const Error& error) {
  duck::EnvironmentOf(context).warnings.push_back(
      Format("{} is left out. {}", name, error.message()));
}

Value Comment(const std::string& text) { return text.empty() ? Value() : Value(text); }

dd::vector<Identifier> ColumnNames(const std::vector<table::Field>& fields) {
  dd::vector<Identifier> names;
  for (const table::Field& field : fields) names.emplace_back(field.name);
  dd::QueryResult::DeduplicateColumns(names);
  return names;
}

// A view in DuckDB's catalog. It is only for listings: queries reach a view through the resolver.
class ViewEntry final : public dd::ViewCatalogEntry {
 public:
  using dd::ViewCatalogEntry::ViewCatalogEntry;

  void BindView(ClientContext&, dd::BindViewAction) override {}
  std::string ToSQL() const override { return sql; }
};

// A table in DuckDB's catalog. `table` is null for a table of files, which is only listed.
class TableEntry final : public dd::TableCatalogEntry {
 public:
  TableEntry(dd::SchemaCatalogEntry& schema, dd::CreateTableInfo& info, table::TablePtr table)
      : dd::TableCatalogEntry(schema.ParentCatalog(), schema, info),
        columns_(std::move(info.columns)),
        table_(std::move(table)) {}

  const dd::ColumnList& GetColumns() const override { return columns_; }
  dd::unique_ptr<dd::BaseStatistics> GetStatistics(ClientContext&, dd::column_t) override {
    return nullptr;
  }
  dd::TableStorageInfo GetStorageInfo(ClientContext&) override { return {}; }
  dd::TableFunction GetScanFunction(ClientContext& context,
                                    dd::unique_ptr<dd::FunctionData>& data) override {
    ScanSpecPtr spec = ScanVersion(context, table_, table_->current(), table_->schema());
    spec->entry = this;
    return BindScan(context, std::move(spec), data);
  }
  dd::vector<dd::column_t> GetRowIdColumns() const override { Refuse(); }
  dd::virtual_column_map_t GetVirtualColumns() const override {
    if (!table_) return {};
    return TableReader(ScanNothing(*table_, table_->schema())).VirtualColumns();
  }

 private:
  dd::ColumnList columns_;
  table::TablePtr table_;
};

// A namespace in DuckDB's catalog. It lives for one DuckDB transaction, and owns the entries that
// it has made.
class SchemaEntry final : public dd::SchemaCatalogEntry {
 public:
  using dd::SchemaCatalogEntry::SchemaCatalogEntry;

  EntryPtr LookupEntry(CatalogTransaction transaction, const dd::EntryLookupInfo& lookup) override {
    if (lookup.GetCatalogType() != dd::CatalogType::TABLE_ENTRY) return nullptr;
    ClientContext& context = transaction.GetContext();
    const auto lock = LockListings(context);
    const auto found = TablesOf(context).Find(*CatalogOf(context, ParentCatalog()),
                                              {name.GetIdentifierName(), lookup.GetEntryName()});
    return found && found->kind == catalog::EntryKind::kTable && !found->is_files
               ? Load(context, *found)
               : nullptr;
  }

  // The resolver suggests similar names itself, without loading every table as DuckDB would.
  dd::SimilarCatalogEntry GetSimilarEntry(CatalogTransaction, const dd::EntryLookupInfo&) override {
    return {};
  }

  // As in DuckDB's own schemas, asking for tables gives the views too.
  void Scan(ClientContext& context, dd::CatalogType type,
            const std::function<void(dd::CatalogEntry&)>& visit) override {
    if (type != dd::CatalogType::TABLE_ENTRY && type != dd::CatalogType::VIEW_ENTRY) return;
    const auto lock = LockListings(context);
    for (const catalog::Entry& listed :
         CatalogOf(context, ParentCatalog())->List(name.GetIdentifierName())) {
      if (type == dd::CatalogType::VIEW_ENTRY && listed.kind != catalog::EntryKind::kView) continue;
      try {
        if (EntryPtr entry = Load(context, listed)) visit(*entry);
      } catch (const Error& error) {
        LeaveOut(context, listed.name.name, error);
      }
    }
  }

  // clang-format off
  void Scan(dd::CatalogType, const std::function<void(dd::CatalogEntry&)>&) override {}
  EntryPtr CreateIndex(CatalogTransaction, dd::CreateIndexInfo&, dd::TableCatalogEntry&) override { Refuse(); }
  EntryPtr CreateFunction(CatalogTransaction, dd::CreateFunctionInfo&) override { Refuse(); }
  EntryPtr CreateTable(CatalogTransaction, dd::BoundCreateTableInfo&) override { Refuse(); }
  EntryPtr CreateView(CatalogTransaction, dd::CreateViewInfo&) override { Refuse(); }
  EntryPtr CreateSequence(CatalogTransaction, dd::CreateSequenceInfo&) override { Refuse(); }
  EntryPtr CreateType(CatalogTransaction, dd::CreateTypeInfo&) override { Refuse(); }
  void DropEntry(ClientContext&, dd::DropInfo&) override { Refuse(); }
  void Alter(CatalogTransaction, dd::AlterInfo&) override { Refuse(); }
  // clang-format on

 private:
  EntryPtr Load(ClientContext& context, const catalog::Entry& listed) {
    std::unique_ptr<dd::CatalogEntry>& entry = entries_[listed.name.name];
    if (entry) return entry.get();
    catalog::Catalog& catalog = *CatalogOf(context, ParentCatalog());
    if (listed.kind == catalog::EntryKind::kView) {
      if (const auto view = TablesOf(context).LoadView(catalog, listed.name))
        entry = MakeView(listed.name.name, *view);
    } else if (listed.is_files) {
      if (const auto files = catalog.LoadFileTable(listed.name))
        entry = MakeFileTable(context, listed.name.name, *files);
    } else if (table::TablePtr table = TablesOf(context).Load(catalog, listed.name)) {
      entry = MakeTable(listed.name.name,
                        TablesOf(context).ForQuery(catalog, listed.name, std::move(table)));
    }
    return entry.get();
  }

  std::unique_ptr<dd::CatalogEntry> MakeTable(const std::string& table_name,
                                              table::TablePtr table) {
    const std::vector<table::Field> fields = VisibleColumns(*table);
    const dd::vector<Identifier> names = ColumnNames(fields);
    dd::CreateTableInfo info(*this, Identifier(table_name));
    info.comment = Comment(table->description().comment.value_or(""));

    for (size_t i = 0; i < fields.size(); ++i) {
      dd::ColumnDefinition column(names[i], duck::ToDuck(fields[i].type));
      column.SetComment(Comment(fields[i].comment));
      if (!table::IsNull(fields[i].write_default)) {
        column.SetDefaultValue(
            duck::Constant(duck::DefaultValue(fields[i], &table::Field::write_default)));
      }
      info.columns.AddColumn(std::move(column));
      if (fields[i].required)
        info.constraints.push_back(dd::make_uniq<dd::NotNullConstraint>(dd::LogicalIndex(i)));
    }
    return std::make_unique<TableEntry>(*this, info, std::move(table));
  }

  // A table of files, with the columns that it declares. The entry is only for listings.
  std::unique_ptr<dd::CatalogEntry> MakeFileTable(ClientContext& context,
                                                  const std::string& table_name,
                                                  const table::FileTable& files) {
    dd::CreateTableInfo info(*this, Identifier(table_name));
    info.comment = Comment(files.comment.value_or(""));
    for (const table::ProvidedSchema::Column& column : files.schema.columns) {
      if (column.required)
        info.constraints.push_back(dd::make_uniq<dd::NotNullConstraint>(
            dd::LogicalIndex(info.columns.LogicalColumnCount())));
      const Value null = duck::Evaluate(context, duck::Expr(context, "NULL::" + column.type));
      info.columns.AddColumn({Identifier(column.name), null.type()});
    }
    return std::make_unique<TableEntry>(*this, info, nullptr);
  }

  std::unique_ptr<dd::CatalogEntry> MakeView(const std::string& view_name,
                                             const table::View& view) {
    dd::CreateViewInfo info(*this, Identifier(view_name));
    info.comment = Comment(FindText(view.properties, table::kCommentKey).value_or(""));
    info.sql = view.query.sql;
    info.query = duck::Statement(duck::Select(duck::ListOf(duck::Constant(Value())), nullptr));
    info.names = ColumnNames(view.columns);
    info.types = duck::ToDuck(view.columns);
    for (size_t i = 0; i < view.columns.size(); ++i)
      info.column_comments_map[info.names[i]] = Comment(view.columns[i].comment);
    return std::make_unique<ViewEntry>(ParentCatalog(), *this, info);
  }

  std::map<std::string, std::unique_ptr<dd::CatalogEntry>> entries_;
};

struct AdapterTransaction final : dd::Transaction {
  using dd::Transaction::Transaction;
  std::map<std::string, std::unique_ptr<SchemaEntry>> schemas;
};

// DuckDB needs a transaction manager for each catalog. These transactions only hold schema entries.
class TransactionManager final : public dd::TransactionManager {
 public:
  using dd::TransactionManager::TransactionManager;

  dd::Transaction& StartTransaction(ClientContext& context) override {
    auto transaction = std::make_unique<AdapterTransaction>(*this, context);
    const std::scoped_lock lock(mutex_);
    return *(open_[transaction.get()] = std::move(transaction));
  }

  dd::ErrorData CommitTransaction(ClientContext&, dd::Transaction& transaction) override {
    RollbackTransaction(transaction);
    return {};
  }

  void RollbackTransaction(dd::Transaction& transaction) override {
    const std::scoped_lock lock(mutex_);
    open_.erase(&transaction);
  }

  void Checkpoint(ClientContext&, bool) override {}

 private:
  std::mutex mutex_;
  std::map<dd::Transaction*, std::unique_ptr<AdapterTransaction>> open_;
};

class CatalogAdapter final : public dd::Catalog {
 public:
  using dd::Catalog::Catalog;

  dd::optional_ptr<dd::SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction,
                                                        const dd::EntryLookupInfo& lookup,
                                                        dd::OnEntryNotFound if_missing) override {
    ClientContext& context = transaction.GetContext();
    const auto lock = LockListings(context);
    catalog::Catalog* catalog = CatalogOf(context, *this);
    const auto ns = catalog != nullptr
                        ? TablesOf(context).FindNamespace(*catalog, lookup.GetEntryName())
                        : std::nullopt;
    if (ns) return &Schema(context, *ns);
    if (if_missing == dd::OnEntryNotFound::RETURN_NULL) return nullptr;
    Fail(sqlstate::kNoObject, "There is no namespace {}", lookup.GetEntryName());
  }

  void ScanSchemas(ClientContext& context,
                   std::function<void(dd::SchemaCatalogEntry&)> visit) override {
    const auto lock = LockListings(context);
    catalog::Catalog* catalog = CatalogOf(context, *this);
    if (catalog == nullptr) return;
    std::vector<std::string> namespaces;
    try {
      namespaces = catalog->ListNamespaces();
    } catch (const Error& error) {
      LeaveOut(context, catalog->name(), error);
    }
    for (const std::string& ns : namespaces) visit(Schema(context, ns));
  }

  // Spares SQLite a query for every function and type that a statement names.
  dd::CatalogLookupBehavior CatalogTypeLookupRule(dd::CatalogType type) const override {
    return type == dd::CatalogType::TABLE_ENTRY ? dd::CatalogLookupBehavior::STANDARD
                                                : dd::CatalogLookupBehavior::NEVER_LOOKUP;
  }

  dd::optional<Identifier> GetDefaultSchema() const override {
    return Identifier(catalog::kDefaultNamespace);
  }

  // clang-format off
  void Initialize(bool) override {}
  std::string GetCatalogType() override { return kType; }
  dd::DatabaseSize GetDatabaseSize(ClientContext&) override { return {}; }
  bool InMemory() override { return false; }
  std::string GetDBPath() override { return ""; }
  EntryPtr CreateSchema(CatalogTransaction, dd::CreateSchemaInfo&) override { Refuse(); }
  void DropSchema(ClientContext&, dd::DropInfo&) override { Refuse(); }
  PhysicalOperator& PlanCreateTableAs(ClientContext&, PhysicalPlanGenerator&, dd::LogicalCreateTable&, PhysicalOperator&) override { Refuse(); }
  PhysicalOperator& PlanInsert(ClientContext&, PhysicalPlanGenerator&, dd::LogicalInsert&, dd::optional_ptr<PhysicalOperator>) override { Refuse(); }
  PhysicalOperator& PlanDelete(ClientContext&, PhysicalPlanGenerator&, dd::LogicalDelete&, PhysicalOperator&) override { Refuse(); }
  PhysicalOperator& PlanUpdate(ClientContext&, PhysicalPlanGenerator&, dd::LogicalUpdate&, PhysicalOperator&) override { Refuse(); }
  // clang-format on

 private:
  SchemaEntry& Schema(ClientContext& context, const std::string& ns) {
    auto& entry = dd::Transaction::Get(context, *this).Cast<AdapterTransaction>().schemas[ns];
    if (!entry) {
      dd::CreateSchemaInfo info;
      info.SetQualifiedName(dd::QualifiedName(GetName(), Identifier(ns), Identifier()));
      entry = std::make_unique<SchemaEntry>(*this, info);
    }
    return *entry;
  }
};

// The catalogs that the session knows to be attached, whether by itself or by another session.
struct Attached : dd::ClientContextState {
  std::set<std::string> names;
};

}  // namespace

void RegisterCatalogAdapter(dd::DatabaseInstance& db) {
  auto extension = dd::make_shared_ptr<dd::StorageExtension>();
  extension->attach = [](dd::optional_ptr<dd::StorageExtensionInfo>, ClientContext&,
                         dd::AttachedDatabase& db, const std::string&, dd::AttachInfo&,
                         dd::AttachOptions&) -> dd::unique_ptr<dd::Catalog> {
    return dd::make_uniq<CatalogAdapter>(db);
  };
  extension->create_transaction_manager =
      [](dd::optional_ptr<dd::StorageExtensionInfo>, dd::AttachedDatabase& db,
         dd::Catalog&) -> dd::unique_ptr<dd::TransactionManager> {
    return dd::make_uniq<TransactionManager>(db);
  };
  dd::StorageExtension::Register(db.config, kType, std::move(extension));
}

void AttachCatalogs(ClientContext& context) {
  std::vector<std::string> names = {catalog::kDefaultCatalog};
  try {
    for (const auto& catalog : TablesOf(context).catalogs()) names.push_back(catalog->name());
  } catch (const Error&) {
    names.resize(1);  // statements that need no catalog can still run; the others will fail
  }
  std::set<std::string>& attached = duck::Install<Attached>(context).names;
  for (const Identifier& name : dd::StringsToIdentifiers({names.begin(), names.end()})) {
    if (attached.contains(name.GetIdentifierName())) continue;
    auto attach = dd::make_uniq<dd::AttachStatement>();
    attach->info = dd::make_uniq<dd::AttachInfo>();
    attach->info->name = name;
    attach->info->on_conflict = dd::OnCreateConflict::IGNORE_ON_CONFLICT;
    attach->info->options["type"] = Value(kType);
    duck::Run(context, std::move(attach));
    attached.insert(name.GetIdentifierName());
  }
}

}  // namespace tarn::engine
