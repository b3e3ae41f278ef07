// Tests reading CSV, log, Avro, HDF5 and Debezium files that other systems wrote.

#include "base/text.h"
#include "support/corpus.h"

namespace tarn::test {
namespace {

// Compares Tarn's JSON output with the expected value part by part, so that a failure shows which
// part differs.
void ExpectSameFileValue(const Json& actual, const Json& expected) {
  if (expected.contains("$base64")) {
    std::string bytes = actual.is_string() ? Unescape(actual.get<std::string>()) : "";
    for (const Json& part : actual.is_object() ? actual : Json::array())
      AppendLittle(bytes, part.get<uint32_t>());
    EXPECT_EQ(bytes, FromBase64(expected["$base64"].get<std::string>()));
  } else if (expected.contains("$reference")) {
    EXPECT_THAT(actual.get<std::string>(), testing::StartsWith("/"));
  } else if (expected.is_structured()) {
    ASSERT_EQ(actual.size(), expected.size()) << actual << " is not " << expected;
    for (const auto& [key, part] : expected.items())
      ExpectSameFileValue(expected.is_object() ? actual.at(key) : actual.at(std::stoul(key)), part);
  } else if (expected.is_number_float() && actual.is_number() && actual != expected) {
    EXPECT_EQ(double{actual.get<float>()}, expected.get<double>());
  } else if (expected.is_string() && actual.is_number()) {
    EXPECT_EQ(actual.get<double>(), std::stod(expected.get<std::string>()));
  } else if (const auto timestamp =
                 expected.is_string() ? ParseTimestamp(expected.get<std::string>()) : std::nullopt;
             timestamp && actual != expected) {
    EXPECT_TRUE(ParseTimestamp(actual.get<std::string>()).value().nanos == timestamp->nanos)
        << actual << " is not " << expected;
  } else {
    EXPECT_EQ(actual, expected);
  }
}

class FileCorpus : public Corpus {
 protected:
  Json Rows(const std::string& query) {
    Json rows = Json::array();
    for (Result result = workspace_.Run(query); result.Next();) {
      Json& row = rows.emplace_back(Json::object());
      for (size_t i = 0; i < result.columns().size(); ++i)
        row[result.columns()[i].name] = ParseJson(result.Json(i));
    }
    return rows;
  }

  void ForEach(const std::string& kind, int count,
               const std::function<void(const Json& test)>& check) {
    for (const Json& test : Cases()) {
      if (test["kind"] != kind) continue;
      SCOPED_TRACE(test["id"].get<std::string>());
      EXPECT_EQ(ErrorOf([&] { check(test); }), "no error");
      --count;
    }
    EXPECT_EQ(count, 0);
  }

  Json Expected(const Json& test) const {
    return ParseJson(ReadFile(root_ / test["expected"].get<std::string>()));
  }

