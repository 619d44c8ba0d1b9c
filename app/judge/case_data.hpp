#pragma once

#include <map>
#include <memory>
#include <optional>

#include "app/judge/data_draw.hpp"
#include "backends/backend.hpp"

namespace layercheck {

/// The two sets of data that one node runs on.
class NodeData {
 public:
  NodeData(const DataDraw& draw, Oracle first) : draw_(draw), first_(std::move(first)) {}

  const Oracle& first() const { return first_; }
  /// New inputs for a kernel that was prepared for the first: the same constants and quantization. It is made when it
  /// is needed, and a costly answer is only sampled.
  const Oracle& second();
  Constants constants() const { return {first_.problem(), first_.inputs()}; }

 private:
  DataDraw draw_;
  Oracle first_;
  std::optional<Oracle> second_;
};

/// The tensors of a graph's values, row-major; null where there is none yet.
using ValueTensors = std::vector<const Tensor*>;

/// A case's data and quantization, made when first needed. The reference alone settles them, so they serve every
/// backend and every case with the same reference_key.
class CaseData {
 public:
  explicit CaseData(Case item, bool samples = false) : item_(std::move(item)), samples_(samples) {}
  CaseData(const CaseData&) = delete;
  CaseData& operator=(const CaseData&) = delete;

  const Case& item() const { return item_; }
  bool samples() const { return samples_; }

  /// The graph of this case or one like it, at any batch size, with the settled quantization.
  Graph settled(Graph graph);
  /// By node.
  std::vector<Constants> constants();
  /// The first node's, in round 0.
  std::shared_ptr<NodeData> own();
  /// The data of a node of a settled graph in some round. `values` has what the earlier nodes read and gave.
  std::shared_ptr<NodeData> of_node(const Graph& graph, std::size_t node, int64_t round, const ValueTensors& values);

 private:
  const std::vector<std::shared_ptr<NodeData>>& nodes();
  Coverage coverage_of(const Problem& problem) const;

  Case item_;
  bool samples_;
  /// In round 0. The later nodes read the reference's own outputs, if their quantization needs them.
  std::vector<std::shared_ptr<NodeData>> nodes_;
};

/// What `dst` of a lone layer should be, held whole.
Expectation expectation_of(const Case& item);

/// By name, for the values whose quantization a case may choose.
std::map<std::string, Quantization> chosen_quantization(const Graph& settled);

}  // namespace layercheck
