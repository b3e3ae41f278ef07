// CREATE, ALTER, DESCRIBE and DROP SCHEMA FOR a table of files or a folder.

#include "base/text.h"
#include "engine/duck/environment.h"
#include "sql/commands/listing.h"
#include "sql/commands/registry.h"
#include "sql/parser/options.h"
#include "sql/parser/provided_schema.h"

namespace tarn::sql {
namespace {

using table::ProvidedSchema;

// Loads and saves a provided schema, which is kept in a table's catalog entry or in a folder's
// schema file.
class SchemaOwner {
 public:
  SchemaOwner(ClientContext& context, const Name& name) : context_(context) {
    if (name.is_path) {
      const auto entry = store().Stat(name.parts[0]);
      if (!entry || !entry->is_folder)
        Fail(sqlstate::kNoFile, "There is no folder '{}'", name.parts[0]);
      clause_ = "PATH " + QuotedText(name.parts[0]);
      file_ = SchemaFileOf(store(), name.parts[0]);
      schema_ = LoadSchemaFile(store(), file_);
      return;
    }
    owner_ = Resolve(context, UnresolvedTable{name});
    if (!owner_.is_files)
      Fail(sqlstate::kWrongKind,
           "{} has columns of its own. A provided schema is for a table of files.",
           owner_.FullName());
    clause_ = "TABLE " + FullNameToSql(*owner_.catalog, owner_.name);
    table_ = owner_.LoadFiles();
    if (!table_.schema.empty()) schema_ = table_.schema;
  }

  const std::string& clause() const { return clause_; }
  bool has_schema() const { return schema_.has_value(); }
  std::string table_name() const { return file_.empty() ? owner_.FullName() : ""; }

  const ProvidedSchema& schema() const {
    if (!schema_) Fail(sqlstate::kNoObject, "There is no schema for {}", clause_);
    return *schema_;
  }

  void Save(const std::optional<ProvidedSchema>& schema) {
    if (schema) Check(*schema);
    if (file_.empty()) {
      table_.schema = schema.value_or(ProvidedSchema());
      return owner_.catalog->SaveFileTable(owner_.name, table_);
    }
    schema ? store().Replace(file_, schema->ToText("")) : store().Remove(file_);
  }

 private:
  storage::ObjectStore& store() const { return duck::StoreOf(context_); }

  void Check(const ProvidedSchema& schema) const {
    BindProvided(context_, schema.columns);
    for (const auto& [key, value] : files::NormalizeOptionNames(schema.properties)) {
      if (!files::IsOption(key))
        duck::EnvironmentOf(context_).Warn(
            Format("The property '{}' is kept, but no reader knows it.", key));
    }
  }

  ClientContext& context_;
  std::string clause_;
  std::string file_;
  ResolvedTable owner_;
  table::FileTable table_;
  std::optional<ProvidedSchema> schema_;
};

class SchemaCommand : public Command {
 public:
  Outcome Run(ClientContext& context) const final {
    SchemaOwner owner = duck::At(name_.location, [&] { return SchemaOwner(context, name_); });
    return Execute(context, owner);
  }

 protected:
  explicit SchemaCommand(const Syntax& syntax) {
    const Syntax target = syntax.Get("TarnSchemaFor");
    const auto path = target.Find("TarnText");
    name_ = path ? Name{.parts = {path->Word()}, .is_path = true, .location = path->location()}
                 : ParseName(target.Get("TarnName"));
    if (const auto list = syntax.Find("TarnFileColumns")) columns_ = ParseFileColumns(*list);
    if (const auto list = syntax.Find("TarnProperties")) properties_ = ParsePairs(*list);
  }

  ProvidedSchema Given(ClientContext& context) const {
    return {DefineColumns(context, columns_), properties_};
  }

 private:
  virtual Outcome Execute(ClientContext& context, SchemaOwner& owner) const = 0;

  Name name_;
  std::vector<ColumnSyntax> columns_;
  table::Properties properties_;
};

auto FindColumn(ProvidedSchema& schema, const std::string& name) {
  return std::ranges::find_if(schema.columns, [&](const ProvidedSchema::Column& column) {
    return EqualsFolded(column.name, name);
  });
}

class CreateSchema final : public SchemaCommand {
 public:
  explicit CreateSchema(const Syntax& syntax)
      : SchemaCommand(syntax), replace_(syntax.Has("OrReplace")) {}

 private:
  Outcome Execute(ClientContext& context, SchemaOwner& owner) const override {
    if (owner.has_schema() && !replace_)
      Fail(sqlstate::kObjectExists, "There is a schema for {}. Use CREATE OR REPLACE SCHEMA.",
           owner.clause());
    owner.Save(Given(context));
    return {Format("{} the schema for {}", owner.has_schema() ? "Replaced" : "Created",
                   owner.clause())};
  }

  bool replace_;
};

class AddToSchema final : public SchemaCommand {
 public:
  explicit AddToSchema(const Syntax& syntax)
      : SchemaCommand(syntax), replace_(syntax.Has("OrReplace")) {}

