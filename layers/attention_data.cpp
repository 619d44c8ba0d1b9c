#include "layers/attention_data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "datasets/random.hpp"

namespace layercheck {
namespace {

/// Rows take turns at these. Their number is a prime, so that every head and every query meets each.
struct QueryKind {
  bool weighs_ends;
  bool weighs_beyond;  ///< The hidden keys next to the ends too.
  bool weighs_any;     ///< One key at random, which raises the maximum somewhere on the way.
  double offset;       ///< Of all its scores.
  double spread = 1;   ///< Their deviation.
};
constexpr std::array<QueryKind, 7> kQueryKinds{{{true, true, false, -12},
                                                {true, false, false, 0},
                                                {false, false, false, 0, 0.25},
                                                {true, false, false, -115},
                                                {true, true, false, 0},
                                                {false, false, true, 0},
                                                {true, false, false, 95}}};

/// Scores have a deviation near 1. Two channels of each KV head steer them further: all keys agree on one, through
/// which a query shifts all its scores, and the other marks the keys at the ends of the last query's range. An earlier
/// query with other ends leans toward the keys there.
class AttentionData {
 public:
  AttentionData(const Attention& layer, uint64_t seed)
      : layer_(layer),
        q_(seed, "q"),
        k_(seed, "k"),
        v_(seed, "v"),
        mask_(seed, "mask"),
        lengths_(layer.ragged ? drawn_lengths(layer, seed) : Shape{}),
        // The largest offset must still fit f16.
        gain_(std::copysign(std::clamp(1 / std::abs(double{layer.scale}), 0x1p-10, 0x1p10), layer.scale)),
        root_(std::sqrt(layer.head_size)) {
    if (!layer.is_paged()) return;
    const Shape table = drawn_block_table(layer, seed);
    places_of_pages_.assign(layer.pages(), 0);
    for (int64_t place = 0; place < std::ssize(table); ++place) places_of_pages_[table[place]] = place;
  }

  double q(int64_t index) const {
    const QueryRow row = query_row(index / layer_.head_size);
    const int64_t channel = index % layer_.head_size;
    const QueryKind& kind = kQueryKinds[row.number % kQueryKinds.size()];
    // About ln(n): such a key weighs as much as all n ordinary ones.
    const double boost = 0.7 * static_cast<double>(std::bit_width<uint64_t>(row.keys.count));
    if (channel == steering_channel(row.kv_head, 0)) return gain_ * kind.offset / kSteeringSize;
    if (channel == steering_channel(row.kv_head, 1)) return kind.weighs_ends ? gain_ * boost / kSteeringSize : 0;

    double lean = 0;
    const auto lean_toward = [&](int64_t key) {
      if (key >= 0 && key < length_of(row.sequence) && !(kind.weighs_ends && is_marked(row.sequence, key)))
        lean += plain_key(row.sequence, row.kv_head, key, channel);
    };
    for (const auto& [end, beyond] : {Pair{row.keys.first, -1}, Pair{row.keys.end() - 1, 1}}) {
      if (kind.weighs_ends) lean_toward(end);
      if (kind.weighs_beyond) lean_toward(end + beyond);
    }
    if (kind.weighs_any) lean_toward(q_.integer(INT64_MAX - row.number, row.keys.first, row.keys.end()));
    // Leaning scatters the other scores by about its boost over the root of the head size.
    constexpr double kMeanSquare = 7.0 / 12;
    return gain_ / root_ *
           (1.5 * kind.spread * signed_draw(q_, index) + lean * std::min(boost / root_, 1.0) / kMeanSquare);
  }

  double k(int64_t index) const {
    const int64_t channel = index % layer_.head_size;
    const auto [sequence, kv_head, key] = cache_row(index / layer_.head_size);
    if (channel == steering_channel(kv_head, 0)) return kSteeringSize;
    const double plain = plain_key(sequence, kv_head, key, channel);
    if (channel != steering_channel(kv_head, 1)) return plain;
    return is_marked(sequence, key) ? kSteeringSize : plain / 4;
  }

  /// Keys take turns at being large in a channel. There a key has few rivals, so that its loss shows among thousands.
  /// Every fourth channel is left out of that, and swings instead.
  double v(int64_t index) const {
    constexpr int64_t kFewestTurns = 16;
    const auto swings = [](int64_t channel) { return channel % 4 == 2; };
    const int64_t channel = index % layer_.value_size;
    if (swings(channel)) return swing_at(cache_row(index / layer_.value_size)) * v_.uniform(index, 0.5, 1);
    const int64_t turn = index / layer_.value_size % std::max(layer_.value_size, kFewestTurns);
    return (turn - (swings(turn) ? 1 : 0) == channel ? 8 : 1) * signed_draw(v_, index);
  }

