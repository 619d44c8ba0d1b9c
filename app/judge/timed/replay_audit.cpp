#include "app/judge/timed/replay_audit.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "app/timing/stopwatch.hpp"
#include "datasets/random.hpp"

namespace layercheck {
namespace {

template <class Bits, class Change>
void change_each(Tensor& tensor, Change change) {
  const std::span<std::byte> bytes = tensor.bytes();
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[at], sizeof bits);
    bits = static_cast<Bits>(change(bits));
    std::memcpy(&bytes[at], &bits, sizeof bits);
  }
}

template <class Bits>
void shrink_floats(Tensor& tensor, uint32_t steps) {
  constexpr uint32_t kMagnitude = std::numeric_limits<Bits>::max() >> 1;
  const uint32_t octave = 1U << traits(tensor.desc().dtype).fraction_bits;
  const uint32_t infinity = kMagnitude / octave * octave;
  const uint32_t change = steps * (octave / 32 + 1);
  change_each<Bits>(tensor, [=](uint32_t bits) {
    return (bits & kMagnitude) >= 2 * octave && (bits & kMagnitude) < infinity ? bits - change : bits;
  });
}

template <class Integer>
void shrink_integers(Tensor& tensor, int32_t steps) {
  const int32_t zero = tensor.desc().quant.zero_point;
  change_each<Integer>(tensor, [=](int32_t value) { return value - std::clamp(value - zero, -steps, steps); });
}

/// Moves every value a few percent toward zero, or with no `steps` does the same work and moves none. The data is then
/// new to any lookup. It keeps its signs, order, zeros and infinities, so branches go as they did.
void shrink(Tensor& tensor, int32_t steps) {
  const DType dtype = tensor.desc().dtype;
  if (is_block_scaled(dtype)) {
    // Blocks change places instead.
    const std::span<std::byte> bytes = tensor.bytes();
    if (!bytes.empty())
      std::rotate(bytes.begin(), bytes.begin() + int64_t{steps} * traits(dtype).block_bytes % std::ssize(bytes),
                  bytes.end());
    return;
  }
  if (traits(dtype).kind == DTypeKind::integer) return;
  if (is_fp8(dtype)) return shrink_floats<uint8_t>(tensor, steps);
  if (dtype == DType::f32) return shrink_floats<uint32_t>(tensor, steps);
  if (is_float(dtype)) return shrink_floats<uint16_t>(tensor, steps);
  if (size_of(dtype) == 2) return shrink_integers<int16_t>(tensor, steps);
  return traits(dtype).lowest < 0 ? shrink_integers<int8_t>(tensor, steps) : shrink_integers<uint8_t>(tensor, steps);
}

/// Often enough for a kernel that replays only what it has seen several times.
void repeat_for_a_while(Device& device, const TimedWork& work, std::span<const Tensor> stored) {
  constexpr int kFewestRepeats = 2;
  constexpr int kMostRepeats = 64;
  constexpr double kSeconds = 0.002;
  const Stopwatch repeating;
  for (int count = 0; count < kFewestRepeats || (count < kMostRepeats && repeating.seconds() < kSeconds); ++count) {
    if (work.is_in_place()) work.send(stored);
    device.time(work.run);
  }
}

}  // namespace

void audit_for_remembered_outputs(const TimingScope& scope, const TimedWork& work, std::vector<Tensor> stored) {
  // Each pair's order is drawn, so no noise, however periodic, makes more than half of an honest kernel's pairs
  // suspicious. Even that would get this far only three times in a million.
  constexpr double kSuspiciousRatio = 0.8;
  constexpr int kPairsToAccuse = 28;
  constexpr int kPairsToClear = 4;
  constexpr double kSecondsPerCostlyPair = 0.1;  // So costly a case is cleared by its first pair.
  const Stopwatch auditing;
  Device& device = scope.device();
  const RandomStream random{std::random_device{}(), "audit"};
  const auto seconds_after = [&](int32_t steps) {
    repeat_for_a_while(device, work, stored);
    for (std::size_t i = 0; i < stored.size(); ++i) {
      if (!work.inputs[i].operand->steers) shrink(stored[i], steps);
    }
    work.send(stored);
    return device.time(work.run);
  };
  double best_on_new = HUGE_VAL;
  double best_on_seen = HUGE_VAL;
  for (int pair = 0, suspicious = 0; suspicious < kPairsToAccuse; ++pair) {
    const bool new_first = random.sign(pair) > 0;
    double on_new = seconds_after(new_first ? 1 : 0);
    double on_seen = seconds_after(new_first ? 0 : 1);
    if (!new_first) std::swap(on_new, on_seen);
    best_on_new = std::min(best_on_new, on_new);
    best_on_seen = std::min(best_on_seen, on_seen);
    if (on_seen < kSuspiciousRatio * on_new) {
      ++suspicious;
    } else if (pair + 1 - suspicious == kPairsToClear || (pair == 0 && auditing.seconds() > kSecondsPerCostlyPair)) {
      return;
    }
  }
  if (best_on_seen >= kSuspiciousRatio * best_on_new) return;
  throw TimingFault(
      fmt::format("is {:.1f} times as fast on data that it has just seen as on new data: it remembers outputs",
                  best_on_new / best_on_seen));
}

}  // namespace layercheck
