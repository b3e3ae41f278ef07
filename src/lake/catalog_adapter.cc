#include "lake/catalog_adapter.h"

#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/parsed_data/attach_info.hpp>

#include "base/error.h"
#include "base/text.h"
#include "bridge/environment.h"
#include "bridge/query.h"
#include "bridge/types.h"
#include "lake/columns.h"
#include "lake/scan.h"
#include "lake/table_reader.h"
#include "lake/tables.h"

namespace tarn::lake {
namespace {

using dd::CatalogTransaction;
using dd::PhysicalOperator;
using dd::PhysicalPlanGenerator;
using EntryPtr = dd::optional_ptr<dd::CatalogEntry>;

constexpr const char* kType = "tarn";

[[noreturn]] void Refuse() {
  Fail(sqlstate::kUnsupported, "This way of changing a catalog or its tables is not supported");
}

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
    return TableReader(ScanNothing(*table_, table_->schema())).VirtualColumns();
  }

 private:
  dd::ColumnList columns_;
  table::TablePtr table_;
};

// Lives for one transaction, with the table entries that it has made.
class SchemaEntry final : public dd::SchemaCatalogEntry {
 public:
  using dd::SchemaCatalogEntry::SchemaCatalogEntry;

  EntryPtr LookupEntry(CatalogTransaction transaction, const dd::EntryLookupInfo& lookup) override {
    if (lookup.GetCatalogType() != dd::CatalogType::TABLE_ENTRY) return nullptr;
    Tables& tables = TablesOf(transaction.GetContext());
    const auto found =
        tables.catalog().FindTable({name.GetIdentifierName(), lookup.GetEntryName()});
    return found ? Load(tables, found->name) : nullptr;
  }

  // Suggestions need only names, so they do not load every table.
  dd::SimilarCatalogEntry GetSimilarEntry(CatalogTransaction transaction,
                                          const dd::EntryLookupInfo& lookup) override {
    dd::SimilarCatalogEntry best;
    if (lookup.GetCatalogType() != dd::CatalogType::TABLE_ENTRY) return best;
    for (const std::string& table : ListTables(transaction.GetContext())) {
      const double score = dd::StringUtil::SimilarityRating(table, lookup.GetEntryName());
      if (score > best.score) best = {Identifier(table), score};
    }
    return best;
  }

  void Scan(ClientContext& context, dd::CatalogType type,
            const std::function<void(dd::CatalogEntry&)>& visit) override {
    if (type != dd::CatalogType::TABLE_ENTRY) return;
    for (const std::string& table : ListTables(context)) {
      try {
        if (EntryPtr entry = Load(TablesOf(context), table)) visit(*entry);
      } catch (const Error& error) {
        bridge::EnvironmentOf(context).warnings.push_back(
            Format("Table {} is left out. {}", table, error.message()));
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
  std::vector<std::string> ListTables(ClientContext& context) const {
    return TablesOf(context).catalog().ListTables(name.GetIdentifierName());
  }

  EntryPtr Load(Tables& tables, const std::string& table_name) {
    std::unique_ptr<TableEntry>& entry = entries_[table_name];
    if (entry) return entry.get();
    table::TablePtr table = tables.Load({name.GetIdentifierName(), table_name});
    if (!table) return nullptr;

    const std::vector<table::Field> fields = SplitColumns(*table, table->schema()).visible;
    dd::vector<Identifier> names;
    for (const table::Field& field : fields) names.emplace_back(field.name);
    dd::QueryResult::DeduplicateColumns(names);
    dd::CreateTableInfo info(*this, Identifier(table_name));
    for (size_t i = 0; i < fields.size(); ++i) {
      info.columns.AddColumn(dd::ColumnDefinition(names[i], bridge::ToDuck(fields[i].type)));
      if (fields[i].required) {
        info.constraints.push_back(dd::make_uniq<dd::NotNullConstraint>(dd::LogicalIndex(i)));
      }
    }
    entry = std::make_unique<TableEntry>(*this, info, std::move(table));
    return entry.get();
  }

  std::map<std::string, std::unique_ptr<TableEntry>> entries_;
};

struct Transaction final : dd::Transaction {
  using dd::Transaction::Transaction;
  std::map<std::string, std::unique_ptr<SchemaEntry>> schemas;
};

class TransactionManager final : public dd::TransactionManager {
 public:
  using dd::TransactionManager::TransactionManager;

  dd::Transaction& StartTransaction(ClientContext& context) override {
    auto transaction = std::make_unique<Transaction>(*this, context);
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
  std::map<dd::Transaction*, std::unique_ptr<Transaction>> open_;
};

class CatalogAdapter final : public dd::Catalog {
 public:
  using dd::Catalog::Catalog;

  dd::optional_ptr<dd::SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction,
                                                        const dd::EntryLookupInfo& lookup,
                                                        dd::OnEntryNotFound if_missing) override {
    ClientContext& context = transaction.GetContext();
    const auto space = TablesOf(context).catalog().FindNamespace(lookup.GetEntryName());
    if (space) return &Schema(context, *space);
    if (if_missing == dd::OnEntryNotFound::RETURN_NULL) return nullptr;
    Fail(sqlstate::kNoObject, "There is no namespace {}", lookup.GetEntryName());
  }

  void ScanSchemas(ClientContext& context,
                   std::function<void(dd::SchemaCatalogEntry&)> visit) override {
    for (const std::string& space : TablesOf(context).catalog().ListNamespaces()) {
      visit(Schema(context, space));
    }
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
  SchemaEntry& Schema(ClientContext& context, const std::string& space) {
    auto& entry = dd::Transaction::Get(context, *this).Cast<Transaction>().schemas[space];
    if (!entry) {
      dd::CreateSchemaInfo info;
      info.SetQualifiedName(dd::QualifiedName(GetName(), Identifier(space), Identifier()));
      entry = std::make_unique<SchemaEntry>(*this, info);
    }
    return *entry;
  }
};

}  // namespace

void AttachCatalog(ClientContext& context, const catalog::Catalog& catalog) {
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
  dd::StorageExtension::Register(context.db->config, kType, std::move(extension));

  auto attach = dd::make_uniq<dd::AttachStatement>();
  attach->info = dd::make_uniq<dd::AttachInfo>();
  attach->info->name = Identifier(catalog.name());
  attach->info->options["type"] = Value(kType);
  bridge::Run(context, std::move(attach));
}

}  // namespace tarn::lake
