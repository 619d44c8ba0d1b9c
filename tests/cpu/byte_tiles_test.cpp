// The integer tiles' own sums, of which an 8-bit output would hide the low bits.

#include "backends/cpu/kernels/byte_tiles.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "backends/cpu/isa.hpp"
#include "backends/host/host_buffer.hpp"
#include "core/shape.hpp"
#include "layers/dice.hpp"

namespace layercheck::cpu {
namespace {

/// Ends at a guard page, and starts with all bits set.
class GuardedBytes {
 public:
  explicit GuardedBytes(int64_t count)
      : buffer_(allocate_host_buffer(round_up(count, kHostAlignment), Guard::after, "test")) {
    std::memset(buffer_->handle(), 0xff, buffer_->size());
    data_ = static_cast<std::byte*>(buffer_->handle()) + buffer_->size() - count;
  }
  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  std::unique_ptr<Buffer> buffer_;
  std::byte* data_;
};

/// Lines of stored numbers along the depth.
using Lines = std::vector<std::vector<int32_t>>;

int32_t lowest_of(ByteFormat format) {
  return format.is_signed ? -128 : 0;
}

ByteFormat random_format(Dice& dice) {
  const bool is_signed = dice.one_in(2);
  const auto zero = dice.pick<int64_t>({0, 127, 128, 255, dice.roll(0, 255)});
  return {is_signed, static_cast<int32_t>(zero) - (is_signed ? 128 : 0)};
}

/// Some lines hold only the ends of the range, which saturate or overflow whatever can.
Lines random_lines(Dice& dice, ByteFormat format, int64_t count, int64_t depth) {
  Lines lines(count, std::vector<int32_t>(depth));
  for (std::vector<int32_t>& line : lines) {
    const int64_t kind = dice.roll(0, 5);
    for (int32_t& value : line) {
      const int64_t any = dice.roll(0, 255);
      const std::array<int64_t, 6> choices{0, 1, 255, any % 2 * 255, any, any};
      value = lowest_of(format) + static_cast<int32_t>(choices[kind]);
    }
  }
  return lines;
}

struct Arrangement {
  bool has_dense_depth = true;  ///< Of the columns.
  int64_t runs = 1;
  bool runs_descend = false;
  bool rows_descend = false;
};

class ByteProduct {
 public:
  ByteProduct(const ByteDepth& depth, const Lines& rows, const Lines& columns, const Arrangement& arrangement = {})
      : depth_(depth),
        rows_(std::ssize(rows)),
        columns_(std::ssize(columns)),
        left_(rows_ * (depth.length + arrangement.runs * kGap) - kGap),
        right_(columns_ * depth.length),
        matrix_{right_.data(), columns_, arrangement.has_dense_depth ? depth.length : 1,
                arrangement.has_dense_depth ? 1 : columns_} {
    const int64_t runs = arrangement.runs;
    const int64_t run = depth.length / runs;
    for (int64_t i = 0; i < runs; ++i) offsets_.push_back((arrangement.runs_descend ? runs - 1 - i : i) * (run + kGap));
    for (int64_t i = 0; i < rows_; ++i) {
      std::byte* const row =
          left_.data() + (arrangement.rows_descend ? rows_ - 1 - i : i) * (depth.length + runs * kGap);
      pointers_.push_back(row);
      for (int64_t k = 0; k < depth.length; ++k) row[offsets_[k / run] + k % run] = std::byte(rows[i][k]);
      for (const std::vector<int32_t>& column : columns) {
        int64_t sum = 0;
        for (int64_t k = 0; k < depth.length; ++k)
          sum += (rows[i][k] - depth.left.zero) * (column[k] - depth.right.zero);
        sums.push_back(sum);
      }
    }
    for (int64_t j = 0; j < columns_; ++j) {
      for (int64_t k = 0; k < depth.length; ++k)
        right_.data()[j * matrix_.column_stride + k * matrix_.depth_stride] = std::byte(columns[j][k]);
    }
  }

  /// Row-major. `Result` is a byte if there is a requantization.
  template <class Result>
  std::vector<int64_t> run(const Isa& isa, const Requantization* requantization = nullptr) const {
    const ByteTileFamily& tiles = isa.find<ByteTileFamily>();
    const int64_t padded = round_up(columns_, isa.lanes);
    const int64_t stride = requantization != nullptr ? columns_ : padded;
    const GuardedBytes lines(round_up(rows_, tiles.rows) * tiles.row_bytes(depth_));
    const GuardedBytes panels(padded * tiles.column_bytes(depth_));
    const GuardedBytes row_terms(round_up(rows_, tiles.rows) * kWordBytes);
    const GuardedBytes column_terms(padded * kWordBytes);
    const GuardedBytes dst(rows_ * stride * int64_t{sizeof(Result)});
    const PackedBytes left{lines.data(), row_terms.data<int32_t>()};
    const PackedBytes right{panels.data(), column_terms.data<int32_t>()};
    tiles.pack_rows(depth_, {pointers_.data(), rows_, offsets_.data(), std::ssize(offsets_), pointers_.back()}, left);
    tiles.pack_columns(depth_, matrix_, right);
    tiles.multiply(depth_, {left, rows_, right, columns_, dst.data(), stride, requantization});
    std::vector<int64_t> results;
    for (int64_t i = 0; i < rows_; ++i)
      results.insert(results.end(), dst.data<Result>() + i * stride, dst.data<Result>() + i * stride + columns_);
    return results;
  }

