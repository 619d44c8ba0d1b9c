#include "backends/opencl/tuning_entries.hpp"

#include <algorithm>
#include <bit>

#include "backends/opencl/tuning.hpp"
#include "backends/opencl/tuning_search.hpp"

namespace layercheck::opencl {
namespace {

bool all_powers_of_two(const Shape& numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](int64_t n) { return std::has_single_bit<uint64_t>(n); });
}

const char* beyond_device(const Hardware& hardware, int64_t group, int64_t local_bytes) {
  if (group > hardware.largest_group) return "the work-group is too large for this device";
  return local_bytes > hardware.local_bytes ? "the device has too little local memory" : nullptr;
}

/// A work-group size, and how much each work-item holds.
const char* streaming_rule(const Shape& numbers, const Hardware& hardware) {
  if (!all_powers_of_two(numbers)) return "the numbers must be powers of two";
  if (numbers[1] > 64) return "a work-item holds at most 64";
  if (hardware.extensions.ptx && numbers[0] < 32) return "a work-group needs a whole warp";
  return beyond_device(hardware, numbers[0], numbers[0] * 4);
}

const char* transpose_rule(const Shape& numbers, const Hardware& hardware) {
  const int64_t side = numbers[1];
  if (!all_powers_of_two(numbers) || side < 4 || side * side < 4 * numbers[0]) {
    return "the numbers must be powers of two, with at least four elements for each work-item";
  }
  return beyond_device(hardware, numbers[0], side * (side + side / 4 + 1) * 4);
}

const char* gemm_rule(const Shape& numbers, const Hardware& hardware) {
  const TileSizes tile(numbers);
  if (*std::min_element(numbers.begin(), numbers.end()) < 4 || tile.depth % 4 != 0 || tile.part_rows % 4 != 0 ||
      tile.part_columns % 4 != 0 || tile.rows % tile.part_rows != 0 || tile.columns % tile.part_columns != 0) {
    return "the numbers must be multiples of 4, and a work-item's share must divide the tile";
  }
  if (tile.group() == 1 && tile.columns % 16 != 0) return "a single work-item needs a multiple of 16 columns";
  if (tile.part_rows * tile.part_columns > (hardware.is_gpu() ? 256 : 16384)) return "a work-item has too many sums";
  return beyond_device(hardware, tile.group(), tile.local_bytes());
}

const char* mma_rule(const Shape& numbers, const Hardware& hardware) {
  const TileSizes tile(numbers);
  if (!all_powers_of_two({numbers.begin(), numbers.end() - 1}) || tile.depth < 64 || tile.depth > 128 ||
      tile.stages < 2 || tile.part_rows < 16 || tile.part_columns < 32 || tile.part_rows * tile.part_columns > 4096 ||
      tile.rows < tile.part_rows || tile.columns < tile.part_columns ||
      std::min(tile.rows, tile.columns) * tile.depth < 16 * tile.group()) {
    return "no tensor-core kernel has this shape";
  }
  return hardware.extensions.ptx ? beyond_device(hardware, tile.group(), tile.local_bytes()) : nullptr;
}

const char* wgmma_rule(const Shape& numbers, const Hardware& /*hardware*/) {
  if (numbers == kUnusedWgmma) return nullptr;
  const WarpgroupTile tile(numbers);
  const bool exists = (tile.rows == 64 || tile.rows == 128 || tile.rows == 256) && tile.columns >= 32 &&
                      tile.columns <= 256 && tile.columns % 16 == 0 && tile.rows * tile.columns <= 128 * int64_t{256} &&
                      tile.stages >= 3;
  return exists ? nullptr : "no tensor-core kernel has this shape";
}

const char* pooling_rule(const Shape& numbers, const Hardware& hardware) {
  return numbers[1] > 4 ? "a patch has at most 4 rows" : streaming_rule(numbers, hardware);
}

const char* strips_rule(const Shape& numbers, const Hardware& /*hardware*/) {
  const bool exists = numbers[0] >= 4 && numbers[0] <= 32 && numbers[1] >= 1 && numbers[1] <= numbers[0];
  return exists ? nullptr : "a compute unit takes 4 to 32 warps, of which 1 to all share the depth";
}

