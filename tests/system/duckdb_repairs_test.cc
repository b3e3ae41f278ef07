// Tests that start-up refuses a DuckDB library to which Tarn's workarounds do not apply.

#include <dlfcn.h>

#include "engine/duck/workarounds/repairs.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string ErrorOfChecking(const char* symbol) {
  return ErrorOf([&] { duck::CheckRepairs(duck::kDuckDbSourceId, std::array{symbol}); });
}

TEST(DuckDbRepairs, AnotherCommitIsRefused) {
  EXPECT_THAT(
      ErrorOf([] { duck::CheckRepairs("0123456789"); }),
      AllOf(HasSubstr("libduckdb.so' is DuckDB v2.0.0"), HasSubstr("needs commit 0123456789")));
}

TEST(DuckDbRepairs, EachWayInWhichARepairCanMissIsFound) {
  EXPECT_EQ(ErrorOfChecking(duck::kCreateBetween), "no error");
  EXPECT_THAT(ErrorOfChecking("_ZN6duckdb7MissingEv"),
              AllOf(HasSubstr("duckdb::Missing"), HasSubstr("does not export")));
  // DuckDB never calls this function through the loader.
  EXPECT_THAT(ErrorOfChecking("_ZN6duckdb6DuckDB18StandardVectorSizeEv"), HasSubstr("-Bsymbolic"));
  // DuckDB calls this function through the loader, but Tarn does not define it.
  EXPECT_THAT(ErrorOfChecking("_ZN6duckdb15AsyncWriteQueue11AbortWritesEv"),
              HasSubstr("finds DuckDB's definition first"));
}

TEST(DuckDbRepairs, TheProgramDoesNotStartIfDuckDbIsLoadedFirst) {
  const Workspace workspace;
  Dl_info library;
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "duckdb_library_version"), &library), 0);
  EXPECT_EQ(RunShell("tarn -c 'SELECT 1'").status, 0);
  const Ran ran = RunShell(Format("LD_PRELOAD='{}' $TARN -c 'SELECT 1'", library.dli_fname));
  EXPECT_NE(ran.status, 0);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("Tarn cannot start"), HasSubstr("do not preload")));
}

}  // namespace
}  // namespace tarn::test
