// A file of a table that is missing, cut short or overwritten.

#include "storage/path.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

void DamageEachFile(const char* version) {
  Workspace workspace;
  workspace.Run(Format(
      "CREATE TABLE t PARTITIONED BY (bucket(2, id)) TBLPROPERTIES ('format-version' = '{}') AS "
      "SELECT range AS id, 'v' || range AS v FROM range(50)",
      version));
  workspace.Run("DELETE FROM t WHERE id = 7");
  workspace.Run("VACUUM t RETAIN 0 HOURS");
  const std::string query = "SELECT count(DISTINCT v), sum(id) FROM t";
  int noticed = 0;
  for (const std::string& path : FilesUnder("warehouse/default")) {
    const std::string bytes = ReadFile(path);
    std::filesystem::remove(path);
    const bool is_needed = ErrorOf([&] { workspace.Rows(query); }) != "no error";
    const std::string noise(bytes.size(), '\xAB');
    std::vector<std::optional<std::string>> forms = {
        std::nullopt, "", bytes.substr(0, 10), noise,
        bytes.substr(0, 4) + noise.substr(12) + bytes.substr(bytes.size() - 8)};
    // What follows a deletion vector in its file is not read.
    if (!path.ends_with(".puffin"))
      forms.insert(forms.end(),
                   {bytes.substr(0, bytes.size() / 2), bytes.substr(0, bytes.size() - 1)});
    for (size_t i = 0; is_needed && i < forms.size(); ++i) {
      if (forms[i]) WriteFile(path, *forms[i]);
      EXPECT_THAT(ErrorOf([&] { workspace.Rows(query); }),
                  AllOf(HasSubstr(storage::FileName(path)), Not(StartsWith("[XX000]"))))
          << "form " << i;
    }
    noticed += is_needed ? 1 : 0;
    WriteFile(path, bytes);
    ASSERT_EQ(workspace.Value(query), "49 | 1218");
  }
  EXPECT_EQ(noticed, 7);  // metadata, a list, two manifests, two data files and the deletes
}

TEST(Damage, IsNamedAndTheSessionLivesOnInVersion2) { DamageEachFile("2"); }
TEST(Damage, IsNamedAndTheSessionLivesOnInVersion3) { DamageEachFile("3"); }

}  // namespace
}  // namespace tarn::test
