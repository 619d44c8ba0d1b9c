#include "layers/attention.hpp"

#include <cmath>
#include <cstring>
#include <utility>

#include "backends/cpu/kernels/attention.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// A task is a block of the rows that share a KV head. It takes their keys a tile at a time, as floats. Where one block
/// holds all those rows, as in decoding, long sequences are also cut into parts, which a second pass joins.
class AttentionKernel final : public CpuKernel {
 public:
  explicit AttentionKernel(const Target& target) : CpuKernel(target, "attention") {}

  void run(const Arguments& arguments) const override {
    auto* shared = static_cast<float*>(arguments.workspace->handle());
    const auto room_of = [&](int thread) { return shared + shared_floats_ + thread * room_.floats; };
    const auto part_state = [&](int64_t task) { return state_at(shared + task * state_floats_); };
    parallel_for(threads_, blocks_ * parts_, [&](int64_t task, int thread) {
      float* room = room_of(thread);
      const RowBlock block = block_of(task / parts_);
      const State state = parts_ > 1 ? part_state(task) : state_at(room + room_.state);
      attend(arguments, block, task % parts_, room, state);
      if (parts_ == 1) finish(arguments, block, state);
    });
    if (parts_ == 1) return;
    parallel_for(threads_, blocks_, [&](int64_t number, int /*thread*/) {
      const RowBlock block = block_of(number);
      const State whole = part_state(number * parts_);
      for (int64_t part = 1; part < parts_; ++part) join(block, part_state(number * parts_ + part), whole);
      finish(arguments, block, whole);
    });
  }

 private:
  /// Its rows go by head, then by query.
  struct RowBlock {
    int64_t sequence;
    int64_t kv_head;
    Range heads;
    Range queries;

    int64_t rows() const { return heads.count * queries.count; }
  };

  /// See AttentionTile.
  struct State {
    float* peaks;
    float* totals;
    float* sums;
  };

  /// Offsets in a thread's floats.
  struct Room {
    int64_t queries;
    int64_t key_rows;
    int64_t key_columns;
    int64_t values;
    int64_t biases;
    int64_t scores;
    int64_t state;
    int64_t floats;
  };

  static constexpr int64_t kMostRows = 96;
  static constexpr int64_t kMostRowsUntransposed = 8;

  void plan(const Problem& problem) override {
    constexpr int64_t kFewestKeysOfPart = 1024;
    constexpr int64_t kMostParts = 64;
    layer_ = problem.as<Attention>();
    views_.clear();
    for (const Operand& operand : problem.operands) {
      views_.push_back(View::of(operand.desc));
      if (operand.desc.dtype == DType::boolean) views_.back().dtype = DType::qasymm8;
    }
    key_scale_ = problem.input(Attention::kK).quant.scale();
    value_scale_ = problem.input(Attention::kV).quant.scale();
    key_pitch_ = round_up(layer_.head_size, kLineFloats);
    value_pitch_ = round_up(layer_.value_size, kLineFloats);

    block_heads_ = std::min(layer_.group(), kMostRows);
    block_queries_ = std::clamp<int64_t>(layer_.queries, 1, kMostRows / block_heads_);
    head_blocks_ = ceil_div(layer_.group(), block_heads_);
    query_blocks_ = ceil_div(layer_.queries, block_queries_);
    blocks_ = layer_.batch * layer_.kv_heads * head_blocks_ * query_blocks_;
    // The parts follow from one sequence alone, so that neither the threads nor the batch change a bit.
    const int64_t reach = layer_.window > 0 ? std::min(layer_.keys, layer_.window) : layer_.keys;
    parts_ = head_blocks_ * query_blocks_ > 1 ? 1 : std::clamp<int64_t>(reach / kFewestKeysOfPart, 1, kMostParts);
    threads_ = static_cast<int>(
        std::clamp<int64_t>(blocks_ * parts_, 1, useful_threads(max_threads_, layer_.flops() / isa_.lanes)));
    reserve_workspace();
  }

  void reserve_workspace() {
    const int64_t rows = block_heads_ * block_queries_;
    padded_rows_ = round_up(rows, kLineFloats);
    state_floats_ = 2 * padded_rows_ + rows * value_pitch_;
    int64_t floats = 0;
    const auto take = [&floats](int64_t count) { return std::exchange(floats, floats + count); };
    room_ = {.queries = take(rows * key_pitch_),
             .key_rows = take(kAttentionKeys * key_pitch_),
             .key_columns = take(rows > kMostRowsUntransposed ? kAttentionKeys * key_pitch_ : 0),
             .values = take(kAttentionKeys * value_pitch_),
             .biases = take(layer_.has_mask() ? rows * kAttentionKeys : 0),
             .scores = take(rows * kAttentionKeys),
             .state = take(state_floats_),
             .floats = floats};
    shared_floats_ = parts_ > 1 ? blocks_ * parts_ * state_floats_ : 0;
    scratch_.reserve_floats(room_.floats + ceil_div(shared_floats_, threads_));
  }

