#include "app/runner/expected_failures.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <fstream>

namespace layercheck {
namespace {

TEST(ExpectedFailures, AListForCpuAllHoldsWhereASetHasBeenExtended) {
  const std::string path = ::testing::TempDir() + "known-on-avx512.json";
  std::ofstream(path)
      << R"({"version": 1, "failures": [{"id": "^softmax", "backend": "cpu:avx512", "reason": "exp"}]})";
  ExpectedFailures known;
  known.read(path);
  std::filesystem::remove(path);
  const auto status_of = [&](const char* backend, const char* status) {
    Json entry{{"id", "softmax shape=2"}, {"backend", backend}, {"status", status}, {"reason", "too far"}};
    known.apply(entry, "any");
    return entry["status"].get<std::string>();
  };
  EXPECT_EQ(status_of("cpu:avx512_vnni", "failed"), "expected_failure");
  EXPECT_EQ(status_of("cpu:avx512_vnni", "passed"), "passed");
  EXPECT_EQ(status_of("cpu:avx512", "passed"), "unexpected_pass");
  EXPECT_EQ(status_of("cpu:avx_vnni", "failed"), "failed");
  EXPECT_EQ(status_of("cpu:avx2", "failed"), "failed");
}

}  // namespace
}  // namespace layercheck
