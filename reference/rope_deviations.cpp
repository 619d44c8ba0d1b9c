#include "reference/rope_deviations.hpp"

#include <cmath>
#include <optional>

#include "reference/rope_turns.hpp"

namespace layercheck::reference {
namespace {

/// A rope that strays in the ways that are set.
struct RopeModel {
  double sine_sign = 1;
  int64_t position_offset = 0;
  int64_t row_step = 1;  ///< In positions, as is the next.
  int64_t head_step = 0;
  bool turns_whole_head = false;
  double frequency_size = 0;  ///< What 2i is divided by, if not the size that turns.
  std::optional<DType> position_as{};
  std::optional<DType> frequency_as{};
  std::optional<DType> angle_as{};
  std::optional<DType> turn_as{};
  std::optional<DType> products_as{};
  bool ignores_positions = false;
  bool ignores_batch = false;

  static double stored(std::optional<DType> dtype, double value) { return dtype ? round_to(*dtype, value) : value; }

  std::vector<double> operator()(const Question& question, std::span<const double> /*values*/, const Row& at) const {
    Rope layer = question.problem.as<Rope>();
    if (turns_whole_head) layer.rotary_size = layer.shape[3] / 2 * 2;
    std::vector<double> row(layer.shape[3]);
    question.inputs[0].read_raw(at.first, row);
    const std::vector<Turn> turns = turns_at(question, layer, unravel(at.first, layer.shape));
    for (int64_t pair = 0; pair < layer.pairs(); ++pair) {
      const auto [first, second] = places_of_pair(layer, pair);
      const double cosine = stored(turn_as, turns[pair].cosine);
      const double sine = stored(turn_as, sine_sign * turns[pair].sine);
      const double one = row[first];
      row[first] = stored(products_as, one * cosine) - stored(products_as, row[second] * sine);
      row[second] = stored(products_as, row[second] * cosine) + stored(products_as, one * sine);
    }
    return row;
  }

  std::vector<Turn> turns_at(const Question& question, const Rope& layer, const Shape& place) const {
    std::vector<Turn> turns;
    if (ignores_positions) {
      const int64_t first = place[2] % layer.table_rows * layer.pairs();
      for (int64_t i = first; i < first + layer.pairs(); ++i)
        turns.push_back({question.inputs[2].raw(i), question.inputs[3].raw(i)});
      return turns;
    }
    if (layer.has_tables())
      return turns_from_tables(question, (ignores_batch ? 0 : place[0]) * layer.shape[2] + place[2] * row_step);
    const auto position =
        static_cast<double>(layer.position + position_offset + place[2] * row_step + place[1] * head_step);
    for (const double frequency :
         rope_frequencies(layer, frequency_size > 0 ? frequency_size : static_cast<double>(layer.turned()))) {
      const double angle = stored(angle_as, stored(position_as, position) * stored(frequency_as, frequency));
      turns.push_back({std::cos(angle), std::sin(angle)});
    }
    return turns;
  }
};

}  // namespace

std::vector<Deviation> rope_deviations(const Question& question) {
  const auto& layer = question.problem.as<Rope>();
  std::vector<Deviation> deviations;
  const auto add = [&](std::string phrase, const std::vector<RopeModel>& models, std::string declaration = {}) {
    deviations.push_back(
        {std::move(phrase), std::move(declaration), split_at(layer.shape, 3), {models.begin(), models.end()}});
  };
  add("with the sine's sign flipped, so that pairs turn the other way", {{.sine_sign = -1}});
  add("with every row at the first row's position", {{.row_step = 0}});
  if (layer.has_positions()) add("with each row's number in place of its position", {{.ignores_positions = true}});
  if (layer.has_tables()) {
    add("with the first batch element's angles for all", {{.ignores_batch = true}});
  } else {
    const auto head = static_cast<double>(layer.shape[3]);
    add("with every position one too high", {{.position_offset = 1}});
    add("with every position one too low", {{.position_offset = -1}});
    add("with positions counted along the heads, as in [B, L, H, D]", {{.row_step = 0, .head_step = 1}});
    if (layer.turned() < layer.shape[3]) {
      add("with the whole head turned", {{.turns_whole_head = true}});
      add("with the frequencies of the whole head, not of rotary_size", {{.frequency_size = head}});
    }
    add("with the frequencies theta^(-i / rotary_size)", {{.frequency_size = 2 * static_cast<double>(layer.turned())}});
    for (const DType narrow : {DType::f16, DType::bf16}) {
      const std::string name = to_string(narrow);
      add("with the positions rounded to " + name, {{.position_as = narrow}});
      add("with the frequencies rounded to " + name, {{.frequency_as = narrow}});
      add("with the angles rounded to " + name,
          {{.angle_as = narrow}, {.position_as = narrow, .frequency_as = narrow, .angle_as = narrow}});
    }
  }
  for (const DType narrow : {DType::f16, DType::bf16}) {
    const bool is_own = narrow == question.problem.input().dtype || narrow == question.problem.output().dtype;
    add(fmt::format("with the cosines and sines{} rounded to {}", is_own ? " or their products" : "",
                    to_string(narrow)),
        {{.turn_as = narrow}, {.turn_as = narrow, .products_as = narrow}}, is_own ? "rounded_intermediates" : "");
  }
  return deviations;
}

}  // namespace layercheck::reference
