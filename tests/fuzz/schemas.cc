// Fuzzes reads with a provided schema. The input is a schema, a log's regex or a folder's schema
// file, then a zero byte, then the records.

#include "fuzz/sealed.h"
#include "fuzz/targets.h"

namespace tarn::fuzz {

void Schemas(std::string_view bytes) {
  static const auto kStore = std::make_shared<test::MemoryStore>();
  // The session is never destroyed, since DuckDB's statics may be destroyed first.
  static Session& session = *new Session(SealedDatabase(kStore).Connect());
  const size_t split = bytes.find('\0');
  if (split == std::string_view::npos) return;
  const std::string_view given = bytes.substr(0, split);
  const std::string_view records = bytes.substr(split + 1);
  const bool is_file = given.starts_with('{');
  const bool is_pattern = given.starts_with('^');
  kStore->Remove("/files/in/.drill.schema");
  if (is_file) kStore->Replace("/files/in/.drill.schema", given);
  const std::string path = Format("/files/in/f.{}", is_pattern                 ? "log"
                                                    : records.starts_with('{') ? "json"
                                                                               : "csv");
  kStore->Replace(path, records);
  std::string quoted;
  for (const char c : given) quoted.append(c == '\'' ? 2 : 1, c);
  const std::string options =
      is_file ? "" : Format("WITH ('{}' = '{}')", is_pattern ? "regex" : "schema", quoted);
  Succeeds([&] {
    for (Result result = session.Execute(Format("FROM '{}' {}", path, options)); result.Next();) {
    }
  });
}

Seeds SchemaSeeds() {
  const auto seed = [](std::string given, const char* records) { return given + '\0' + records; };
  return {
      seed("id INT NOT NULL DEFAULT '1', d DATE FORMAT 'dd.MM.yyyy', n DECIMAL(9, 2) PROPERTIES "
           "{'trim' = 'true'}",
           "id,d,n,other\n1,14.03.2026,2.5,x\n"),
      seed("a ARRAY<STRUCT<b: MAP<STRING, BIGINT>>>, v VARIANT, t TIMESTAMPTZ FORMAT "
           "'epoch_millis', u UUID",
           R"({"a": [{"b": {"k": 1}}], "v": [1.5, null], "t": 5, "other": {"x": true}})"),
      seed(R"(^(?P<at>\S+) (\w+) (.*))", "2026-03-01T10:00:00 WARN disk\n"),
      seed(
          R"({"version": 1, "schema": {"columns": [{"name": "id", "type": "INT", "mode": "REQUIRED", "properties": {"drill.default": "1"}}], "properties": {"drill.strict": "true"}}})",
          "id\n7\n"),
  };
}

}  // namespace tarn::fuzz
