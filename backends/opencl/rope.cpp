#include "layers/rope.hpp"

#include "backends/opencl/planners.hpp"
#include "backends/rope_tables.hpp"

namespace layercheck::opencl {
namespace {

struct DeviceRopeTables {
  Memory cosines;
  Memory sines;
  int64_t pitch;
  int64_t batch_rows;
};

void plan_rope(Plan& plan, const Problem& problem, const DeviceRopeTables& tables) {
  const auto& layer = problem.as<Rope>();
  const View src = input_view(problem);
  const View dst = output_view(problem);
  const View positions = layer.has_positions() ? input_view(problem, 1) : View{.strides = {0, 0}};
  const int64_t length = layer.shape[3];
  const int64_t span = layer.interleaved ? layer.turned() : layer.pairs();
  const int64_t units = ceil_div(span, 4) + ceil_div(length - layer.turned(), 4);
  const int64_t heads_each = plan.is_large() ? std::min<int64_t>(layer.shape[1], 4) : 1;
  const int64_t head_sets = ceil_div(layer.shape[1], heads_each);
  const bool has_whole_quads = span % 4 == 0 && length % 4 == 0;
  const RopeParams params{.src = src.access(has_whole_quads && src.is_aligned(3)),
                          .dst = dst.access(has_whole_quads && dst.is_aligned(3)),
                          .src_strides = src.image_strides(),
                          .dst_strides = dst.image_strides(),
                          .count = narrow(layer.shape[0] * head_sets * layer.shape[2] * units),
                          .units = divider(units),
                          .rows = divider(layer.shape[2]),
                          .head_sets = divider(head_sets),
                          .heads = narrow(layer.shape[1]),
                          .turning_units = narrow(ceil_div(span, 4)),
                          .span = narrow(span),
                          .turned = narrow(layer.turned()),
                          .length = narrow(length),
                          .interleaved = layer.interleaved,
                          .table_pitch = narrow(tables.pitch / 4),
                          .batch_rows = narrow(tables.batch_rows),
                          .has_positions = layer.has_positions(),
                          .positions_offset = narrow(positions.offset),
                          .positions_batch_stride = narrow(positions.strides[0]),
                          .positions_row_stride = narrow(positions.strides[1])};

  KernelSpec spec{"rope.cl", "rope", plan.target().tuning["elementwise"][0]};
  spec.define("HEADS", heads_each)
      .refine("interleaved", params.interleaved)
      .refine("has_positions", params.has_positions);
  fix_access(spec, "src", params.src);
  fix_access(spec, "dst", params.dst);
  plan.describe("tables");
  plan.launch(spec, {src.buffer, positions.buffer, tables.cosines, tables.sines, dst.buffer}, params,
              ceil_div(params.count, spec.group));
}

Planner prepare_rope(Target& target, const Problem& first, const Constants& constants) {
  const RopeTables packed(first, constants);
  const int64_t bytes = narrow(std::ssize(packed.cosines)) * size_of(DType::f32);
  if (bytes > target.device.hardware().largest_buffer) throw Unsupported("the tables are too large for one buffer");
  const DeviceRopeTables tables{target.device.make_memory(bytes, packed.cosines.data()),
                                target.device.make_memory(bytes, packed.sines.data()), packed.pitch, packed.batch_rows};
  return [tables](Plan& plan, const Problem& problem) { plan_rope(plan, problem, tables); };
}

const bool kHasRope = Planners::add<Rope>({prepare_rope, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
