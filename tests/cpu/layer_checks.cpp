#include "tests/cpu/layer_checks.hpp"

#include "backends/cpu/cpu_backend.hpp"

namespace layercheck::cpu_test {

void check_against_reference(Problem& problem, const std::vector<Tensor>& inputs) {
  const reference::Question question{problem, inputs};
  const std::vector<reference::Answer> answers = reference::answers(question);
  calibrate_output(problem, answers.front().values);
  std::map<std::pair<Words, std::size_t>, reference::Budget> budgets;
  for (const std::string& instruction_set : cpu::instruction_sets()) {
    const auto kernel = prepare(instruction_set, 1, problem, inputs);
    const auto threaded_kernel = prepare(instruction_set, 3, problem, inputs);
    const KernelRun alone(*kernel, problem, inputs);
    const KernelRun threaded(*threaded_kernel, problem, inputs, Guard::before);
    alone.run();
    threaded.run();
    for (const reference::Answer& answer : answers) {
      SCOPED_TRACE(kernel->implementation() + " " + problem.outputs()[answer.output].name);
      reference::Budget& budget = budgets[{kernel->declarations().words(), answer.output}];
      if (budget.empty()) budget = answer.budget(question, kernel->declarations());
      const Tensor output = alone.output(answer.output);
      EXPECT_TRUE(is_within(output, answer.values, budget));
      EXPECT_TRUE(same_bits(output, threaded.output(answer.output)));
    }
  }
}

void check_layer(std::shared_ptr<const Layer> layer, const Storage& storage, const std::string& path) {
  Problem problem = make_problem(std::move(layer), storage);
  const std::vector<Tensor> inputs = random_inputs(problem, 1);
  EXPECT_TRUE(prepare("generic", 1, problem, inputs)->implementation().starts_with(path)) << path;
  check_against_reference(problem, inputs);
}

std::shared_ptr<Convolution> convolution_layer(const Shape& shape, int64_t outputs, const Pair& kernel) {
  auto layer = std::make_shared<Convolution>();
  layer->shape = shape;
  layer->out_channels = outputs;
  layer->kernel = kernel;
  layer->algorithm = Algorithm::gemm;
  return layer;
}

}  // namespace layercheck::cpu_test
