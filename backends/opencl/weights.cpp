#include "backends/opencl/weights.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace layercheck::opencl {
namespace {

template <class Value>
Memory upload(const Target& target, const std::vector<Value>& values) {
  return target.device.make_memory(static_cast<int64_t>(values.size() * sizeof(Value)), values.data());
}

/// Lays the weights out with strides by (group, output, depth). What no weight covers holds the zero point.
std::vector<std::byte> scatter_weights(const Tensor& weights, const WeightOrder& order, const Shape& strides,
                                       int64_t elements) {
  constexpr int64_t kRowsAtOnce = 8;
  const TensorDesc& desc = weights.desc();
  const int64_t bytes = size_of(desc.dtype);
  const int64_t outputs = desc.shape[0] / order.groups;
  const int64_t terms = desc.elements() / desc.shape[0];
  const int64_t tap_stride = round_up(terms / order.taps, order.channel_step) * strides[2];
  std::vector<std::byte> packed(elements * bytes, static_cast<std::byte>(desc.quant.zero_point));
  const std::byte* given = weights.bytes().data();
  // A few rows at a time, so that both sides stay in the cache when the outputs are innermost.
  for (int64_t first_row = 0; first_row < desc.shape[0]; first_row += kRowsAtOnce) {
    Shape starts;
    for (int64_t row = first_row; row < std::min(first_row + kRowsAtOnce, desc.shape[0]); ++row) {
      starts.push_back(row / outputs * strides[0] + row % outputs * strides[1]);
    }
    const int64_t run = order.taps == 1 && strides[2] == 1 ? terms : 1;
    for (int64_t term = 0; term < terms; term += run) {
      const int64_t place = term / order.taps * strides[2] + term % order.taps * tap_stride;
      const std::byte* from = given + (first_row * terms + term) * bytes;
      for (const int64_t start : starts) {
        std::memcpy(&packed[(start + place) * bytes], from, run * bytes);
        from += terms * bytes;
      }
    }
  }
  return packed;
}

View weights_view(const Target& target, const TensorDesc& desc, const std::vector<std::byte>& packed,
                  const Shape& strides) {
  return {upload(target, packed), desc.dtype, 0, strides, desc.quant.zero_point, desc.quant.scale()};
}

/// Turns dense rows into what the buffers of product_wgmma.cl hold: in each group, a stage of every output and then the
/// next stage. The chunks are shuffled as chunk_address in warp.cl has it.
std::vector<std::byte> in_stages(const std::vector<std::byte>& rows, int64_t outputs, int64_t row_bytes) {
  constexpr int64_t kChunk = 16;
  std::vector<std::byte> staged(rows.size());
  for (int64_t row = 0; row * row_bytes < std::ssize(rows); ++row) {
    const int64_t output = row % outputs;
    for (int64_t chunk = 0; chunk * kChunk < row_bytes; ++chunk) {
      const int64_t place = (chunk / 8 * outputs + output) * 8 + (chunk % 8 ^ output % 8);
      std::memcpy(&staged[(row - output) * row_bytes + place * kChunk], &rows[row * row_bytes + chunk * kChunk],
                  kChunk);
    }
  }
  return staged;
}

/// The sum of one output's weights, in steps from their zero point.
int64_t weight_steps(const Tensor& weights, int64_t row) {
  const int64_t terms = weights.desc().elements() / weights.shape()[0];
  int64_t sum = -terms * weights.desc().quant.zero_point;
  for (int64_t i = 0; i < terms; ++i) sum += static_cast<int64_t>(weights.raw(row * terms + i));
  return sum;
}

/// The farthest that a stored number can be from the zero point.
int64_t farthest_step(const TensorDesc& desc) {
  const DTypeTraits& type = traits(desc.dtype);
  return static_cast<int64_t>(std::max(type.highest - desc.quant.zero_point, desc.quant.zero_point - type.lowest));
}

/// `value_of` each output channel, with every group padded to whole quads.
template <class Value, class ValueOf>
Memory upload_channels(const Target& target, int64_t channels, int64_t groups, const ValueOf& value_of) {
  const int64_t outputs = channels / groups;
  const int64_t pitch = round_up(outputs, 4);
  std::vector<Value> values(groups * pitch);
  for (int64_t row = 0; row < channels; ++row) {
    values[row / outputs * pitch + row % outputs] = static_cast<Value>(value_of(row));
  }
  return upload(target, values);
}

/// `src_zero_point` is what the kernel fails to subtract from each input.
Epilogue channel_epilogue(const Target& target, const Problem& problem, const Constants& constants, int64_t groups,
                          int64_t src_zero_point) {
  const Tensor& weights = constants.at("weights");
  const int64_t channels = weights.shape()[0];
  const auto given = [&](int64_t row) {
    return constants.find("bias") == nullptr ? 0 : constants.find("bias")->raw(row);
  };
  const auto scale = [&](int64_t row) { return problem.input().quant.scale() * weights.desc().quant.scale(row); };
  if (is_float(problem.dtype)) {
    return {upload_channels<float>(target, channels, groups, given),
            weights.desc().quant.scales.size() > 1 ? upload_channels<float>(target, channels, groups, scale) : nullptr};
  }

  const int64_t terms = weights.desc().elements() / channels;
  const int64_t room = INT32_MAX - terms * farthest_step(problem.input()) * farthest_step(weights.desc());
  bool is_wide = false;
  for (int64_t row = 0; row < channels; ++row) is_wide |= std::abs(static_cast<int64_t>(given(row))) > room;
  const auto bias = [&](int64_t row) {
    return static_cast<int64_t>(given(row)) - (src_zero_point == 0 ? 0 : src_zero_point * weight_steps(weights, row));
  };
  return {is_wide ? upload_channels<int64_t>(target, channels, groups, bias)
                  : upload_channels<uint32_t>(target, channels, groups, bias),
          upload_channels<float>(target, channels, groups, scale), is_wide};
}

}  // namespace

