#include "backends/cpu/kernels/reduce.hpp"

#include "backends/cpu/simd/codecs.hpp"
#include "backends/cpu/simd/shuffles.hpp"
#include "backends/cpu/simd/sweeps.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

// Each tally holds a result in every lane. `of` makes one of single terms, `at` reads those of neighbouring outputs,
// and `join_into` folds the lanes into one output's.

struct SumTally {
  F32 total{};

  static F32 combine(F32 a, F32 b) { return a + b; }
  static SumTally of(F32 terms, U32 /*numbers*/) { return {terms}; }
  static SumTally at(const ReduceTotals& totals, int64_t first) { return {load(totals.values + first)}; }
  void keep_lanes(I32 kept) { total = kept ? total : F32{}; }
  void add(const SumTally& other) { total += other.total; }
  void put(ReduceTotals& totals, int64_t first) const { store(totals.values + first, total); }
  void join_into(ReduceTotals& totals, int64_t output) const { totals.values[output] += sum_of_lanes(total); }
};

template <bool kNegates>
struct LargestTally {
  F32 total = splat(-__builtin_inff());

  static F32 combine(F32 a, F32 b) { return larger(a, b); }
  static LargestTally of(F32 terms, U32 /*numbers*/) { return {kNegates ? -terms : terms}; }
  static LargestTally at(const ReduceTotals& totals, int64_t first) { return {load(totals.values + first)}; }
  void keep_lanes(I32 kept) { total = kept ? total : LargestTally().total; }
  void add(const LargestTally& other) { total = larger(other.total, total); }
  void put(ReduceTotals& totals, int64_t first) const { store(totals.values + first, total); }
  void join_into(ReduceTotals& totals, int64_t output) const {
    totals.values[output] = fold_lanes(larger(total, splat(totals.values[output])), combine)[0];
  }
};

struct FirstLargestTally {
  I32 key = splat(INT32_MIN);
  I32 number{};

  static I32 highest_lane(I32 lanes) {
    return bits_as<I32>(fold_lanes(bits_as<F32>(lanes), [](F32 a, F32 b) {
      return bits_as<F32>(bits_as<I32>(a) > bits_as<I32>(b) ? bits_as<I32>(a) : bits_as<I32>(b));
    }));
  }

  static FirstLargestTally of(F32 terms, U32 numbers) {
    constexpr int32_t kInfinity = 0x7f800000;
    const I32 size = bits_as<I32>(terms) & INT32_MAX;
    return {size > kInfinity ? splat(INT32_MAX) : bits_as<I32>(terms) < 0 ? -size : size, bits_as<I32>(numbers)};
  }
  static FirstLargestTally at(const ReduceTotals& totals, int64_t first) {
    return {load(totals.keys + first), load(totals.numbers + first)};
  }
  void keep_lanes(I32 kept) { key = kept ? key : splat(INT32_MIN); }
  void add(const FirstLargestTally& other) {
    const I32 earlier = other.number < number ? other.number : number;
    number = other.key > key ? other.number : other.key == key ? earlier : number;
    key = other.key > key ? other.key : key;
  }
  void put(ReduceTotals& totals, int64_t first) const {
    store(totals.keys + first, key);
    store(totals.numbers + first, number);
  }
  void join_into(ReduceTotals& totals, int64_t output) const {
    FirstLargestTally all{splat(totals.keys[output]), splat(totals.numbers[output])};
    all.add(*this);
    const I32 best = highest_lane(all.key);
    totals.keys[output] = best[0];
    totals.numbers[output] = ~highest_lane(all.key == best ? ~all.number : splat(INT32_MIN))[0];
  }
};

