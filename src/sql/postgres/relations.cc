#include "sql/postgres/relations.h"

#include "base/text.h"
#include "engine/duck/query/query.h"
#include "sql/postgres/contents.h"

namespace tarn::postgres {
namespace {

struct SystemRelation {
  const char* name;
  pgwire::Oid oid;
  // Null for a table that is always empty.
  PgCatalogRows (*contents)(ObjectDirectory&);
  // The columns, separated by spaces, each as name[:type][=default]. A column with no type is a
  // number, 0 by default. Type b is a boolean, false by default. Type t is text, N is a list of
  // numbers and T is a list of text, all null by default.
  const char* columns;
};

constexpr SystemRelation kRelations[] = {
    {"pg_am", 2601, AccessMethods, "oid amname:t amhandler:t amtype:t=i"},
    {"pg_attrdef", 2604, Defaults, "oid adrelid adnum adbin:t"},
    {"pg_attribute", 1249, Attributes,
     "attrelid attname:t atttypid attlen attnum attcacheoff=-1 atttypmod attndims attbyval:b "
     "attalign:t=i attstorage:t=p attcompression:t= attnotnull:b atthasdef:b atthasmissing:b "
     "attidentity:t= attgenerated:t= attisdropped:b attislocal:b=true attinhcount "
     "attstattarget=-1 attcollation attacl:T attoptions:T attfdwoptions:T"},
    {"pg_class", 1259, Classes,
     "oid relname:t relnamespace reltype reloftype relowner relam relfilenode reltablespace "
     "relpages reltuples=-1 relallvisible reltoastrelid relhasindex:b relisshared:b "
     "relpersistence:t=p relkind:t relnatts relchecks relhasrules:b relhastriggers:b "
     "relhassubclass:b relrowsecurity:b relforcerowsecurity:b relispopulated:b=true "
     "relreplident:t=d relispartition:b relacl:T reloptions:T relpartbound:t"},
    {"pg_constraint", 2606, Constraints,
     "oid conname:t connamespace contype:t=p condeferrable:b condeferred:b convalidated:b=true "
     "conrelid contypid conindid conparentid confrelid confupdtype:t confdeltype:t "
     "confmatchtype:t conislocal:b=true coninhcount connoinherit:b conkey:N confkey:N conbin:t"},
    {"pg_database", 1262, Databases,
     "oid datname:t datdba encoding=6 datlocprovider:t=c datistemplate:b datallowconn:b=true "
     "datconnlimit=-1 dattablespace=1663 datcollate:t=C datctype:t=C daticulocale:t "
     "daticurules:t datacl:T"},
    {"pg_description", 2609, Descriptions, "objoid classoid objsubid description:t"},
    {"pg_get_keywords", 1686, Keywords, "word:t catcode:t barelabel:b catdesc:t"},
    {"pg_index", 2610, Indexes,
     "indexrelid indrelid indnatts indnkeyatts indisunique:b=true indnullsnotdistinct:b "
     "indisprimary:b=true indisexclusion:b indimmediate:b=true indisclustered:b "
     "indisvalid:b=true indisready:b=true indislive:b=true indisreplident:b indkey:N "
     "indcollation:N indclass:N indoption:N indexprs:t indpred:t"},
    {"pg_namespace", 2615, Namespaces, "oid nspname:t nspowner nspacl:T"},
    {"pg_roles", 12000, Roles,
     "oid rolname:t rolsuper:b rolinherit:b=true rolcreaterole:b rolcreatedb:b "
     "rolcanlogin:b=true rolreplication:b rolconnlimit=-1 rolpassword:t rolvaliduntil:t "
     "rolbypassrls:b rolconfig:T"},
    {"pg_settings", 12001, SettingRows,
     "name:t setting:t unit:t category:t short_desc:t extra_desc:t context:t=user "
     "vartype:t=string source:t=default min_val:t max_val:t enumvals:T boot_val:t reset_val:t "
     "sourcefile:t sourceline pending_restart:b"},
    {"pg_tables", 12002, Tables,
     "schemaname:t tablename:t tableowner:t tablespace:t hasindexes:b hasrules:b hastriggers:b "
     "rowsecurity:b"},
    {"pg_tablespace", 1213, Tablespaces, "oid spcname:t spcowner spcacl:T spcoptions:T"},
    {"pg_type", 1247, TypeRows,
     "oid typname:t typnamespace=11 typowner typlen=-1 typbyval:b typtype:t=b typcategory:t=A "
     "typispreferred:b typisdefined:b=true typdelim:t=, typrelid typelem typarray "
     "typinput:t=array_in typoutput:t typreceive:t typsend:t typmodin:t typmodout:t typanalyze:t "
     "typalign:t=i typstorage:t=p typnotnull:b typbasetype typtypmod=-1 typndims typcollation "
     "typdefault:t typacl:T"},
    {"pg_views", 12003, Views, "schemaname:t viewname:t viewowner:t definition:t"},

    {"pg_auth_members", 1261, nullptr, "oid roleid member grantor admin_option:b"},
    {"pg_collation", 3456, nullptr, "oid collname:t collnamespace collowner collencoding"},
    {"pg_depend", 2608, nullptr,
     "classid objid objsubid refclassid refobjid refobjsubid deptype:t"},
    {"pg_enum", 3501, nullptr, "oid enumtypid enumsortorder enumlabel:t"},
    {"pg_event_trigger", 3466, nullptr, "oid evtname:t evtevent:t evtowner evtfoid"},
    {"pg_extension", 3079, nullptr, "oid extname:t extowner extnamespace extversion:t extconfig:N"},
    {"pg_inherits", 2611, nullptr, "inhrelid inhparent inhseqno inhdetachpending:b"},
    {"pg_language", 2612, nullptr, "oid lanname:t lanowner"},
    {"pg_matviews", 12004, nullptr, "schemaname:t matviewname:t matviewowner:t definition:t"},
    {"pg_policy", 3256, nullptr,
     "oid polname:t polrelid polcmd:t polpermissive:b polroles:N polqual:t polwithcheck:t"},
    {"pg_proc", 1255, nullptr,
     "oid proname:t pronamespace proowner prolang prokind:t prosecdef:b proretset:b "
     "provolatile:t pronargs prorettype proargtypes:N proallargtypes:N proargmodes:T "
     "proargnames:T prosrc:t proacl:T"},
    {"pg_publication", 6104, nullptr, "oid pubname:t pubowner puballtables:b"},
    {"pg_publication_namespace", 6237, nullptr, "oid pnpubid pnnspid"},
    {"pg_publication_rel", 6106, nullptr, "oid prpubid prrelid prqual:t prattrs:N"},
    {"pg_range", 3541, nullptr, "rngtypid rngsubtype rngmultitypid"},
    {"pg_rewrite", 2618, nullptr, "oid rulename:t ev_class ev_type:t ev_enabled:t"},
    {"pg_sequence", 2224, nullptr,
     "seqrelid seqtypid seqstart seqincrement seqmax seqmin seqcache seqcycle:b"},
    {"pg_shdescription", 2396, nullptr, "objoid classoid description:t"},
    {"pg_statistic_ext", 3381, nullptr,
     "oid stxrelid stxname:t stxnamespace stxowner stxstattarget stxkeys:N stxkind:T"},
    {"pg_trigger", 2620, nullptr,
     "oid tgrelid tgparentid tgname:t tgfoid tgenabled:t tgisinternal:b tgconstraint"}};

// Returns the column's name and its default value, which also carries the column's type.
std::pair<std::string, Value> ParseColumn(const std::string& text) {
  const size_t equals = text.find('=');
  const std::vector<std::string> parts = Split(text.substr(0, equals), ':');
  const char kind = parts.size() > 1 ? parts[1][0] : 'n';
  Value default_value = Value::BIGINT(0);
  if (kind == 'b') default_value = Value::BOOLEAN(false);
  if (kind == 't') default_value = Value(LogicalType::VARCHAR);
  if (kind == 'N') default_value = Value(LogicalType::LIST(LogicalType::INTEGER));
  if (kind == 'T') default_value = Value(LogicalType::LIST(LogicalType::VARCHAR));
  if (equals != std::string::npos)
    default_value = Value(text.substr(equals + 1)).DefaultCastAs(default_value.type());
  return {parts[0], default_value};
}

TableRefPtr Bind(ClientContext& context, dd::TableFunctionBindInput& input) {
  ObjectDirectory& directory = ObjectDirectory::Of(context);
  const std::string name = input.inputs[0].ToString();
  const SystemRelation* relation = std::ranges::find(kRelations, name, &SystemRelation::name);
  if (relation == std::end(kRelations)) Fail(sqlstate::kNoTable, "There is no table {}", name);
  const PgCatalogRows contents =
      relation->contents != nullptr ? relation->contents(directory) : PgCatalogRows();
  std::vector<std::string> names;
  Types types;
  std::vector<dd::vector<Value>> rows(contents.size());
  for (const std::string& text : Split(relation->columns, ' ')) {
    const auto [column, default_value] = ParseColumn(text);
    names.push_back(column);
    types.push_back(default_value.type());
    for (size_t i = 0; i < rows.size(); ++i) {
      const auto given = contents[i].find(column);
      rows[i].push_back(given != contents[i].end() ? given->second : default_value);
    }
  }
  return duck::Subquery(duck::Rows(names, types, rows), name);
}

}  // namespace

void RegisterRelations(dd::ExtensionLoader& loader) {
  dd::TableFunction function(kRelationFunction, {LogicalType::VARCHAR}, nullptr);
  function.bind_replace = Bind;
  loader.RegisterFunction(std::move(function));
}

const std::map<std::string, pgwire::Oid>& SystemRelations() {
  static const std::map<std::string, pgwire::Oid> kOids = [] {
    std::map<std::string, pgwire::Oid> oids;
    for (const SystemRelation& relation : kRelations) oids[relation.name] = relation.oid;
    return oids;
  }();
  return kOids;
}

}  // namespace tarn::postgres
