#include "tests/cpu/random_problems.hpp"

#include "backends/opencl/opencl_backend.hpp"
#include "reference/reference.hpp"
#include "tests/cpu/kernel_run.hpp"

namespace layercheck::cpu_test {
namespace {

class EveryOpenClLayer : public testing::TestWithParam<int> {};

TEST_P(EveryOpenClLayer, MatchesTheReferenceOnRandomProblems) {
  ASSERT_FALSE(opencl::list_devices().empty()) << opencl::missing_driver_hint();
  const auto backend = opencl::make_backend(opencl::select_device(""), {.settings = {{"opencl.tuning", "none"}}});
  const LayerInfo& kind = *all_layers()[GetParam()];
  // On a GPU nearly every problem compiles a program of its own.
  const uint64_t count = (backend->info().kind == "cpu" ? 30 : 3) * (kind.name == "convolution" ? 3 : 1);
  for (uint64_t seed = first_seed(); seed < first_seed() + count; ++seed) {
    const Setting setting = sometimes_mixed(random_setting(kind, seed), *backend, seed);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, describe(setting)));
    Problem problem = setting.problem();
    const std::vector<Tensor> inputs = random_inputs(problem, seed);
    const reference::Question question{problem, inputs};
    const std::vector<reference::Answer> answers = reference::answers(question);
    calibrate_output(problem, answers.front().values);
    const auto kernel = prepare(*backend, problem, inputs);
    const KernelRun run(*kernel, problem, inputs, Guard::none, &backend->device());
    run.run();
    for (const reference::Answer& answer : answers) {
      EXPECT_TRUE(is_within(run.output(answer.output), answer.values, answer.budget(question, kernel->declarations())))
          << kernel->implementation() << " " << problem.outputs()[answer.output].name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(OpenCl, EveryOpenClLayer, testing::Range(0, static_cast<int>(all_layers().size())),
                         [](const testing::TestParamInfo<int>& info) {
                           return std::string(all_layers()[info.param]->name);
                         });

}  // namespace
}  // namespace layercheck::cpu_test