const char* held_norm_rule(const Shape& numbers, const Hardware& /*hardware*/) {
  const bool exists = all_powers_of_two({numbers[0]}) && numbers[0] >= 32 && numbers[0] <= 512 && numbers[1] >= 1;
  return exists ? nullptr : "a work-group has 32, 64, 128, 256 or 512 work-items, which hold at least one chunk";
}

const char* decoding_rule(const Shape& numbers, const Hardware& /*hardware*/) {
  const bool exists = (numbers[0] == 4 || numbers[0] == 8 || numbers[0] == 16) && numbers[1] >= 1;
  return exists ? nullptr : "a buffer has 4, 8 or 16 KB, and a compute unit at least one work-group";
}

const char* prefill_rule(const Shape& numbers, const Hardware& /*hardware*/) {
  const bool exists = (numbers[0] == 64 || numbers[0] == 128) && numbers[1] >= 4 && numbers[1] <= 8;
  return exists ? nullptr : "a tile has 64 or 128 keys, and 4 to 8 buffers are in flight";
}

const char* grouped_rule(const Shape& numbers, const Hardware& /*hardware*/) {
  const bool exists = numbers[0] >= 64 && numbers[0] <= 336 && numbers[1] >= 1;
  return exists ? nullptr : "local memory holds 64 to 336 pixels, and a compute unit at least one work-group";
}

const char* slices_rule(const Shape& /*numbers*/, const Hardware& /*hardware*/) {
  return nullptr;
}

Shape shrink_streaming(const Shape& numbers, const Hardware& /*hardware*/) {
  return {std::max<int64_t>(numbers[0] / 2, 1), numbers[1]};
}

Shape shrink_transpose(const Shape& numbers, const Hardware& hardware) {
  constexpr int64_t kMostPerItem = 64;
  const int64_t group = std::max<int64_t>(numbers[0] > hardware.largest_group ? numbers[0] / 2 : numbers[0], 1);
  const bool keeps_side = group < numbers[0] && numbers[1] * numbers[1] <= kMostPerItem * group;
  const int64_t side = keeps_side ? numbers[1] : std::max<int64_t>(numbers[1] / 2, 4);
  return {std::min(group, side * side / 4), side};
}

Shape shrink_gemm(const Shape& numbers, const Hardware& hardware) {
  TileSizes tile(numbers);
  if (tile.group() <= hardware.largest_group && tile.depth > 4) {
    tile.depth = round_up(tile.depth / 2, 4);
  } else if (tile.group() <= 3) {
    return {4, 16, tile.depth, 4, 16};  // The least that a single work-item takes.
  } else if (tile.rows / tile.part_rows > tile.columns / tile.part_columns) {
    tile.rows = tile.rows / tile.part_rows / 2 * tile.part_rows;
  } else {
    tile.columns = tile.columns / tile.part_columns / 2 * tile.part_columns;
  }
  return {tile.rows, tile.columns, tile.depth, tile.part_rows, tile.part_columns};
}

}  // namespace

