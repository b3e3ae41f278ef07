// The entry point of tarn_tests: the C++ tests, the SQL test files and the manual's examples.

#include <gtest/gtest.h>
#include <netinet/in.h>

#include <cstdlib>

#include "support/doc_examples.h"
#include "support/sql_file.h"

namespace {

// Points S3 requests at a closed local port, so that a stray one never reaches the user's account.
void SealS3() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  const int closed = ::socket(AF_INET, SOCK_STREAM, 0);
  auto* any = reinterpret_cast<sockaddr*>(&address);
  if (::bind(closed, any, size) != 0 || ::getsockname(closed, any, &size) != 0) std::abort();
  const std::string url = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  ::setenv("AWS_ENDPOINT_URL_S3", url.c_str(), 1);
  ::setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
}

}  // namespace

int main(int argc, char** argv) {
  // Properties are seeded, so that a failure repeats. Set RC_PARAMS to try other seeds.
  ::setenv("RC_PARAMS", "seed=1", 0);
  ::setenv("TZ", "UTC", 1);
  if (std::getenv("TARN_TEST_SETUP") == nullptr) SealS3();
  testing::InitGoogleTest(&argc, argv);
  tarn::test::RegisterSqlFiles();
  tarn::test::RegisterDocExamples();
  return RUN_ALL_TESTS();
}
