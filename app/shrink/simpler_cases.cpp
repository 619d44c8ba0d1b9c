#include "app/shrink/simpler_cases.hpp"

#include "app/shrink/draft.hpp"
#include "layers/chain.hpp"
#include "layers/concatenate.hpp"
#include "layers/registry.hpp"

namespace layercheck {
namespace {

struct DefaultSetter {
  const Field& standard;

  void operator()(const WordMember& member) const { member.set(std::get<WordMember>(standard.member).get()); }
  template <class Value>
  void operator()(Value* member) const {
    *member = *std::get<Value*>(standard.member);
  }
};

/// Takes one axis out of every field that counts axes.
struct AxisRemover {
  std::string_view name;
  int64_t removed;
  int64_t rank;

  void operator()(Shape* member) const {
    if (name == "shape" && !member->empty()) member->erase(member->begin() + removed);
    if (name != "order") return;
    std::erase(*member, removed);
    for (int64_t& axis : *member) axis -= axis > removed ? 1 : 0;
  }
  void operator()(std::vector<Shape>* shapes) const {
    for (Shape& shape : *shapes) shape.erase(shape.begin() + removed);
  }
  void operator()(int64_t* member) const {
    if (name == "axis") *member += *member > removed ? -1 : *member < 0 && *member + rank < removed ? 1 : 0;
  }
  template <class Other>
  void operator()(const Other& /*member*/) const {}
};

class Simplifier {
 public:
  explicit Simplifier(const Case& item) : item_(item) {}

  std::vector<Case> all() && {
    drop_data();
    // A lone kernel is written for one set of options, and would fail on others for a new reason.
    if (item_.opencl_kernel) return std::move(cases_);
    drop_parts();
    reset_layer_options();
    offer([](CaseDraft& draft) { draft.item().dtype = DType::f32; });
    offer([](CaseDraft& draft) { draft.item().layout = Layout::nchw; });
    offer([](CaseDraft& draft) { draft.item().tensor_padding = {}; });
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

  template <class LayerType, class Part>
  void drop_each(std::vector<Part> LayerType::*list) {
    const auto* layer = dynamic_cast<const LayerType*>(item_.problem.layer.get());
    for (auto i = layer == nullptr ? 0 : std::ssize(layer->*list); i-- > 0;) {
      offer([&](CaseDraft& draft) {
        std::vector<Part>& parts = static_cast<LayerType&>(draft.layer()).*list;
        parts.erase(parts.begin() + i);
      });
    }
  }

  void drop_parts() {
    drop_each(&Chain::steps);
    drop_each(&Concatenate::shapes);
  }

  void reset_layer_options() {
    CaseDraft original(item_);
    for (std::size_t part = 0; part < original.layers().size(); ++part) {
      const std::unique_ptr<Layer> fresh = layer_info(original.layers()[part]->kind()).make();
      const std::vector<Field> defaults = fresh->fields();
      for (std::size_t i = 0; i < defaults.size(); ++i) {
        if (defaults[i].required) continue;
        offer([&](CaseDraft& draft) {
          std::visit(DefaultSetter{defaults[i]}, draft.layers()[part]->fields()[i].member);
        });
      }
    }
  }

  void drop_unit_axes() {
    const Shape& shape = item_.problem.input().shape;
    if (shape.size() == 1) return;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] != 1) continue;
      offer([&](CaseDraft& draft) {
        for (const Field& field : draft.layer().fields())
          std::visit(AxisRemover{field.name, axis, std::ssize(shape)}, field.member);
      });
    }
  }

  const Case& item_;
  std::vector<Case> cases_;
};

}  // namespace

std::vector<Case> simpler_cases(const Case& item) {
  return Simplifier(item).all();
}

std::vector<Case> cases_with_a_constant(const Case& item) {
  std::vector<Case> cases;
  for (const Operand& operand : item.problem.inputs) {
    const InputSource source = item.source_of(operand);
    const auto* fill = std::get_if<Fill>(&source);
    if (fill == nullptr || !is_float(operand.desc.dtype) || operand.fill.kind == FillKind::boxes) continue;
    const double last = generate_fill(*fill, operand.desc, operand.role, item.seed, operand.name).back();
    // As a float it prints in half the digits.
    const auto stored = static_cast<float>(round_to(operand.desc.dtype, last));
    cases.emplace_back(item).inputs[operand.name] = parse_fill(fmt::format("constant:{}", stored));
  }
  return cases;
}

}  // namespace layercheck
