#include "backends/adapting_backend.hpp"

#include <algorithm>

#include "layers/permute.hpp"

namespace layercheck {
namespace {

class NoWork final : public Kernel {
 public:
  std::string implementation() const override { return "nothing"; }
  void run(const Arguments& /*arguments*/) const override {}
};

bool is_empty_factor(const Operand& operand) {
  return operand.fill_role.factor != 0 && operand.desc.elements() == 0;
}

bool is_scattered(const TensorDesc& desc) {
  return !desc.own_strides.empty() && desc.own_strides[desc.memory_order().back()] != 1;
}

bool lie_alike(const Problem& problem) {
  const TensorDesc& first = problem.input();
  return std::ranges::all_of(problem.operands, [&](const Operand& operand) {
    return operand.role == Role::constant ||
           (operand.desc.own_offset == first.own_offset && operand.desc.own_strides == first.own_strides);
  });
}

/// The problem that the kernel really gets.
Problem with_stand_ins(Problem problem, Views views) {
  const bool copies_all = views == Views::alike && !lie_alike(problem);
  if (std::ranges::any_of(problem.operands, is_empty_factor)) {
    const std::shared_ptr<Layer> layer = problem.layer->clone();
    for (const Field& field : layer->fields()) {
      if (!field.may_be_empty) continue;
      if (Shape* const* shape = std::get_if<Shape*>(&field.member)) std::ranges::replace(**shape, 0, 1);
      if (int64_t* const* extent = std::get_if<int64_t*>(&field.member)) **extent = std::max<int64_t>(**extent, 1);
    }
    const std::vector<Operand> longer = layer->operands(problem.dtype);
    for (std::size_t i = 0; i < longer.size(); ++i) {
      TensorDesc& desc = problem.operands[i].desc;
      if (is_empty_factor(problem.operands[i])) desc = {longer[i].desc.shape, desc.dtype, desc.layout, {}, desc.quant};
    }
    problem.layer = layer;
  }
  for (Operand& operand : problem.operands) {
    TensorDesc& desc = operand.desc;
    if (is_scattered(desc) || (copies_all && operand.role != Role::constant))
      desc = {desc.shape, desc.dtype, desc.layout, {}, desc.quant};
  }
  return problem;
}

Tensor real_zeros(const TensorDesc& desc) {
  return Tensor::from_raw(desc, std::vector<double>(desc.elements(), desc.quant.zero_point));
}

Problem copying(const TensorDesc& from, const TensorDesc& to) {
  const auto layer = std::make_shared<Permute>();
  layer->shape = from.shape;
  layer->order = from.logical().memory_order();
  Problem problem = make_problem(layer, {from.dtype});
  problem.operands.front().desc = from;
  problem.operands.back().desc = to;
  return problem;
}

/// Owns its stand-ins, so only one run may go at a time. Only chains need more, and they have no such operands.
class StandInKernel final : public Kernel {
 public:
  StandInKernel(Backend& backend, const Problem& given, const Problem& problem, const Constants& constants)
      : inner_arguments_(given), stand_ins_(given.operands.size()) {
    std::vector<Tensor> inputs;
    for (std::size_t i = 0; i < given.operands.size(); ++i) {
      const Operand& operand = given.operands[i];
      const TensorDesc& desc = problem.operands[i].desc;
      if (operand.role == Role::constant) {
        inputs.push_back(is_empty_factor(operand) ? real_zeros(desc) : constants.at(operand.name));
        continue;
      }
      if (operand.role == Role::input) inputs.emplace_back(desc);
      if (desc == operand.desc) continue;
      stand_ins_[i] = operand.overwrites
                          ? stand_ins_[*operand.overwrites]
                          : backend.device().allocate(desc.storage_bytes(), Guard::none, "a copy of " + operand.name);
      if (is_empty_factor(operand)) {
        stand_ins_[i]->write(real_zeros(desc).bytes());
        continue;
      }
      const Problem copy = operand.role == Role::input ? copying(operand.desc, desc) : copying(desc, operand.desc);
      (operand.role == Role::input ? gathers_ : scatters_)
          .push_back({i, backend.prepare(copy, {copy, {}}), Arguments(copy)});
    }
    inner_ = backend.prepare(problem, {problem, inputs});
  }

  std::string implementation() const override {
    return (gathers_.empty() ? "" : "gather+") + inner_->implementation() + (scatters_.empty() ? "" : "+scatter");
  }
  int64_t workspace_bytes() const override { return inner_->workspace_bytes(); }
  Declarations declarations() const override { return inner_->declarations(); }

  void run(const Arguments& arguments) const override {
    inner_arguments_ = arguments;
    for (std::size_t i = 0; i < stand_ins_.size(); ++i) {
      if (stand_ins_[i]) inner_arguments_.operands[i] = stand_ins_[i].get();
    }
    for (const Copy& gather : gathers_)
      gather.run(arguments.operands[gather.operand], stand_ins_[gather.operand].get());
    inner_->run(inner_arguments_);
    for (const Copy& scatter : scatters_)
      scatter.run(stand_ins_[scatter.operand].get(), arguments.operands[scatter.operand]);
  }

 private:
  struct Copy {
    std::size_t operand;
    std::unique_ptr<Kernel> kernel;
    mutable Arguments arguments;

    void run(Buffer* from, Buffer* to) const {
      arguments.operands = {from, to};
      kernel->run(arguments);
    }
  };

  mutable Arguments inner_arguments_;
  std::vector<std::shared_ptr<Buffer>> stand_ins_;  ///< By operand.
  std::vector<Copy> gathers_;
  std::vector<Copy> scatters_;
  std::unique_ptr<Kernel> inner_;
};

class AdaptingBackend final : public Backend {
 public:
  AdaptingBackend(std::unique_ptr<Backend> backend, Views (*views_of)(const Layer&))
      : backend_(std::move(backend)), views_of_(views_of) {}

  Device& device() override { return backend_->device(); }
  DeviceInfo info() override { return backend_->info(); }
  std::string limit_reason(const Problem& problem) override { return backend_->limit_reason(problem); }
  std::string unsupported_reason(const Problem& problem) override { return backend_->unsupported_reason(problem); }

  std::unique_ptr<Kernel> prepare(const Problem& problem, const Constants& constants) override {
    if (problem.output().elements() == 0) return std::make_unique<NoWork>();
    const Problem adapted = with_stand_ins(problem, views_of_(*problem.layer));
    if (std::ranges::equal(problem.operands, adapted.operands, {}, &Operand::desc, &Operand::desc))
      return backend_->prepare(problem, constants);
    return std::make_unique<StandInKernel>(*backend_, problem, adapted, constants);
  }

 private:
  std::unique_ptr<Backend> backend_;
  Views (*views_of_)(const Layer&);
};

}  // namespace

std::unique_ptr<Backend> adapting(std::unique_ptr<Backend> backend, Views (*views_of)(const Layer&)) {
  return std::make_unique<AdaptingBackend>(std::move(backend), views_of);
}

}  // namespace layercheck