/// Of the dense terms from `first` to `end` of kRows outputs, each in kChains tallies that take turns. Several outputs
/// need a vector of terms or more.
template <class Codec, class Tally, int kRows, int kChains>
LAYERCHECK_INLINE void tally_rows(const ReduceRun& run, int64_t first_output, int64_t output_step, int64_t first,
                                  int64_t end, Tally* results) {
  const auto step = static_cast<uint32_t>(run.number_step);
  const U32 first_numbers = bits_as<U32>(lane_numbers()) * step + static_cast<uint32_t>(run.first_number);
  const auto* terms = static_cast<const typename Codec::Stored*>(run.src) + first_output * run.output_stride;
  const auto read = [&](int row, int64_t at, int count) {
    return Tally::of(Codec::decode(load(terms + row * output_step * run.output_stride + at, count), run.zero_point),
                     first_numbers + static_cast<uint32_t>(at) * step);
  };
  Tally tallies[kChains][kRows];
  const auto add_to_chain = [&](int chain, int64_t at) {
    LAYERCHECK_UNROLL
    for (int row = 0; row < kRows; ++row) tallies[chain][row].add(read(row, at, kLanes));
  };
  int64_t done = first;
  for (; done + kChains * kLanes <= end; done += kChains * kLanes) {
    LAYERCHECK_UNROLL
    for (int i = 0; i < kChains; ++i) add_to_chain(i, done + i * kLanes);
  }
  for (; done + kLanes <= end; done += kLanes) add_to_chain(0, done);
  const auto left = static_cast<int>(end - done);
  LAYERCHECK_UNROLL
  for (int row = 0; row < kRows; ++row) {
    if (left > 0) {
      // A whole vector that ends with the row is quicker to load than a part of one.
      const bool is_whole = kRows > 1 || done > 0;
      Tally rest = is_whole ? read(row, end - kLanes, kLanes) : read(row, 0, left);
      rest.keep_lanes(is_whole ? lane_numbers() >= kLanes - left : lane_numbers() < left);
      tallies[kChains - 1][row].add(rest);
    }
    LAYERCHECK_UNROLL
    for (int i = 1; i < kChains; ++i) tallies[0][row].add(tallies[i][row]);
    results[row] = tallies[0][row];
  }
}

template <class Codec, class Tally>
[[gnu::flatten, gnu::noinline]] void fold_along_terms(ReduceRun run, ReduceTotals& totals) {
  constexpr int kRows = kReduceRowsTogether;
  // The rows that go together lie far apart, so that each continues a stream of its own.
  const int64_t spacing = run.terms < kLanes ? 0 : run.outputs / kRows;
  for (int64_t output = 0; output < spacing; ++output) {
    Tally tallies[kRows];
    tally_rows<Codec, Tally, kRows, 2>(run, output, spacing, 0, run.terms, tallies);
    const F32 vectors[] = {tallies[0].total, tallies[1].total, tallies[2].total, tallies[3].total};
    const F32 earlier{totals.values[output], totals.values[output + spacing], totals.values[output + 2 * spacing],
                      totals.values[output + 3 * spacing]};
    const F32 results = Tally::combine(earlier, fold_fours(fold_each<kRows>(vectors, Tally::combine), Tally::combine));
    LAYERCHECK_UNROLL
    for (int row = 0; row < kRows; ++row) totals.values[output + row * spacing] = results[row];
  }
  for (int64_t output = spacing * kRows; output < run.outputs; ++output) {
    Tally tally;
    tally_rows<Codec, Tally, 1, 4>(run, output, 0, 0, run.terms, &tally);
    tally.join_into(totals, output);
  }
}

/// Keeping numbers costs three times as much as keeping a maximum. So this finds the stretch of terms that holds the
/// first largest, and only then its number.
template <class Codec>
[[gnu::flatten, gnu::noinline]] void find_along_terms(ReduceRun run, ReduceTotals& totals) {
  constexpr int64_t kStretch = 64 * kLanes;
  for (int64_t output = 0; output < run.outputs; ++output) {
    int64_t chosen = 0;
    int32_t highest = INT32_MIN;
    for (int64_t first = 0; run.terms > kStretch && first < run.terms; first += kStretch) {
      LargestTally<false> largest;
      tally_rows<Codec, LargestTally<false>, 1, 4>(run, output, 0, first, smaller(first + kStretch, run.terms),
                                                   &largest);
      const int32_t key = FirstLargestTally::of(fold_lanes(largest.total, LargestTally<false>::combine), U32{}).key[0];
      chosen = key > highest ? first : chosen;
      highest = key > highest ? key : highest;
    }
    FirstLargestTally tally;
    tally_rows<Codec, FirstLargestTally, 1, 2>(run, output, 0, chosen, smaller(chosen + kStretch, run.terms), &tally);
    tally.join_into(totals, output);
  }
}

