#include "backends/cpu/kernels/reduce.hpp"

#include "backends/cpu/simd/codecs.hpp"
#include "backends/cpu/unhandled.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

// Each tally holds a result in every lane. `of` makes one of single terms, `at` reads those of neighbouring outputs,
// and `join_into` folds the lanes into one output's.

struct SumTally {
  F32 total{};

  static SumTally of(F32 terms, U32 /*numbers*/) { return {terms}; }
  static SumTally at(const ReduceTotals& totals, int64_t first) { return {load(totals.values + first)}; }
  void keep_lanes(int count) { total = lane_numbers() < count ? total : F32{}; }
  void add(const SumTally& other) { total += other.total; }
  void put(ReduceTotals& totals, int64_t first) const { store(totals.values + first, total); }
  void join_into(ReduceTotals& totals, int64_t output) const { totals.values[output] += sum_of_lanes(total); }
};

template <bool kNegates>
struct LargestTally {
  F32 total = splat(-__builtin_inff());

  // NOLINTNEXTLINE(misc-redundant-expression): true for NaN.
  static F32 larger(F32 a, F32 b) { return a != a ? a : max(a, b); }

  static LargestTally of(F32 terms, U32 /*numbers*/) { return {kNegates ? -terms : terms}; }
  static LargestTally at(const ReduceTotals& totals, int64_t first) { return {load(totals.values + first)}; }
  void keep_lanes(int count) { total = lane_numbers() < count ? total : LargestTally().total; }
  void add(const LargestTally& other) { total = larger(other.total, total); }
  void put(ReduceTotals& totals, int64_t first) const { store(totals.values + first, total); }
  void join_into(ReduceTotals& totals, int64_t output) const {
    totals.values[output] = fold_lanes(larger(total, splat(totals.values[output])), larger)[0];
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
  void keep_lanes(int count) { key = lane_numbers() < count ? key : splat(INT32_MIN); }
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

template <class Codec, class Tally>
[[gnu::flatten, gnu::noinline]] void fold_along_terms(ReduceRun run, ReduceTotals& totals) {
  constexpr int kTogether = 4;
  const auto step = static_cast<uint32_t>(run.number_step);
  const U32 first_numbers = bits_as<U32>(lane_numbers()) * step + static_cast<uint32_t>(run.first_number);
  for (int64_t output = 0; output < run.outputs; ++output) {
    const auto* terms = static_cast<const typename Codec::Stored*>(run.src) + output * run.output_stride;
    const auto read = [&](int64_t at, int count) {
      return Tally::of(Codec::decode(load(terms + at, count), run.zero_point),
                       first_numbers + static_cast<uint32_t>(at) * step);
    };
    Tally tallies[kTogether];
    int64_t done = 0;
    for (; done + kTogether * kLanes <= run.terms; done += kTogether * kLanes) {
      LAYERCHECK_UNROLL
      for (int i = 0; i < kTogether; ++i) tallies[i].add(read(done + i * kLanes, kLanes));
    }
    LAYERCHECK_UNROLL
    for (int i = 1; i < kTogether; ++i) tallies[0].add(tallies[i]);
    for_each_vector(run.terms - done, [&](int64_t at, int count) {
      Tally rest = read(done + at, count);
      rest.keep_lanes(count);
      tallies[0].add(rest);
    });
    tallies[0].join_into(totals, output);
  }
}

/// A few rows at a time, so that memory is read in long runs.
template <class Codec, class Tally>
[[gnu::flatten, gnu::noinline]] void fold_across_outputs(ReduceRun run, ReduceTotals& totals) {
  constexpr int64_t kRows = 8;
  const auto* src = static_cast<const typename Codec::Stored*>(run.src);
  for (int64_t first = 0; first < run.terms; first += kRows) {
    const int64_t end = smaller(first + kRows, run.terms);
    for_each_vector(run.outputs, [&](int64_t at, int count) {
      Tally tally = Tally::at(totals, at);
      for (int64_t term = first; term < end; ++term) {
        tally.add(Tally::of(Codec::decode(load(src + term * run.term_stride + at, count), run.zero_point),
                            splat(static_cast<uint32_t>(run.first_number + term * run.number_step))));
      }
      tally.put(totals, at);
    });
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
  fold_with<Codec, FirstLargestTally>(run, totals);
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
