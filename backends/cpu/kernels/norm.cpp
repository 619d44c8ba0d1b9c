// One loop writes a row and takes the sums of a later one, so that memory is read and written at the same time. Each
// adds the residual, which costs less than keeping the f32 sum.

#include "backends/cpu/kernels/norm.hpp"

#include "backends/cpu/simd/float_rows.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// Of the distances of a row's values from some center.
struct RowMeans {
  float plain;
  float square;
};

struct RowFactors {
  float mean;
  float inverse_root;
};

template <bool kResidual, bool kCenters>
struct NormPasses {
  static constexpr int kChains = 4;  // Hides the latency of the additions.

  NormJob job;

  LAYERCHECK_INLINE F32 input(int64_t at, int count) const {
    const F32 x = load_floats(job.src, at, count);
    return kResidual ? x + load_floats(job.residual, at, count) : x;
  }

  /// Writes one row and measures another, or does one of the two. Only then may the center be other than 0.
  template <bool kWrites, bool kMeasures>
  LAYERCHECK_INLINE RowMeans sweep(int64_t written, RowFactors factors, int64_t measured, float center) const {
    const bool repeats = kCenters && job.spread > 1;
    const int64_t stretch = repeats ? job.spread : job.length;
    // Weights that repeat are read from vectors full of them.
    float repeated[2][kChains * kLanes];
    const int64_t weight_mask = repeats ? 0 : -1;
    const float* const first_scale = job.scale + written * job.weight_stride;
    const float* const first_bias = kCenters ? job.bias + written * job.weight_stride : nullptr;
    const float* const scale = repeats ? repeated[0] : first_scale;
    const float* const bias = repeats ? repeated[1] : first_bias;
    F32 plains[kChains] = {};
    F32 squares[kChains] = {};
    for (int64_t start = 0, channel = 0; start < job.length; start += stretch, ++channel) {
      if (kWrites && repeats) {
        LAYERCHECK_UNROLL
        for (int i = 0; i < kChains; ++i) {
          store(repeated[0] + i * kLanes, splat(first_scale[channel]));
          store(repeated[1] + i * kLanes, splat(first_bias[channel]));
        }
      }
      const int64_t to = written * job.stride + start;
      const int64_t from = measured * job.stride + start;
      const auto step = [&](int64_t first, int chain, int count) {
        const int64_t at = first + chain * kLanes;
        if constexpr (kMeasures) {
          F32 distance = input(from + at, count);
          if (kCenters && !kWrites)
            distance = count == kLanes ? distance - center : lane_numbers() < count ? distance - center : F32{};
          plains[chain] += distance;
          squares[chain] = fma(distance, distance, squares[chain]);
        }
        if constexpr (kWrites) {
          const int64_t weight = (first & weight_mask) + chain * kLanes;
          const F32 x = input(to + at, count);
          const F32 scales = load(scale + weight, count);
          fetch_for_later_store(job.dst, to + at, chain);
          if (kResidual) store_floats(job.sum, to + at, x, count);
          store_floats(job.dst, to + at,
                       kCenters ? fma((x - factors.mean) * factors.inverse_root, scales, load(bias + weight, count))
                                : x * factors.inverse_root * scales,
                       count);
        }
      };
      int64_t done = 0;
      for (; done + kChains * kLanes <= stretch; done += kChains * kLanes) {
        LAYERCHECK_UNROLL
        for (int i = 0; i < kChains; ++i) step(done, i, kLanes);
      }
      for (; done < stretch; done += kLanes) step(done, 0, static_cast<int>(smaller(kLanes, stretch - done)));
    }
    const auto mean_of = [&](const F32* sums) {
      return sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3])) / static_cast<float>(job.length);
    };
    return {kCenters ? mean_of(plains) : 0, mean_of(squares)};
  }

  /// Whether the mean is within the deviation, so that taking its square off loses one bit at most.
  static bool is_near_center(RowMeans means) {
    return 2 * means.plain * means.plain <= means.square && means.square < __builtin_inff();
  }

  LAYERCHECK_INLINE void run() const {
    // Short rows are measured further ahead, so that their roots are ready in time.
    constexpr int64_t kMostLead = 4;
    const int64_t lead = smaller(job.length <= 256 ? kMostLead : job.length <= 1024 ? 2 : 1, job.rows);
    RowFactors waiting[kMostLead] = {};
    for (int64_t measured = 0; measured < job.rows + lead; ++measured) {
      const int64_t written = measured - lead;
      const RowFactors ready = waiting[written & (kMostLead - 1)];
      if (measured >= job.rows) {
        sweep<true, false>(written, ready, 0, 0);
        continue;
      }
      float center = 0;
      RowMeans means{};
      if (written >= 0) means = sweep<true, true>(written, ready, measured, 0);
      // A row that lies far from 0 is measured again, from its mean.
      for (int pass = written < 0 ? 0 : 1; pass == 0 || (kCenters && pass == 1 && !is_near_center(means)); ++pass) {
        center = means.plain;
        means = sweep<false, true>(0, {}, measured, center);
      }
      const float variance = kCenters ? means.square - means.plain * means.plain : means.square;
      waiting[measured & (kMostLead - 1)] = {center + means.plain,
                                             1 / __builtin_sqrtf((variance < 0 ? 0 : variance) + job.epsilon)};
    }
  }
};

/// Tells the compiler the one type, which takes the choices among types out of the loops.
template <class Passes, DType kType>
[[gnu::flatten, gnu::noinline]] void normalize_rows_of(NormJob job) {
  job.src.dtype = job.residual.dtype = job.dst.dtype = job.sum.dtype = kType;
  Passes{job}.run();
}

template <class Passes>
[[gnu::flatten, gnu::noinline]] void normalize_mixed_rows(NormJob job) {
  Passes{job}.run();
}

template <bool kResidual, bool kCenters>
void normalize_by_type(const NormJob& job) {
  using Passes = NormPasses<kResidual, kCenters>;
  const DType type = job.src.dtype;
  if (job.dst.dtype != type || (kResidual && (job.residual.dtype != type || job.sum.dtype != type)))
    return normalize_mixed_rows<Passes>(job);
  with_float_type(type, [&]<DType kType>() { normalize_rows_of<Passes, kType>(job); });
}

void normalize_rows(const NormJob& job) {
  if (job.residual.data != nullptr)
    return (job.bias != nullptr ? normalize_by_type<true, true> : normalize_by_type<true, false>)(job);
  (job.bias != nullptr ? normalize_by_type<false, true> : normalize_by_type<false, false>)(job);
}

LAYERCHECK_VARIANT(NormFamily, .normalize = normalize_rows);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
