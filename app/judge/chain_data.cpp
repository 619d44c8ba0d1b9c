#include "app/judge/chain_data.hpp"

#include "datasets/npy.hpp"

namespace layercheck {
namespace {

std::vector<Tensor> sources_among(const ChainLink& link, const std::vector<Tensor>& tensors) {
  std::vector<Tensor> sources;
  sources.reserve(link.problem.inputs.size());
  for (const std::size_t source : link.sources) sources.push_back(tensors[source]);
  return sources;
}

}  // namespace

ChainData::ChainData(Case item) : item_(std::move(item)) {
  if (item_.quant.contains("dst")) item_.quant[chain().steps.back().name + ".dst"] = item_.quant["dst"];
  std::vector<Tensor> tensors{DataDraw{item_}.input(item_.problem, 0)};
  for (const ChainLink& link : chain().links(chain().shape[0], item_.dtype)) {
    steps_.emplace_back(DataDraw{item_, 0, chain().steps[steps_.size()].name + "."}, link.problem,
                        sources_among(link, tensors));
    tensors.push_back(steps_.back().rounded_output());
  }
}

std::vector<ChainLink> ChainData::links(int64_t batch) const {
  std::vector<ChainLink> result = chain().links(batch, item_.dtype, item_.layout, item_.tensor_padding);
  for (std::size_t step = 0; step < result.size(); ++step)
    result[step].problem = with_quantization_of(result[step].problem, steps_[step].problem());
  return result;
}

std::vector<Constants> ChainData::constants() const {
  std::vector<Constants> result;
  result.reserve(steps_.size());
  for (const Expectation& step : steps_) result.push_back(step.constants());
  return result;
}

Tensor ChainData::input(int64_t batch, int64_t round) const {
  Problem problem = item_.problem;
  problem.inputs[0].desc.shape[0] = batch;
  return DataDraw{item_, round}.input(problem, 0);
}

Expectation ChainData::expect(std::size_t step, const ChainLink& link, const std::vector<Tensor>& tensors) const {
  std::vector<Tensor> inputs = sources_among(link, tensors);
  inputs.insert(inputs.end(), steps_[step].inputs().begin() + std::ssize(inputs), steps_[step].inputs().end());
  return {link.problem, std::move(inputs), steps_[step].has_random_signs()};
}

Case ChainData::step_alone(std::size_t step) const {
  Case alone = item_;
  alone.problem = make_problem(steps_[step].problem().layer, item_.dtype, item_.layout, item_.tensor_padding);
  alone.quant.clear();
  return alone;
}

std::map<std::string, Quantization> ChainData::quantization() const {
  std::map<std::string, Quantization> result;
  if (!is_asymmetric8(item_.dtype)) return result;
  result["src"] = item_.problem.input().quant;
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    const Problem& problem = steps_[step].problem();
    const std::string prefix = chain().steps[step].name + ".";
    if (const int weights = problem.find_input("weights"); weights >= 0)
      result[prefix + "weights"] = problem.input(weights).quant;
    result[step + 1 < steps_.size() ? prefix + "dst" : "dst"] = problem.output.desc.quant;
  }
  return result;
}

void ChainData::dump_inputs(const std::filesystem::path& folder) const {
  std::filesystem::create_directories(folder);
  write_npy(folder / "src.npy", steps_.front().inputs().front());
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    const Problem& problem = steps_[step].problem();
    for (std::size_t i = problem.run_input_count(); i < problem.inputs.size(); ++i) {
      write_npy(folder / fmt::format("{}.{}.npy", chain().steps[step].name, problem.inputs[i].name),
                steps_[step].inputs()[i]);
    }
  }
}

}  // namespace layercheck
