// Tests Parquet files from old writers, whose statistics compared all values as signed bytes.

#include "encoding/parquet/fields.h"
#include "encoding/parquet/footer.h"
#include "support/memory_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using parquet::Thrift;

// Sets the bounds of the file's one column, in the deprecated fields or in the current ones.
void SetBounds(const std::string& path, const std::string& min, const std::string& max,
               bool is_old) {
  const auto edit = [&](std::string& footer) {
    ByteReader input(footer);
    Thrift file = Thrift::Read(input, Thrift::kStruct);
    const Thrift bounds{
        .id = parquet::kChunkStatistics,
        .children = {{Thrift::kBinary, is_old ? parquet::kSignedMax : parquet::kMax, 0, max},
                     {Thrift::kBinary, is_old ? parquet::kSignedMin : parquet::kMin, 0, min}}};
    Thrift& group = file.Find(parquet::kRowGroups)->children.at(0);
    group.Find(parquet::kGroupColumns)->children.at(0).Find(parquet::kChunkMetadata)->Set(bounds);
    std::erase_if(file.children, [&](const Thrift& field) {
      return is_old && field.id == parquet::kColumnOrders;
    });
    footer.clear();
    file.Write(footer);
    return true;
  };
  const auto file = parquet::WithFooter(MemoryStore::FileOf(ReadFile(path)), edit);
  WriteFile(path, file->Read(0, file->size()));
}

std::string Int96(int64_t days, int64_t nanoseconds) {
  constexpr int64_t kJulianEpoch = 2440588;
  std::string bytes;
  AppendLittle(bytes, nanoseconds);
  AppendLittle(bytes, static_cast<int32_t>(kJulianEpoch + days));
  return bytes;
}

struct BoundsCase {
  std::string type;
  std::string low, high;  // the file's two values
  std::string min, max;   // what its footer claims
  bool is_old = true;
};

TEST(OldParquet, LosesNoRowToItsBounds) {
  const std::string zeros(14, '\0');
  const std::string early = "1970-01-01 00:00:00.000001";
  const std::string late = "1970-01-02 00:00:00";
  const std::vector<BoundsCase> cases = {
      {"VARCHAR", "a", "é", "é", "a"},
      {"DECIMAL(20, 0)", "1", "300", zeros + '\0' + '\xC8', zeros + "\x01\x2C"},
      {"UINTEGER", "1", "4294967295", "\xFF\xFF\xFF\xFF", std::string("\x01\0\0\0", 4)},
      {"TIMESTAMP", early, late, Int96(0, 1000), Int96(0, 2000)},
      {"TIMESTAMP", early, late, Int96(0, 1000), Int96(0, 2000), false},
  };
  Workspace workspace;
  for (const BoundsCase& one : cases) {
    SCOPED_TRACE(one.type);
    workspace.Rows(
        Format("COPY (SELECT unnest(['{}', '{}'])::{} AS v) TO 'a.parquet' "
               "(WRITE_TIMESTAMP_AS_INT96 true)",
               one.low, one.high, one.type));
    SetBounds("a.parquet", one.min, one.max, one.is_old);
    for (const std::string& value : {one.low, one.high})
      EXPECT_EQ(workspace.Rows(Format("FROM 'a.parquet' WHERE v = '{}'", value)), Lines{value});
    EXPECT_EQ(workspace.Value("SELECT min(v), max(v) FROM 'a.parquet'"),
              one.low + " | " + one.high);
  }
}

}  // namespace
}  // namespace tarn::test