PackedWeights pack_for_product(const Target& target, const Problem& problem, const Constants& constants, Engine engine,
                               const WeightOrder& order) {
  const Tensor& weights = constants.at("weights");
  if (engine == Engine::strips) {
    const StripWeights packed = pack_strips(weights, problem.output().elements() / weights.shape()[0]);
    // The stride by column is that of a strip, in chunks.
    const View b{upload(target, packed.words), weights.desc().dtype, 0, {0, packed.strip_words / 4, 1}};
    return {b, channel_epilogue(target, problem, constants, 1, 0), packed.format};
  }
  if (is_block_scaled(weights.desc().dtype)) {
    const Memory blocks = target.device.make_memory(std::ssize(weights.bytes()), weights.bytes().data());
    return {{blocks, weights.desc().dtype, 0, {0, weights.desc().stored_elements() / weights.shape()[0], 1}},
            channel_epilogue(target, problem, constants, 1, 0)};
  }
  const int64_t outputs = weights.shape()[0] / order.groups;
  const int64_t channels = weights.desc().elements() / weights.shape()[0] / order.taps;
  const int64_t bytes = size_of(weights.desc().dtype);
  const bool is_staged = engine == Engine::warpgroups;
  const int64_t depth =
      round_up(order.taps * round_up(channels, order.channel_step),
               is_staged ? WarpgroupTile::kDepthBytes / bytes : fetch_width(engine, factor_type(problem)));
  const int64_t pitch = is_staged ? outputs : round_up(outputs, 4);
  const Shape strides = engine == Engine::tiles ? Shape{depth * pitch, 1, pitch} : Shape{depth * pitch, depth, 1};
  std::vector<std::byte> packed = scatter_weights(weights, order, strides, narrow(order.groups * strides[0]));
  if (is_staged) packed = in_stages(packed, outputs, depth * bytes);
  return {weights_view(target, weights.desc(), packed, strides),
          channel_epilogue(target, problem, constants, order.groups,
                           uses_tensor_cores(engine) ? problem.input().quant.zero_point : 0)};
}

PackedWeights pack_for_direct(const Target& target, const Problem& problem, const Constants& constants) {
  const Tensor& weights = constants.at("weights");
  const Shape strides{0, 1, weights.shape()[0]};
  return {
      weights_view(target, weights.desc(), scatter_weights(weights, {}, strides, weights.desc().elements()), strides),
      channel_epilogue(target, problem, constants, 1, 0)};
}

Memory upload_bias(const Target& target, const Constants& constants) {
  if (constants.find("bias") == nullptr) return nullptr;
  const std::vector<double> values = constants.find("bias")->real_values();
  return upload(target, std::vector<float>(values.begin(), values.end()));
}

}  // namespace layercheck::opencl
