#include "backends/adapters/strided_copy.hpp"

#include <gmock/gmock.h>

#include <string>

namespace layercheck::adapter {
namespace {

/// Copies twice, since an adapter reuses its plan.
std::string copied(StridedCopy& copy, const std::string& source, std::size_t target_bytes) {
  std::string target;
  for (int run = 0; run < 2; ++run) copy(source.data(), target.assign(target_bytes, '.').data());
  return target;
}

TEST(StridedCopy, MovesWholeRowsIntoAndOutOfPadding) {
  const StridedCopy::Axes packed{{2, 2}, {1, 99}, {3, 4}};
  const StridedCopy::Axes padded{{2, 2}, {3, 5}};
  StridedCopy in(2, packed, padded);
  StridedCopy out(2, padded, packed);
  EXPECT_EQ(in.piece_bytes(), 4);
  EXPECT_EQ(copied(in, "abcdefghijkl", 15), "abcd.efgh.ijkl.");
  EXPECT_EQ(copied(out, "abcd-efgh-ijkl-", 13), "abcdefghijkl.");
}

TEST(StridedCopy, JoinsAxesThatAreContiguousOnBothSides) {
  StridedCopy copy(1, {{2, 1}, {3, 2}}, {{6, 1}});
  EXPECT_EQ(copy.piece_bytes(), 6);
  EXPECT_EQ(copied(copy, "abcdef", 7), "abcdef.");
}

TEST(StridedCopy, CutsRowsOfDifferentLengths) {
  StridedCopy merged(1, {{4, 1}, {3, 5}}, {{6, 1}, {2, 7}});
  EXPECT_EQ(copied(merged, "abcd-efgh-ijkl", 14), "abcdef.ghijkl.");
  StridedCopy transposed(1, {{2, 3}, {3, 1}}, {{2, 1}, {3, 2}});
  EXPECT_EQ(copied(transposed, "abcdef", 6), "adbecf");
}

}  // namespace
}  // namespace layercheck::adapter
