#include "app/judge/blocks/block_plan.hpp"

#include <algorithm>

#include "core/cores.hpp"

namespace layercheck {
namespace {

// The reference widens each input, and holds a value, magnitudes and a budget for each output.
constexpr double kBytesPerInput = 12;
constexpr double kBytesPerOutput = 48;

double working_bytes(const Operand& operand) {
  return (operand.role == Role::output ? kBytesPerOutput : kBytesPerInput) *
         static_cast<double>(operand.desc.elements());
}

double working_bytes(const Problem& problem) {
  double bytes = 0;
  for (const Operand& operand : problem.operands) bytes += working_bytes(operand);
  return bytes;
}

/// What stays once the answer is there: the inputs as they are stored.
double kept_bytes(const Operand& operand) {
  return operand.role == Role::output ? working_bytes(operand)
                                      : static_cast<double>(operand.desc.logical().storage_bytes());
}

/// Of a block with that many indices along each axis.
double block_bytes(const Cutter& cutter, const Shape& counts, double (*bytes_of)(const Operand&) = working_bytes) {
  const std::vector<Operand>& operands = cutter.problem().operands;
  double total = 0;
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    double bytes = bytes_of(operands[operand]);
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const Cutter::Axis& axis = cutter.axes()[i];
      const int64_t halo = operands[operand].role == Role::output ? 0 : axis.halo;
      if (axis.operand_axes[operand] != FreeAxis::kWhole)
        bytes *= static_cast<double>(counts[i] + halo) / static_cast<double>(axis.length + halo);
    }
    total += bytes;
  }
  return total;
}

Shape counts_of(const Cut& cut) {
  Shape counts(cut.size());
  std::transform(cut.begin(), cut.end(), counts.begin(), count_of);
  return counts;
}

/// Halves the axis that saves most, while that still saves much: what all blocks share is read again for each.
Shape block_counts(const Cutter& cutter, Shape counts, int64_t limit) {
  constexpr double kLeastSaving = 0.1;
  for (double bytes = block_bytes(cutter, counts); bytes > static_cast<double>(limit);
       bytes = block_bytes(cutter, counts)) {
    Shape best;
    double least = (1 - kLeastSaving) * bytes;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      Shape halved = counts;
      halved[i] = std::min(counts[i], round_up(ceil_div(counts[i], 2), cutter.axes()[i].alignment));
      if (const double less = block_bytes(cutter, halved); less < 0.99 * least) {
        least = less;
        best = std::move(halved);
      }
    }
    if (best.empty()) break;
    counts = std::move(best);
  }
  return counts;
}

/// Pieces of at most `most` indices.
std::vector<Runs> pieces_of(const Runs& runs, int64_t most, bool one_run_each) {
  std::vector<Runs> pieces;
  int64_t room = 0;
  for (Run rest : runs) {
    while (rest.count > 0) {
      if (room == 0 || one_run_each) {
        pieces.emplace_back();
        room = most;
      }
      const int64_t count = std::min(room, rest.count);
      pieces.back().push_back({rest.first, count});
      room -= count;
      rest = {rest.first + count, rest.count - count};
    }
  }
  return pieces;
}

void add_blocks(const Cutter& cutter, const Cut& region, int64_t limit, std::vector<Cut>& cuts) {
  Shape counts = counts_of(region);
  for (std::size_t i = 0; i < region.size(); ++i) {
    if (cutter.axes()[i].is_window) counts[i] = std::ranges::max(region[i], {}, &Run::count).count;
  }
  counts = block_counts(cutter, std::move(counts), limit);

  std::vector<std::vector<Runs>> pieces;
  Shape grid;
  for (std::size_t i = 0; i < region.size(); ++i)
    grid.push_back(std::ssize(pieces.emplace_back(pieces_of(region[i], counts[i], cutter.axes()[i].is_window))));
  for (int64_t block = 0; block < element_count(grid); ++block) {
    const Shape at = unravel(block, grid);
    Cut& cut = cuts.emplace_back();
    for (std::size_t i = 0; i < pieces.size(); ++i) cut.push_back(pieces[i][at[i]]);
  }
}

}  // namespace

BlockPlan plan_blocks(const Problem& problem, const Coverage& coverage, const BlockLimits& limits) {
  if (coverage.share >= 1 && working_bytes(problem) <= static_cast<double>(limits.whole)) return {};
  if (problem.output().elements() == 0) return {};
  const Cutter cutter(problem, coverage.tile);
  BlockPlan plan;
  for (const Cut& region : sampled_regions(cutter, coverage)) {
    add_blocks(cutter, region, limits.block, plan.cuts);
  }
  const auto keeps_all = [](const Runs& runs, const Cutter::Axis& axis) { return count_of(runs) == axis.length; };
  if (std::ranges::equal(plan.cuts.front(), cutter.axes(), keeps_all)) return {};

  double bytes = 0;
  for (const Cut& cut : plan.cuts) bytes += block_bytes(cutter, counts_of(cut), kept_bytes);
  plan.keeps_answers = bytes <= static_cast<double>(limits.kept);
  return plan;
}

int64_t reference_bytes(const Problem& problem) {
  constexpr double kSpare = 1.25;
  const BlockLimits limits;
  const BlockPlan plan = plan_blocks(problem, {}, limits);
  if (plan.cuts.empty()) return static_cast<int64_t>(2 * working_bytes(problem));
  const auto at_once = static_cast<double>(std::min<int64_t>({kBlocksAtOnce, usable_cores(), std::ssize(plan.cuts)}));
  const double working = kSpare * at_once * block_bytes(Cutter(problem), counts_of(plan.cuts.front()));
  return static_cast<int64_t>(working) + (plan.keeps_answers ? 2 * limits.kept : 0);
}

}  // namespace layercheck
