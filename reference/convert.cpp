#include "layers/convert.hpp"

#include <cmath>

#include "reference/layers.hpp"
#include "reference/moved_values.hpp"

namespace layercheck::reference {
namespace {

/// `cast` gives the number that a faulty kernel stores for a real value.
Deviation wrong_cast(const Question& question, std::string phrase, double (*cast)(const DTypeTraits&, double)) {
  const Deviation::Model model = [cast](const Question& asked, std::span<const double> /*truth*/, const Row& /*row*/) {
    const DTypeTraits& type = traits(asked.problem.output().dtype);
    std::vector<double> values = asked.inputs[0].real_values();
    for (double& value : values) value = std::isfinite(value) ? cast(type, value) : value;
    return values;
  };
  return {std::move(phrase), "", {1, question.problem.output().elements(), 1}, {model}};
}

double truncated_to(const DTypeTraits& type, double value) {
  return round_to(type, std::trunc(value / step_at(type, value)) * step_at(type, value));
}

std::vector<Deviation> cast_deviations(const Question& question) {
  using Type = const DTypeTraits&;
  return {
      wrong_cast(question, "with a cast that truncates", truncated_to),
      wrong_cast(
          question, "with a cast that truncates and saturates",
          [](Type type, double value) { return truncated_to(type, std::clamp(value, type.lowest, type.highest)); }),
      wrong_cast(question, "with ties rounded away from zero, not to even",
                 [](Type type, double value) {
                   return round_to(type, std::round(value / step_at(type, value)) * step_at(type, value));
                 }),
      wrong_cast(question, "with a cast that saturates where it should give an infinity",
                 [](Type type, double value) { return std::clamp(round_to(type, value), type.lowest, type.highest); })};
}

Answer convert(const Question& question) {
  Answer answer = moved_values(question, question.inputs[0].real_values());
  if (answer.moves_data) answer.deviations = cast_deviations;
  return answer;
}

const bool kHasConvert = add_reference<Convert>(convert);

}  // namespace
}  // namespace layercheck::reference
