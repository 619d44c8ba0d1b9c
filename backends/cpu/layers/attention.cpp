#include "layers/attention.hpp"

#include <cmath>
#include <utility>

#include "backends/cpu/layers/attention_blocks.hpp"
#include "backends/cpu/layers/attention_cache.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// A task takes its keys a tile at a time. Parts of the keys are joined in a second pass.
class AttentionKernel final : public CpuKernel {
 public:
  explicit AttentionKernel(const Target& target) : CpuKernel(target, "attention") {}

  void run(const Arguments& arguments) const override {
    auto* shared = static_cast<float*>(arguments.workspace->handle());
    const auto room_of = [&](int thread) { return shared + shared_floats_ + thread * room_.floats; };
    const auto part_state = [&](int64_t task) { return state_at(shared + task * state_floats_); };
    parallel_for(threads_, blocks_.count() * parts_, [&](int64_t task, int thread) {
      float* room = room_of(thread);
      const RowBlock block = blocks_.block(task / parts_);
      const State state = parts_ > 1 ? part_state(task) : state_at(room + room_.state);
      attend(arguments, block, task % parts_, room, state);
      if (parts_ == 1) write(arguments, block, state.sums);
    });
    if (parts_ == 1) return;
    parallel_for(useful_threads(threads_, static_cast<double>(shared_floats_) / 2), blocks_.count(),
                 [&](int64_t number, int) {
                   const RowBlock block = blocks_.block(number);
                   const State whole = part_state(number * parts_);
                   for (int64_t part = 1; part < parts_; ++part) join(block, part_state(number * parts_ + part), whole);
                   divide(block, whole);
                   write(arguments, block, whole.sums);
                 });
  }

 private:
  /// See AttentionTile.
  struct State {
    float* peaks;
    float* totals;
    float* sums;
  };

  /// Offsets in a thread's floats.
  struct Room {
    int64_t queries;
    int64_t panel_sums;
    int64_t state;
    std::array<int64_t, 2> staged;  ///< Keys and values.
    int64_t zeros;
    int64_t biases;
    int64_t scores;
    int64_t floats;
  };

  static constexpr int64_t kMostRows = AttentionBlocks::kMostRows;
  /// Of a tile. Streams that are cut shorter spend more of their time getting up to speed.
  static constexpr int64_t kMostKeys = 2048;
  using RowList = std::array<const std::byte*, kMostKeys>;

  void plan(const Problem& problem) override {
    constexpr int64_t kMostStreamedRows = 24;
    constexpr int64_t kStagedFloats = 24 << 10;
    constexpr int64_t kStagedKeysUnit = 48;
    layer_ = problem.as<Attention>();
    views_.clear();
    for (const Operand& operand : problem.operands) {
      views_.push_back(View::of(operand.desc));
      if (operand.desc.dtype == DType::boolean) views_.back().dtype = DType::qasymm8;
    }
    blocks_ = {layer_, panels_.panel_rows};
    parts_ = blocks_.parts();
    has_panels_ = blocks_.most_rows() > kMostStreamedRows;
    for (const int side : {0, 1}) {
      const View& cache = views_[Attention::kK + side];
      scales_[side] = problem.input(Attention::kK + side).quant.scale();
      pitches_[side] = round_up(cache.columns(), kLineFloats);
      is_legible_[side] = is_legible_cache(cache, isa_.lanes);
      const bool is_matrix = cache.dtype == DType::f32 && !layer_.is_paged() && cache.common_stride(2, 4) == 1;
      is_staged_[side] = has_panels_ ? !is_matrix : !is_legible_[side];
    }
    tile_keys_ =
        has_panels_ || is_staged_[0] || is_staged_[1]
            ? std::clamp<int64_t>(kStagedFloats / (pitches_[0] + pitches_[1]) / kStagedKeysUnit, 1, 4) * kStagedKeysUnit
            : std::clamp<int64_t>(round_up(layer_.keys, kKeySlots), kKeySlots, kMostKeys);
    threads_ = static_cast<int>(
        std::clamp<int64_t>(blocks_.count() * parts_, 1, useful_threads(max_threads_, layer_.flops() / isa_.lanes)));
    reserve_workspace();
  }

