#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "layers/graph.hpp"

namespace layercheck {

enum class MemoryReuse : uint8_t { none, blob, offset };

/// The fields of a chain itself.
struct Chain {
  static constexpr std::size_t kMaxSteps = 1024;
  static constexpr std::string_view kInputName = "input";

  Shape shape;
  MemoryReuse memory = MemoryReuse::offset;
  int64_t pools = 1;
  Shape batches;

  /// The batch sizes to run in turn, starting with that of `shape`.
  Shape batch_sequence() const;
};

/// A layer with what it reads. A copy has its own layer.
struct Step {
  std::unique_ptr<Layer> layer;  ///< In a chain, without its input shapes.
  std::string name{};
  Words from{};  ///< Empty reads the step before.

  explicit Step(std::unique_ptr<Layer> own) : layer(std::move(own)) {}
  Step(const Step& other) : layer(other.layer->clone()), name(other.name), from(other.from) {}
  Step(Step&&) = default;
  Step& operator=(const Step& other) { return *this = Step(other); }
  Step& operator=(Step&&) = default;
};

/// What a test's key `layer` names, with its settings: one layer alone, or a chain of them in managed memory.
struct Network {
  std::vector<Step> steps;
  std::optional<Chain> chain;

  /// With the default settings. `kind` is one of network_kinds().
  static Network of(const LayerInfo& kind);

  const LayerInfo& kind() const;
  /// Those of the lone layer, or of the chain without its steps. Each entry points into this object.
  std::vector<Field> fields();

  /// Checks the settings, settles those that follow from others, and gives the graph. Throws InputError.
  Graph resolve(const Storage& storage, uint64_t seed);
  /// Of a resolved chain, at one of its batch sizes. Its values are `src`, `<step>.<operand>` and the last `dst`.
  Graph chain_graph(const Storage& storage, int64_t batch) const;
};

/// Every layer, then "chain".
const std::vector<const LayerInfo*>& network_kinds();
const Words& network_names();
/// Throws InputError.
const LayerInfo& find_network_kind(std::string_view name);

/// Gives `layer` the shapes of the values that it reads.
void set_input_shapes(Layer& layer, const std::vector<Shape>& shapes);

}  // namespace layercheck