  State state_at(float* floats) const { return {floats, floats + padded_rows_, floats + 2 * padded_rows_}; }

  RowBlock block_of(int64_t number) const {
    // Early and late queries take turns, since a causal mask gives the late ones more keys.
    const int64_t turn = number % query_blocks_;
    const int64_t query = (turn % 2 == 0 ? turn / 2 : query_blocks_ - 1 - turn / 2) * block_queries_;
    const int64_t member = number / query_blocks_ % head_blocks_ * block_heads_;
    const int64_t cache_head = number / query_blocks_ / head_blocks_;
    const int64_t kv_head = cache_head % layer_.kv_heads;
    return {cache_head / layer_.kv_heads,
            kv_head,
            {kv_head * layer_.group() + member, std::min(block_heads_, layer_.group() - member)},
            {query, std::min(block_queries_, layer_.queries - query)}};
  }

  View view_of(const Arguments& arguments, std::size_t operand) const {
    return views_[operand].in(arguments.operands[operand]);
  }

  /// Of `q`, `mask` or `dst`.
  View rows_of(const Arguments& arguments, std::size_t operand, const RowBlock& block) const {
    return view_of(arguments, operand).at(0, block.sequence).slice(0, block.heads).slice(1, block.queries);
  }

  static int64_t first_index_in(const View& indices) {
    int32_t index = 0;
    std::memcpy(&index, indices.data(), sizeof index);
    return index;
  }

  /// `to` holds a row of floats for each key. Its strides may be any, unless the cache is made of blocks.
  void stage_cache(const Arguments& arguments, std::size_t operand, const RowBlock& block, Range keys,
                   const View& to) const {
    const View head = view_of(arguments, operand).at(1, block.kv_head);
    for (int64_t done = 0; done < keys.count;) {
      Range slots{keys.first + done, keys.count - done};
      int64_t page = block.sequence;
      if (layer_.is_paged()) {
        const View table = view_of(arguments, layer_.table_input()).at(0, block.sequence);
        page = first_index_in(table.at(0, slots.first / layer_.page_size));
        slots.first %= layer_.page_size;
        slots.count = std::min(slots.count, layer_.page_size - slots.first);
      }
      const View from = head.at(0, page).slice(0, slots);
      const View part = to.slice(0, {done, slots.count});
      if (from.dtype == DType::q8_0) {
        family_.decode_q8({from.base + traits(from.dtype).row_bytes(from.offset), from.strides[0], part.floats(),
                           part.strides[0], slots.count, from.columns()});
      } else {
        transfer(isa_, from, part, {operand == Attention::kK ? key_scale_ : value_scale_});
      }
      done += slots.count;
    }
  }

  void stage_tile(const Arguments& arguments, const RowBlock& block, Range keys, float* room, bool transposes) const {
    const auto rows_at = [&](int64_t offset, int64_t channels, int64_t pitch) {
      return View::dense(room + offset, DType::f32, {keys.count, pitch}).slice(1, {0, channels});
    };
    const View key_rows = rows_at(room_.key_rows, layer_.head_size, key_pitch_);
    const View key_columns = View::dense(room + room_.key_columns, DType::f32, {layer_.head_size, kAttentionKeys})
                                 .slice(1, {0, keys.count})
                                 .permuted({1, 0});
    const bool is_direct = transposes && views_[Attention::kK].dtype == DType::f32 && !layer_.is_paged();
    stage_cache(arguments, Attention::kK, block, keys, is_direct ? key_columns : key_rows);
    if (transposes && !is_direct) transfer(isa_, key_rows, key_columns);
    stage_cache(arguments, Attention::kV, block, keys, rows_at(room_.values, layer_.value_size, value_pitch_));
    if (!layer_.has_mask()) return;
    const View mask = rows_of(arguments, Attention::kMask, block).slice(2, keys);
    transfer(isa_, mask, mask.packed_at(room + room_.biases, DType::f32, kAttentionKeys));
  }