  void reserve_workspace() {
    const int64_t rows = padded(blocks_.most_rows());
    padded_rows_ = round_up(rows, kLineFloats);
    // In panels, the rows of sums first hold the queries on their way in.
    state_floats_ = 2 * padded_rows_ + rows * std::max(pitches_[1], has_panels_ ? pitches_[0] : 0);
    score_pitch_ = uneven_pitch(tile_keys_);
    int64_t floats = 0;
    const auto take = [&floats](int64_t count) { return std::exchange(floats, floats + count); };
    const auto take_staged = [&](int side) { return take(is_staged_[side] ? tile_keys_ * staged_pitch(side) : 0); };
    room_ = {.queries = take(rows * pitches_[0]),
             .panel_sums = take(has_panels_ ? rows * pitches_[1] : 0),
             .state = take(state_floats_),
             .staged = {take_staged(0), take_staged(1)},
             .zeros = take(has_panels_ ? 0 : std::max(pitches_[0], pitches_[1])),
             .biases = take(layer_.has_mask() ? rows * score_pitch_ : 0),
             .scores = take((has_panels_ ? panels_.panel_rows : rows) * score_pitch_),
             .floats = floats};
    shared_floats_ = parts_ > 1 ? blocks_.count() * parts_ * state_floats_ : 0;
    scratch_.reserve_floats(room_.floats + ceil_div(shared_floats_, threads_));
  }

  /// Rows a power of two apart would share a few sets of the cache.
  static int64_t uneven_pitch(int64_t floats) { return floats | kLineFloats; }
  int64_t staged_pitch(int side) const { return uneven_pitch(pitches_[side]); }
  int64_t padded(int64_t rows) const { return has_panels_ ? round_up(rows, panels_.panel_rows) : rows; }
  State state_at(float* floats) const { return {floats, floats + padded_rows_, floats + 2 * padded_rows_}; }

  View view_of(const Arguments& arguments, std::size_t operand) const {
    return views_[operand].in(arguments.operands[operand]);
  }

  /// Of `q`, `mask` or `dst`.
  View rows_of(const Arguments& arguments, std::size_t operand, const RowBlock& block) const {
    const View rows = view_of(arguments, operand).at(0, block.sequence).slice(0, block.heads).slice(1, block.queries);
    return rows.permuted({1, 0, 2});
  }

  HeadCache cache_of(const Arguments& arguments, int side, const RowBlock& block) const {
    return {view_of(arguments, Attention::kK + side).at(1, block.kv_head),
            layer_.is_paged() ? view_of(arguments, layer_.table_input()).at(0, block.sequence) : View{}, block.sequence,
            scales_[side]};
  }

  /// Whole vectors reach past the rows, the channels and the keys, and must meet no NaN or subnormal there.
  void begin(const Arguments& arguments, const RowBlock& block, float* room, const State& state) const {
    const View q = rows_of(arguments, Attention::kQ, block);
    const int64_t rows = padded(block.rows());
    float* const queries = has_panels_ ? state.sums : room + room_.queries;
    const int64_t filled = layer_.head_size == pitches_[0] ? block.rows() : 0;
    std::fill(queries + filled * pitches_[0], queries + rows * pitches_[0], 0.0F);
    transfer(isa_, q, q.packed_at(queries, DType::f32, pitches_[0]), {has_panels_ ? 1 : layer_.scale});
    if (has_panels_) panels_.pack(queries, room + room_.queries, rows, pitches_[0], layer_.scale);
    std::fill_n(state.peaks, rows, -INFINITY);
    std::fill_n(state.totals, rows, 0.0F);
    std::fill_n(has_panels_ ? room + room_.panel_sums : state.sums, rows * pitches_[1], 0.0F);
    if (has_panels_) return;
    const bool has_tails = layer_.head_size % isa_.lanes != 0 || layer_.value_size % isa_.lanes != 0;
    std::fill(room + (has_tails ? room_.staged[0] : room_.zeros), room + room_.biases, 0.0F);
  }

