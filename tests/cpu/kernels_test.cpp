// What holds for every kernel of the CPU backend.

#include <thread>

#include "backends/cpu/cpu_backend.hpp"
#include "layers/convolution.hpp"
#include "layers/fully_connected.hpp"
#include "layers/network.hpp"
#include "tests/cpu/layer_checks.hpp"

namespace layercheck::cpu_test {
namespace {

class EveryCpuLayer : public testing::TestWithParam<int> {};

TEST_P(EveryCpuLayer, MatchesTheReferenceOnRandomProblems) {
  const LayerInfo& kind = *all_layers()[GetParam()];
  const uint64_t count = kind.name == "convolution" ? 200 : 60;
  const auto backend = cpu::make_backend(cpu::instruction_sets().front(), {});
  for (uint64_t seed = first_seed(); seed < first_seed() + count; ++seed) {
    const Setting setting = sometimes_mixed(random_setting(kind, seed), *backend, seed);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, describe(setting)));
    Problem problem = setting.problem();
    check_against_reference(problem, random_inputs(problem, seed));
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, EveryCpuLayer, testing::Range(0, static_cast<int>(all_layers().size())),
                         [](const testing::TestParamInfo<int>& info) {
                           return std::string(all_layers()[info.param]->name);
                         });

/// The same problem with another batch size.
Problem with_batch(Setting setting, const Problem& original, int64_t batch) {
  Shape shape = original.input().shape;
  shape[0] = batch;
  setting.layer = setting.layer->clone();
  set_input_shapes(*setting.layer, {shape});
  Problem problem = setting.problem();
  for (std::size_t i = 0; i < problem.input_count(); ++i) problem.operands[i].desc.quant = original.input(i).quant;
  return problem;
}

TEST(CpuKernels, ReconfigureKeepsTheWeightsAndNeedsNoMoreWorkspaceForLess) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Setting setting = random_setting(seed % 2 == 0 ? Convolution::description() : FullyConnected::description(), seed);
    setting.dtype = is_float(setting.dtype) ? setting.dtype : DType::f16;
    SCOPED_TRACE(describe(setting));
    Problem first = setting.problem();
    if (first.input().rank() == 1) continue;
    const auto kernel = prepare(cpu::instruction_sets().front(), 2, first, random_inputs(first, seed));
    int64_t workspace = INT64_MAX;
    for (const int64_t batch : {5, 4, 1}) {
      const Problem problem = with_batch(setting, first, batch);
      ASSERT_TRUE(kernel->reconfigure(problem));
      EXPECT_LE(kernel->workspace_bytes(), workspace);
      workspace = kernel->workspace_bytes();
      Problem copy = problem;
      const std::vector<Tensor> inputs = random_inputs(copy, seed);
      const reference::Question question{problem, inputs};
      const reference::Answer answer = reference::answers(question).front();
      EXPECT_TRUE(is_within(run_once(*kernel, problem, inputs), answer.values,
                            answer.budget(question, kernel->declarations())));
    }
  }
}

TEST(CpuKernels, SeveralThreadsMayRunOneKernel) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Problem problem = random_setting(Convolution::description(), seed).problem();
    const std::vector<Tensor> inputs = random_inputs(problem, seed);
    const auto kernel = prepare(cpu::instruction_sets().front(), 2, problem, inputs);
    const KernelRun first(*kernel, problem, inputs);
    const KernelRun second(*kernel, problem, inputs);
    std::thread other([&] { second.run(); });
    first.run();
    other.join();
    const Tensor alone = run_once(*kernel, problem, inputs);
    EXPECT_TRUE(same_bits(first.output(), alone) && same_bits(second.output(), alone));
  }
}

}  // namespace
}  // namespace layercheck::cpu_test
