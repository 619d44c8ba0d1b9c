#include "layers/attention.hpp"

#include <algorithm>
#include <set>

#include "backends/opencl/attention_kernels.hpp"
#include "backends/opencl/planners.hpp"

namespace layercheck::opencl {
namespace {

int64_t attention_stretches(const Attention& layer, const AttentionKernel& kernel) {
  return layer.batch * layer.kv_heads * ceil_div(layer.group() * layer.queries, kernel.rows) *
         ceil_div(layer.value_size, kernel.channels);
}

/// Into how many parts the keys are cut, so that every compute unit has work.
int64_t attention_parts(const Target& target, const Attention& layer, const AttentionKernel& kernel) {
  constexpr int64_t kMostParts = 256;
  const int64_t reach = layer.window > 0 ? std::min(layer.keys, layer.window) : layer.keys;
  const int64_t wanted =
      kernel.groups_per_unit * target.device.hardware().compute_units / attention_stretches(layer, kernel);
  return std::clamp<int64_t>(std::min(wanted, reach / kernel.fewest_keys), 1, kMostParts);
}

/// As many KV heads as fit into a share of the cache, and divide their number.
int64_t band_heads(const Problem& problem) {
  constexpr int64_t kCacheShare = 16 << 20;
  const auto& layer = problem.as<Attention>();
  const int64_t heads = layer.batch * layer.kv_heads;
  const int64_t bytes = problem.input(Attention::kK).storage_bytes() + problem.input(Attention::kV).storage_bytes();
  int64_t band = std::clamp<int64_t>(kCacheShare / (bytes / heads + 1), 1, heads);
  while (heads % band != 0) --band;
  return band;
}

/// Deals the stretches out in order, each to the work-group that is free first; see numbered_stretch and EACH_STRETCH.
Memory upload_successors(const Target& target, const Attention& layer, const AttentionKernel& kernel,
                         const AttentionParams& params, int64_t stretches, int64_t groups) {
  std::vector<int32_t> successors(stretches, -1);
  std::set<std::pair<int64_t, int64_t>> ends;  // When each work-group is free, and its last stretch.
  const int64_t parts = params.parts.divisor;
  const int64_t row_tiles = params.row_tiles.divisor;
  for (int64_t number = 0; number < stretches; ++number) {
    const int64_t row = (row_tiles - 1 - number / parts / params.band_heads.divisor % row_tiles) * kernel.rows;
    const Run first = layer.visible_keys(row / layer.group(), layer.keys);
    const Run last =
        layer.visible_keys(std::min((row + kernel.rows - 1) / layer.group(), layer.queries - 1), layer.keys);
    int64_t end = 1 + ceil_div(last.end() - first.first, kernel.keys * parts);
    if (number >= groups) {
      const auto [free_at, stretch] = ends.extract(ends.begin()).value();
      successors[stretch] = narrow(number);
      end += free_at;
    }
    ends.emplace(end, number);
  }
  return target.device.make_memory(4 * stretches, successors.data());
}

AttentionStrides attention_strides(const View& view) {
  if (view.strides.empty()) return {};
  return {narrow(view.strides[0]), narrow(view.strides[1]), narrow(view.strides[2]), narrow(view.strides[3])};
}

KernelSpec specialized_attention(KernelSpec spec, const AttentionParams& params) {
  fix_access(spec, "q", params.q);
  fix_access(spec, "k", params.k);
  fix_access(spec, "v", params.v);
  fix_access(spec, "mask", params.mask);
  fix_access(spec, "dst", params.dst);
  spec.fix("has_mask", params.has_mask).refine("paged", params.paged).refine("is_split", params.is_split);
  if (params.softcap == 0) spec.refine("softcap", 0);
  spec.refine("is_plain", params.is_plain);
  return spec;
}

void plan_attention_join(Plan& plan, const AttentionParams& params, const Binding& partials, const Binding& dst) {
  KernelSpec spec{"attention_join.cl", "attention_join", plan.target().tuning["softmax.short"][0]};
  const int64_t lanes = std::min<int64_t>(spec.group, params.parts.divisor > 4 ? 16 : 1);
  fix_access(spec.define("LANES", lanes).define("LANE_STEP", 1), "dst", params.dst);
  plan.describe(fmt::format("join[{}]", params.parts.divisor));
  plan.launch(spec, {partials, dst}, params, ceil_div(params.all_quads, spec.group / lanes));
}

void plan_attention(Plan& plan, const Problem& problem, int64_t parts) {
  const auto& layer = problem.as<Attention>();
  const AttentionKernel kernel = attention_kernel(plan.target(), problem);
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
  narrow(2 * everything + (parts + 4) * kernel.keys);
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
                         .is_plain = layer.scale > 0 && layer.softcap == 0 && !layer.has_mask(),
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
                         .band_heads = divider(band_heads(problem)),
                         .row_tiles = divider(ceil_div(head_rows, kernel.rows)),
                         .slabs = divider(ceil_div(layer.value_size, kernel.channels)),
                         .parts = divider(parts),
                         .value_quads = divider(value_quads),
                         .is_split = parts > 1,
                         .all_quads = narrow(rows * value_quads)};
  Binding partials;
  if (parts > 1) {
    partials = plan.reserve(DType::f32, {rows * parts, 4 * value_quads}, {0, 1}).buffer;
    params.states_offset = narrow(plan.reserve(DType::f32, {rows * parts, 2}, {0, 1}).offset / 2);
  }

  if (kernel.uses_tensor_cores) plan.declarations.add(Rounding::truncating_accumulator);
  plan.describe(fmt::format("{}[{}x{}x{}]", kernel.name, kernel.rows, kernel.keys, kernel.channels));
  const int64_t stretches = narrow(attention_stretches(layer, kernel) * parts);
  const int64_t groups = kernel.stays ? std::min(stretches, plan.target().device.hardware().compute_units) : stretches;
  const Memory successors =
      kernel.stays ? upload_successors(plan.target(), layer, kernel, params, stretches, groups) : nullptr;
  plan.launch(
      specialized_attention(kernel.spec, params),
      {q.buffer, k.buffer, v.buffer, mask.buffer, lengths.buffer, table.buffer, dst.buffer, partials, successors},
      params, groups);
  if (parts > 1) plan_attention_join(plan, params, partials, dst.buffer);
}

/// The parts stay when the batch changes, so that a smaller one needs less workspace.
Planner prepare_attention(Target& target, const Problem& first, const Constants& /*constants*/) {
  const int64_t parts = attention_parts(target, first.as<Attention>(), attention_kernel(target, first));
  return [parts](Plan& plan, const Problem& problem) { plan_attention(plan, problem, parts); };
}

const bool kHasAttention = Planners::add<Attention>({prepare_attention, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
