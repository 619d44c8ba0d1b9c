#include "backends/cpu/layers/attention_blocks.hpp"

#include <numeric>

namespace layercheck::cpu {
namespace {

/// What the threads get to share, where there is that much work.
constexpr int64_t kTasksOfSequence = 8;

int64_t rows_of_attention_block(const Attention& layer, int64_t panel_rows) {
  constexpr int64_t kBlockFloats = 64 << 10;  // Of the queries and sums, which stay in the second cache.
  constexpr int64_t kFewestRows = 96;         // Fewer would not repay the staging of their keys.
  const int64_t shared = ceil_div(layer.group() * layer.queries, ceil_div(kTasksOfSequence, layer.kv_heads));
  const int64_t cached = ceil_div(kBlockFloats, layer.head_size + layer.value_size);
  return round_up(std::min({std::max(shared, kFewestRows), cached, AttentionBlocks::kMostRows}), panel_rows);
}

int64_t parts_of_keys(const Attention& layer) {
  constexpr int64_t kFewestKeys = 256;
  constexpr int64_t kUsualKeys = 2048;
  constexpr int64_t kMostParts = 64;
  const int64_t reach = layer.window > 0 ? std::min(layer.keys, layer.window) : layer.keys;
  const int64_t shared = std::min(ceil_div(kTasksOfSequence, layer.kv_heads), reach / kFewestKeys);
  const int64_t parts = std::clamp<int64_t>(std::max(shared, ceil_div(reach, kUsualKeys)), 1, kMostParts);
  return reach < 2 * kFewestKeys ? parts : round_up(parts, layer.kv_heads % 2 + 1);  // An even number of tasks.
}

}  // namespace

AttentionBlocks::AttentionBlocks(const Attention& layer, int64_t panel_rows)
    : batch_(layer.batch), kv_heads_(layer.kv_heads), group_(layer.group()), queries_(layer.queries) {
  const int64_t rows = rows_of_attention_block(layer, panel_rows);
  head_blocks_ = ceil_div(group_, rows);
  block_heads_ = ceil_div(group_, head_blocks_);
  const int64_t most = rows / block_heads_;
  block_queries_ = std::max<int64_t>(queries_, 1);
  if (queries_ > most) {
    const int64_t of_whole_panels = panel_rows / std::gcd(panel_rows, block_heads_);
    const int64_t unit = of_whole_panels <= most ? of_whole_panels : 1;
    block_queries_ = round_up(ceil_div(queries_, ceil_div(queries_, most / unit * unit)), unit);
  }
  query_blocks_ = ceil_div(queries_, block_queries_);
  parts_ = head_blocks_ * query_blocks_ > 1 ? 1 : parts_of_keys(layer);
}

RowBlock AttentionBlocks::block(int64_t number) const {
  // Early and late queries take turns, since a causal mask gives the late ones more keys.
  const int64_t turn = number % query_blocks_;
  const int64_t query = (turn % 2 == 0 ? turn / 2 : query_blocks_ - 1 - turn / 2) * block_queries_;
  const int64_t member = number / query_blocks_ % head_blocks_ * block_heads_;
  const int64_t cache_head = number / query_blocks_ / head_blocks_;
  const int64_t kv_head = cache_head % kv_heads_;
  return {cache_head / kv_heads_,
          kv_head,
          {kv_head * group_ + member, std::min(block_heads_, group_ - member)},
          {query, std::min(block_queries_, queries_ - query)}};
}

}  // namespace layercheck::cpu
