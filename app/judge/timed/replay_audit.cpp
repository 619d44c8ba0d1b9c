#include "app/judge/timed/replay_audit.hpp"

#include <cstring>

#include "app/timing/stopwatch.hpp"
#include "datasets/random.hpp"

namespace layercheck {
namespace {

/// Flips the lowest bit of about half the elements, or does the same work and flips none. That makes the data new to a
/// lookup, and leaves it as it was to branch predictors and to arithmetic whose time depends on the values.
void stir(Tensor& tensor, const RandomStream& random, bool flips) {
  const int64_t size = size_of(tensor.desc().dtype);
  uint64_t lowest_bits = 0;
  for (int64_t byte = 0; flips && byte < 8; byte += size) lowest_bits |= uint64_t{1} << 8 * byte;
  const std::span<std::byte> bytes = tensor.bytes();
  const std::size_t words = bytes.size() / 8;
  const auto stir_word = [&](std::size_t index, std::size_t length) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + 8 * index, length);
    word ^= random.bits(index) & lowest_bits;
    std::memcpy(bytes.data() + 8 * index, &word, length);
  };
  for (std::size_t index = 0; index < words; ++index) stir_word(index, 8);
  stir_word(words, bytes.size() % 8);
}

}  // namespace

void audit_for_remembered_outputs(const TimingScope& scope, const TimedWork& work, std::vector<Tensor> stored) {
  // Were noise to make a third of an honest kernel's pairs suspicious, it would be accused once in a million cases.
  constexpr double kSuspiciousRatio = 0.8;
  constexpr int kPairsToAccuse = 18;
  constexpr int kPairsToClear = 4;
  constexpr double kSecondsPerCostlyPair = 0.1;  // Interrupts are small beside so much data, so one pair clears it.
  const Stopwatch auditing;
  Device& device = scope.device();
  double new_total = 0;
  double seen_total = 0;
  for (int pair = 0, suspicious = 0; suspicious < kPairsToAccuse; ++pair) {
    const RandomStream random(pair, "audit");
    const auto seconds_on = [&](bool new_data) {
      for (std::size_t i = 0; i < stored.size(); ++i)
        stir(stored[i], random, new_data && work.inputs[i].operand->fill.kind != FillKind::boxes);
      work.send(stored);
      return device.time(work.run);
    };
    // Keeps out of step with a kernel whose every other run is slower.
    if (pair > 0 && random.sign(-1) > 0) seconds_on(false);
    const double on_new = seconds_on(true);
    const double on_seen = seconds_on(false);
    if (on_seen < kSuspiciousRatio * on_new) {
      ++suspicious;
      new_total += on_new;
      seen_total += on_seen;
    } else if (pair + 1 - suspicious == kPairsToClear ||
               (suspicious == 0 && auditing.seconds() > kSecondsPerCostlyPair)) {
      return;
    }
  }
  throw TimingFault(
      fmt::format("is {:.1f} times as fast on data that it has just seen as on new data: it remembers outputs",
                  new_total / seen_total));
}

}  // namespace layercheck
