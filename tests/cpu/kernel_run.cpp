#include "tests/cpu/kernel_run.hpp"

#include <algorithm>
#include <cmath>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/host/host_buffer.hpp"

namespace layercheck::cpu_test {
namespace {

Tensor poisoned(const TensorDesc& desc) {
  Tensor tensor = Tensor::zeros(desc);
  std::fill(tensor.bytes().begin(), tensor.bytes().end(), std::byte{0xff});
  return tensor;
}

Tensor laid_out(const Tensor& logical, const TensorDesc& desc) {
  Tensor tensor = poisoned(desc);
  copy_elements(logical, tensor);
  return tensor;
}

}  // namespace

std::unique_ptr<Kernel> prepare(Backend& backend, const Problem& problem, const std::vector<Tensor>& inputs) {
  return backend.prepare(problem, {problem, inputs});
}

std::unique_ptr<Kernel> prepare(const std::string& instruction_set, int threads, const Problem& problem,
                                const std::vector<Tensor>& inputs) {
  return prepare(*cpu::make_backend(instruction_set, {.threads = threads}), problem, inputs);
}

KernelRun::KernelRun(const Kernel& kernel, const Problem& problem, const std::vector<Tensor>& inputs, Guard guard,
                     Device* device)
    : kernel_(kernel), device_(device), problem_(problem), arguments_(problem) {
  for (std::size_t i = 0; i < problem.operands.size(); ++i) {
    const Operand& operand = problem.operands[i];
    if (operand.role == Role::constant) continue;
    arguments_.operands[i] =
        add_buffer(operand.role == Role::input ? laid_out(inputs[i], operand.desc) : poisoned(operand.desc), guard);
  }
  if (kernel.workspace_bytes() > 0)
    arguments_.workspace = add_buffer(poisoned({{kernel.workspace_bytes()}, DType::qasymm8}), guard);
}

Buffer* KernelRun::add_buffer(const Tensor& contents, Guard guard) {
  const int64_t bytes = std::ssize(contents.bytes());
  buffers_.push_back(device_ != nullptr ? device_->allocate(bytes, guard, "test")
                                        : allocate_host_buffer(bytes, guard, "test"));
  buffers_.back()->write(contents.bytes());
  return buffers_.back().get();
}

Tensor KernelRun::output(std::size_t index) const {
  const TensorDesc& desc = problem_.output(index);
  Tensor stored = Tensor::zeros(desc);
  arguments_.output(index)->read(stored.bytes());
  Tensor logical = Tensor::zeros(desc.logical());
  copy_elements(stored, logical);
  EXPECT_TRUE(!desc.is_padded() || same_bits(stored, laid_out(logical, desc))) << "the padding changed";
  return logical;
}

Tensor run_once(const Kernel& kernel, const Problem& problem, const std::vector<Tensor>& inputs, Guard guard) {
  const KernelRun run(kernel, problem, inputs, guard);
  run.run();
  return run.output();
}

bool same_bits(const Tensor& a, const Tensor& b) {
  return std::equal(a.bytes().begin(), a.bytes().end(), b.bytes().begin(), b.bytes().end());
}

testing::AssertionResult is_within(const Tensor& actual, const std::vector<double>& values,
                                   const reference::Budget& budget) {
  const DType dtype = actual.desc().dtype;
  const Quantization& quant = actual.desc().quant;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    double expected = values[i] / quant.scale() + quant.zero_point;
    if (!is_float(dtype)) expected = std::clamp(expected, traits(dtype).lowest, traits(dtype).highest);
    const double got = actual.raw(i);
    const double allowed = (got < expected ? budget[i].below : budget[i].above) / quant.scale() +
                           step_at(dtype, std::max(std::abs(expected), std::abs(got))) / 2 + 0x1p-124;
    const bool close = std::isfinite(got) && std::abs(got - expected) <= allowed;
    if (close || got == round_to(dtype, expected) || (std::isnan(expected) && (std::isnan(got) || !is_float(dtype))) ||
        !budget[i].is_judged())
      continue;
    return testing::AssertionFailure() << fmt::format("element {} is {}, not within {} of {}", i, got, allowed,
                                                      expected);
  }
  return testing::AssertionSuccess();
}

}  // namespace layercheck::cpu_test
