#include "app/explore/traits.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "app/config/field_json.hpp"

namespace layercheck::explore {
namespace {

class TraitList {
 public:
  void add(std::string_view subject, std::string_view fact, int64_t place = 0, int64_t number = 0) {
    const uint64_t state = stable_hash(fact, stable_hash(subject));
    traits_.push_back((state + static_cast<uint64_t>(place)) * 0x9e3779b97f4a7c15 + static_cast<uint64_t>(number));
  }

  void add_number(std::string_view name, int64_t place, int64_t value) {
    if (value < 8) add(name, "is", place, value);
    for (const int64_t bound : {1, 3, 7, 16, 64, 256, 1024, 4096, 32768}) {
      if (value > bound) add(name, "is above", place, bound);
    }
    for (int64_t block = 2; block <= 64; block *= 2) {
      if (value % block != 0) add(name, "is no multiple of", place, block);
    }
  }

  void add_numbers(std::string_view name, std::span<const int64_t> values) {
    add(name, "has the length", 0, std::ssize(values));
    for (int64_t i = 0; i < std::ssize(values); ++i) add_number(name, i, values[i]);
    if (!values.empty()) add_number(name, -1, values.back());
    if (std::adjacent_find(values.begin(), values.end(), std::not_equal_to()) != values.end()) add(name, "is uneven");
  }

  void add_field(const Field& field, int64_t rank) {
    const auto visitor = [&]<class Member>(const Member& member) {
      if constexpr (std::is_same_v<Member, WordMember>) {
        const std::string word = member.get();
        add(field.name, word.substr(0, word.find(':')));
      } else if constexpr (std::is_same_v<Member, std::vector<Shape>*>) {
        add_number(field.name, -2, std::ssize(*member));
        for (const Shape& shape : std::span(*member).first(std::min<std::size_t>(member->size(), 4)))
          add_numbers(field.name, shape);
      } else if constexpr (std::is_same_v<Member, int64_t*>) {
        const int64_t value = field.role == FieldRole::axis && *member < 0 ? *member + rank : *member;
        add_number(field.name, 0, value);
        if (field.role == FieldRole::axis) add(field.name, "is from the back", 0, rank - value);
      } else if constexpr (std::is_same_v<Member, bool*> || std::is_same_v<Member, float*>) {
        add(field.name, *member == 0 ? "is 0" : *member == 1 ? "is 1" : "is another number");
      } else {
        add_numbers(field.name, *member);
      }
    };
    std::visit(visitor, field.member);
  }

  void add_quantization(const Case& item) {
    const QuantChoice* first = nullptr;
    for (const Operand& value : item.graph.values) {
      if (!is_asymmetric8(value.desc.dtype)) continue;
      const auto found = item.quant.find(value.name);
      const QuantChoice none;
      const QuantChoice& choice = found == item.quant.end() ? none : found->second;
      const int32_t middle = middle_of(value.desc.dtype);
      add(value.name, choice.per_channel ? "has scales" : "has one scale");
      if (!choice.is_symmetric && choice.zero_point != middle) add(value.name, "is off centre");
      if (!choice.scales.empty()) add(value.name, "has a scale near", 0, std::ilogb(choice.scales.front()) / 4);
      if (found != item.quant.end()) add(value.name, "has a chosen quantization");
      if (first == nullptr && found != item.quant.end()) first = &choice;
      if (first == nullptr || first->scales != choice.scales || first->zero_point != choice.zero_point)
        add("quantizations", "differ");
    }
  }

  std::vector<uint64_t> sorted() && {
    std::sort(traits_.begin(), traits_.end());
    traits_.erase(std::unique(traits_.begin(), traits_.end()), traits_.end());
    return std::move(traits_);
  }

 private:
  std::vector<uint64_t> traits_;
};

}  // namespace

std::vector<uint64_t> support_traits(const Case& item) {
  TraitList traits;
  Network network = item.network;
  for (const Field& field : network.fields()) traits.add_field(field, item.problem().input().rank());
  traits.add("dtype", to_string(item.dtype));
  traits.add("layout", layout_names()[static_cast<std::size_t>(item.layout)]);
  if (item.tensor_padding != Sides{}) traits.add("tensors", "are padded");
  traits.add("dst", item.in_place ? "is in place" : "lies apart");
  for (const auto& [name, format] : item.formats)
    traits.add(name, "has its own format", 0, static_cast<int64_t>(format));
  if (!item.formats.empty()) traits.add("formats", "are mixed");
  for (const auto& entry : item.offsets) traits.add(entry.first, "has an offset");
  for (const Operand& value : item.graph.values) {
    if (!item.formats.contains(value.name)) traits.add(value.name, "has its usual format");
    if (value.desc.elements() == 0) traits.add("an operand", "is empty");
    if (value.desc.own_strides.empty()) continue;
    traits.add(value.name, "has strides");
    if (value.desc.own_strides[value.desc.memory_order().back()] != 1) traits.add(value.name, "is scattered");
    if (value.desc.may_overlap()) traits.add(value.name, "repeats");
  }
  traits.add_quantization(item);
  return std::move(traits).sorted();
}

int64_t longest_axis(const Case& item) {
  int64_t longest = 0;
  for (const Operand& value : item.graph.values) longest = std::max(longest, std::ranges::max(value.desc.shape));
  return longest;
}

Words options_of(const Case& item) {
  Words options;
  const auto add_changed = [&](const std::vector<Field>& fields, const std::vector<Field>& defaults) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Field& field = fields[i];
      const auto* word = std::get_if<WordMember>(&field.member);
      if (field.gives_shapes() || field.role == FieldRole::code || field.role == FieldRole::axis ||
          (field.required && word == nullptr))
        continue;
      if (!field.required && field_value(field) == field_value(defaults[i])) continue;
      options.push_back(std::string(field.name) + (word != nullptr ? "=" + split(word->get(), ':').front() : ""));
    }
  };
  Network network = item.network;
  add_changed(network.fields(), Network::of(network.kind()).fields());
  CommonFields common = item;
  common.fill.reset();
  add_changed(common.fields(), CommonFields().fields());

  if (item.fill || !item.inputs.empty()) options.emplace_back("data");
  if (!item.formats.empty()) options.emplace_back("types");
  if (!item.offsets.empty()) options.emplace_back("offsets");
  if (!item.strides.empty()) options.emplace_back("strides");
  if (!item.quant.empty()) options.emplace_back("quant");
  if (item.problem().has_empty_operand()) options.emplace_back("empty");
  for (const int64_t bound : {255, 4095, 65535}) {
    if (longest_axis(item) > bound) options.push_back(fmt::format("axis>{}", bound));
  }
  std::sort(options.begin(), options.end());
  return options;
}

}  // namespace layercheck::explore
