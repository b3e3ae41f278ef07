// Tests reading files that a SQL test cannot spell out: other encodings, compressed files, Avro,
// HDF5 and large files.

#include <hdf5.h>
#include <rapidcheck.h>

#include "base/text.h"
#include "encoding/avro/container.h"
#include "fuzz/targets.h"
#include "support/memory_store.h"
#include "support/watched_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Files : public testing::Test {
 protected:
  std::string Error(const std::string& sql) {
    return ErrorOf([&] { workspace_.Rows(sql); });
  }

  std::shared_ptr<WatchedStore> store_ = std::make_shared<WatchedStore>();
  Workspace workspace_{{.store = store_}};
};

std::string Utf16(std::u16string_view text, bool is_big) {
  std::string bytes;
  for (const char16_t unit : text)
    bytes +=
        {static_cast<char>(unit >> (is_big ? 8 : 0)), static_cast<char>(unit >> (is_big ? 0 : 8))};
  return bytes;
}

TEST_F(Files, ReadAlikeHoweverTheyAreSaved) {
  const Lines forms = {
      "id,name,price,day\n1,Zoë,1234.5,2026-03-14\n2,\"a;b\",0.25,2026-01-02\n",
      "\xEF\xBB\xBFid,name,price,day\r\n1,Zoë,1234.5,2026-03-14\r\n\r\n2,a;b,0.25,2026-01-02",
      "id,name,price,day\r1,Zoë,1234.5,3/14/2026\r2,a;b,0.25,1/2/2026\r",
      "id;name;price;day\n1;Zoë;1.234,5;14.03.2026\r\n2;\"a;b\";0,25;02.01.2026\n;;;\n",
      "sep=;\nid;name;price;day\n1;Zoë;1234,5;14-Mar-2026\n2;\"a;b\";0,25;2-Jan-2026\n",
      std::string("Sales report,,,\n,,,\nid,name,price,day\n"
                  "1,Zoë,1234.5,\"March 14, 2026\"\n2,a;b,0.25,\"Jan 2, 2026\"\n"),
      std::string("Sales, by day\nMade by hand\n\n"
                  "id|name|price|day\n1|Zoë|1234.5|2026/3/14\n2|a;b|0.25|2026/01/02\n"),
      Utf16(u"\uFEFFid\tname\tprice\tday\r\n1\tZoë\t1234.5\t14/03/2026\r\n2\ta;b\t0.25\t02/01/"
            u"2026\r\n",
            false),
      Utf16(u"\uFEFFid,name,price,day\n1,Zoë,1234.5,2026-03-14\n2,a;b,0.25,2026-01-02\n", true)};
  const Lines rows = {"1 | Zoë | 1234.5 | 2026-03-14", "2 | a;b | 0.25 | 2026-01-02"};
  for (const std::string& form : forms) {
    WriteFile("a.csv", form);
    EXPECT_EQ(workspace_.Rows("SELECT id + 0, name, price + 0, day + 0 FROM 'a.csv'"), rows)
        << form;
  }
  const std::string one = R"({"id": 1, "name": "Zo\u00eb", "price": 1234.5, "day": "2026-03-14"})";
  const std::string two = R"({"id": 2, "name": "a;b", "price": 0.25, "day": "2026-01-02"})";
  for (const std::string& form :
       {one + "\r\n\r\n" + two, "\xEF\xBB\xBF[" + one + "," + two + "]",
        "[\n " + one + ",\n " + two + "\n]\n", "{\n" + one.substr(1) + "\n{\n" + two.substr(1)}) {
    for (const std::string& bytes :
         {form,
          Utf16(u"\uFEFF" + std::u16string(form.begin() + form.find_first_of("[{"), form.end()),
                false)}) {
      WriteFile("a.json", bytes);
      EXPECT_EQ(workspace_.Rows("FROM 'a.json'"), rows) << form;
    }
  }
}

