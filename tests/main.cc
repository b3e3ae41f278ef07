#include <gtest/gtest.h>

#include <cstdlib>

#include "support/doc_examples.h"
#include "support/sql_file.h"

int main(int argc, char** argv) {
  // Properties are seeded, so that a failure repeats. Set RC_PARAMS to try other seeds.
  ::setenv("RC_PARAMS", "seed=1", 0);
  ::setenv("TZ", "UTC", 1);
  testing::InitGoogleTest(&argc, argv);
  tarn::test::RegisterSqlFiles();
  tarn::test::RegisterDocExamples();
  return RUN_ALL_TESTS();
}
