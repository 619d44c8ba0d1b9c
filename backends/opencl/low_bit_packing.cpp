#include "backends/opencl/low_bit_packing.hpp"

#include <array>
#include <cstring>

#include "core/block_formats.hpp"

namespace layercheck::opencl {
namespace {

constexpr int kRun = 16;

/// kRun neighbouring weights, which share their factors in every format.
struct CodedRun {
  std::array<uint8_t, kRun> codes{};
  float scale = 0;
  float offset = 0;
  uint32_t common_halves = 0;
};

float half_value(uint16_t bits) {
  return static_cast<float>(load_raw(DType::f16, reinterpret_cast<const std::byte*>(&bits)));
}

CodedRun run_of_nibbles(const uint8_t* bytes, int which, float scale) {
  CodedRun run{.scale = scale};
  for (int i = 0; i < kRun; ++i) run.codes[i] = bytes[i] >> 4 * which & 15;
  return run;
}

CodedRun q4_k_run(const Q4KLayout& block, int first) {
  const int group = first / 32;
  const uint8_t* factors = block.factors + group;
  const int step = group < 4 ? factors[0] & 63 : (factors[4] & 15) | factors[-4] >> 6 << 4;
  CodedRun run = run_of_nibbles(&block.codes[first / 64 * 32 + first % 32], group % 2, static_cast<float>(step));
  run.offset = static_cast<float>(group < 4 ? factors[4] & 63 : factors[4] >> 4 | factors[0] >> 6 << 4);
  run.common_halves = block.scale | uint32_t{block.minimum_scale} << 16;
  return run;
}

CodedRun q6_k_run(const Q6KLayout& block, int first) {
  const int run_number = first / kRun;
  CodedRun run =
      run_of_nibbles(&block.low_bits[first / 128 * 64 + first % 64], first / 64 % 2, block.factors[run_number]);
  const uint8_t* high = &block.high_bits[first / 128 * 32 + first % 32];
  for (int i = 0; i < kRun; ++i) run.codes[i] += (high[i] >> first / 32 % 4 * 2 & 3) * 16 - 32;
  run.common_halves = block.scale;
  return run;
}

CodedRun int4_run(DType dtype, const uint8_t* block, int first) {
  CodedRun run;
  std::memcpy(&run.scale, block, sizeof run.scale);
  const uint8_t* codes = block + sizeof run.scale;
  for (int i = 0; i < kRun; ++i) run.codes[i] = codes[(first + i) / 2] >> i % 2 * 4 & 15;
  const int code_bytes = traits(dtype).block_values / 2;
  if (has_zero_points(dtype)) run.offset = codes[code_bytes];
  return run;
}

CodedRun coded_run(DType dtype, const std::byte* block, int first) {
  if (dtype == DType::q4_k) return q4_k_run(*reinterpret_cast<const Q4KLayout*>(block), first);
  if (dtype == DType::q6_k) return q6_k_run(*reinterpret_cast<const Q6KLayout*>(block), first);
  if (is_int4(dtype)) return int4_run(dtype, reinterpret_cast<const uint8_t*>(block), first);
  if (dtype == DType::mxfp4) {
    const auto& own = *reinterpret_cast<const Mxfp4Layout*>(block);
    return run_of_nibbles(own.codes, first / kRun, std::ldexp(1.0F, own.exponent - 127));
  }
  if (dtype == DType::q4_0) {
    const auto& own = *reinterpret_cast<const Q4Layout*>(block);
    return run_of_nibbles(own.codes, first / kRun, half_value(own.scale));
  }
  const auto& own = *reinterpret_cast<const Q8Layout*>(block);
  CodedRun run{.scale = half_value(own.scale)};
  std::memcpy(run.codes.data(), own.codes + first, kRun);
  return run;
}

bool scales_fit_f16(const Tensor& weights) {
  const DType dtype = weights.desc().dtype;
  for (std::size_t at = 0; at < weights.bytes().size(); at += traits(dtype).block_bytes) {
    const float scale = coded_run(dtype, &weights.bytes()[at], 0).scale;
    if (round_to(DType::f16, scale) != scale) return false;
  }
  return true;
}

LowBitFormat low_bit_format(const Tensor& weights) {
  const DType dtype = weights.desc().dtype;
  LowBitFormat format{.block = std::min<int64_t>(values_per_scale(dtype), kLowBitUnit)};
  if (traits(dtype).bits > 4) format.codes = kCodesBytes;
  if (dtype == DType::mxfp4) format.codes = kCodesFp4;
  if (dtype == DType::q4_k) format.offsets = kOffsetsMinimum;
  if (has_zero_points(dtype)) format.offsets = kOffsetsZeroPoint;
  format.factor_bits = dtype == DType::q4_k || dtype == DType::q6_k ? 8 : scales_fit_f16(weights) ? 16 : 32;
  return format;
}

uint32_t factor_code(float factor, int64_t bits) {
  uint32_t code = 0;
  const DType dtype = bits == 32 ? DType::f32 : bits == 16 ? DType::f16 : DType::qasymm8_signed;
  store_raw(dtype, reinterpret_cast<std::byte*>(&code), factor);
  return code;
}

/// Adds the run that `output` of the strip has at `step` of the unit.
void place_run(const LowBitFormat& format, const CodedRun& run, int64_t output, int64_t step, uint32_t* unit) {
  const int64_t bits = format.code_bits();
  for (int64_t i = 0; i < kRun; i += 2) {
    const int64_t bit = (4 * step + i / 8 * 2 + output / 8) * bits;
    const int64_t lane = output % 8 * 4 + i / 2 % 4;
    unit[(bit / 64 * 32 + lane) * 4 + bit / 16 % 4] |= (run.codes[i] | uint32_t{run.codes[i + 1]} << 16) << bit % 16;
  }
  if (step * kRun % format.block != 0) return;
  uint32_t* factors = unit + 64 * bits + output % 8 * 2 + output / 8;
  const auto place = [&](int64_t index, float factor) {
    const int64_t bit = index * format.factor_bits;
    factors[bit / 32 * 16] |= factor_code(factor, format.factor_bits) << bit % 32;
  };
  place(step * kRun / format.block, run.scale);
  if (format.offsets != kOffsetsNone) place((kLowBitUnit + step * kRun) / format.block, run.offset);
  if (format.factor_bits == 8) factors[(format.factor_words() - 1) * 16] = run.common_halves;
}

}  // namespace

int64_t LowBitFormat::factor_words() const {
  return ceil_div(kLowBitUnit / block * (offsets == kOffsetsNone ? 1 : 2) * factor_bits, 32) +
         (factor_bits == 8 ? 1 : 0);
}

LowBitWeights pack_low_bit(const Tensor& weights) {
  const LowBitFormat format = low_bit_format(weights);
  const DTypeTraits& type = traits(weights.desc().dtype);
  const int64_t outputs = weights.shape()[0];
  const int64_t depth = weights.desc().elements() / outputs;
  const int64_t unit_words = format.unit_bytes() / 4;
  const int64_t strip_words = ceil_div(depth, kLowBitUnit) * unit_words;
  std::vector<uint32_t> words(ceil_div(outputs, 16) * strip_words + kMostUnitsAtOnce * unit_words);
  for (int64_t output = 0; output < outputs; ++output) {
    const std::byte* row = &weights.bytes()[output * type.row_bytes(depth)];
    for (int first = 0; first < depth; first += kRun) {
      const std::byte* block = row + int64_t{first / type.block_values} * type.block_bytes;
      place_run(format, coded_run(type.dtype, block, first % type.block_values), output % 16,
                first % kLowBitUnit / kRun, &words[output / 16 * strip_words + first / kLowBitUnit * unit_words]);
    }
  }
  return {format, std::move(words), strip_words};
}

}  // namespace layercheck::opencl