  /// Of every five rows, one hides all keys and one the first half. A quarter of the keys between the ends are hidden.
  double mask(int64_t index) const {
    const QueryRow row = query_row(index / layer_.keys);
    const int64_t key = index % layer_.keys;
    const bool is_end = key == row.keys.first || key == row.keys.end() - 1;
    const bool is_hidden = row.number % 5 == 3 || (row.number % 5 == 1 && key < row.keys.first + row.keys.count / 2) ||
                           (!is_end && mask_.integer(INT64_MAX - index, 1, 4) == 1);
    if (layer_.mask == AttentionMask::boolean) return is_hidden ? 0 : 1;
    return is_hidden ? -HUGE_VAL : mask_.uniform(index, -1, 1);
  }

 private:
  static constexpr double kSteeringSize = 4;

  struct QueryRow {
    int64_t number;
    int64_t sequence;
    int64_t kv_head;
    Run keys;
  };

  struct CacheRow {
    int64_t sequence;
    int64_t kv_head;
    int64_t key;
  };

  static double signed_draw(const RandomStream& random, int64_t index) {
    return random.sign(index) * random.uniform(index, 0.5, 1);
  }

  /// An empty batch still has its spare page.
  int64_t length_of(int64_t sequence) const { return lengths_.empty() ? layer_.keys : lengths_[sequence]; }

  QueryRow query_row(int64_t number) const {
    const int64_t head = number / layer_.queries;
    const int64_t sequence = head / layer_.heads;
    return {number, sequence, head % layer_.heads / layer_.group(),
            layer_.visible_keys(number % layer_.queries, length_of(sequence))};
  }

  CacheRow cache_row(int64_t number) const {
    const int64_t slots = layer_.is_paged() ? layer_.page_size : layer_.keys;
    const int64_t outer = number / slots / layer_.kv_heads;
    const int64_t kv_head = number / slots % layer_.kv_heads;
    if (!layer_.is_paged() || layer_.pages() == 1) return {outer, kv_head, number % slots};
    const int64_t place = places_of_pages_[outer];
    return {place / layer_.pages_per_sequence(), kv_head, place % layer_.pages_per_sequence() * slots + number % slots};
  }

  /// Stretches of the last query's keys have the signs + - - +, and the heavy keys count for little. A running sum then
  /// grows far beyond its result, so that rounding it to 16 bits shows beside weights that are rounded so.
  double swing_at(const CacheRow& row) const {
    constexpr int64_t kLongestStretch = 256;
    const Run last = layer_.visible_keys(layer_.queries - 1, length_of(row.sequence));
    const int64_t count = std::max<int64_t>(last.count, 1);
    const int64_t stretch = std::abs(row.key - last.first) / ceil_div(count, 2 * ceil_div(count, 2 * kLongestStretch));
    return ((stretch + 1) / 2 % 2 == 0 ? 1 : -1) * (is_marked(row.sequence, row.key) ? 0x1p-6 : 1);
  }

  /// Never the first or the last, which a kernel is likeliest to drop. The smallest heads have none.
  int64_t steering_channel(int64_t kv_head, int64_t which) const {
    return layer_.head_size < 4 ? -1 : 1 + (2 * kv_head + which) % (layer_.head_size - 2);
  }

  bool is_marked(int64_t sequence, int64_t key) const {
    if (layer_.head_size < 4) return false;
    const Run last = layer_.visible_keys(layer_.queries - 1, length_of(sequence));
    return key == 0 || key == last.first - 1 || key == last.first || key == last.end() - 1 || key == last.end();
  }

  double plain_key(int64_t sequence, int64_t kv_head, int64_t key, int64_t channel) const {
    return signed_draw(k_, ((sequence * layer_.kv_heads + kv_head) * layer_.keys + key) * layer_.head_size + channel);
  }

  Attention layer_;
  RandomStream q_;
  RandomStream k_;
  RandomStream v_;
  RandomStream mask_;
  Shape lengths_;
  Shape places_of_pages_;  ///< In the block table.
  double gain_;            ///< Undoes the scale.
  double root_;
};

}  // namespace

Shape drawn_lengths(const Attention& layer, uint64_t seed) {
  const RandomStream random(seed, "lengths");
  const int64_t keys = layer.keys;
  Shape lengths{keys < 2 ? keys : random.integer(0, (keys + 1) / 2, keys - 1), keys, std::min<int64_t>(keys, 1), 0};
  while (std::ssize(lengths) < layer.batch) lengths.push_back(random.integer(lengths.size(), keys / 4, keys));
  lengths.resize(layer.batch);
  return lengths;
}

Shape drawn_block_table(const Attention& layer, uint64_t seed) {
  const RandomStream random(seed, "block_table");
  Shape table(layer.pages());
  std::iota(table.begin(), table.end(), 0);
  for (int64_t i = std::ssize(table) - 1; i > 0; --i) std::swap(table[i], table[random.integer(i, 0, i - 1)]);
  table.pop_back();
  return table;
}

std::function<double(int64_t)> attention_fill(const Attention& layer, std::string_view operand, uint64_t seed) {
  const auto value_at = operand == "q"   ? &AttentionData::q
                        : operand == "k" ? &AttentionData::k
                        : operand == "v" ? &AttentionData::v
                                         : &AttentionData::mask;
  return std::bind_front(value_at, AttentionData(layer, seed));
}

}  // namespace layercheck