  void attend_in_panels(const AttentionTile& tile, const std::array<HeadCache, 2>& caches, Range keys,
                        float* room) const {
    std::array<StagedRows, 2> staged;
    for (const int side : {0, 1}) {
      const HeadCache& cache = caches[side];
      float* const to = room + room_.staged[side];
      staged[side] = {to, staged_pitch(side)};
      if (!is_staged_[side]) {
        staged[side] = {cache.pages.at(0, cache.only_page).slice(0, keys).floats(), cache.pages.strides[1]};
      } else if (is_legible_[side]) {
        RowList rows;
        cache.list(keys, 0, rows.data());
        panels_.stage({rows.data(), cache.pages.dtype}, keys.count, cache.pages.columns(), to, staged_pitch(side));
      } else {
        cache.stage(isa_, keys, to, staged_pitch(side));
      }
    }
    panels_.attend(tile, staged[0], staged[1]);
  }

  void attend_in_streams(const AttentionTile& tile, const std::array<HeadCache, 2>& caches, Range keys,
                         float* room) const {
    // An odd length keeps the runs in different sets of the cache.
    const int64_t run = keys.count < kKeyStreams ? 0 : (keys.count / kKeyStreams - 1) | 1;
    std::array<RowList, 2> rows;
    std::array<CacheRows, 2> lists;
    for (const int side : {0, 1}) {
      HeadCache cache = caches[side];
      if (is_staged_[side]) {
        cache.stage(isa_, keys, room + room_.staged[side], staged_pitch(side));
        cache = {View::dense(room + room_.staged[side], DType::f32, {1, keys.count, staged_pitch(side)})};
      }
      cache.list({is_staged_[side] ? 0 : keys.first, keys.count}, run, rows[side].data());
      std::fill(rows[side].data() + keys.count, rows[side].data() + round_up(keys.count, kKeySlots),
                reinterpret_cast<const std::byte*>(room + room_.zeros));
      lists[side] = {rows[side].data(), cache.pages.dtype};
    }
    streams_.attend(tile, run, lists[0], lists[1]);
  }

  /// Of one part of the block's keys. Leaves the sums in rows, and divided if there is no other part.
  void attend(const Arguments& arguments, const RowBlock& block, int64_t part, float* room, const State& state) const {
    begin(arguments, block, room, state);
    const int64_t length =
        layer_.ragged ? first_index_in(view_of(arguments, layer_.lengths_input()).at(0, block.sequence)) : layer_.keys;
    std::array<Range, kMostRows> seen;
    for (int64_t query = 0; query < block.queries.count; ++query) {
      const Run run = layer_.visible_keys(block.queries.first + query, length);
      seen[query] = {run.first, run.count};
    }
    Range own = share_of(seen[block.queries.count - 1].end() - seen[0].first, parts_, part, kKeySlots);
    own.first += seen[0].first;

    const std::array caches{cache_of(arguments, 0, block), cache_of(arguments, 1, block)};
    const int64_t rows = block.rows();
    std::array<int32_t, kMostRows> firsts;
    std::array<int32_t, kMostRows> ends;
    AttentionTile tile{.rows = rows,
                       .head_size = layer_.head_size,
                       .value_size = layer_.value_size,
                       .query_pitch = pitches_[0],
                       .sum_pitch = pitches_[1],
                       .queries = room + room_.queries,
                       .firsts = firsts.data(),
                       .ends = ends.data(),
                       .bias_kind = !layer_.has_mask()                      ? TileBias::none
                                    : layer_.mask == AttentionMask::boolean ? TileBias::flags
                                                                            : TileBias::addends,
                       .biases = room + room_.biases,
                       .softcap = layer_.softcap,
                       .scores = room + room_.scores,
                       .score_pitch = score_pitch_,
                       .peaks = state.peaks,
                       .totals = state.totals,
                       .sums = has_panels_ ? room + room_.panel_sums : state.sums};
    const int64_t tiles = ceil_div(own.count, tile_keys_);
    for (int64_t number = 0; number < tiles; ++number) {
      Range keys = share_of(own.count, tiles, number, kKeySlots);
      keys.first += own.first;
      tile.keys = keys.count;
      const auto in_tile = [&](int64_t key) {
        return static_cast<int32_t>(std::clamp<int64_t>(key - keys.first, 0, keys.count));
      };
      for (int64_t row = 0, query = 0; query < block.queries.count; ++query) {
        const int64_t end = query + 1 < block.queries.count ? row + block.heads.count : padded(rows);
        for (; row < end; ++row) {
          firsts[row] = in_tile(seen[query].first);
          ends[row] = in_tile(seen[query].end());
        }
      }
      if (layer_.has_mask()) {
        const View mask = rows_of(arguments, Attention::kMask, block).slice(2, keys);
        transfer(isa_, mask, mask.packed_at(room + room_.biases, DType::f32, score_pitch_));
      }
      has_panels_ ? attend_in_panels(tile, caches, keys, room) : attend_in_streams(tile, caches, keys, room);
    }
    if (has_panels_) return unpack(block, tile.sums, state);
    if (parts_ == 1) divide(block, state);
  }

