import java.math.BigDecimal;
import java.sql.Array;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Time;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.TimeZone;
import java.util.UUID;

/** The JDBC checks that test_jdbc.py runs against the server. Usage: Checks METHOD URL. */
public class Checks {
  static String url;
  static Connection db;

  public static void main(String[] args) throws Exception {
    url = args[1];
    db = DriverManager.getConnection(url);
    Checks.class.getDeclaredMethod(args[0]).invoke(null);
    db.close();
  }

  static void equal(Object expected, Object actual) {
    if (!Objects.deepEquals(expected, actual)) {
      throw new AssertionError(Arrays.deepToString(new Object[] {expected, "is not", actual}));
    }
  }

  static void run(String sql) throws SQLException {
    db.createStatement().execute(sql);
  }

  static ResultSet query(String sql, Object... values) throws SQLException {
    PreparedStatement statement = db.prepareStatement(sql);
    for (int i = 0; i < values.length; i++) statement.setObject(i + 1, values[i]);
    return statement.executeQuery();
  }

  /** The named columns of each row, as in "a b; c d". */
  static String text(ResultSet rows, String... columns) throws SQLException {
    List<String> lines = new ArrayList<>();
    while (rows.next()) {
      List<String> cells = new ArrayList<>();
      for (String column : columns) cells.add(rows.getString(column));
      lines.add(String.join(" ", cells));
    }
    return String.join("; ", lines);
  }

  static SQLException failure(Statement statement, String sql) {
    try {
      statement.execute(sql);
    } catch (SQLException e) {
      return e;
    }
    throw new AssertionError("It did not fail: " + sql);
  }

  record Case(String sql, int type, Object value) {}

  static void everyType() throws SQLException {
    Case[] cases = {
      new Case("BOOLEAN", Types.BIT, true),
      new Case("INT", Types.INTEGER, Integer.MIN_VALUE),
      new Case("BIGINT", Types.BIGINT, Long.MAX_VALUE),
      new Case("FLOAT", Types.REAL, 0.1f),
      new Case("DOUBLE", Types.DOUBLE, Double.NaN),
      new Case("DECIMAL(30, 6)", Types.NUMERIC, new BigDecimal("-123456789012345678901234.000010")),
      new Case("STRING", Types.VARCHAR, "it's \\ \u65e5"),
      new Case("BINARY", Types.BINARY, new byte[] {0, '\\', -1}),
      new Case("UUID", Types.OTHER, new UUID(-1, 2)),
      new Case("DATE", Types.DATE, Date.valueOf("1999-12-31")),
      new Case("TIME", Types.TIME, Time.valueOf("23:30:01")),
      new Case("TIMESTAMP", Types.TIMESTAMP, Timestamp.valueOf("2026-07-01 23:30:00.000001")),
      new Case("TIMESTAMPTZ", Types.TIMESTAMP, Timestamp.valueOf("2026-07-01 23:30:00.5")),
      new Case("ARRAY<INT>", Types.ARRAY, new Integer[] {1, null}),
      new Case("ARRAY<STRING>", Types.ARRAY, new String[] {"a,\"b", "", null}),
    };
    for (Case one : cases) {
      // In simple mode the driver writes these types as untyped literals, which Tarn refuses.
      boolean isSimple = db.getMetaData().getURL().contains("simple");
      if (isSimple && (one.type == Types.DATE || one.type == Types.ARRAY)) continue;
      run("CREATE OR REPLACE TABLE typed (n INT, c " + one.sql + ")");
      PreparedStatement insert = db.prepareStatement("INSERT INTO typed VALUES (1, ?), (2, ?)");
      insert.setObject(1, one.value);
      insert.setNull(2, one.type);
      equal(2, insert.executeUpdate());
      ResultSet rows = query("SELECT c FROM typed WHERE c = ? OR n = 2 ORDER BY n", one.value);
      equal(one.type, rows.getMetaData().getColumnType(1));
      rows.next();
      equal(one.value, rows.getObject(1) instanceof Array array ? array.getArray() : rows.getObject(1));
      rows.next();
      equal(null, rows.getObject(1));
    }
    ResultSet rows = query("SELECT 1.50, TIMESTAMPTZ '2026-01-01 00:00:00+00', INTERVAL '13 months', {'a': 1}");
    rows.next();
    equal(List.of(3, 2), List.of(rows.getMetaData().getPrecision(1), rows.getMetaData().getScale(1)));
    equal(OffsetDateTime.parse("2026-01-01T00:00Z"), rows.getObject(2, OffsetDateTime.class));
    equal("1 year 1 mon", rows.getString(3));
    equal("{\"a\":1}", rows.getString(4));
  }

