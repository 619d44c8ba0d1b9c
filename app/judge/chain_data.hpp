#pragma once

#include "app/judge/expectation.hpp"
#include "layers/chain.hpp"

namespace layercheck {

/// A chain's weights, inputs and quantization. The reference alone settles them, so they are the same on every backend.
class ChainData {
 public:
  explicit ChainData(Case item);

  const Chain& chain() const { return item_.problem.as<Chain>(); }
  /// With their quantization.
  std::vector<ChainLink> links(int64_t batch) const;
  std::vector<Constants> constants() const;
  /// Round 0 is the case's own data.
  Tensor input(int64_t batch, int64_t round) const;
  /// What `link`, which is step `step`, should make of its sources among `tensors`.
  Expectation expect(std::size_t step, const ChainLink& link, const std::vector<Tensor>& tensors) const;
  /// A case of that step's layer alone, with the layer's own fills and quantization.
  Case step_alone(std::size_t step) const;

  /// By the chain's operand names.
  std::map<std::string, Quantization> quantization() const;
  void dump_inputs(const std::filesystem::path& folder) const;

 private:
  Case item_;
  std::vector<Expectation> steps_;  ///< Each fed with the reference's own outputs.
};

}  // namespace layercheck