TEST_F(Files, EveryMemberOfACompressedFileIsReadAndDamageIsNoticed) {
  for (const std::string name : {"a.csv.gz", "a.csv.zst"}) {
    workspace_.Run(Format("COPY (FROM range(300000)) TO '1{0}'; ", name));
    workspace_.Run(Format("COPY (FROM range(5)) TO '2{0}' (HEADER false)", name));
    std::string bytes = ReadFile("1" + name) + ReadFile("2" + name);
    WriteFile(name, bytes);
    const std::string query = Format("SELECT count(*), sum(range) FROM '{}'", name);
    EXPECT_EQ(workspace_.Value(query), "300005 | 44999850010");
    WriteFile(name, bytes.substr(0, bytes.size() - 3));
    EXPECT_THAT(Error(query), HasSubstr("damaged or cut short"));
    if (!name.ends_with(".gz")) continue;
    bytes[bytes.size() - 6] ^= 1;  // in its checksum
    WriteFile(name, bytes);
    EXPECT_THAT(Error(query), HasSubstr("damaged or cut short"));
  }
}

TEST_F(Files, LargeOnesKeepTheirOrderAndTheirLineNumbers) {
  workspace_.Run(
      "CREATE TEMP VIEW v AS SELECT range AS n, 'a \"b\",' || chr(10) || md5(range::STRING) AS s "
      "FROM range(1100000)");
  std::filesystem::create_directory("big");
  workspace_.Run("COPY v TO 'big/1.csv'");
  workspace_.Run("COPY (FROM v LIMIT 100000) TO 'a.json' (ARRAY true)");
  workspace_.Run("COPY v TO 'a.parquet' (ROW_GROUP_SIZE 100000)");
  WriteFile("big/2.csv", "n\n1100000\n");
  const std::string check =
      "SELECT count(*), count_if(n <> i - 1) FROM (SELECT n, row_number() OVER () AS i FROM ";
  EXPECT_EQ(workspace_.Value(check + "'big')"), "1100001 | 0");
  EXPECT_EQ(workspace_.Value(check + "'a.json')"), "100000 | 0");
  EXPECT_EQ(workspace_.Value(check + "'a.parquet' WITH ('schema' = 'n INT'))"), "1100000 | 0");
  EXPECT_EQ(workspace_.Rows("SELECT n FROM 'big' LIMIT 2 OFFSET 1099999"),
            (Lines{"1099999", "1100000"}));
  WriteFile("big/1.csv", ReadFile("big/1.csv") + "xé,\n");
  EXPECT_THAT(Error("FROM 'big' WITH ('schema' = 'n INT')"),
              HasSubstr("line 2200002: column 'n' is int, and cannot hold 'xé'"));
}

TEST_F(Files, AFilterOnAPathSkipsFilesUnopened) {
  for (const char* path : {"d/y=2025/a.csv", "d/y=2026/a.csv", "d/y=2026/b.csv"})
    WriteFile(path, "n\n1\n");
  for (const char* condition :
       {"y = 2026 AND filename LIKE 'b%'", "dir0 || filename = 'y=2026b.csv' AND n = 1"}) {
    Lines opened;
    store_->on_open = [&](const std::string& path) { opened.push_back(path); };
    EXPECT_EQ(
        workspace_.Rows(Format(
            "FROM 'd' WITH ('schema' = 'n INT, y INT', 'strict' = true) WHERE {}", condition)),
        Lines{"1 | 2026"});
    store_->on_open = nullptr;
    EXPECT_THAT(opened, ElementsAre("d/y=2026/b.csv"));
  }
}

