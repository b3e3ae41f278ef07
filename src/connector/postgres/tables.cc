#include "connector/postgres/tables.h"

#include "base/text.h"
#include "connector/postgres/column_types.h"
#include "connector/postgres/details.h"
#include "connector/text_values.h"

namespace tarn::connector::postgres {
namespace {

constexpr const char* kNamesQuery = R"(
    SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't'
      AND nspname <> 'information_schema' AND nspname !~ '^pg_')";

// Gives each of the tables $1, and then its leaf partitions. An index is a key only if it refuses a
// duplicate at once, since the log has each row's change by itself.
constexpr const char* kRelationsQuery = R"(
    WITH RECURSIVE tree(root, id, links, was_created_in_place) AS (
      SELECT id, id, '', true FROM unnest($1::oid[]) id
      UNION ALL
      SELECT root, inhrelid, links || ' ' || i.xmin, was_created_in_place AND i.xmin = (
               SELECT xmin FROM pg_attribute WHERE attrelid = inhrelid AND attname = 'ctid')
      FROM tree JOIN pg_inherits i ON inhparent = id AND NOT inhdetachpending
        JOIN pg_class ON oid = inhrelid AND relispartition)
    SELECT json_build_object(
      'id', c.oid::int8, 'is-root', c.oid = root, 'schema', nspname, 'name', relname,
      'quoted', format('%I.%I', nspname, relname), 'quoted-schema', quote_ident(nspname),
      'kind', relkind, 'is-durable', relpersistence = 'p', 'identity', relreplident,
      'rows', greatest(reltuples, 0)::int8, 'links', links, 'in-place', was_created_in_place,
      'file', relfilenode, 'last-id', relnatts, 'owner', relowner::regrole,
      'user', quote_ident(current_user), 'is-owner', pg_has_role(relowner, 'USAGE'),
      'may-use', has_schema_privilege(n.oid, 'USAGE'),
      'may-read', has_table_privilege(c.oid, 'SELECT'), 'has-policy', row_security_active(c.oid),
      'columns', (
        SELECT json_agg(json_build_object(
          'id', attnum, 'name', attname, 'type', atttypid::int8, 'modifier', atttypmod,
          'xmin', a.xmin, 'is-dropped', attisdropped, 'generated', attgenerated,
          'missing', CASE WHEN atthasmissing THEN attmissingval::text END) ORDER BY attnum)
        FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0),
      'keys', (
        SELECT json_agg(json_build_object(
          'oid', coalesce((SELECT min(oid) FROM pg_constraint
                           WHERE conindid = indexrelid AND conrelid = c.oid AND contype IN ('p', 'u')),
                          indexrelid),
          'is-identity', CASE relreplident WHEN 'd' THEN indisprimary ELSE indisreplident END,
          'names', (SELECT json_agg(attname ORDER BY place)
                    FROM unnest(indkey::int2[]) WITH ORDINALITY k(number, place)
                      JOIN pg_attribute ON attrelid = c.oid AND attnum = number
                    WHERE place <= indnkeyatts)) ORDER BY indisprimary DESC, indexrelid)
        FROM pg_index
        WHERE indrelid = c.oid AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL
          AND indexprs IS NULL AND NOT EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = c.oid AND NOT attnotnull
              AND attnum = ANY((indkey::int2[])[0:indnkeyatts - 1]))))
    FROM tree JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace
    WHERE c.oid = root OR relkind <> 'p' ORDER BY root, c.oid <> root, c.oid)";

// Gives each part of the publication with the OID $1 and the name $2. Its route is the catalog rows
// that publish it through an ancestor or a schema. The placeholders differ between versions.
constexpr const char* kPublishedQuery = R"(
    SELECT relid, r.oid, {}, concat(ARRAY(SELECT oid FROM pg_publication_rel
                                          WHERE prpubid = $1 AND prrelid = ANY(family) ORDER BY 1), {})
    FROM pg_get_publication_tables($2)
      CROSS JOIN LATERAL (SELECT relid || ARRAY(SELECT pg_partition_ancestors(relid)::oid)) f(family)
      LEFT JOIN pg_publication_rel r ON prpubid = $1 AND prrelid = relid)";
// A table's dependency on its schema is rewritten whenever the table moves.
constexpr const char* kRouteBySchema = R"(
    ARRAY(SELECT n.oid || ':' || d.xmin FROM pg_publication_namespace n JOIN pg_depend d
            ON refclassid = 'pg_namespace'::regclass AND refobjid = pnnspid
          WHERE pnpubid = $1 AND classid = 'pg_class'::regclass AND objid = ANY(family) ORDER BY 1))";