  void CheckDataset(const std::string& file, const Json& entry) {
    Json values = Json::array();
    const size_t rank = entry["shape"].size();
    const bool is_compound =
        entry["type"].is_object() && !entry["type"].begin().key().starts_with('$');
    for (const Json& row :
         Rows(Format("FROM {} WITH ('dataset' = {})", file, Quoted(entry["path"])))) {
      Json cells = Json::array();
      for (const Json& cell : row) cells.push_back(cell);
      values.push_back(rank == 2 ? cells : is_compound && rank < 2 ? row : cells.at(0));
    }
    ExpectSameFileValue(entry["shape"].is_null() && values.empty() ? Json()
                        : rank == 0                                ? values.at(0)
                                                                   : values,
                        entry["values"]);
  }
};

TEST_F(FileCorpus, Csv) {
  ForEach("csv", 14, [&](const Json& test) {
    const Json expected = Expected(test);
    const Json& options = test["options"];
    Lines columns;
    for (const auto& [name, value] : expected[0].items())
      columns.push_back(Json(name).dump() + " STRING");
    const std::string schema =
        options["header"] ? ", 'schema' = " + Quoted(Join(columns, ", ")) : "";
    Json rows = Rows(Format(
        "FROM {} WITH ('format' = 'csv', 'delimiter' = {}, 'header' = {}, 'comment' = '{}'{})",
        Path(test["path"]), Quoted(options["delimiter"]), options["header"].dump(),
        options.value("comment", ""), schema));
    for (Json& row : rows) {
      if (schema.empty()) row = Json(row["columns"]);
      for (Json& cell : row) cell = cell.is_null() ? Json("") : cell;
    }
    EXPECT_EQ(rows, expected);
    if (options["header"])
      EXPECT_EQ(workspace_.Rows("FROM " + Path(test["path"])).size(), expected.size());
  });
}

TEST_F(FileCorpus, Logs) {
  ForEach("log", 6, [&](const Json& test) {
    Lines columns;
    for (const Json& field : test["options"]["fields"]) {
      columns.push_back(Format(
          "{} {}{}", field["name"].dump(), field["type"].get<std::string>(),
          field.contains("format") ? " FORMAT '" + field["format"].get<std::string>() + "'" : ""));
    }
    const std::string source =
        Format("{} WITH ('format' = 'log', 'regex' = {}, 'schema' = {})", Path(test["path"]),
               Quoted(test["options"]["regex"]), Quoted(Join(columns, ", ")));
    EXPECT_EQ(workspace_.Rows("FROM " + source), workspace_.Rows("FROM " + Path(test["expected"])));
    EXPECT_EQ(workspace_.Value("SELECT count(_unmatched_rows) FROM " + source),
              test["unmatched_lines"].dump());
  });
}

TEST_F(FileCorpus, Avro) {
  ForEach("avro", 25, [&](const Json& test) {
    ExpectSameFileValue(Rows("FROM " + Path(test["path"])), Expected(test));
  });
}

TEST_F(FileCorpus, Hdf5) {
  ForEach("hdf5", 27, [&](const Json& test) {
    const Json expected = Expected(test);
    const Json rows = Rows(Format("FROM {} ORDER BY path", Path(test["path"])));
    ASSERT_EQ(rows.size(), expected.size());
    for (const Json& entry : expected) {
      SCOPED_TRACE(entry["path"]);
      const Json& row = *std::ranges::find_if(
          rows, [&](const Json& listed) { return listed["path"] == entry["path"]; });
      EXPECT_EQ(Lower(row["data_type"].get<std::string>()), entry["kind"].get<std::string>());
      if (!row["is_link"])
        ExpectSameFileValue(row["attributes"], entry.value("attributes", Json::object()));
      if (entry["kind"] != "dataset") continue;
      EXPECT_EQ(row["dimensions"], entry["shape"]);
      CheckDataset(Path(test["path"]), entry);
    }
  });
}

TEST_F(FileCorpus, Debezium) {
  ForEach("debezium", 8, [&](const Json& test) {
    const Json expected = Expected(test);
    const Json rows = Rows(
        Format("SELECT _op, _table, _before, t AS image FROM {} WITH ('format' = 'debezium') t",
               Path(test["path"])));
    ASSERT_EQ(rows.size(), expected.size());
    // The expected rows hold these fields undecoded. The next test checks their decoded values.
    const std::set<std::string> decoded = {"f_date", "f_datetime", "f_time", "f_json"};
    const auto compare = [&](const Json& actual, const Json& written) {
      EXPECT_EQ(actual.is_null(), written.is_null());
      for (const auto& [name, value] : written.items()) {
        SCOPED_TRACE(name);
        const bool is_binary =
            value.is_string() && (name.find("blob") != name.npos ||
                                  name.find("binary") != name.npos || name == "f_bit64");
        if (!decoded.contains(name))
          ExpectSameFileValue(actual.at(name), is_binary ? Json{{"$base64", value}} : value);
      }
    };
    for (size_t i = 0; i < rows.size(); ++i) {
      EXPECT_EQ(rows[i]["_op"], expected[i]["op"]);
      EXPECT_EQ(rows[i]["_table"], expected[i]["table"]);
      compare(rows[i]["_before"], expected[i]["before"]);
      compare(rows[i]["image"], expected[i][expected[i]["op"] == "d" ? "before" : "after"]);
    }
  });
  EXPECT_EQ(workspace_.Value(Format("SELECT f_date, f_datetime, f_time, f_json:key FROM {} WITH "
                                    "('format' = 'debezium') WHERE id = 1",
                                    Path("files/debezium/seatunnel_kafka_e2e.jsonl"))),
            "2022-04-27 | 2022-04-27 14:30:00 | 14:30:00 | \"value\"");
}

}  // namespace
}  // namespace tarn::test
