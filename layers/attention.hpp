#pragma once

#include "layers/abilities.hpp"
#include "layers/layer.hpp"

namespace layercheck {

enum class Causal : uint8_t { none, top_left, bottom_right };
enum class AttentionMask : uint8_t { none, boolean, additive };

/// softmax(mask(softcap(scale * q k'))) v. The inputs are, in this order:
///   q            [batch, heads, queries, head_size]
///   k, v         [batch, kv_heads, keys, head_size or value_size]; paged, [pages(), kv_heads, page_size, the same]
///   mask         [batch, heads, queries, keys], if there is one
///   lengths      [batch], if ragged
///   block_table  [batch, pages_per_sequence()], if paged; -1 may stand for a page that no query sees
struct Attention final : LayerOf<Attention>, ShapedByInputs, PlacedByCuts, SteeredJointly {
  static constexpr std::size_t kQ = 0;
  static constexpr std::size_t kK = 1;
  static constexpr std::size_t kV = 2;
  static constexpr std::size_t kMask = 3;

  int64_t batch = 1;
  int64_t heads = 0;
  int64_t kv_heads = 0;  ///< `resolve` settles it, as it does `value_size` and `scale`.
  int64_t queries = -1;
  int64_t keys = -1;
  int64_t head_size = 0;
  int64_t value_size = 0;
  float scale = 0;
  Causal causal = Causal::none;
  int64_t window = 0;
  float softcap = 0;
  AttentionMask mask = AttentionMask::none;
  bool ragged = false;
  int64_t page_size = 0;

  bool has_mask() const { return mask != AttentionMask::none; }
  bool is_paged() const { return page_size > 0; }
  std::size_t lengths_input() const { return kMask + (has_mask() ? 1 : 0); }
  std::size_t table_input() const { return lengths_input() + (ragged ? 1 : 0); }
  /// The query heads that share a KV head.
  int64_t group() const { return heads / kv_heads; }
  int64_t pages_per_sequence() const { return ceil_div(keys, page_size); }
  /// One is spare, so that a lone page need not be the first.
  int64_t pages() const { return batch * pages_per_sequence() + 1; }
  /// What `causal` and `window` leave to a query, of a sequence with `length` keys. Neither end falls as `query` rises.
  Run visible_keys(int64_t query, int64_t length) const;

  // These two read row-major inputs.
  int64_t length_in(std::span<const Tensor> inputs, int64_t sequence) const;
  /// The row of `k` and `v` that holds a key.
  int64_t cache_row_in(std::span<const Tensor> inputs, int64_t sequence, int64_t kv_head, int64_t key) const;

  static const LayerInfo& description();
  std::vector<Field> fields() override;
  void resolve(DType dtype, uint64_t seed) override;
  std::vector<Operand> operands(DType dtype) const override;
  Words optional_inputs() const override { return {"mask", "lengths", "block_table"}; }
  std::vector<FreeAxis> free_axes() override;
  void draw(Dice& dice, DType dtype) override;
  double flops() const override;
  double reference_work() const override;
  std::function<double(int64_t)> own_fill(const Operand& operand, const Fill& fill, uint64_t seed) const override;
  void poison_unused(std::span<Tensor> inputs) const override;
  std::vector<double> generate(const Operand& operand, uint64_t seed) const override;
  void check(const Operand& operand, const Tensor& data) const override;
  void check_together(const GivenSteering& given) const override;
  Words axis_nouns() const override { return {"sequence", "head", "query", "channel"}; }
  std::vector<Misreading> misreadings() const override;
  void take_input_shapes(const std::vector<Shape>& shapes) override;
  void note_cut(int64_t axis, const Runs& kept) override;

 private:
  /// Over all heads, with every sequence at its full length.
  double visible_pairs() const;

  // Of a part that was cut out of more queries.
  Shape places_of_queries_;
  int64_t uncut_queries_ = 0;
};

}  // namespace layercheck
