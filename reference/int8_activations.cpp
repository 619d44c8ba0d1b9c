#include "reference/int8_activations.hpp"

#include "core/dtype.hpp"
#include "reference/allowance.hpp"

namespace layercheck::reference {
namespace {

/// Quantizes one block in place. False if kernels may make anything of it.
bool quantize_block(std::span<float> block, int64_t first, bool has_f16_scale, std::vector<ActivationDoubt>& doubts) {
  // A division, a reciprocal and a product, each of which a GPU may get wrong by a few roundoffs.
  constexpr double kSlack = 8 * kUnitRoundoff;
  if (!std::ranges::all_of(block, [](float value) { return std::isfinite(value); })) return false;
  const double step = std::abs(std::ranges::max(block, {}, [](float value) { return std::abs(value); })) / 127.0;
  if (step == 0) return true;
  const auto stored = [&](double scale) { return has_f16_scale ? round_to(DType::f16, scale) : scale; };
  if (std::isinf(stored(step * (1 + kSlack)))) return false;
  const double scale = stored(step);
  const double other_scale =
      stored(step * (1 - kSlack)) != scale ? stored(step * (1 - kSlack)) : stored(step * (1 + kSlack));
  for (int64_t i = 0; i < std::ssize(block); ++i) {
    const double steps = block[i] / step;
    const double code = std::nearbyint(steps);
    block[i] = static_cast<float>(code * scale);
    if (step < kLeastNormal) {  // Its reciprocal may overflow, and then any code can come out.
      doubts.insert(doubts.end(), {{first + i, 256 * scale}, {first + i, -256 * scale}});
    } else if (0.5 - std::abs(steps - code) <= kSlack * std::abs(steps)) {
      doubts.push_back({first + i, std::copysign(std::max(scale, other_scale), steps - code)});
    }
    if (has_f16_scale && other_scale != scale) doubts.push_back({first + i, code * (other_scale - scale)});
  }
  return true;
}

}  // namespace

std::optional<std::vector<ActivationDoubt>> quantize_row(std::span<float> row, const ActivationBlocks& blocks) {
  std::vector<ActivationDoubt> doubts;
  for (int64_t first = 0; first < std::ssize(row); first += blocks.size) {
    const std::span<float> block = row.subspan(first, std::min(blocks.size, std::ssize(row) - first));
    if (!quantize_block(block, first, blocks.has_f16_scale, doubts)) return std::nullopt;
  }
  return doubts;
}

}  // namespace layercheck::reference
