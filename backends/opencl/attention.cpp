#include "layers/attention.hpp"

#include <algorithm>
#include <bit>

#include "backends/opencl/planners.hpp"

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
  int64_t group = target.tuning["softmax.segments"][0];
  if (const AttentionTiles plain_loops{1, 1, 8, 32, 16, 8};
      !target.is_gpu() && group == 1 && plain_loops.local_bytes() <= room)
    return plain_loops;
  while (group > 1 && attention_tiles_of(group, layer).local_bytes() > room) group /= 2;
  return attention_tiles_of(group, layer);
}

int64_t attention_groups(const Attention& layer, const AttentionTiles& tiles) {
  return layer.batch * layer.kv_heads * ceil_div(layer.group() * layer.queries, tiles.rows()) *
         ceil_div(layer.value_size, 4 * tiles.slab_quads());
}

/// Into how many parts the keys are cut, so that every compute unit has several work-groups.
int64_t attention_parts(const Target& target, const Attention& layer, const AttentionTiles& tiles) {
  constexpr int64_t kMostParts = 64;
  constexpr int64_t kFewestTiles = 4;
  const int64_t groups_per_unit = tiles.item_rows == 1 ? 8 : 2;
  const int64_t reach = layer.window > 0 ? std::min(layer.keys, layer.window) : layer.keys;
  const int64_t wanted = groups_per_unit * target.device.hardware().compute_units / attention_groups(layer, tiles);
  return std::clamp<int64_t>(std::min(wanted, reach / (kFewestTiles * tiles.keys())), 1, kMostParts);
}

AttentionStrides attention_strides(const View& view) {
  if (view.strides.empty()) return {};
  return {narrow(view.strides[0]), narrow(view.strides[1]), narrow(view.strides[2]), narrow(view.strides[3])};
}

KernelSpec attention_spec(const AttentionParams& params, const AttentionTiles& tiles) {
  KernelSpec spec{"attention.cl", "attention", tiles.group};
  spec.define("ACROSS", tiles.across).define("ITEM_ROWS", tiles.item_rows).define("ITEM_KEYS", tiles.item_keys);
  spec.define("ITEM_QUADS", tiles.item_quads).define("DEPTH_QUADS", tiles.depth_quads);
  spec.define("STAGED_QUADS", tiles.staged_quads()).define("VALUE_KEYS", tiles.value_keys());
  fix_access(spec, "q", params.q);
  fix_access(spec, "k", params.k);
  fix_access(spec, "v", params.v);
  fix_access(spec, "mask", params.mask);
  fix_access(spec, "dst", params.dst);
  spec.fix("has_mask", params.has_mask).refine("paged", params.paged).refine("is_split", params.is_split);
  if (params.softcap == 0) spec.refine("softcap", 0);
  return spec;
}

void plan_attention(Plan& plan, const Problem& problem, const AttentionTiles& tiles, int64_t parts) {
  const auto& layer = problem.as<Attention>();
  // Without keys these inputs are empty, and nothing reads them.
  const auto input_if = [&](bool exists, std::size_t index) {
    return exists && layer.keys > 0 ? input_view(problem, index) : View{};
  };
  const View q = input_view(problem, Attention::kQ);
  const View k = input_if(true, Attention::kK);
  const View v = input_if(true, Attention::kV);
  const View mask = input_if(layer.has_mask(), Attention::kMask);
  const View lengths = input_if(layer.ragged, layer.lengths_input());
  const View table = input_if(layer.is_paged(), layer.table_input());
  const View dst = output_view(problem);
  const auto access = [](const View& view, int64_t channels) {
    return view.access(!view.strides.empty() && channels % 4 == 0 && view.is_aligned(3));
  };

  const int64_t everything = layer.queries + layer.keys;
  narrow(2 * everything + parts * tiles.keys());
  const int64_t reach = layer.window > 0 ? std::min(layer.window, everything) : everything;
  const int64_t head_rows = layer.group() * layer.queries;
  const int64_t rows = layer.batch * layer.heads * layer.queries;
  const int64_t value_quads = ceil_div(layer.value_size, 4);
  AttentionParams params{.q = access(q, layer.head_size),
                         .k = access(k, layer.head_size),
                         .v = access(v, layer.value_size),
                         .mask = mask.access(false),
                         .dst = access(dst, layer.value_size),
                         .q_strides = attention_strides(q),
                         .k_strides = attention_strides(k),
                         .v_strides = attention_strides(v),
                         .mask_strides = attention_strides(mask),
                         .dst_strides = attention_strides(dst),
                         .queries = narrow(layer.queries),
                         .keys = narrow(layer.keys),
                         .head_size = narrow(layer.head_size),
                         .value_size = narrow(layer.value_size),
                         .scale = layer.scale,
                         .softcap = layer.softcap,
                         .from_end = layer.causal == Causal::bottom_right,
                         .behind = narrow(reach - 1),
                         .ahead = narrow(layer.causal == Causal::none ? reach : 1),
                         .has_mask = layer.has_mask(),
                         .mask_adds = layer.mask == AttentionMask::additive,
                         .ragged = !lengths.strides.empty(),
                         .lengths_offset = narrow(lengths.offset),
                         .lengths_stride = lengths.strides.empty() ? 0 : narrow(lengths.strides[0]),
                         .paged = !table.strides.empty(),
                         .table_offset = narrow(table.offset),
                         .table_stride = table.strides.empty() ? 0 : narrow(table.strides[0]),
                         .table_step = table.strides.empty() ? 0 : narrow(table.strides[1]),
                         .page_size = divider(std::max<int64_t>(layer.page_size, 1)),
                         .group = divider(layer.group()),
                         .kv_heads = divider(layer.kv_heads),
                         .head_rows = divider(head_rows),
                         .row_tiles = divider(ceil_div(head_rows, tiles.rows())),
                         .slabs = divider(ceil_div(value_quads, tiles.slab_quads())),
                         .parts = divider(parts),
                         .value_quads = divider(value_quads),
                         .is_split = parts > 1,
                         .all_quads = narrow(rows * value_quads)};
  Binding partials;
  if (parts > 1) {
    partials = plan.reserve(DType::f32, {rows * parts, 4 * value_quads}, {0, 1}).buffer;
    params.states_offset = narrow(plan.reserve(DType::f32, {rows * parts, 2}, {0, 1}).offset / 2);
  }

  KernelSpec spec = attention_spec(params, tiles);
  plan.describe(fmt::format("online[{}x{}x{}]", tiles.rows(), tiles.keys(), 4 * tiles.slab_quads()));
  plan.launch(spec, {q.buffer, k.buffer, v.buffer, mask.buffer, lengths.buffer, table.buffer, dst.buffer, partials},
              params, narrow(attention_groups(layer, tiles) * parts));
  if (parts == 1) return;
  spec.entry = "attention_join";
  plan.describe("join");
  plan.launch(spec, {partials, dst.buffer}, params, ceil_div(params.all_quads, tiles.group));
}

/// The parts stay when the batch changes, so that a smaller one needs less workspace.
Planner prepare_attention(Target& target, const Problem& first, const Constants& /*constants*/) {
  const auto& layer = first.as<Attention>();
  const AttentionTiles tiles = choose_attention_tiles(target, layer);
  return [tiles, parts = attention_parts(target, layer, tiles)](Plan& plan, const Problem& problem) {
    plan_attention(plan, problem, tiles, parts);
  };
}

const bool kHasAttention = Planners::add<Attention>({prepare_attention, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