// Writes a compound dataset of two rows, a link to that dataset, and a link to another file.
void WriteHdf5(const char* path) {
  struct Row {
    int64_t id;
    char day[10];
    double price;
  };
  const Row rows[] = {{1, {'1', '4', '.', '0', '3', '.', '2', '0', '2', '6'}, 2.5}, {2, {}, 3}};
  const hsize_t count = 2;
  const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t text = H5Tcopy(H5T_C_S1);
  H5Tset_size(text, sizeof(Row::day));
  const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(Row));
  H5Tinsert(type, "ID", offsetof(Row, id), H5T_NATIVE_INT64);
  H5Tinsert(type, "day", offsetof(Row, day), text);
  H5Tinsert(type, "price", offsetof(Row, price), H5T_NATIVE_DOUBLE);
  const hid_t ns = H5Screate_simple(1, &count, nullptr);
  const hid_t dataset = H5Dcreate2(file, "d", type, ns, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, rows);
  H5Lcreate_soft("/d", file, "near", H5P_DEFAULT, H5P_DEFAULT);
  H5Lcreate_external("other.h5", "/d", file, "far", H5P_DEFAULT, H5P_DEFAULT);
  for (const hid_t id : {dataset, ns, type, text, file}) H5Idec_ref(id);
}

TEST_F(Files, Hdf5ListsItsContentsAndFollowsNoLinkToAnotherFile) {
  WriteHdf5("a.h5");
  WriteHdf5("other.h5");
  EXPECT_THAT(
      workspace_.Rows("SELECT path, data_type, element_count, dimensions, dataset_data_type, "
                      "is_link FROM 'a.h5'"),
      ElementsAre("/ | GROUP | NULL | NULL | NULL | false",
                  "/d | DATASET | 2 | [2] | struct<ID:bigint,day:string,price:double> | false",
                  "/far | EXTERNAL_LINK | NULL | NULL | NULL | true",
                  "/near | SOFT_LINK | NULL | NULL | NULL | true"));
  EXPECT_EQ(workspace_.Value("SELECT sum(price) FROM 'a.h5' WITH ('defaultPath' = '/near')"),
            "5.5");
  EXPECT_THAT(Error("FROM 'a.h5' WITH ('dataset' = '/far')"), HasSubstr("a link to another file"));
  EXPECT_THAT(Error("FROM 'a.h5' WITH ('dataset' = '/no/ne')"), HasSubstr("has no dataset"));
  EXPECT_THAT(Error("FROM 'a.h5' WITH ('dataset' = '/')"), HasSubstr("is not a dataset"));
  WriteFile("a.h5", ReadFile("a.h5").substr(0, 900));
  EXPECT_THAT(Error("FROM 'a.h5'"), testing::StartsWith("[XX001] Cannot read 'a.h5'"));
}

TEST_F(Files, OneSchemaGivesOneResultInEveryFormat) {
  WriteFile("a.csv", "price,ID,day\n2.5,1,14.03.2026\n3,2,\n");
  for (const char* name : {"a.json", "a.parquet"})
    workspace_.Run(
        Format("COPY (FROM (VALUES (1, '14.03.2026', 2.5::DOUBLE), (2, NULL, 3)) t(ID, day, "
               "price)) TO '{}'",
               name));
  workspace_.Run("COPY (FROM 'a.json') TO 'a.tsv' (DELIMITER '\t')");
  WriteFile("a.log", "1 14.03.2026 2.5\n2  3\n");
  WriteFile("a.events", R"({"op": "c", "after": {"ID": 1, "day": "14.03.2026", "price": 2.5}})"
                        "\n"
                        R"({"op": "c", "after": {"ID": 2, "price": 3}})");
  WriteHdf5("a.h5");
  const char* avro = R"({"type": "record", "name": "r", "fields": [{"name": "ID", "type": "long"},
      {"name": "day", "type": ["null", "string"]}, {"name": "price", "type": "string"}]})";
  WriteFile("a.avro", avro::WriteContainer(avro, {}, 2, [](size_t i, avro::AvroEncoder& out) {
              out.Long(static_cast<int64_t>(i) + 1);
              out.OptionalBytes(i == 0 ? std::optional("14.03.2026") : std::nullopt);
              out.Bytes(i == 0 ? "2.5" : "3");
            }));
  for (const char* source :
       {"'a.csv' WITH (", "'a.tsv' WITH (", "'a.json' WITH (", "'a.parquet' WITH (",
        "'a.avro' WITH (", "'a.log' WITH ('regex' = '(.) (.*) (.*)', ",
        "'a.h5' WITH ('dataset' = 'd', ", "'a.events' WITH ('format' = 'debezium', "}) {
    SCOPED_TRACE(source);
    const std::string query = Format(
        "FROM {}'schema' = 'id INT, day DATE NOT NULL FORMAT ''dd.MM.yyyy'' DEFAULT "
        "''01.01.2000'', price ",
        source);
    EXPECT_THAT(
        workspace_.Rows(query + "DECIMAL(5, 2), qty INT DEFAULT 7, note STRING')"),
        ElementsAre("1 | 2026-03-14 | 2.50 | 7 | NULL", "2 | 2000-01-01 | 3.00 | 7 | NULL"));
    EXPECT_THAT(Error(query + "DECIMAL(5, 0)')"),
                testing::ContainsRegex("22018.*'a\\..*', (line|row) .*'price' is decimal.*'2.5'"));
    EXPECT_EQ(workspace_.Value("SELECT count(*) " + query + "DECIMAL(5, 0)', 'on_error' = 'skip')"),
              "1");
    EXPECT_EQ(workspace_.Value("SELECT count(*), sum(price) " + query +
                               "DECIMAL(5, 0)', 'on_error' = 'null')"),
              "2 | 3");
  }
}

