#include "backends/opencl/attention_kernels.hpp"

#include <algorithm>
#include <bit>

#include "backends/opencl/wgmma.hpp"

namespace layercheck::opencl {
namespace {

/// The macros of attention.cl.
struct AttentionTiles {
  int64_t group;
  int64_t across;
  int64_t item_rows;
  int64_t item_keys;
  int64_t item_quads;
  int64_t depth_quads;

  int64_t rows() const { return group / across * item_rows; }
  int64_t keys() const { return across * item_keys; }
  int64_t slab_quads() const { return across * item_quads; }
  int64_t staged_quads() const { return std::max((rows() + keys()) * (depth_quads + 1), 4 * slab_quads()); }
  int64_t value_keys() const {
    return std::min<int64_t>(keys(), std::bit_floor<uint64_t>(staged_quads() / slab_quads()));
  }
  int64_t local_bytes() const { return 16 * staged_quads() + 4 * rows() * (keys() + 4 + across + 1); }
};

AttentionTiles attention_tiles_of(int64_t group, const Attention& layer) {
  constexpr int64_t kThinRows = 4;
  const bool is_large = group >= 128;
  AttentionTiles tiles{group, int64_t{1} << std::bit_width<uint64_t>(group) / 2, 4, 4, 1, is_large ? 8 : 4};
  // Decoding has few rows and waits on memory, so it reads longer stretches of each key.
  if (layer.group() * layer.queries <= 4 * kThinRows && group >= 8 * kThinRows) {
    const int64_t across = std::min<int64_t>(group / kThinRows, 32);
    tiles = {across * kThinRows, across, 1, 2, 1, is_large ? 16 : 8};
  }
  // Each further slab computes the scores again.
  while (tiles.item_quads < 4 && 4 * tiles.slab_quads() < layer.value_size) tiles.item_quads *= 2;
  return tiles;
}

AttentionTiles choose_attention_tiles(const Target& target, const Attention& layer) {
  const int64_t room = target.device.hardware().local_bytes;
  int64_t group = target.tuning["attention.online"][0];
  if (const AttentionTiles plain_loops{1, 1, 8, 32, 16, 8};
      !target.is_gpu() && group == 1 && plain_loops.local_bytes() <= room)
    return plain_loops;
  while (group > 1 && attention_tiles_of(group, layer).local_bytes() > room) group /= 2;
  return attention_tiles_of(group, layer);
}

AttentionKernel portable_attention(const Target& target, const Attention& layer) {
  const AttentionTiles tiles = choose_attention_tiles(target, layer);
  KernelSpec spec{"attention.cl", "attention", tiles.group};
  spec.define("ACROSS", tiles.across).define("ITEM_ROWS", tiles.item_rows).define("ITEM_KEYS", tiles.item_keys);
  spec.define("ITEM_QUADS", tiles.item_quads).define("DEPTH_QUADS", tiles.depth_quads);
  spec.define("STAGED_QUADS", tiles.staged_quads()).define("VALUE_KEYS", tiles.value_keys());
  return {spec,
          "online",
          tiles.rows(),
          tiles.keys(),
          4 * tiles.slab_quads(),
          target.tuning["attention.online"][1] * (tiles.item_rows == 1 ? 4 : 1),
          4 * tiles.keys()};
}

bool attends_on_tensor_cores(const Target& target, const Problem& problem) {
  constexpr int64_t kMostChannels = 256;
  const auto& layer = problem.as<Attention>();
  const DType dtype = problem.input().dtype;
  if (!target.has_ptx() || layer.keys == 0 || !is_float16(dtype)) return false;
  const auto lies_in_chunks = [dtype](const View& view, int64_t channels) {
    return view.dtype == dtype && channels % 8 == 0 && channels <= kMostChannels && view.is_aligned(3, 8);
  };
  return lies_in_chunks(input_view(problem, Attention::kQ), layer.head_size) &&
         lies_in_chunks(input_view(problem, Attention::kK), layer.head_size) &&
         lies_in_chunks(input_view(problem, Attention::kV), layer.value_size) &&
         lies_in_chunks(output_view(problem), layer.value_size);
}

/// HEAD and VALUES of attention_fragments.cl, with the bytes that a row of each takes in local memory.
struct PaddedChannels {
  int64_t head;
  int64_t values;

