#include <gtest/gtest.h>

#include "core/file.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/tool.hpp"

namespace layercheck::fuzz {

void PrintTo(const Target& target, std::ostream* stream) {
  *stream << target.name;
}

namespace {

class Inputs : public ::testing::TestWithParam<Target> {};

/// An input whose name starts with "bad-" must be refused, and any other accepted.
TEST_P(Inputs, AreAcceptedOrCleanlyRefused) {
  int count = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(testing::source_path("tests/fuzz/inputs/" + GetParam().name))) {
    const std::string name = file.path().filename();
    SCOPED_TRACE(name);
    EXPECT_NO_THROW(EXPECT_NE(GetParam().accepts(read_file(file, INT32_MAX)), name.starts_with("bad-")));
    ++count;
  }
  EXPECT_GT(count, 0);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Inputs, ::testing::ValuesIn(all_targets()));

}  // namespace
}  // namespace layercheck::fuzz