  void attend(const Arguments& arguments, const RowBlock& block, int64_t part, float* room, const State& state) const {
    const int64_t rows = block.rows();
    // Whole vectors reach past the channels and the keys, and must meet no NaN there.
    std::fill(room, room + room_.state, 0.0F);
    std::fill_n(state.peaks, rows, -INFINITY);
    std::fill_n(state.totals, padded_rows_ + rows * value_pitch_, 0.0F);
    const View q = rows_of(arguments, Attention::kQ, block);
    transfer(isa_, q, q.packed_at(room + room_.queries, DType::f32, key_pitch_));

    const int64_t length =
        layer_.ragged ? first_index_in(view_of(arguments, layer_.lengths_input()).at(0, block.sequence)) : layer_.keys;
    std::array<Run, kMostRows> seen;
    for (int64_t row = 0; row < rows; ++row)
      seen[row] = layer_.visible_keys(block.queries.first + row % block.queries.count, length);
    Range own = share_of(seen[rows - 1].end() - seen[0].first, parts_, part, kAttentionKeys);
    own.first += seen[0].first;

    const bool transposes = rows > kMostRowsUntransposed;
    std::array<int32_t, 2 * kMostRows> visible;
    AttentionTile tile{.rows = rows,
                       .head_size = layer_.head_size,
                       .key_pitch = key_pitch_,
                       .value_pitch = value_pitch_,
                       .queries = room + room_.queries,
                       .key_rows = room + room_.key_rows,
                       .key_columns = transposes ? room + room_.key_columns : nullptr,
                       .values = room + room_.values,
                       .visible = visible.data(),
                       .bias_kind = !layer_.has_mask()                      ? TileBias::none
                                    : layer_.mask == AttentionMask::boolean ? TileBias::flags
                                                                            : TileBias::addends,
                       .biases = room + room_.biases,
                       .scale = layer_.scale,
                       .softcap = layer_.softcap,
                       .scores = room + room_.scores,
                       .peaks = state.peaks,
                       .totals = state.totals,
                       .sums = state.sums};
    for (int64_t first = own.first; first < own.end(); first += kAttentionKeys) {
      tile.keys = std::min(kAttentionKeys, own.end() - first);
      const auto in_tile = [&](int64_t key) {
        return static_cast<int32_t>(std::clamp<int64_t>(key - first, 0, tile.keys));
      };
      for (int64_t row = 0; row < rows; ++row) {
        visible[2 * row] = in_tile(seen[row].first);
        visible[2 * row + 1] = in_tile(seen[row].end());
      }
      stage_tile(arguments, block, {first, tile.keys}, room, transposes);
      family_.attend(tile);
    }
  }

  void join(const RowBlock& block, const State& part, const State& whole) const {
    for (int64_t row = 0; row < block.rows(); ++row) {
      const float peak = std::max(whole.peaks[row], part.peaks[row]);
      const float shift = peak == -INFINITY ? 0 : peak;
      const float kept = std::exp(whole.peaks[row] - shift);
      const float added = std::exp(part.peaks[row] - shift);
      whole.peaks[row] = peak;
      whole.totals[row] = whole.totals[row] * kept + part.totals[row] * added;
      for (int64_t at = row * value_pitch_; at < (row + 1) * value_pitch_; ++at)
        whole.sums[at] = whole.sums[at] * kept + part.sums[at] * added;
    }
  }

  void finish(const Arguments& arguments, const RowBlock& block, const State& state) const {
    for (int64_t row = 0; row < block.rows(); ++row) {
      float* sums = state.sums + row * value_pitch_;
      if (state.totals[row] == 0) {
        std::fill_n(sums, value_pitch_, 0.0F);
      } else {
        isa_.conversions.convert({sums, 0, sums, 0, 1, value_pitch_}, DType::f32, DType::f32, {1 / state.totals[row]});
      }
    }
    const View dst = rows_of(arguments, arguments.first_output, block);
    transfer(isa_, dst.packed_at(state.sums, DType::f32, value_pitch_), dst);
  }

  const AttentionFamily family_ = isa_.find<AttentionFamily>();
  Attention layer_;
  std::vector<View> views_;  ///< By operand.
  float key_scale_ = 1;
  float value_scale_ = 1;
  int64_t key_pitch_ = 0;
  int64_t value_pitch_ = 0;
  int64_t block_heads_ = 1;
  int64_t block_queries_ = 1;
  int64_t head_blocks_ = 1;  ///< Of one KV head, as is the next.
  int64_t query_blocks_ = 1;
  int64_t blocks_ = 0;
  int64_t parts_ = 1;
  int64_t padded_rows_ = 0;
  int64_t state_floats_ = 0;
  int64_t shared_floats_ = 0;  ///< The parts' states, which come first in the workspace.
  Room room_{};
};

const bool kHasAttention = Kernels::add<Attention>({construct<AttentionKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
