#include "layers/attention.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "layers/attention_data.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"

namespace layercheck {
namespace {

constexpr int64_t kQueryAxis = 2;
/// Of `scale` and `softcap`, whose reciprocals and products must stay normal floats.
constexpr double kLargestScoreFactor = 1e10;

/// The sum of clamp(first + i, 0, most) over i below `count`.
double sum_of_clamped_ramp(double first, double count, double most) {
  const auto sum_below = [most](double end) {
    const double rising = std::clamp(end, 0.0, most);
    return rising * (rising - 1) / 2 + std::max(end - most, 0.0) * most;
  };
  return sum_below(first + count) - sum_below(first);
}

/// Where the keys of a query at position 0 begin and end, before they are cut to the sequence.
Pair reach_of(const Attention& layer) {
  const int64_t reach = layer.window > 0 ? layer.window : layer.keys + kMaxElements;
  return {1 - reach, layer.causal == Causal::none ? reach : 1};
}

}  // namespace

Run Attention::visible_keys(int64_t query, int64_t length) const {
  const bool is_part = !places_of_queries_.empty();
  int64_t position = is_part ? places_of_queries_[query] : query;
  if (causal == Causal::bottom_right) position += length - (is_part ? uncut_queries_ : queries);
  const Pair reach = reach_of(*this);
  const int64_t first = std::clamp<int64_t>(position + reach[0], 0, length);
  return {first, std::clamp<int64_t>(position + reach[1], 0, length) - first};
}

int64_t Attention::length_in(std::span<const Tensor> inputs, int64_t sequence) const {
  return ragged ? static_cast<int64_t>(inputs[lengths_input()].raw(sequence)) : keys;
}

int64_t Attention::cache_row_in(std::span<const Tensor> inputs, int64_t sequence, int64_t kv_head, int64_t key) const {
  if (!is_paged()) return (sequence * kv_heads + kv_head) * keys + key;
  const auto page = static_cast<int64_t>(inputs[table_input()].raw(sequence * pages_per_sequence() + key / page_size));
  // Only a hidden key may have no page, and then any will do.
  return (std::max<int64_t>(page, 0) * kv_heads + kv_head) * page_size + key % page_size;
}

const LayerInfo& Attention::description() {
  static const LayerInfo info{"attention", "each query's mean of the values, weighted by a softmax over the keys",
                              float_types(), "--heads 4 --queries 19 --keys 77 --head-size 32", make};
  return info;
}

std::vector<Field> Attention::fields() {
  const auto extent = [](Field field) { return with_role(FieldRole::shape, std::move(field)); };
  const auto inverse = [](double size) { return 1 / std::max(size, 1.0); };
  const auto size = static_cast<double>(head_size);
  std::vector<double> other_windows{0};
  if (const auto width = static_cast<double>(window); width > 0) other_windows = {0, width + 1, width - 1};
  return {
      extent(or_empty({"batch", &batch, "number of sequences"})),
      extent(required({"heads", &heads, "query heads"})),
      extent({"kv_heads", &kv_heads, "heads of k and v, which divide heads; by default as many"}),
      extent(required(or_empty({"queries", &queries, "queries of each head"}))),
      extent(required(or_empty({"keys", &keys, "keys of each head; if ragged, the most"}))),
      extent(required({"head_size", &head_size, "channels of q and k"})),
      extent({"value_size", &value_size, "channels of v and dst; by default head_size"}),
      often_taken_as({1, inverse(std::sqrt(size)), inverse(size), inverse(std::sqrt(value_size))},
                     {"scale", &scale, "factor on the scores; 0 stands for 1/sqrt(head_size)", -kLargestScoreFactor,
                      kLargestScoreFactor}),
      {"causal", enum_member(causal, "causal form", {"none", "top_left", "bottom_right"}),
       "hide later keys; the first query lies at the first key, or the last at the last"},
      often_taken_as(other_windows, {"window", &window, "a query sees only keys less than this far from its position"}),
      often_taken_as({0}, {"softcap", &softcap, "c in c * tanh(score / c); 0 for none", 0, kLargestScoreFactor}),
      with_role(FieldRole::optional_part, {"mask", enum_member(mask, "mask", {"none", "boolean", "additive"}),
                                           "an input that hides keys where it is false, or is added to the scores"}),
      {"ragged", &ragged, "the input lengths holds each sequence's number of keys"},
      {"page_size", &page_size, "keys in each page of a cache that the input block_table orders"}};
}

void Attention::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  if (kv_heads == 0) kv_heads = heads;
  if (value_size == 0) value_size = head_size;
  if (scale == 0) scale = static_cast<float>(1 / std::sqrt(head_size));
  if (heads % kv_heads != 0) throw FieldError("kv_heads", "kv_heads {} must divide heads {}", kv_heads, heads);
  if (softcap > 0 && softcap < 1 / kLargestScoreFactor)
    throw FieldError("softcap", "softcap is 0 for none, or at least {}", 1 / kLargestScoreFactor);
  element_count(Pair{batch, keys});
  if (ragged && keys > INT32_MAX) throw FieldError("keys", "lengths has 32 bits, too few for {} keys", keys);
  if (is_paged() && pages() > INT32_MAX)
    throw FieldError("page_size", "block_table has 32 bits, too few for {} pages", pages());
}