/// The defaults for other GPUs stay within 64 work-items and 16 KB. On CPUs a work-group is one work-item, which leaves
/// plain loops, and all tiles are the same, which leaves one program to compile.
const std::vector<Knob>& knobs() {
  const Shape cpu_tile{64, 64, 32, 64, 64};
  const auto everywhere = [](const Shape& numbers) { return std::array<Shape, 3>{numbers, numbers, numbers}; };
  static const std::vector<Knob> all{
      {"elementwise", streaming_rule, shrink_streaming, {{{128, 4}, {64, 4}, {1, 32}}}},
      {"transpose", transpose_rule, shrink_transpose, {{{256, 64}, {64, 32}, {1, 16}}}},
      {"softmax.short", streaming_rule, shrink_streaming, {{{128, 4}, {64, 4}, {1, 32}}}},
      {"softmax.long", streaming_rule, shrink_streaming, {{{1024, 8}, {64, 8}, {1, 32}}}},
      {"softmax.segments", streaming_rule, shrink_streaming, {{{256, 4}, {64, 4}, {1, 32}}}},
      {"pooling", pooling_rule, shrink_streaming, {{{128, 2}, {64, 2}, {1, 1}}}},
      {"attention.online", streaming_rule, shrink_streaming, {{{256, 2}, {64, 2}, {1, 2}}}},
      {"direct.quads", streaming_rule, shrink_streaming, {{{128, 4}, {64, 4}, {1, 4}}}},
      {"direct.singles", streaming_rule, shrink_streaming, {{{128, 4}, {64, 4}, {1, 4}}}},
      {"gemm.rows", streaming_rule, shrink_streaming, {{{128, 2}, {64, 1}, {1, 1}}}},
      {"gemm.large", gemm_rule, shrink_gemm, {{{128, 128, 16, 8, 8}, {64, 64, 8, 8, 8}, cpu_tile}}},
      {"gemm.narrow", gemm_rule, shrink_gemm, {{{128, 64, 8, 8, 8}, {64, 32, 8, 8, 4}, cpu_tile}}},
      {"gemm.thin", gemm_rule, shrink_gemm, {{{128, 32, 16, 8, 4}, {64, 16, 8, 4, 4}, cpu_tile}}},
      {"gemm.medium", gemm_rule, shrink_gemm, {{{64, 64, 16, 8, 4}, {32, 32, 16, 4, 4}, cpu_tile}}},
      {"gemm.small", gemm_rule, shrink_gemm, {{{32, 64, 32, 4, 4}, {32, 32, 16, 4, 4}, cpu_tile}}},
      {"mma.large", mma_rule, nullptr, everywhere({128, 128, 64, 64, 64, 3})},
      {"mma.narrow", mma_rule, nullptr, everywhere({128, 64, 64, 64, 32, 4})},
      {"mma.thin", mma_rule, nullptr, everywhere({128, 32, 64, 32, 32, 3})},
      {"mma.medium", mma_rule, nullptr, everywhere({64, 64, 128, 32, 32, 3})},
      {"mma.small", mma_rule, nullptr, everywhere({32, 64, 128, 16, 32, 4})},
      {"wgmma.large", wgmma_rule, nullptr, everywhere({128, 256, 8})},
      {"wgmma.medium", wgmma_rule, nullptr, everywhere({256, 128, 8})},
      {"wgmma.small", wgmma_rule, nullptr, everywhere({64, 256, 8})},
      {"strips", strips_rule, nullptr, everywhere({32, 16})},
      {"norm.held", held_norm_rule, nullptr, everywhere({128, 22})},
      {"attention.decode", decoding_rule, nullptr, everywhere({16, 4})},
      {"attention.prefill", prefill_rule, nullptr, everywhere({128, 8})},
      {"grouped", grouped_rule, nullptr, everywhere({316, 8})},
      {"slices", slices_rule, nullptr, everywhere({0})},
  };
  return all;
}

const Knob& find_knob(const std::string& name) {
  Words names;
  for (const Knob& knob : knobs()) names.push_back(knob.name);
  return knobs()[find_word("tuning entry", name, names)];
}

TileSizes::TileSizes(const Shape& numbers)
    : rows(numbers[0]),
      columns(numbers[1]),
      depth(numbers[2]),
      part_rows(numbers[3]),
      part_columns(numbers[4]),
      stages(numbers.size() == 5 ? 0 : numbers[5]) {}

int64_t TileSizes::group() const {
  return rows / part_rows * (columns / part_columns) * (stages > 0 ? 32 : 1);
}

int64_t TileSizes::local_bytes() const {
  if (stages == 0) return 2 * depth * (rows + columns + 8) * 4;
  return std::max(stages * (rows + columns) * depth, group() * 2 * (part_columns + 8));
}

int64_t WarpgroupTile::fitting_stages() const {
  constexpr int64_t kOtherLocalBytes = 22 << 10;  // For storing, and the barriers.
  return std::min(stages, (kHopperLocalBytes - kOtherLocalBytes) / ((rows + columns) * kDepthBytes));
}

const Words& device_class_names() {
  static const Words names{"nvidia", "gpu", "cpu"};
  return names;
}

Shape default_tuning(const std::string& device_class, const std::string& name) {
  return find_knob(name).defaults.at(find_word("device class", device_class, device_class_names()));
}

}  // namespace layercheck::opencl