  std::vector<int64_t> sums;

 private:
  static constexpr int64_t kGap = 3;  ///< Between runs.

  ByteDepth depth_;
  int64_t rows_;
  int64_t columns_;
  GuardedBytes left_;
  GuardedBytes right_;
  ByteColumns matrix_;
  std::vector<const std::byte*> pointers_;
  std::vector<int64_t> offsets_;
};

TEST(ByteTiles, SumsAreExactForEveryShapeAndZeroPoint) {
  for (uint64_t seed = 0; seed < 190; ++seed) {
    Dice dice(seed, "integer tiles");
    const bool is_deep = seed % 45 == 4;
    const int64_t runs = dice.one_in(2) ? 1 : dice.roll(2, 9);
    const int64_t run = is_deep          ? dice.roll(1000, 2200) / runs
                        : dice.one_in(4) ? 8 * dice.roll(1, 8)
                                         : dice.roll(1, 140 / runs);
    const ByteDepth depth{random_format(dice), random_format(dice), runs * run};
    const int64_t rows = 1 + static_cast<int64_t>(seed % 19);
    const int64_t columns = dice.roll(1, is_deep ? 70 : 135);
    SCOPED_TRACE(fmt::format("seed {}: {} x {} x {}", seed, rows, columns, depth.length));
    const Lines left = random_lines(dice, depth.left, rows, depth.length);
    const Lines right = random_lines(dice, depth.right, columns, depth.length);
    const ByteProduct product(depth, left, right, {dice.one_in(2), runs, dice.one_in(5), dice.one_in(5)});
    for (const Isa& isa : available_isas()) ASSERT_EQ(product.run<int32_t>(isa), product.sums) << isa.name;
  }
}

TEST(ByteTiles, TheLongestSumsOfTheFarthestNumbersAreExact) {
  for (const bool is_signed : {false, true}) {
    for (const auto& [left_zero, right_zero] : {std::pair{0, 0}, {0, 255}, {255, 0}, {255, 255}, {128, 128}}) {
      const int32_t lowest = is_signed ? -128 : 0;
      const int64_t length =
          INT32_MAX / (std::max(left_zero, 255 - left_zero) * std::max(right_zero, 255 - right_zero));
      const ByteDepth depth{{is_signed, lowest + left_zero}, {is_signed, lowest + right_zero}, length};
      const Lines ends{std::vector(length, lowest), std::vector(length, lowest + 255)};
      const ByteProduct product(depth, ends, ends);
      ASSERT_TRUE(std::ranges::any_of(product.sums, [](int64_t sum) { return std::abs(sum) > INT32_MAX - 255 * 255; }));
      for (const Isa& isa : available_isas()) EXPECT_EQ(product.run<int32_t>(isa), product.sums) << isa.name;
    }
  }
}

TEST(ByteTiles, BytesAreRoundedToEvenAndSaturated) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Dice dice(seed, "requantization");
    const ByteDepth depth{random_format(dice), random_format(dice), seed % 20 == 0 ? 1100 : dice.roll(1, 6)};
    const int64_t rows = seed == 1 ? kMostIntegerRows : dice.roll(1, 19);
    const int64_t columns = dice.roll(1, 80);
    const Lines left = random_lines(dice, depth.left, rows, depth.length);
    const ByteProduct product(depth, left, random_lines(dice, depth.right, columns, depth.length));
    std::vector<float> scales(columns + 16);
    for (float& scale : scales) scale = dice.pick<float>({0.5F, -0.5F, 0x1p-7F, 0.003F, 1e-5F, 7, 1e6F, 3e38F, -3e38F});
    const ByteFormat format = random_format(dice);
    const auto cut = [&] { return dice.one_in(2) ? 0 : static_cast<int32_t>(dice.roll(0, 127)); };
    const int32_t lowest = lowest_of(format) - format.zero;
    const Requantization to{scales.data(), lowest + cut(), lowest + 255 - cut(), format.zero};
    std::vector<int64_t> expected;
    for (const int64_t sum : product.sums) {
      const double steps = std::nearbyint(static_cast<float>(sum) * scales[expected.size() % columns]);
      expected.push_back((std::lround(std::clamp<double>(steps, to.lowest, to.highest)) + to.zero) & 0xff);
    }
    for (const Isa& isa : available_isas())
      ASSERT_EQ(product.run<uint8_t>(isa, &to), expected) << isa.name << ", seed " << seed;
  }
}

}  // namespace
}  // namespace layercheck::cpu