  static void variant() throws SQLException {
    run("CREATE OR REPLACE TABLE documents AS SELECT parse_json('[1, \"a\"]') AS v");
    ResultSet rows = query("SELECT v, NULL::VARIANT FROM documents");
    rows.next();
    equal(Types.VARCHAR, rows.getMetaData().getColumnType(1));
    equal("VARIANT", rows.getMetaData().getColumnTypeName(1));
    equal("[1,\"a\"]", rows.getObject(1));
    equal(null, rows.getObject(2));
    ResultSet columns = db.getMetaData().getColumns(null, "default", "documents", "%");
    equal(Types.VARCHAR + " VARIANT", text(columns, "DATA_TYPE", "TYPE_NAME"));
  }

  static void changes() throws SQLException {
    run("DROP TABLE IF EXISTS fed; CREATE TABLE fed (id INT); INSERT INTO fed VALUES (1), (2)");
    run("DELETE FROM fed WHERE id = 2");
    PreparedStatement feed =
        db.prepareStatement("SELECT *, _change_type FROM CHANGES(fed) WHERE id = ? ORDER BY _change_ordinal");
    for (int i = 0; i < 12; i++) {
      if (i == 10) run("ALTER TABLE fed ALTER COLUMN id TYPE BIGINT");
      feed.setInt(1, 1 + i % 2);
      equal(i % 2 == 0 ? "1 INSERT" : "2 INSERT; 2 DELETE", text(feed.executeQuery(), "id", "_change_type"));
    }
    SQLException error = failure(db.createStatement(), "SELECT _changetype FROM CHANGES(fed)");
    equal("42703", error.getSQLState());
    equal(true, error.getMessage().contains("has the metadata columns _change_type"));
  }

  static void metadata() throws SQLException {
    run("CREATE NAMESPACE shop; CREATE TABLE shop.items (a INT, b STRING COMMENT 'bee',"
        + " c DECIMAL(9, 2), PRIMARY KEY (b, a)) COMMENT 'all'; CREATE VIEW shop.cheap AS FROM shop.items");
    DatabaseMetaData about = db.getMetaData();
    equal("lake", text(about.getCatalogs(), "TABLE_CAT"));
    equal("shop", text(about.getSchemas(null, "sh%"), "TABLE_SCHEM"));
    equal("items TABLE all; cheap VIEW null",
        text(about.getTables(null, "shop", "%", new String[] {"TABLE", "VIEW"}), "TABLE_NAME", "TABLE_TYPE", "REMARKS"));
    equal("a int4 10 NO null; b text 2147483647 NO bee; c numeric 9 YES null",
        text(about.getColumns("lake", "shop", "items", null), "COLUMN_NAME", "TYPE_NAME", "COLUMN_SIZE", "IS_NULLABLE", "REMARKS"));
    equal("b 1; a 2", text(about.getPrimaryKeys(null, "shop", "items"), "COLUMN_NAME", "KEY_SEQ"));
    equal("b; a", text(about.getIndexInfo(null, "shop", "items", false, true), "COLUMN_NAME"));
    equal("a; b", text(about.getBestRowIdentifier(null, "shop", "items", 0, false), "COLUMN_NAME"));
    equal(true, text(about.getTypeInfo(), "TYPE_NAME", "DATA_TYPE").contains("VARIANT 12"));
    equal(true, text(about.getTablePrivileges(null, "shop", "items"), "PRIVILEGE").contains("SELECT"));
    equal(true, about.getSQLKeywords().contains("qualify"));
    equal(255, about.getMaxTableNameLength());
    for (ResultSet none : List.of(about.getImportedKeys(null, "shop", "items"),
        about.getExportedKeys(null, "shop", "items"), about.getFunctions(null, "shop", "%"),
        about.getProcedures(null, "shop", "%"), about.getProcedureColumns(null, "shop", "%", "%"),
        about.getUDTs(null, "shop", "%", null))) {
      equal(false, none.next());
    }

    db.setSchema("shop");
    equal("shop", db.getSchema());
    PreparedStatement statement = db.prepareStatement("SELECT c FROM items WHERE a = ? AND b > ?");
    equal("int4", statement.getParameterMetaData().getParameterTypeName(1));
    equal("numeric", statement.getMetaData().getColumnTypeName(1));
    db.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    equal(Connection.TRANSACTION_READ_COMMITTED, db.getTransactionIsolation());
    equal(true, db.isValid(10));
  }

