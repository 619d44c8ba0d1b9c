#include "backends/opencl/tuning_search.hpp"

#include <fmt/core.h>

namespace layercheck::opencl {
namespace {

std::vector<Shape> size_pairs(const Shape& groups, const Shape& shares) {
  std::vector<Shape> pairs;
  for (const int64_t group : groups) {
    for (const int64_t share : shares) pairs.push_back({group, share});
  }
  return pairs;
}

std::map<std::string, Shape> same_for_family(const std::string& family, const Shape& numbers) {
  std::map<std::string, Shape> sizes;
  for (const std::string& name : tile_entries(family)) sizes[name] = numbers;
  return sizes;
}

/// Each tile is tuned on a product of the kind that it is there for.
void add_tile_searches(std::vector<TuningSearch>& searches, const std::string& family,
                       const std::vector<std::vector<Shape>>& candidates) {
  const Words names = tile_entries(family);
  std::vector<Shape> sizes{
      {4220, 520, 2040}, {50000, 264, 60}, {100000, 136, 28}, {1000, 1000, 1000}, {30, 4104, 4090}};
  std::map<std::string, Shape> held_back;
  if (family == "mma") {
    held_back = same_for_family("wgmma", kUnusedWgmma);
    sizes.back()[0] = 60;  // Fewer rows would go to product_strips.cl.
  }
  if (family == "wgmma") {
    sizes = {{4220, 1032, 2040}, {2040, 1032, 1016}, {1000, 2056, 504}};
    held_back = same_for_family("mma", {32, 32, 64, 32, 32, 2});
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string product = fmt::format("fully_connected --shape {}x{} --out-features {} --dtype {}", sizes[i][0],
                                            sizes[i][1], sizes[i][2], family == "gemm" ? "f32" : "f16");
    searches.push_back({names[i], names, candidates[i], {product}, held_back});
  }
}

std::vector<TuningSearch> gpu_searches(const std::string& vendor_paths) {
  const std::string depthwise = "convolution --shape 16x96x57x56 --out-channels 96 --groups 96 --kernel 3 --pad 1";
  const std::string wide_depthwise =
      "convolution --shape 8x192x29x28 --out-channels 192 --groups 192 --kernel 7 --pad 3";
  const std::string pooling = "pooling --shape 16x64x111x112 --op max --kernel 3 --stride 2 --pad 1 --dtype f16";
  const std::string decoding = "attention --heads 32 --kv-heads 8 --queries 1 --keys 8001 --head-size 128";
  const Shape groups{64, 128, 256};
  std::vector<TuningSearch> searches{
      {"elementwise",
       {},
       size_pairs(groups, {1, 2, 4}),
       {"activation --shape 4001x4004 --activation relu", "glu --shape 1001x8196 --dtype f16"}},
      {"transpose", {}, size_pairs(groups, {32, 64}), {"permute --shape 4004x4012 --order 1x0"}},
      {"softmax.short",
       {},
       size_pairs(groups, {2, 4, 8}),
       {"softmax --shape 60001x128", "softmax --shape 8001x1000", "rms_norm --shape 4001x2052 --dtype f16"}},
      {"softmax.long",
       {},
       size_pairs({64, 256, 512, 1024}, {8, 16}),
       {"softmax --shape 1001x12000", "softmax --shape 521x50001 --dtype f16"}},
      {"softmax.segments",
       {},
       size_pairs(groups, {2, 4, 8}),
       {"softmax --shape 101x128001", "layer_norm --shape 61x100004"}},
      {"pooling", {}, size_pairs(groups, {1, 2, 4}), {pooling + " --layout nhwc", pooling}},
      {"attention.online",
       {},
       size_pairs(groups, {1, 2, 4}),
       {"attention --heads 8 --queries 601 --keys 601 --head-size 64", decoding}},
      {"direct.quads",
       {},
       size_pairs(groups, {2, 4, 8}),
       {depthwise + " --layout nhwc", wide_depthwise + " --layout nhwc"}},
      {"direct.singles", {}, size_pairs(groups, {2, 4, 8}), {depthwise, wide_depthwise}},
      {"gemm.rows", {}, size_pairs(groups, {1, 2, 4}), {"fully_connected --shape 1x4100 --out-features 4090"}}};
  add_tile_searches(
      searches, "gemm",
      {{{128, 128, 16, 8, 8},
        {128, 128, 8, 8, 8},
        {128, 128, 8, 16, 8},
        {128, 128, 8, 8, 16},
        {128, 64, 8, 8, 8},
        {64, 64, 16, 4, 4},
        {64, 64, 8, 8, 4}},
       {{128, 64, 16, 8, 8}, {128, 64, 8, 8, 8}, {128, 64, 16, 8, 4}, {64, 64, 8, 8, 4}, {64, 32, 8, 4, 4}},
       {{128, 32, 16, 8, 4}, {128, 32, 8, 8, 4}, {128, 32, 16, 4, 4}, {64, 32, 16, 4, 4}},
       {{64, 64, 16, 8, 4}, {64, 64, 16, 8, 8}, {64, 64, 16, 4, 4}, {32, 128, 16, 8, 4}},
       {{32, 64, 32, 4, 4}, {32, 64, 16, 4, 4}, {32, 128, 16, 8, 4}, {32, 32, 32, 4, 4}}});
  if (vendor_paths == "none") return searches;
  const std::string low_bit = " --out-features 4090 --dtype bf16 --types weights=int4:32";
  const std::string group_norm = "group_norm --shape 12x320x63x64 --groups 32 --dtype f16";
  searches.push_back({"strips",
                      {},
                      size_pairs({16, 24, 32}, {8, 16}),
                      {"fully_connected --shape 1x4128" + low_bit, "fully_connected --shape 15x4128" + low_bit}});
  searches.push_back(
      {"norm.held", {}, size_pairs({64, 128, 256}, {15, 22}), {group_norm, group_norm + " --layout nhwc"}});
  searches.push_back({"attention.decode", {}, size_pairs({8, 16}, {2, 4, 8}), {decoding + " --dtype f16"}});
  const std::string grouped =
      "convolution --shape 24x256x29x28 --out-channels 256 --kernel 3 --pad 1 --layout nhwc --dtype f16";
  searches.push_back({"grouped",
                      {},
                      size_pairs({208, 316}, {3, 4, 8}),
                      {grouped + " --groups 32", grouped + " --groups 16 --stride 2"}});
  add_tile_searches(searches, "mma",
                    {{{128, 128, 64, 64, 64, 2}, {128, 128, 64, 64, 32, 3}, {128, 256, 64, 64, 64, 2}},
                     {{128, 64, 128, 64, 32, 2}, {128, 64, 64, 32, 64, 4}, {256, 64, 64, 64, 64, 2}},
                     {{128, 32, 64, 32, 32, 2}, {256, 32, 64, 64, 32, 2}, {128, 32, 128, 32, 32, 2}},
                     {{64, 64, 64, 32, 32, 4}, {64, 64, 128, 32, 32, 2}, {64, 128, 64, 32, 64, 4}},
                     {{32, 64, 128, 32, 32, 4}, {32, 128, 128, 32, 32, 2}, {32, 32, 128, 16, 32, 4}}});
  if (!vendor_paths.ends_with("wgmma")) return searches;
  const std::string prefill = "attention --heads 16 --queries 1001 --keys 1001 --dtype f16 --head-size ";
  searches.push_back({"attention.prefill", {}, size_pairs({64, 128}, {4, 8}), {prefill + "64", prefill + "128"}});
  add_tile_searches(searches, "wgmma",
                    {{{128, 256, 3}, {128, 192, 8}}, {{256, 128, 3}, {256, 64, 8}}, {{64, 256, 4}, {64, 128, 8}}});
  return searches;
}

/// Few and small, since each candidate takes seconds to compile.
std::vector<TuningSearch> cpu_searches() {
  return {{"elementwise", {}, {{1, 8}, {1, 64}, {64, 1}}, {"activation --shape 1001x1004 --activation relu"}},
          {"transpose", {}, size_pairs({1}, {32, 64}), {"permute --shape 1004x1012 --order 1x0"}},
          {"gemm.large",
           tile_entries("gemm"),
           {{64, 64, 16, 64, 64}, {64, 64, 64, 64, 64}, {128, 64, 32, 128, 64}, {128, 128, 32, 128, 128}},
           {"fully_connected --shape 509x520 --out-features 508"}}};
}

}  // namespace

Words tile_entries(const std::string& family) {
  Words names =
      family == "wgmma" ? Words{"large", "medium", "small"} : Words{"large", "narrow", "thin", "medium", "small"};
  for (std::string& name : names) name.insert(0, family + ".");
  return names;
}

std::vector<TuningSearch> tuning_searches(const std::string& device_class, const std::string& vendor_paths) {
  return device_class == "cpu" ? cpu_searches() : gpu_searches(vendor_paths);
}

}  // namespace layercheck::opencl