 private:
  Outcome Execute(ClientContext& context, SchemaOwner& owner) const override {
    ProvidedSchema schema = owner.schema();
    const ProvidedSchema given = Given(context);
    if (given.empty()) Fail(sqlstate::kSyntax, "ADD needs COLUMNS or PROPERTIES");
    for (const ProvidedSchema::Column& column : given.columns) {
      const auto old = FindColumn(schema, column.name);
      if (old != schema.columns.end() && !replace_)
        Fail(sqlstate::kDuplicateColumn, "The schema has a column '{}'. Use ADD OR REPLACE.",
             old->name);
      (old != schema.columns.end() ? *old : schema.columns.emplace_back()) = column;
    }
    for (const auto& [key, value] : given.properties) {
      if (!schema.properties.insert_or_assign(key, value).second && !replace_)
        Fail(sqlstate::kObjectExists, "The schema has a property '{}'. Use ADD OR REPLACE.", key);
    }
    owner.Save(schema);
    return {"Altered the schema for " + owner.clause()};
  }

  bool replace_;
};

class RemoveFromSchema final : public SchemaCommand {
 public:
  explicit RemoveFromSchema(const Syntax& syntax) : SchemaCommand(syntax) {
    if (const auto names = syntax.Find("TarnRemovedColumns")) columns_ = names->Words();
    for (const Syntax& key : syntax.All("TarnKey")) keys_.push_back(Join(key.Words(), "."));
    if (columns_.empty() && keys_.empty())
      Fail(sqlstate::kSyntax, "REMOVE needs COLUMNS or PROPERTIES");
  }

 private:
  Outcome Execute(ClientContext&, SchemaOwner& owner) const override {
    ProvidedSchema schema = owner.schema();
    for (const std::string& name : columns_) {
      const auto found = FindColumn(schema, name);
      if (found == schema.columns.end())
        Fail(sqlstate::kNoColumn, "The schema has no column '{}'", name);
      schema.columns.erase(found);
    }
    for (const std::string& key : keys_) {
      if (schema.properties.erase(key) == 0)
        Fail(sqlstate::kNoObject, "The schema has no property '{}'", key);
    }
    owner.Save(schema);
    return {"Altered the schema for " + owner.clause()};
  }

  std::vector<std::string> columns_;
  std::vector<std::string> keys_;
};

class DescribeSchema final : public WithEffect<Effect::kNone, SchemaCommand> {
 public:
  explicit DescribeSchema(const Syntax& syntax)
      : WithEffect(syntax), as_statement_(syntax.Has("TarnAsStatement")) {}

 private:
  Outcome Execute(ClientContext&, SchemaOwner& owner) const override {
    const ProvidedSchema& schema = owner.schema();
    return Listing({"schema"}, {{Value(as_statement_ ? SchemaToSql(schema, owner.clause())
                                                     : schema.ToText(owner.table_name()))}});
  }

  static std::string SchemaToSql(const ProvidedSchema& schema, const std::string& clause) {
    return Format(
        "CREATE OR REPLACE SCHEMA {}\nFOR {}{}", ProvidedColumnsToSql(schema.columns), clause,
        schema.properties.empty() ? ""
                                  : "\nPROPERTIES (" + PropertiesToSql(schema.properties) + ")");
  }

  bool as_statement_;
};

class DropSchema final : public SchemaCommand {
 public:
  explicit DropSchema(const Syntax& syntax)
      : SchemaCommand(syntax), if_exists_(syntax.Has("TarnIfExists")) {}

 private:
  Outcome Execute(ClientContext&, SchemaOwner& owner) const override {
    if (if_exists_ && !owner.has_schema()) return {"There is no schema for " + owner.clause()};
    owner.schema();  // Fails if there is no schema.
    owner.Save(std::nullopt);
    return {"Dropped the schema for " + owner.clause()};
  }

  bool if_exists_;
};

}  // namespace

void AddSchemaCommands(Grammar& grammar) {
  AddProvidedSchemaSyntax(grammar);
  grammar.Add("TarnSchemaFor <- 'FOR' (('PATH' TarnText) / ('TABLE' TarnName))");
  grammar.Add("TarnAsStatement <- 'STATEMENT'");
  grammar.Add("TarnRemovedColumns <- 'COLUMNS' Parens(List(ReservedIdentifier))");
  AddCommand<CreateSchema>(
      grammar,
      R"(TarnCreateSchema <- 'CREATE' OrReplace? 'SCHEMA' TarnFileColumns TarnSchemaFor
          ('PROPERTIES' TarnProperties)?)");
  AddCommand<AddToSchema>(grammar,
                          R"(TarnAddToSchema <- 'ALTER' 'SCHEMA' TarnSchemaFor 'ADD' OrReplace?
          ('COLUMNS' TarnFileColumns)? ('PROPERTIES' TarnProperties)?)");
  AddCommand<RemoveFromSchema>(
      grammar,
      R"(TarnRemoveFromSchema <- 'ALTER' 'SCHEMA' TarnSchemaFor 'REMOVE' TarnRemovedColumns?
          ('PROPERTIES' Parens(List(TarnKey)))?)");
  AddCommand<DescribeSchema>(grammar,
                             R"(TarnDescribeSchema <- TarnDescribeWord 'SCHEMA' TarnSchemaFor
          ('AS' ('JSON' / TarnAsStatement))?)");
  AddCommand<DropSchema>(grammar, "TarnDropSchema <- 'DROP' 'SCHEMA' TarnIfExists? TarnSchemaFor");
}

}  // namespace tarn::sql