  int64_t head_bytes() const { return 2 * round_up(head, 64); }
  int64_t value_bytes() const { return 2 * round_up(values, 64); }
};

AttentionKernel warp_attention(const Target& target, const Attention& layer, const PaddedChannels& channels) {
  const Shape& decoding = target.tuning["attention.decode"];
  const int64_t warps = layer.group() * layer.queries <= 16 ? 1 : 4;
  const int64_t stage_bytes = (warps == 1 ? decoding[0] : 16) << 10;
  const int64_t row_bytes = channels.head_bytes() + channels.value_bytes();
  const auto keys = std::max<int64_t>(std::bit_floor<uint64_t>(stage_bytes / row_bytes), 16);
  const int64_t stages = std::min<int64_t>(target.device.hardware().local_bytes / (keys * row_bytes), 3);
  KernelSpec spec{"attention_mma.cl", "attention_mma", 32 * warps};
  spec.define("STAGES", stages);
  return {spec, "nvidia_mma", 16 * warps, keys, channels.values, warps == 1 ? decoding[1] : 2, 2 * keys};
}

AttentionKernel warpgroup_attention(const Shape& limits, DType dtype, const PaddedChannels& channels) {
  constexpr int64_t kRows = 128;
  constexpr int64_t kRoom = kHopperLocalBytes - (17 << 10);  // The rest is for storing, and the barriers.
  const int64_t keys = std::max(channels.head, channels.values) <= 128 ? limits[0] : 64;
  const int64_t stage_bytes = keys * std::max(channels.head_bytes(), channels.value_bytes());
  const int64_t query_stages = 2 * kRows * channels.head_bytes() + 4 * stage_bytes <= kRoom ? 2 : 1;
  KernelSpec spec{"attention_wgmma.cl", "attention_wgmma", kWgmmaGroup};
  spec.define("QUERY_STAGES", query_stages);
  spec.define("STAGES", std::min((kRoom - query_stages * kRows * channels.head_bytes()) / stage_bytes, limits[1]));
  define_wgmma(spec, "MULTIPLY_KEYS", {dtype, keys});
  define_wgmma(spec, "MULTIPLY_VALUES",
               {.dtype = dtype, .columns = channels.values, .b_along_lines = true, .a_in_registers = true});
  return {spec, "nvidia_wgmma", kRows, keys, channels.values, 1, 4 * keys, /*stays=*/true};
}

}  // namespace

AttentionKernel attention_kernel(const Target& target, const Problem& problem) {
  const auto& layer = problem.as<Attention>();
  if (!attends_on_tensor_cores(target, problem)) return portable_attention(target, layer);
  // Small cases share a few programs.
  constexpr double kMuchWork = 1e9;
  const int64_t step = layer.flops() >= kMuchWork ? 16 : 64;
  const PaddedChannels channels{round_up(layer.head_size, step), round_up(layer.value_size, step)};
  const DType dtype = problem.input().dtype;
  AttentionKernel kernel = target.has_wgmma() && layer.group() * layer.queries > 64
                               ? warpgroup_attention(target.tuning["attention.prefill"], dtype, channels)
                               : warp_attention(target, layer, channels);
  kernel.spec.define("HEAD", channels.head).define("VALUES", channels.values).define("KEYS", kernel.keys);
  kernel.spec.define("MMA_TYPE", type_code(dtype));
  kernel.uses_tensor_cores = true;
  return kernel;
}

}  // namespace layercheck::opencl