  /** The driver asks about the VARIANT type while the rest of the rows are waiting. */
  static void cursors() throws SQLException {
    db.setAutoCommit(false);
    Statement statement = db.createStatement();
    statement.setFetchSize(1000);
    ResultSet rows = statement.executeQuery("SELECT i::VARIANT FROM range(100000) t(i)");
    int count = 0;
    while (rows.next()) equal(String.valueOf(count++), rows.getObject(1));
    equal(100000, count);
    statement.executeQuery("FROM range(1000000000000)").next();
    db.commit();
  }

  static void batches() throws SQLException {
    run("CREATE TABLE batched (i INT, d DATE)");
    db.setAutoCommit(false);
    PreparedStatement insert = db.prepareStatement("INSERT INTO batched VALUES (?, ?)");
    for (int i = 0; i < 20; i++) {
      insert.setInt(1, i);
      insert.setString(2, "2026-01-01");
      insert.addBatch();
    }
    equal(20, Arrays.stream(insert.executeBatch()).sum());
    db.commit();
    equal("190 1", text(query("SELECT sum(i) s, count(DISTINCT _commit_version) n FROM CHANGES(batched)"), "s", "n"));
  }

  static void failedBatches() throws SQLException {
    run("CREATE TABLE whole (i INT)");
    for (boolean autocommit : new boolean[] {true, false}) {
      db.setAutoCommit(autocommit);
      PreparedStatement insert = db.prepareStatement("INSERT INTO whole VALUES (?::INT)");
      for (String value : List.of("1", "2", "x")) {
        insert.setString(1, value);
        insert.addBatch();
      }
      try {
        insert.executeBatch();
        throw new AssertionError("The batch did not fail");
      } catch (SQLException e) {
        equal("22018", e.getSQLState());
      }
      if (!autocommit) {
        equal("25P02", failure(db.createStatement(), "SELECT 1").getSQLState());
        db.rollback();
      }
      equal("", text(query("FROM whole"), "i"));
    }
  }

  /** The driver sends the JVM's zone, with POSIX's sign. */
  static void fixedZone() throws SQLException {
    TimeZone.setDefault(TimeZone.getTimeZone("GMT+05:30"));
    db = DriverManager.getConnection(url);
    equal("2020-01-01 05:30:00", text(query("SELECT TIMESTAMPTZ '2020-01-01 00:00:00+00'::TIMESTAMP AS t"), "t"));
  }

  static void timeout() throws SQLException {
    Statement statement = db.createStatement();
    statement.setQueryTimeout(1);
    equal("57014", failure(statement, "SELECT sum(hash(i)) FROM range(1000000000000) t(i)").getSQLState());
    equal(true, db.isValid(10));
  }