/// A few rows at a time, each from a stream of its own.
template <class Codec, class Tally>
[[gnu::flatten, gnu::noinline]] void fold_across_outputs(ReduceRun run, ReduceTotals& totals) {
  constexpr int kRows = 8;
  const auto* src = static_cast<const typename Codec::Stored*>(run.src);
  const auto read = [&](int64_t term, int64_t at, int count) {
    return Tally::of(Codec::decode(load(src + term * run.term_stride + at, count), run.zero_point),
                     splat(static_cast<uint32_t>(run.first_number + term * run.number_step)));
  };
  const int64_t spacing = stream_spacing(run.terms, kRows);
  const int64_t whole = run.outputs / kLanes * kLanes;
  const auto add_in_turn = [&](int64_t at, int count, int64_t first, int64_t step, int64_t end) {
    Tally tally = Tally::at(totals, at);
    for (int64_t term = first; term < end; term += step) tally.add(read(term, at, count));
    tally.put(totals, at);
  };
  for (int64_t first = 0; first <= spacing; ++first) {
    // The last turn takes the rows that are left over.
    const bool is_last = first == spacing;
    for (int64_t at = 0; at < whole && !is_last; at += kLanes) {
      Tally tallies[2] = {read(first, at, kLanes), read(first + spacing, at, kLanes)};
      LAYERCHECK_UNROLL
      for (int i = 2; i < kRows; ++i) tallies[i % 2].add(read(first + i * spacing, at, kLanes));
      tallies[0].add(tallies[1]);
      tallies[0].add(Tally::at(totals, at));
      tallies[0].put(totals, at);
    }
    for (int64_t at = 0; at < whole && is_last; at += kLanes) add_in_turn(at, kLanes, kRows * spacing, 1, run.terms);
    if (whole == run.outputs) continue;
    add_in_turn(whole, static_cast<int>(run.outputs - whole), is_last ? kRows * spacing : first, is_last ? 1 : spacing,
                is_last ? run.terms : kRows * spacing);
  }
}

template <class Codec, class Tally>
void fold_with(const ReduceRun& run, ReduceTotals& totals) {
  run.has_dense_terms ? fold_along_terms<Codec, Tally>(run, totals) : fold_across_outputs<Codec, Tally>(run, totals);
}

template <class Codec>
void fold_stored(const ReduceRun& run, ReduceFold fold, ReduceTotals& totals) {
  if (fold == ReduceFold::sum) return fold_with<Codec, SumTally>(run, totals);
  if (fold == ReduceFold::largest) return fold_with<Codec, LargestTally<false>>(run, totals);
  if (fold == ReduceFold::smallest) return fold_with<Codec, LargestTally<true>>(run, totals);
  (run.has_dense_terms ? find_along_terms<Codec> : fold_across_outputs<Codec, FirstLargestTally>)(run, totals);
}

void fold_terms(const ReduceRun& run, ReduceFold fold, ReduceTotals& totals) {
  if (run.dtype == DType::f32) return fold_stored<F32Codec>(run, fold, totals);
  if (run.dtype == DType::f16) return fold_stored<F16Codec>(run, fold, totals);
  if (run.dtype == DType::bf16) return fold_stored<BF16Codec>(run, fold, totals);
  if (run.dtype == DType::qasymm8) return fold_stored<U8Codec>(run, fold, totals);
  if (run.dtype == DType::qasymm8_signed) return fold_stored<S8Codec>(run, fold, totals);
  unhandled_type("reduction", run.dtype);
}

LAYERCHECK_VARIANT(ReduceFamily, .fold = fold_terms);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
