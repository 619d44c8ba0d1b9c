#include "app/shrink/draft.hpp"

#include <algorithm>
#include <set>

#include "app/config/input_files.hpp"

namespace layercheck {
namespace {

struct ExtentCollector {
  std::string name;
  int64_t least;
  std::vector<Extent>& extents;

  void operator()(bool* /*member*/) const {}
  void operator()(float* /*member*/) const {}
  void operator()(const WordMember& /*member*/) const {}
  void operator()(int64_t* member) const {
    if (*member >= least) extents.push_back({name, {member}, least});
  }
  template <class Numbers>
  void operator()(Numbers* members) const {
    for (std::size_t i = 0; i < members->size(); ++i)
      ExtentCollector{fmt::format("{}[{}]", name, i), least, extents}(&(*members)[i]);
  }
  /// Shapes line up at the back. An axis on which several agree, and the rest are 1, is one extent, and also one for
  /// each shape.
  void operator()(std::vector<Shape>* shapes) const {
    std::set<const int64_t*> repeating;
    const int64_t rank = shapes->empty() ? 0 : std::ssize(shapes->front());
    for (int64_t axis = 0; axis < rank; ++axis) {
      Extent shared{fmt::format("axis {} of the {}", axis, name), {}, least};
      std::vector<int64_t*> units;
      for (Shape& shape : *shapes) {
        if (const int64_t own = axis + std::ssize(shape) - rank; own >= 0)
          (shape[own] == 1 ? units : shared.members).push_back(&shape[own]);
      }
      if (shared.members.empty()) std::swap(shared.members, units);
      if (!std::ranges::all_of(shared.members, [&](const int64_t* each) { return *each == shared.value(); })) continue;
      repeating.insert(units.begin(), units.end());
      if (shared.members.size() > 1) extents.push_back(std::move(shared));
    }
    const std::size_t before = extents.size();
    for (std::size_t i = 0; i < shapes->size(); ++i)
      ExtentCollector{fmt::format("{}[{}]", name, i), least, extents}(&(*shapes)[i]);
    for (Extent& extent : std::span(extents).subspan(before))
      extent.is_optional = repeating.contains(extent.members.front());
  }
};

}  // namespace

void collect_extents(const Field& field, const std::string& prefix, std::vector<Extent>& extents) {
  const std::size_t before = extents.size();
  std::visit(ExtentCollector{prefix + std::string(field.name), static_cast<int64_t>(field.min), extents}, field.member);
  for (Extent& extent : std::span(extents).subspan(before))
    extent.is_optional = extent.is_optional || (!field.required && !field.gives_shapes());
}

void add_equal_extents(std::vector<Extent>& extents) {
  std::map<int64_t, std::vector<Extent>> by_value;
  for (const Extent& extent : extents) by_value[extent.value()].push_back(extent);
  for (const auto& entry : by_value) {
    if (entry.first < 2 || entry.second.size() < 2) continue;
    Extent together{"", {}, 1};
    for (const Extent& extent : entry.second)
      together.members.insert(together.members.end(), extent.members.begin(), extent.members.end());
    extents.push_back(std::move(together));
  }
}

void copy_value(const Field& from, const Field& to) {
  const auto copy = [&]<class Member>(const Member& member) {
    if constexpr (std::is_same_v<Member, WordMember>) {
      member.set(std::get<Member>(from.member).get());
    } else {
      *member = *std::get<Member>(from.member);
    }
  };
  std::visit(copy, to.member);
}

CaseDraft::CaseDraft(const Case& original) : item_(original) {
  // The shapes that a shorthand stands for can shrink one by one.
  for (const Field& field : item_.network.fields()) {
    if (field.role != FieldRole::shorthand) continue;
    if (Shape* const* shape = std::get_if<Shape*>(&field.member)) (*shape)->clear();
    if (int64_t* const* number = std::get_if<int64_t*>(&field.member)) **number = 0;
  }
}

std::vector<std::vector<Field>> CaseDraft::fields_of(Network& network) {
  std::vector<std::vector<Field>> lists{network.fields()};
  if (!network.chain) return lists;
  for (const Step& step : network.steps) lists.push_back(step.layer->fields());
  return lists;
}

std::vector<Extent> CaseDraft::extents() {
  std::vector<Extent> extents;
  const auto collect = [&](const Field& field, const std::string& prefix) {
    if (field.min >= 0 && field.role != FieldRole::code) collect_extents(field, prefix, extents);
  };
  const std::vector<std::vector<Field>> lists = fields_of(item_.network);
  for (std::size_t i = 0; i < lists.size(); ++i) {
    for (const Field& field : lists[i]) collect(field, i == 0 ? "" : fmt::format("step {}'s ", i));
  }
  for (const Field& field : item_.fields()) collect(field, "");
  add_equal_extents(extents);
  return extents;
}

std::optional<Case> CaseDraft::finish() try {
  const Graph original = std::move(item_.graph);
  item_.resolve();
  std::erase_if(item_.inputs, [&](const auto& entry) { return item_.graph.find(entry.first) == nullptr; });
  for (const auto& [name, source] : item_.inputs) {
    const TensorDesc& before = original.find(name)->desc;
    const TensorDesc& after = item_.graph.find(name)->desc;
    if (!std::holds_alternative<Fill>(source) && (after.shape != before.shape || after.dtype != before.dtype))
      return {};
  }
  std::erase_if(item_.quant, [&](const auto& entry) {
    const Operand* value = item_.graph.find(entry.first);
    return value == nullptr || !takes_quantization(value->desc.dtype);
  });
  check_steering(item_);
  return std::move(item_);
} catch (const InputError&) {
  return {};
}

std::optional<Case> with_extent(const Case& item, std::size_t extent, int64_t value) {
  CaseDraft draft(item);
  const std::vector<Extent> extents = draft.extents();
  for (int64_t* member : extents[extent].members) *member = value;
  return draft.finish();
}

}  // namespace layercheck