std::vector<Operand> Attention::operands(DType dtype) const {
  static constexpr std::array kCacheFormats{DType::f8e4m3, DType::f8e5m2, DType::q8_0};
  const auto cache = [&](const char* name, int64_t size, const Fill& fill) {
    Operand operand = input_operand(
        name, is_paged() ? Shape{pages(), kv_heads, page_size, size} : Shape{batch, kv_heads, keys, size}, dtype, fill);
    operand.other_formats = kCacheFormats;
    return operand;
  };
  const Fill own{FillKind::own};
  std::vector<Operand> all{input_operand("q", {batch, heads, queries, head_size}, dtype, own),
                           cache("k", head_size, own), cache("v", value_size, own)};
  if (has_mask()) {
    const DType format = mask == AttentionMask::boolean ? DType::boolean : dtype;
    all.push_back({.name = "mask", .desc = {{batch, heads, queries, keys}, format}, .fill = own});
  }
  if (ragged) all.push_back(index_operand("lengths", {batch}));
  if (is_paged()) all.push_back(index_operand("block_table", {batch, pages_per_sequence()}));
  all.push_back(output_operand({batch, heads, queries, value_size}, dtype));
  return all;
}

std::vector<FreeAxis> Attention::free_axes() {
  constexpr int64_t kWhole = FreeAxis::kWhole;
  const int64_t cache_axis = is_paged() ? kWhole : 0;
  return {{{&batch}, 0, {{"k", cache_axis}, {"v", cache_axis}}},
          {{&kv_heads, &heads}, 1, {{"lengths", kWhole}, {"block_table", kWhole}}},
          {{&queries}, kQueryAxis, {{"k", kWhole}, {"v", kWhole}, {"lengths", kWhole}, {"block_table", kWhole}}}};
}

void Attention::note_cut(int64_t axis, const Runs& kept) {
  if (axis != kQueryAxis) return;
  const bool is_part = !places_of_queries_.empty();
  Shape places;
  for (const Run& run : kept) {
    for (int64_t query = run.first; query < run.end(); ++query)
      places.push_back(is_part ? places_of_queries_[query] : query);
  }
  if (!is_part) uncut_queries_ = queries;
  places_of_queries_ = std::move(places);
}

void Attention::take_input_shapes(const std::vector<Shape>& shapes) {
  if (ragged || is_paged() || mask == AttentionMask::boolean)
    throw FieldError("", "no step gives lengths, a block table or a boolean mask, so this one cannot read them");
  if (shapes.size() <= kV || std::ranges::any_of(shapes, [](const Shape& shape) { return shape.size() != 4; }))
    throw FieldError("from", "attention reads q, k and v, each with 4 dimensions: batch, heads, positions, channels");
  batch = shapes[kQ][0];
  heads = shapes[kQ][1];
  queries = shapes[kQ][2];
  head_size = shapes[kQ][3];
  kv_heads = shapes[kK][1];
  keys = shapes[kK][2];
  value_size = shapes[kV][3];
}

void Attention::draw(Dice& dice, DType /*dtype*/) {
  batch = dice.roll(1, 3);
  kv_heads = dice.roll(1, 3);
  heads = kv_heads * dice.pick<int64_t>({1, 1, 2, 3, 4});
  keys = dice.extent(80, 1300);
  queries = dice.one_in(3) ? 1 : keys <= 40 && dice.one_in(2) ? keys : dice.extent(20, 110);
  head_size = dice.one_in(2) ? dice.pick<int64_t>({16, 32, 64}) : dice.extent(24, 140);
  value_size = dice.one_in(4) ? dice.extent(24, 140) : head_size;
  scale = dice.one_in(4) ? dice.pick<float>({0.3F, 0.3F, -0.2F}) : 0;
  causal = static_cast<Causal>(dice.roll(0, 2));
  window = dice.one_in(4) ? dice.roll(1, keys) : 0;
  softcap = dice.one_in(4) ? dice.pick<float>({5, 30, 50}) : 0;
  mask = dice.one_in(2) ? AttentionMask::none : static_cast<AttentionMask>(dice.roll(1, 2));
  ragged = dice.one_in(3);
  page_size = dice.one_in(4) ? dice.pick<int64_t>({1, 5, 16, 32}) : 0;
}

