#include "app/judge/blocks/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/tasks.hpp"

namespace layercheck {

std::vector<Tensor> Block::take(std::span<const Tensor> whole) const {
  std::vector<Tensor> parts;
  for (std::size_t i = 0; i < whole.size(); ++i) parts.push_back(places.empty() ? whole[i] : places[i].take(whole[i]));
  return parts;
}

Oracle::Oracle(Instance instance, const Coverage& coverage, const BlockLimits& limits)
    : Oracle(std::make_shared<Instance>(std::move(instance)), coverage, limits) {}

Oracle::Oracle(std::shared_ptr<Instance> instance, const Coverage& coverage, const BlockLimits& limits)
    : instance_(std::move(instance)),
      coverage_(coverage),
      limits_(limits),
      plan_(plan_blocks(instance_->problem, coverage, limits)),
      kept_(block_count()) {}

const Oracle& Oracle::suited_to(const Declarations& declared) const {
  if (declared.int8_activations != instance_->int8_activations && problem().mixes_formats) {
    if (!other_ || other_->instance_->int8_activations != declared.int8_activations) {
      Instance modelled = *instance_;
      modelled.int8_activations = declared.int8_activations;
      other_ = std::make_unique<Oracle>(std::move(modelled), coverage_, limits_);
    }
    return *other_;
  }
  const Pair& tile = declared.winograd_tile;
  if (plan_.cuts.empty() || !declared.uses_winograd() || tile == coverage_.tile ||
      problem().layer->possible_tiles(problem().dtype).empty())
    return *this;
  if (!other_ || other_->coverage_.tile != tile) {
    Coverage coverage = coverage_;
    coverage.tile = tile;
    other_.reset(new Oracle(instance_, coverage, limits_));
  }
  return *other_;
}

void Oracle::set_quantization(std::size_t output, const Quantization& quant) {
  instance_->problem.outputs()[output].desc.quant = quant;
  for (const std::shared_ptr<Block>& block : kept_) {
    if (!block || block->places.empty()) continue;
    block->instance->problem.outputs()[output].desc = block->places[output].take(problem().output(output));
  }
}

std::shared_ptr<const Block> Oracle::block(std::size_t index) const {
  if (kept_[index]) return kept_[index];
  const auto block = std::make_shared<Block>(Block{instance_, {}, {}});
  if (!plan_.cuts.empty()) {
    Part part = Cutter(problem()).part(plan_.cuts[index]);
    block->instance = std::make_shared<Instance>(
        Instance{std::move(part.problem), {}, instance_->random_signs, instance_->int8_activations});
    for (std::size_t i = 0; i < inputs().size(); ++i) {
      Tensor& input = block->instance->inputs.emplace_back(part.places[i].take(inputs()[i]));
      input.set_quantization(block->instance->problem.input(i).quant);
    }
    block->places.assign(part.places.begin() + std::ssize(inputs()), part.places.end());
  }
  block->outputs = Expectation::of_outputs(block->instance);
  if (plan_.keeps_answers) kept_[index] = block;
  return block;
}

Subtensor Oracle::place(std::size_t index, std::size_t output) const {
  if (plan_.cuts.empty()) return Subtensor(problem().output(output).shape);
  return Cutter(problem()).part(plan_.cuts[index]).places[inputs().size() + output];
}

std::shared_ptr<const Block> Oracle::block_holding(std::size_t output, int64_t element) const {
  std::size_t index = 0;
  while (index + 1 < block_count() && !place(index, output).contains(element)) ++index;
  return block(index);
}

void Oracle::for_each_block(const std::function<void(std::size_t)>& action) const {
  if (block_count() == 1) return action(0);
  const double operations =
      coverage_.share * (problem().layer->reference_work() + 100 * static_cast<double>(problem().output().elements()));
  spread_tasks(static_cast<int64_t>(block_count()), operations, action, kBlocksAtOnce);
}

std::vector<double> Oracle::values(std::size_t output) const {
  std::vector<double> whole(problem().output(output).elements(), NAN);
  for_each_block([&](std::size_t index) {
    const std::shared_ptr<const Block> part = block(index);
    place(index, output).for_each_run([&](const Run& run, int64_t at) {
      std::copy_n(&part->outputs[output].values()[at], run.count, &whole[run.first]);
    });
  });
  return whole;
}

Tensor Oracle::rounded_output(std::size_t output) const {
  Tensor whole = Tensor::zeros(problem().output(output).logical());
  const int64_t size = size_of(whole.desc().dtype);
  for_each_block([&](std::size_t index) {
    const Tensor part = block(index)->outputs[output].rounded_output();
    place(index, output).for_each_run([&](const Run& run, int64_t at) {
      std::memcpy(&whole.bytes()[run.first * size], &part.bytes()[at * size], run.count * size);
    });
  });
  return whole;
}

}  // namespace layercheck