  void unpack(const RowBlock& block, const float* panel_sums, const State& state) const {
    std::array<float, kMostRows> factors;
    for (int64_t row = 0; row < padded(block.rows()); ++row) factors[row] = parts_ > 1 ? 1 : 1 / state.totals[row];
    panels_.unpack(panel_sums, state.sums, block.rows(), pitches_[1], factors.data());
    if (parts_ == 1) clear_blind_rows(block, state);
  }

  void join(const RowBlock& block, const State& part, const State& whole) const {
    for (int64_t row = 0; row < block.rows(); ++row) {
      const float peak = std::max(whole.peaks[row], part.peaks[row]);
      const float shift = peak == -INFINITY ? 0 : peak;
      const float kept = std::exp(whole.peaks[row] - shift);
      const float added = std::exp(part.peaks[row] - shift);
      whole.peaks[row] = peak;
      whole.totals[row] = whole.totals[row] * kept + part.totals[row] * added;
      for (int64_t line = row * pitches_[1]; line < (row + 1) * pitches_[1]; line += kLineFloats) {
        std::array<float, kLineFloats> sums;
        for (int i = 0; i < kLineFloats; ++i) sums[i] = whole.sums[line + i] * kept + part.sums[line + i] * added;
        std::ranges::copy(sums, whole.sums + line);
      }
    }
  }

  /// A row that sees no key gives zeros.
  void clear_blind_rows(const RowBlock& block, const State& state) const {
    for (int64_t row = 0; row < block.rows(); ++row) {
      if (state.totals[row] == 0) std::fill_n(state.sums + row * pitches_[1], pitches_[1], 0.0F);
    }
  }

  void divide(const RowBlock& block, const State& state) const {
    for (int64_t row = 0; row < block.rows(); ++row) {
      float* sums = state.sums + row * pitches_[1];
      isa_.conversions.convert({sums, 0, sums, 0, 1, pitches_[1]}, DType::f32, DType::f32, {1 / state.totals[row]});
    }
    clear_blind_rows(block, state);
  }

  void write(const Arguments& arguments, const RowBlock& block, float* results) const {
    const View dst = rows_of(arguments, arguments.first_output, block);
    transfer(isa_, dst.packed_at(results, DType::f32, pitches_[1]), dst);
  }

  const AttentionPanelFamily panels_ = isa_.find<AttentionPanelFamily>();
  const AttentionStreamFamily streams_ = isa_.find<AttentionStreamFamily>();
  Attention layer_;
  std::vector<View> views_;        ///< By operand.
  std::array<float, 2> scales_{};  ///< Of keys and values, as are the next three.
  std::array<bool, 2> is_legible_{};
  std::array<bool, 2> is_staged_{};
  std::array<int64_t, 2> pitches_{};  ///< Also of queries and sums.
  bool has_panels_ = false;
  AttentionBlocks blocks_;
  int64_t parts_ = 1;
  int64_t tile_keys_ = 0;
  int64_t score_pitch_ = 0;
  int64_t padded_rows_ = 0;
  int64_t state_floats_ = 0;
  int64_t shared_floats_ = 0;  ///< The parts' states, which come first in the workspace.
  Room room_{};
};

const bool kHasAttention = Kernels::add<Attention>({construct<AttentionKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