  /** Queries of the kinds that DBeaver sends as it connects and opens its tree. */
  static void dbeaver() throws SQLException {
    run("CREATE NAMESPACE tree COMMENT 'green'; CREATE TABLE tree.leaf (id INT, v VARIANT, PRIMARY KEY (id))");
    db.setClientInfo("ApplicationName", "It's DBeaver");
    equal("It's DBeaver", db.getClientInfo("ApplicationName"));
    equal("lake default ada", text(query("SELECT current_database() d, current_schema() s, session_user"), "d", "s", "session_user"));
    equal("\"default\"", text(query("SHOW search_path"), "search_path"));
    equal(true, text(query("SELECT version()"), "version").startsWith("PostgreSQL 16"));
    equal("on", text(query("select * from pg_catalog.pg_settings where name = ?", "standard_conforming_strings"), "setting"));
    equal("R", text(query("SELECT * FROM pg_catalog.pg_get_keywords() WHERE word = 'select'"), "catcode"));
    equal("lake 6", text(query("SELECT db.oid, db.* FROM pg_catalog.pg_database db WHERE NOT datistemplate AND datallowconn AND datname = ?", "lake"), "datname", "encoding"));
    equal("", text(query("SELECT * FROM pg_catalog.pg_enum WHERE 1 <> 1 LIMIT 1")));
    equal("", text(query("SELECT reltype FROM pg_catalog.pg_class WHERE 1 <> 1 LIMIT 1")));
    equal("e null", text(query("SELECT t.oid, t.*, c.relkind, format_type(nullif(t.typbasetype, 0), t.typtypmod) AS base, d.description"
        + " FROM pg_catalog.pg_type t LEFT OUTER JOIN pg_catalog.pg_type et ON et.oid = t.typelem"
        + " LEFT OUTER JOIN pg_catalog.pg_class c ON c.oid = t.typrelid"
        + " LEFT OUTER JOIN pg_catalog.pg_description d ON t.oid = d.objoid"
        + " WHERE t.typname = 'VARIANT' AND (c.relkind IS NULL OR c.relkind = 'c')"
        + " AND (et.typcategory IS NULL OR et.typcategory <> 'C')"), "typtype", "base"));
    long namespace = Long.parseLong(text(query("SELECT n.oid, n.*, d.description FROM pg_catalog.pg_namespace n"
        + " LEFT OUTER JOIN pg_catalog.pg_description d ON d.objoid = n.oid AND d.objsubid = 0"
        + " AND d.classoid = 'pg_namespace'::regclass WHERE description = 'green' ORDER BY nspname"), "oid"));
    long table = Long.parseLong(text(query("SELECT c.oid, c.*, d.description, pg_catalog.pg_get_expr(c.relpartbound, c.oid) AS bound,"
        + " pg_catalog.pg_get_partkeydef(c.oid) AS key FROM pg_catalog.pg_class c"
        + " LEFT OUTER JOIN pg_catalog.pg_description d ON d.objoid = c.oid AND d.objsubid = 0"
        + " AND d.classoid = 'pg_class'::regclass WHERE c.relnamespace = ? AND c.relkind NOT IN ('i', 'I', 'c')", namespace), "oid"));
    equal("tree.leaf " + table, text(query("SELECT ?::regclass AS a, 'Tree.\"leaf\"'::regclass::oid AS b", table), "a", "b"));
    equal("id; v", text(query("SELECT c.relname, a.*, pg_catalog.pg_get_expr(ad.adbin, ad.adrelid, true) AS def, dep.objid"
        + " FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_class c ON a.attrelid = c.oid"
        + " LEFT OUTER JOIN pg_catalog.pg_attrdef ad ON a.attrelid = ad.adrelid AND a.attnum = ad.adnum"
        + " LEFT OUTER JOIN pg_depend dep ON dep.refobjid = a.attrelid AND dep.deptype = 'i'"
        + " AND dep.refobjsubid = a.attnum AND dep.classid = dep.refclassid"
        + " WHERE NOT a.attisdropped AND c.oid = ? ORDER BY a.attnum", table), "attname"));
    equal("p {1}", text(query("SELECT c.oid, c.*, CASE WHEN c.contype = 'c' THEN \"substring\"(pg_get_constraintdef(c.oid), 7) END"
        + " FROM pg_catalog.pg_constraint c WHERE c.conrelid = ?", table), "contype", "conkey"));
  }
}
