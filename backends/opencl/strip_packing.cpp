#include "backends/opencl/strip_packing.hpp"

#include <array>
#include <cstring>

#include "core/block_formats.hpp"

namespace layercheck::opencl {
namespace {

constexpr int kRun = 16;

/// kRun neighbouring weights, which share their factors in every format.
struct CodedRun {
  std::array<uint16_t, kRun> codes{};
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
  for (int i = 0; i < kRun; ++i) run.codes[i] = (run.codes[i] + (high[i] >> first / 32 % 4 * 2 & 3) * 16 - 32) & 0xff;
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
  for (int i = 0; i < kRun; ++i) run.codes[i] = static_cast<uint8_t>(own.codes[first + i]);
  return run;
}

/// Of the `depth` weights in `row`.
CodedRun run_in_row(const DTypeTraits& type, const std::byte* row, int64_t first, int64_t depth) {
  const std::byte* block = row + first / type.block_values * type.block_bytes;
  if (is_block_scaled(type.dtype)) return coded_run(type.dtype, block, static_cast<int>(first % type.block_values));
  CodedRun run;
  std::memcpy(run.codes.data(), block, 2 * std::min<int64_t>(kRun, depth - first));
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

StripFormat strip_format(const Tensor& weights, int64_t rows) {
  const DType dtype = weights.desc().dtype;
  if (!is_block_scaled(dtype)) return {};
  StripFormat format{.codes = kCodesNibbles, .unit = rows > 16 ? 64 : 128};
  format.block = std::min<int64_t>(values_per_scale(dtype), format.unit);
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

/// Adds the run that `output` of the strip has from `first` in the unit.
void place_run(const StripFormat& format, const CodedRun& run, int64_t output, int64_t first, uint32_t* unit) {
  const uint64_t span = format.span();
  for (int i = 0; i < kRun; i += 2) {
    const uint64_t in_span = (first + i) & (span - 1);
    const uint64_t lane = output % 8 * 4 + (span == 16 ? in_span / 4 : in_span / 8);
    const uint64_t pair =
        (first + i - in_span) / 8 + (in_span & (span / 4 - 1)) / 2;  // Among the lane's, of this output.
    const uint64_t bit = (2 * pair + output / 8) * format.code_bits();
    unit[(bit / 64 * 32 + lane) * 4 + bit / 16 % 4] |= (run.codes[i] | uint32_t{run.codes[i + 1]} << 16) << bit % 16;
  }
  if (format.factor_bits == 0 || first % format.block != 0) return;
  uint32_t* factors = unit + format.code_words() + output % 8 * 2 + output / 8;
  const auto place = [&](int64_t index, float factor) {
    const int64_t bit = index * format.factor_bits;
    factors[bit / 32 * 16] |= factor_code(factor, format.factor_bits) << bit % 32;
  };
  place(first / format.block, run.scale);
  if (format.offsets != kOffsetsNone) place((format.unit + first) / format.block, run.offset);
  if (format.factor_bits == 8) factors[(format.factor_words() - 1) * 16] = run.common_halves;
}

}  // namespace

int64_t StripFormat::factor_words() const {
  return ceil_div(unit / block * (offsets == kOffsetsNone ? 1 : 2) * factor_bits, 32) + (factor_bits == 8 ? 1 : 0);
}

StripWeights pack_strips(const Tensor& weights, int64_t rows) {
  const StripFormat format = strip_format(weights, rows);
  const DTypeTraits& type = traits(weights.desc().dtype);
  const int64_t outputs = weights.shape()[0];
  const int64_t depth = weights.desc().elements() / outputs;
  const int64_t unit_words = format.unit_words();
  const int64_t strip_words = ceil_div(depth, format.unit) * unit_words;
  std::vector<uint32_t> words(ceil_div(outputs, 16) * strip_words);
  for (int64_t output = 0; output < outputs; ++output) {
    const std::byte* row = &weights.bytes()[output * type.row_bytes(depth)];
    for (int64_t first = 0; first < depth; first += kRun) {
      place_run(format, run_in_row(type, row, first, depth), output % 16, first % format.unit,
                &words[output / 16 * strip_words + first / format.unit * unit_words]);
    }
  }
  return {format, std::move(words), strip_words};
}

}  // namespace layercheck::opencl