double Attention::visible_pairs() const {
  const int64_t position = causal == Causal::bottom_right ? keys - queries : 0;
  const auto sum_of_edges = [&](int64_t reach) {
    // Beyond these bounds nothing changes, and within them doubles stay exact.
    const int64_t first = std::clamp(position + reach, -queries, keys);
    return sum_of_clamped_ramp(static_cast<double>(first), static_cast<double>(queries), static_cast<double>(keys));
  };
  const Pair reach = reach_of(*this);
  return static_cast<double>(batch) * static_cast<double>(heads) * (sum_of_edges(reach[1]) - sum_of_edges(reach[0]));
}

double Attention::flops() const {
  return 2 * visible_pairs() * static_cast<double>(head_size + value_size);
}

double Attention::reference_work() const {
  constexpr double kPerWeight = 200;
  return flops() + kPerWeight * visible_pairs();
}

std::function<double(int64_t)> Attention::own_fill(const Operand& operand, const Fill& fill, uint64_t seed) const {
  if (fill.kind != FillKind::own || (operand.name == "v" && is_block_scaled(operand.desc.dtype))) return {};
  return attention_fill(*this, operand.name, seed);
}

void Attention::poison_unused(std::span<Tensor> inputs) const {
  if ((!ragged && !is_paged()) || inputs[kK].desc().elements() == 0) return;
  std::vector<bool> is_used(inputs[kK].desc().elements() / head_size);
  for (int64_t head = 0; head < batch * kv_heads; ++head) {
    for (int64_t key = length_in(inputs, head / kv_heads); key-- > 0;)
      is_used[cache_row_in(inputs, head / kv_heads, head % kv_heads, key)] = true;
  }
  for (Tensor& cache : inputs.subspan(kK, 2)) {
    const std::size_t row_bytes = cache.bytes().size() / is_used.size();
    for (std::size_t row = 0; row < is_used.size(); ++row) {
      // All ones are NaN in each float format, and in a block's scale.
      if (!is_used[row]) std::ranges::fill(cache.bytes().subspan(row * row_bytes, row_bytes), std::byte{0xff});
    }
  }
}

std::vector<double> Attention::generate(const Operand& operand, uint64_t seed) const {
  const Shape numbers = operand.name == "lengths" ? drawn_lengths(*this, seed) : drawn_block_table(*this, seed);
  return {numbers.begin(), numbers.end()};
}

void Attention::check(const Operand& operand, const Tensor& data) const {
  const bool holds_lengths = operand.name == "lengths";
  const int64_t least = holds_lengths ? 0 : -1;
  const int64_t most = holds_lengths ? keys : pages() - 1;
  for (int64_t i = 0; i < data.desc().elements(); ++i) {
    if (data.raw(i) >= static_cast<double>(least) && data.raw(i) <= static_cast<double>(most)) continue;
    throw InputError("element {} of {} is {}, but a {} here is from 0 to {}{}", i, operand.name, data.raw(i),
                     holds_lengths ? "length" : "page", most, holds_lengths ? "" : ", or -1 where it is unused");
  }
}

void Attention::check_together(const GivenSteering& given) const {
  const auto table = given.find("block_table");
  if (table == given.end() || queries == 0) return;
  const auto lengths = given.find("lengths");
  for (int64_t i = 0; i < std::ssize(table->second); ++i) {
    if (table->second[i] >= 0) continue;
    const int64_t sequence = i / pages_per_sequence();
    if (ragged && lengths == given.end())
      throw FieldError("inputs/block_table", "element {} is -1, so lengths must be given too, to leave it unused", i);
    const int64_t length = ragged ? static_cast<int64_t>(lengths->second[sequence]) : keys;
    const int64_t start = i % pages_per_sequence() * page_size;
    const int64_t key = std::max(start, visible_keys(0, length).first);
    if (key < std::min(start + page_size, visible_keys(queries - 1, length).end()))
      throw FieldError("inputs/block_table", "element {} is -1, but sequence {} reads its key {} from that page", i,
                       sequence, key);
  }
}

std::vector<Misreading> Attention::misreadings() const {
  if (!is_paged()) return {};
  return {{"with the block table ignored and the pages taken in order", table_input(),
           [](Tensor& table) {
             for (int64_t i = 0; i < table.desc().elements(); ++i) table.set_raw(i, static_cast<double>(i));
           }},
          {"with the first sequence's pages for every sequence", table_input(), [](Tensor& table) {
             for (int64_t i = 0; i < table.desc().elements(); ++i) table.set_raw(i, table.raw(i % table.shape()[1]));
           }}};
}

}  // namespace layercheck
