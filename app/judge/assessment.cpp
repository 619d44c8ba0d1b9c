#include "app/judge/assessment.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

namespace layercheck {
namespace {

/// Moves the indices of a block's wrong elements to those of the whole output.
void place_mismatches(Comparison& part, const Subtensor& place, Comparison& whole) {
  place.for_each_run([&](const Run& run, int64_t at) {
    for (int64_t i = 0; i < run.count; ++i) {
      if (part.wrong.contains(at + i)) whole.wrong.insert(run.first + i);
    }
  });
  part.wrong = {};
  for (ElementVerdict& verdict : part.worst) verdict.index = place.index_in_whole(verdict.index);
}

/// In the blocks' order, so that the figures do not depend on the threads.
void add_up(const std::vector<Comparison>& parts, const Criterion& criterion, Comparison& whole) {
  double squares = 0;
  double signed_sum = 0;
  for (const Comparison& part : parts) {
    whole.compared += part.compared;
    whole.mismatches += part.mismatches;
    whole.unjudged += part.unjudged;
    whole.max_abs_error = std::max(whole.max_abs_error, part.max_abs_error);
    whole.budget_used = std::max(whole.budget_used, part.budget_used);
    squares += static_cast<double>(part.compared) * part.rms_budget_used * part.rms_budget_used;
    signed_sum += static_cast<double>(part.compared) * part.mean_signed_budget_used;
    for (const ElementVerdict& verdict : part.worst) keep_if_among_worst(whole.worst, verdict);
  }
  const auto count = static_cast<double>(std::max<int64_t>(whole.compared, 1));
  whole.rms_budget_used = std::sqrt(squares / count);
  whole.mean_signed_budget_used = signed_sum / count;
  whole.passed = is_tolerated(criterion, whole.mismatches, whole.compared);
}

/// What any block sees is seen.
Sharpness joined(std::vector<Sharpness> parts) {
  std::ranges::stable_sort(parts, {}, &Sharpness::resolution);
  Sharpness whole = parts[parts.size() / 2];
  whole.loosely_judged = 0;
  for (const Sharpness& part : parts) {
    whole.loosely_judged += part.loosely_judged;
    for (Sharpness::Sight& sight : whole.omissions) {
      sight.is_seen |= std::ranges::any_of(
          part.omissions, [&](const Sharpness::Sight& other) { return other.key == sight.key && other.is_seen; });
    }
  }
  return whole;
}

/// Calls `take(output, its share of the block)`.
template <class Take>
void for_each_output(const Block& block, std::span<const Tensor> outputs, Take take) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (block.places.empty()) {
      take(i, outputs[i]);
    } else {
      take(i, block.places[i].take(outputs[i]));
    }
  }
}

}  // namespace

std::size_t Assessment::telling_output() const {
  const auto failed =
      std::find_if(comparisons.begin(), comparisons.end(), [](const Comparison& each) { return !each.passed; });
  return failed == comparisons.end() ? 0 : failed - comparisons.begin();
}

Assessment assess(const Oracle& any, std::span<const Tensor> outputs, const Criterion& criterion) {
  const Oracle& oracle = any.suited_to(criterion.declared);
  Assessment result;
  for (const Tensor& output : outputs) result.comparisons.push_back({.elements = output.desc().elements()});
  std::vector<std::vector<Comparison>> parts(outputs.size(), std::vector<Comparison>(oracle.block_count()));
  std::vector<Sharpness> sharpness(oracle.block_count());
  std::mutex mutex;
  oracle.for_each_block([&](std::size_t index) {
    const std::shared_ptr<const Block> block = oracle.block(index);
    for_each_output(*block, outputs, [&](std::size_t output, const Tensor& share) {
      Comparison& part = parts[output][index] = compare(block->outputs[output], share, criterion);
      if (part.mismatches == 0) return;
      const std::lock_guard lock(mutex);
      place_mismatches(part, oracle.place(index, output), result.comparisons[output]);
    });
    sharpness[index] = measure_sharpness(block->outputs.front(), criterion);
  });
  for (std::size_t i = 0; i < outputs.size(); ++i) add_up(parts[i], criterion, result.comparisons[i]);
  result.sharpness = joined(std::move(sharpness));
  return result;
}

bool passes(const Oracle& any, std::span<const Tensor> outputs, const Criterion& criterion) {
  const Oracle& oracle = any.suited_to(criterion.declared);
  std::vector<std::atomic<int64_t>> mismatches(outputs.size());
  std::vector<std::atomic<int64_t>> compared(outputs.size());
  std::atomic<bool> is_lost = false;
  oracle.for_each_block([&](std::size_t index) {
    if (is_lost) return;
    const std::shared_ptr<const Block> block = oracle.block(index);
    for_each_output(*block, outputs, [&](std::size_t output, const Tensor& share) {
      compared[output] += share.desc().elements();
      const int64_t so_far = mismatches[output] += count_mismatches(block->outputs[output], share, criterion);
      if (!is_tolerated(criterion, so_far, outputs[output].desc().elements())) is_lost = true;
    });
  });
  for (std::size_t i = 0; i < outputs.size() && !is_lost; ++i)
    is_lost = !is_tolerated(criterion, mismatches[i], compared[i]);
  return !is_lost;
}

}  // namespace layercheck
