#pragma once

#include "backends/cpu/parallel.hpp"
#include "layers/attention.hpp"

namespace layercheck::cpu {

/// Rows that share a KV head. They go by query, then by head, so that neighbours see nearly the same keys.
struct RowBlock {
  int64_t sequence;
  int64_t kv_head;
  Range heads;
  Range queries;

  int64_t rows() const { return heads.count * queries.count; }
};

/// Cuts an attention into tasks: blocks of rows, and where one block holds all rows of a KV head, parts of their keys.
/// The cuts follow from one sequence alone, so that neither the threads nor the batch change a bit of the result.
class AttentionBlocks {
 public:
  static constexpr int64_t kMostRows = 512;

  AttentionBlocks() = default;
  /// Blocks are of whole panels where that is possible.
  AttentionBlocks(const Attention& layer, int64_t panel_rows);

  int64_t count() const { return batch_ * kv_heads_ * head_blocks_ * query_blocks_; }
  int64_t parts() const { return parts_; }
  int64_t most_rows() const { return block_heads_ * block_queries_; }
  RowBlock block(int64_t number) const;

 private:
  int64_t batch_ = 0;
  int64_t kv_heads_ = 1;
  int64_t group_ = 1;
  int64_t queries_ = 0;
  int64_t block_heads_ = 1;
  int64_t block_queries_ = 1;
  int64_t head_blocks_ = 1;  ///< Of one KV head, as is the next.
  int64_t query_blocks_ = 1;
  int64_t parts_ = 1;
};

}  // namespace layercheck::cpu