// A part that the publication sends.
struct Published {
  std::string entry;  // The OID of the part's own row in pg_publication_rel, if it has one.
  std::string route;  // As in kPublishedQuery.
  std::string filter;
  std::optional<std::set<ColumnId>>
      numbers;  // The attnums of the columns that are sent, if not all.
};

// What a publication sends.
struct Publication {
  std::map<PartId, Published> parts;
  bool has_stored_columns = false;  // Whether it sends the generated columns that are stored.
};

Publication ReadPublication(Connection& connection, const Slot& slot) {
  Publication publication{.has_stored_columns = connection.version() >= 180'000};
  const std::vector<Connection::Row> found = connection.Query(
      "SELECT oid, to_jsonb(p) ->> 'pubgencols' FROM pg_publication p WHERE pubname = $1",
      {slot.publication()});
  if (found.empty()) return publication;
  publication.has_stored_columns = found[0][1] == "s";
  const std::vector<Connection::Row> rows =
      slot.owns_publication()
          ? connection.Query(
                "SELECT prrelid, oid, '', '', '' FROM pg_publication_rel WHERE prpubid = $1",
                {found[0][0]})
          : connection.Query(
                connection.version() >= 150'000
                    ? Format(kPublishedQuery, "pg_get_expr(qual, relid), attrs", kRouteBySchema)
                    : Format(kPublishedQuery, "'', ''", "''"),
                {found[0][0], slot.publication()});
  for (const Connection::Row& row : rows) {
    Published& part =
        publication.parts[ToInteger(row[0])] = {.entry = row[1], .route = row[4], .filter = row[2]};
    if (row[3].empty()) continue;
    std::set<ColumnId>& numbers = part.numbers.emplace();
    for (const std::string& number : Split(row[3], ' '))
      numbers.insert(static_cast<int>(ToInteger(number)));
  }
  return publication;
}

bool IsGenerated(const Json& column) { return !Get<std::string>(column, "generated").empty(); }

// Describes one table, from its rows of kRelationsQuery.
class TableBuilder {
 public:
  TableBuilder(std::span<const Json> relations, const Publication& publication,
               const ColumnTypes& types, const Slot& slot, int version)
      : root_(relations[0]),
        leaves_(relations.subspan(root_["kind"] == "p" ? 1 : 0)),
        publication_(publication),
        types_(types),
        slot_(slot),
        version_(version) {}

  SourceTable Build() {
    table_ = {.id = details_.id = root_["id"], .schema = root_["schema"], .name = root_["name"]};
    details_.last_id = root_["last-id"];
    for (const Json& column : ArrayMember(root_, "columns")) AddColumn(column);
    table_.is_logged = table_.sends_old_rows = true;
    for (const Json& leaf : leaves_) AddPart(leaf);
    for (const Json& key : ArrayMember(root_, "keys")) AddKey(key);
    for (const Json& leaf : leaves_) {
      if (!table_.problem) table_.problem = FindProblem(leaf);
    }
    if (table_.columns.empty()) table_.problem = "The table has no columns.";
    table_.details = details_.Print();
    return std::move(table_);
  }

 private:
  const Published* PublishedOf(const Json& leaf) const {
    const auto found = publication_.parts.find(leaf["id"]);
    return found != publication_.parts.end() ? &found->second : nullptr;
  }

  static const Json& ColumnOf(const Json& leaf, const Json& name) {
    const Json* column = FindEntry(leaf, "columns", "name", name);
    if (column == nullptr) Fail(sqlstate::kProtocol, "A partition lacks a column of its table");
    return *column;
  }

  bool IsSent(const Json& leaf, const Json& column) const {
    const Published* published = PublishedOf(leaf);
    if (published != nullptr && published->numbers && !published->numbers->contains(column["id"]))
      return false;
    return !IsGenerated(column) || (column["generated"] == "s" && publication_.has_stored_columns);
  }

  void AddColumn(const Json& json) {
    if (json["is-dropped"] == true) {
      details_.dropped.insert(json["id"].get<int>());
      return;
    }
    const auto is_sent = [&](const Json& leaf) {
      return IsSent(leaf, ColumnOf(leaf, json["name"]));
    };
    if (!IsSent(root_, json) || !std::ranges::all_of(leaves_, is_sent))
      return table_.omitted.push_back(json["name"]);
    Column& column = table_.columns.emplace_back(Column{.id = json["id"], .name = json["name"]});
    details_.columns.push_back({.id = column.id,
                                .name = column.name,
                                .type = types_.Describe(json["type"], json["modifier"], column)});
    std::set<Json> missing;
    for (const Json& leaf : leaves_) missing.insert(ColumnOf(leaf, json["name"])["missing"]);
    if (missing.size() > 1) details_.uncertain.insert(column.id);
    missing.erase(Json());
    if (missing.empty()) return;
    const std::optional<Items> items = SplitArray(missing.begin()->get<std::string>(), false);
    if (items && items->size() == 1) {
      column.older_rows = items->front();
    } else {
      details_.uncertain.insert(column.id);
    }
  }

  std::optional<ColumnId> IdOf(const Json& name) const {
    const auto column = std::ranges::find(table_.columns, name.get<std::string>(), &Column::name);
    return column != table_.columns.end() ? std::optional(column->id) : std::nullopt;
  }

  void AddPart(const Json& leaf) {
    Details::Part& part =
        details_.parts.emplace_back(Details::Part{.id = leaf["id"],
                                                  .name = leaf["quoted"],
                                                  .file = leaf["file"],
                                                  .links = leaf["links"],
                                                  .was_created_in_place = leaf["in-place"]});
    table_.parts.push_back(part.id);
    table_.estimated_rows += leaf["rows"].get<int64_t>();
    table_.sends_old_rows &= leaf["identity"] == "f";
    const Published* published = PublishedOf(leaf);
    table_.is_logged &= published != nullptr;
    if (published != nullptr) {
      // A table that is not published by name can be unlogged for a time, which changes its file.
      part.membership =
          published->route + (published->entry.empty() ? "file " + part.file : published->entry);
      part.filter = published->filter;
    }
    for (const Json& column : ArrayMember(leaf, "columns")) {
      if (const std::optional<ColumnId> id = IdOf(column["name"]))
        part.columns.emplace_back(*id, column["xmin"]);
    }
  }

  static const Json* IdentityOf(const Json& leaf) {
    return FindEntry(leaf, "keys", "is-identity", true);
  }

  // Only the table's own index makes a key unique across its partitions.
  void AddKey(const Json& key) {
    const Json& names = key["names"];
    const auto sends_key = [&](const Json& leaf) {
      const Json* identity = IdentityOf(leaf);
      return leaf["identity"] == "f" ||
             (identity != nullptr && std::ranges::all_of(names, [&](const Json& name) {
                return std::ranges::count((*identity)["names"], name) > 0;
              }));
    };
    if (!std::ranges::all_of(leaves_, sends_key)) return;
    std::vector<ColumnId> ids;
    for (const Json& name : names) {
      const std::optional<ColumnId> id = IdOf(name);
      if (!id) return;
      if (std::ranges::count(ids, *id) == 0) ids.push_back(*id);
    }
    if (!details_.keys.emplace(ids, key["oid"]).second) return;
    table_.keys.insert(key["is-identity"] == true ? table_.keys.begin() : table_.keys.end(), ids);
  }

  // Once a table is published, the source refuses its updates and deletes unless it has an identity
  // that the publication covers.
  std::optional<std::string> FindIdentityProblem(const Json& leaf, const std::string& name) const {
    const bool is_full = leaf["identity"] == "f";
    if (!is_full && (IdentityOf(leaf) == nullptr || table_.keys.empty())) {
      return Format(
          "{0} has no key that the log can use, so its updates and deletes cannot be followed. "
          "Give it a primary key, or run: ALTER TABLE {0} REPLICA IDENTITY FULL;",
          name);
    }
    if (version_ < 180'000) return std::nullopt;
    for (const Json& column : ArrayMember(leaf, "columns")) {
      const bool identifies =
          is_full || std::ranges::count((*IdentityOf(leaf))["names"], column["name"]) > 0;
      if (column["is-dropped"] == true || !IsGenerated(column) || !identifies ||
          IsSent(leaf, column))
        continue;
      return Format(
          "The replica identity of {0} includes the generated column {1}, which is not published. "
          "Give the table a primary key, and run: ALTER TABLE {0} REPLICA IDENTITY DEFAULT;",
          name, column["name"].get<std::string>());
    }
    return std::nullopt;
  }

  std::optional<std::string> FindProblem(const Json& leaf) const {
    const std::string name = leaf["quoted"];
    const std::string user = leaf["user"];
    if (leaf["kind"] != "r") return Format("The partition {} is a foreign table.", name);
    if (leaf["is-durable"] != true)
      return Format("{0} is unlogged. Run: ALTER TABLE {0} SET LOGGED;", name);
    if (std::optional<std::string> problem = FindIdentityProblem(leaf, name)) return problem;
    if (leaf["may-use"] != true) {
      return Format(
          "The role {0} may not use the schema of {1}. Run: GRANT USAGE ON SCHEMA {2} TO {0};",
          user, name, leaf["quoted-schema"].get<std::string>());
    }
    if (PublishedOf(leaf) == nullptr && !slot_.owns_publication()) {
      return Format("The publication {0} lacks {1}. Run: ALTER PUBLICATION {0} ADD TABLE {1};",
                    QuoteName(slot_.publication()), name);
    }
    if (PublishedOf(leaf) == nullptr && leaf["is-owner"] != true) {
      return Format("Only the owner of {} may publish it. Run: GRANT {} TO {};", name,
                    leaf["owner"].get<std::string>(), user);
    }
    if (leaf["may-read"] != true)
      return Format("The role {0} may not read {1}. Run: GRANT SELECT ON {1} TO {0};", user, name);
    if (leaf["has-policy"] == true) {
      return Format(
          "Row security hides rows of {1} from the role {0}. Run: ALTER ROLE {0} BYPASSRLS;", user,
          name);
    }
    return std::nullopt;
  }

  const Json& root_;
  const std::span<const Json> leaves_;
  const Publication& publication_;
  const ColumnTypes& types_;
  const Slot& slot_;
  const int version_;
  SourceTable table_;
  Details details_;
};

// Before the minor releases of May 2025, a transaction that was writing to a table when the table
// was published could keep the table's later changes out of the stream.
bool LosesChangesOfOpenWriters(int version) {
  constexpr std::pair<int, int> kFixedIn[] = {{14, 18}, {15, 13}, {16, 9}, {17, 5}};
  return std::ranges::any_of(kFixedIn, [&](const auto& fixed) {
    return version / 10'000 == fixed.first && version % 10'000 < fixed.second;
  });
}

// Returns false if the table is locked, or has just been dropped or renamed. ALTER PUBLICATION's
// lock holds up no reader or writer, and autovacuum gives way to it after a second.
bool AlterPublication(Connection& connection, const Slot& slot, bool adds,
                      const std::string& table) {
  std::string sql = "SET LOCAL lock_timeout = '1500ms';";
  if (adds && LosesChangesOfOpenWriters(connection.version()))
    sql = Format("SET LOCAL lock_timeout = '50ms'; LOCK TABLE ONLY {} IN SHARE MODE;", table);
  sql += Format("ALTER PUBLICATION {} {} TABLE ONLY {}", QuoteName(slot.publication()),
                adds ? "ADD" : "DROP", table);
  try {
    connection.Query(sql);
    return true;
  } catch (const Error& error) {
    if (error.sqlstate() == sqlstate::kConnectionFailed ||
        error.sqlstate() == sqlstate::kCancelled || error.sqlstate() == sqlstate::kPermission ||
        error.sqlstate().starts_with("53"))
      throw;
    return false;
  }
}

}  // namespace

std::vector<SourceTable> ListTables(Connection& connection, const Slot& slot,
                                    const Database::TableFilter& filter) {
  connection.Query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  std::vector<std::string> ids;
  for (const Connection::Row& row : connection.Query(kNamesQuery)) {
    if (filter(row[1], row[2])) ids.push_back(row[0]);
  }
  std::vector<Json> relations;
  std::set<int64_t> type_ids;
  for (const Connection::Row& row : connection.Query(kRelationsQuery, {ArrayOf(ids)})) {
    for (const Json& column : ArrayMember(relations.emplace_back(ParseJson(row[0])), "columns"))
      type_ids.insert(column["type"].get<int64_t>());
  }
  const ColumnTypes types(connection, std::move(type_ids));
  const Publication publication = ReadPublication(connection, slot);
  connection.Query("COMMIT");

  std::vector<SourceTable> tables;
  for (auto first = relations.begin(); first != relations.end();) {
    const auto end = std::find_if(first + 1, relations.end(),
                                  [](const Json& relation) { return relation["is-root"] == true; });
    const auto is_published = [&](const Json& relation) {
      return publication.parts.contains(relation["id"]);
    };
    if (slot.owns_publication() || std::any_of(first, end, is_published)) {
      tables.push_back(
          TableBuilder({first, end}, publication, types, slot, connection.version()).Build());
    }
    first = end;
  }
  return tables;
}

bool Publish(Connection& connection, const Slot& slot, std::span<const SourceTable> tables) {
  std::map<PartId, std::string> unwanted;
  for (const Connection::Row& row : connection.Query(
           R"(SELECT prrelid, prrelid::regclass FROM pg_publication_rel
              JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1)",
           {slot.publication()}))
    unwanted[ToInteger(row[0])] = row[1];
  bool has_changed = false;
  for (const SourceTable& table : tables) {
    if (table.problem) continue;
    for (const PartId part : table.parts) {
      if (unwanted.erase(part) > 0) continue;
      has_changed |= AlterPublication(connection, slot, /*adds=*/true,
                                      Details::Parse(table.details).FindPart(part)->name);
    }
  }
  for (const auto& [part, name] : unwanted)
    has_changed |= AlterPublication(connection, slot, /*adds=*/false, name);
  return has_changed;
}

}  // namespace tarn::connector::postgres
