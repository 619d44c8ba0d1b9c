#include "app/shrink/simpler_cases.hpp"

#include "app/shrink/draft.hpp"

namespace layercheck {
namespace {

/// Takes one axis out of every field that counts axes.
struct AxisRemover {
  FieldRole role;
  int64_t removed;
  int64_t rank;

  void operator()(Shape* member) const {
    if (role == FieldRole::shape && !member->empty()) member->erase(member->begin() + removed);
    if (role != FieldRole::permutation && role != FieldRole::axis) return;
    std::erase(*member, removed);
    for (int64_t& axis : *member) axis -= axis > removed ? 1 : 0;
  }
  void operator()(std::vector<Shape>* shapes) const {
    for (Shape& shape : *shapes) {
      const int64_t own = removed + std::ssize(shape) - rank;  // Shapes line up at the back.
      if (own >= 0 && shape.size() > 1) shape.erase(shape.begin() + own);
    }
  }
  void operator()(int64_t* member) const {
    if (role == FieldRole::axis) *member += *member > removed ? -1 : *member < 0 && *member + rank < removed ? 1 : 0;
  }
  template <class Other>
  void operator()(const Other& /*member*/) const {}
};

class Simplifier {
 public:
  explicit Simplifier(const Case& item) : item_(item), original_(item.network) {}

  std::vector<Case> all() && {
    drop_data();
    // A lone kernel is written for one set of options, and would fail on others for a new reason.
    if (item_.opencl_kernel) return std::move(cases_);
    drop_parts();
    reset_layer_options();
    for (const auto& entry : item_.formats) offer([&](CaseDraft& draft) { draft.item().formats.erase(entry.first); });
    offer([](CaseDraft& draft) { draft.item().dtype = DType::f32; });
    offer([](CaseDraft& draft) { draft.item().layout = Layout::nchw; });
    offer([](CaseDraft& draft) { draft.item().tensor_padding = {}; });
    offer([](CaseDraft& draft) { draft.item().in_place = false; });
    for (const auto& entry : item_.offsets) offer([&](CaseDraft& draft) { draft.item().offsets.erase(entry.first); });
    for (const auto& entry : item_.strides) offer([&](CaseDraft& draft) { draft.item().strides.erase(entry.first); });
    drop_unit_axes();
    return std::move(cases_);
  }

 private:
  void offer(const std::function<void(CaseDraft&)>& change) {
    CaseDraft draft(item_);
    change(draft);
    if (std::optional<Case> changed = draft.finish()) cases_.push_back(std::move(*changed));
  }

  void drop_data() {
    for (const auto& entry : item_.inputs) offer([&](CaseDraft& draft) { draft.item().inputs.erase(entry.first); });
    for (const auto& entry : item_.quant) offer([&](CaseDraft& draft) { draft.item().quant.erase(entry.first); });
    offer([](CaseDraft& draft) { draft.item().fill.reset(); });
    offer([](CaseDraft& draft) { draft.item().seed = CommonFields().seed; });
  }

  /// `list_of(network)` gives a list whose entries may each be dropped.
  template <class ListOf>
  void drop_each(ListOf list_of) {
    for (auto i = std::ssize(list_of(original_)); i-- > 0;) {
      offer([&](CaseDraft& draft) {
        auto& list = list_of(draft.item().network);
        list.erase(list.begin() + i);
      });
    }
  }

  void drop_parts() {
    if (original_.chain) drop_each([](Network & network) -> auto& { return network.steps; });
    const std::vector<Field> fields = original_.fields();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!std::holds_alternative<std::vector<Shape>*>(fields[i].member)) continue;
      drop_each([i](Network & network) -> auto& { return *std::get<std::vector<Shape>*>(network.fields()[i].member); });
    }
  }

  void reset_layer_options() {
    Network fresh = Network::of(original_.kind());
    for (std::size_t i = 0; fresh.chain && i < original_.steps.size(); ++i)
      fresh.steps.emplace_back(original_.steps[i].layer->info().make());
    const std::vector<std::vector<Field>> defaults = CaseDraft::fields_of(fresh);
    for (std::size_t list = 0; list < defaults.size(); ++list) {
      for (std::size_t i = 0; i < defaults[list].size(); ++i) {
        if (defaults[list][i].required) continue;
        offer([&](CaseDraft& draft) {
          copy_value(defaults[list][i], CaseDraft::fields_of(draft.item().network)[list][i]);
        });
      }
    }
  }

  void drop_unit_axes() {
    const Shape& shape = item_.graph.values.front().desc.shape;
    if (shape.size() == 1) return;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] != 1) continue;
      offer([&](CaseDraft& draft) {
        for (const Field& field : draft.item().network.fields())
          std::visit(AxisRemover{field.role, axis, std::ssize(shape)}, field.member);
      });
    }
  }

  const Case& item_;
  Network original_;
  std::vector<Case> cases_;
};

}  // namespace

std::vector<Case> simpler_cases(const Case& item) {
  return Simplifier(item).all();
}

std::vector<Case> cases_with_a_constant(const Case& item) {
  std::vector<Case> cases;
  for (const Operand& operand : item.graph.values) {
    if (operand.role == Role::output) continue;
    const InputSource source = item.source_of(operand);
    const auto* fill = std::get_if<Fill>(&source);
    if (fill == nullptr || !is_float(operand.desc.dtype) || operand.steers || operand.desc.elements() == 0) continue;
    const int64_t index = operand.desc.elements() - 1;
    const Node& node = item.graph.first_user(operand);
    const auto position = std::ranges::find(node.values, &operand - item.graph.values.data()) - node.values.begin();
    const auto own_fill = node.problem.layer->own_fill(node.problem.operands[position], *fill, item.seed);
    double last = own_fill ? own_fill(index) : 0;
    if (!own_fill) generate_fill(*fill, operand.desc, operand.fill_role, item.seed, operand.name, index, {&last, 1});
    // As a float it prints in half the digits.
    const auto stored = static_cast<float>(round_to(operand.desc.dtype, last));
    cases.emplace_back(item).inputs[operand.name] = parse_fill(fmt::format("constant:{}", stored));
  }
  return cases;
}

}  // namespace layercheck