TEST_F(Files, AvroLosesNothingThatNoColumnTypeHolds) {
  const char* schema = R"({"type": "record", "name": "node", "fields": [
      {"name": "u", "type": ["null", "string", {"type": "long", "logicalType": "local-timestamp-nanos"}]},
      {"name": "wide", "type": {"type": "bytes", "logicalType": "decimal", "precision": 60, "scale": 2}},
      {"name": "at", "type": {"type": "int", "logicalType": "time-millis"}},
      {"name": "next", "type": ["null", "node"]}]})";
  const auto file = [&](int depth) {
    return avro::WriteContainer(schema, {}, 1, [&](size_t, avro::AvroEncoder& out) {
      for (int i = 0; i < depth; ++i) {
        out.Long(i == 0 ? 2 : 1);
        i == 0 ? out.Long(1) : out.Bytes("x");
        out.Bytes(i == 0 ? "\xFF" + std::string(20, '\0') : "\x05");
        out.Long(1500);
        out.Present(i + 1 < depth);
      }
    });
  };
  WriteFile("a.avro", file(2));
  EXPECT_EQ(
      workspace_.Value("FROM 'a.avro'"),
      R"("1970-01-01T00:00:00.000000001" | -14615016373309029182036848327162830196559325429.76 | 00:00:01.5 | )"
      R"({"at":"00:00:01.500000","next":null,"u":"x","wide":"0.05"})");
  WriteFile("a.avro", file(100'000));
  EXPECT_THAT(Error("FROM 'a.avro'"), testing::StartsWith("[54000] 'a.avro', row 1"));
}

TEST(Text, RecordsAreTheSameWhereverTheyAreCut) {
  EXPECT_TRUE(rc::check([] {
    const auto text =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string("\"\"\",,\n\r\\# a[]{}")));
    for (int choices = 0; choices < 256; ++choices) fuzz::Text(static_cast<char>(choices) + text);
  }));
}

TEST(Keys, WithAnEmptyStepAreNotPassedOver) {
  const auto store = std::make_shared<MemoryStore>();
  for (const char* path : {"/in/a.csv", "/in//b.csv"}) store->Replace(path, "i\n1\n");
  Workspace workspace({.store = store});
  for (const char* sql : {"FROM '/in'", "FROM '/in/**/*.csv'"})
    EXPECT_THAT(ErrorOf([&] { workspace.Run(sql); }), testing::HasSubstr("keys under '/in//'"));
}

}  // namespace
}  // namespace tarn::test
