// Everything that moves elements one by one: activation, concatenate, permute, slice, reshape, and staging for other
// kernels.

#include <algorithm>

#include "backends/opencl/planners.hpp"
#include "layers/activation.hpp"
#include "layers/concatenate.hpp"
#include "layers/permute.hpp"
#include "layers/reshape.hpp"
#include "layers/slice.hpp"

namespace layercheck::opencl {
namespace {

/// dst = function(src) over a row along the innermost axis of `dst`, and the axes outside it.
struct Copy {
  View src;
  View dst;
  ActivationFunction function;
  WalkAxis row;
  int64_t src_length;  ///< The rest of the row gets zeros.
  WalkAxes outer;

  bool keeps_bits() const { return function.kind == ActivationKind::identity && have_one_format(src, dst); }
};

/// Plain copies of narrow types go as 32-bit words where the rows allow it.
void widen_elements(Copy& copy) {
  const int64_t factor = 4 / size_of(copy.dst.dtype);
  if (!copy.keeps_bits() || copy.row.src_stride != 1 || copy.row.dst_stride != 1 || copy.row.extent % factor != 0 ||
      copy.src_length % factor != 0 ||
      walk_alignment(copy.outer, copy.src, copy.dst, factor) != std::pair(true, true)) {
    return;
  }
  for (View* view : {&copy.src, &copy.dst}) {
    view->dtype = DType::f32;
    view->offset /= factor;
  }
  copy.row.extent /= factor;
  copy.src_length /= factor;
  for (WalkAxis& axis : copy.outer) axis = {axis.extent, axis.src_stride / factor, axis.dst_stride / factor};
}

void launch_map(Plan& plan, const Copy& copy) {
  const Shape& sizes = plan.target().tuning["elementwise"];
  const auto [src_rows_aligned, dst_rows_aligned] = walk_alignment(copy.outer, copy.src, copy.dst);
  const bool dst_aligned = dst_rows_aligned && copy.row.dst_stride == 1 && copy.row.extent % 4 == 0;
  const bool src_aligned = dst_aligned && src_rows_aligned && copy.row.src_stride == 1 && copy.src_length % 4 == 0;
  const int width = dst_aligned ? 4 : 1;
  const MapParams params{.src = copy.src.access(src_aligned),
                         .dst = copy.dst.access(dst_aligned),
                         .function = function_params(copy.function),
                         .keeps_bits = copy.keeps_bits(),
                         .width = width,
                         .count = narrow(walk_length(copy.outer) * copy.row.extent / width),
                         .row = divider(copy.row.extent / width),
                         .src_step = narrow(copy.row.src_stride),
                         .dst_step = narrow(copy.row.dst_stride),
                         .src_length = narrow(copy.src_length),
                         .rows = walk_params(copy.outer)};
  KernelSpec spec{"map.cl", "map", sizes[0]};
  spec.define("QUADS", sizes[1]).fix("width", width).fix("keeps_bits", params.keeps_bits);
  fix_function(spec, params.function);
  if (params.rows.rank <= 2) spec.refine("rows.rank", params.rows.rank);
  fix_access(spec, "src", params.src);
  fix_access(spec, "dst", params.dst);
  plan.launch(spec, {copy.src.buffer, copy.dst.buffer}, params, ceil_div(params.count, sizes[0] * sizes[1]));
}

/// `down` is the axis along which `src` is contiguous; it is no longer among the outer ones.
void launch_transpose(Plan& plan, const Copy& copy, const WalkAxis& down) {
  constexpr int64_t kSectorBytes = 32;
  const Shape& sizes = plan.target().tuning["transpose"];
  const auto [src_aligned, dst_aligned] = walk_alignment(copy.outer, copy.src, copy.dst);
  const bool in_quads = dst_aligned && down.dst_stride % 4 == 0 && copy.row.extent % 4 == 0;
  const int64_t sector = kSectorBytes / size_of(copy.dst.dtype);
  const bool overlaps = plan.target().is_gpu() && !in_quads && copy.row.extent > sizes[1] && sector <= sizes[1] / 4;
  const int64_t overlap = overlaps ? sector : 0;
  const TransposeParams params{
      .src = copy.src.access(src_aligned && copy.row.src_stride % 4 == 0 && down.extent % 4 == 0),
      .dst = copy.dst.access(in_quads),
      .function = function_params(copy.function),
      .keeps_bits = copy.keeps_bits(),
      .height = narrow(down.extent),
      .width = narrow(copy.row.extent),
      .src_width = narrow(copy.src_length),
      .src_pitch = narrow(copy.row.src_stride),
      .dst_pitch = narrow(down.dst_stride),
      .tiles_across = divider(ceil_div(copy.row.extent, sizes[1] - overlap)),
      .tiles_down = divider(ceil_div(down.extent, sizes[1])),
      .planes = walk_params(copy.outer)};
  KernelSpec spec{"transpose.cl", "transpose", sizes[0]};
  spec.define("SIDE", sizes[1]).define("OVERLAP", overlap).fix("keeps_bits", params.keeps_bits);
  fix_function(spec, params.function);
  fix_access(spec, "src", params.src);
  fix_access(spec, "dst", params.dst);
  plan.launch(spec, {copy.src.buffer, copy.dst.buffer}, params,
              walk_length(copy.outer) * params.tiles_across.divisor * params.tiles_down.divisor);
}

void plan_copy(Plan& plan, Copy copy) {
  constexpr int64_t kWorthTurning = 16;
  constexpr int64_t kWorthTwoLaunches = 1 << 18;
  const auto down =
      std::find_if(copy.outer.begin(), copy.outer.end(), [](const auto& axis) { return axis.src_stride == 1; });
  if (down != copy.outer.end() && copy.row.dst_stride == 1 &&
      std::min(down->extent, copy.row.extent) >= kWorthTurning) {
    const WalkAxis axis = *down;
    copy.outer.erase(down);
    plan.describe("transpose");
    launch_transpose(plan, copy, axis);
    return;
  }
  plan.describe("map");
  widen_elements(copy);
  const int64_t tail = copy.row.extent % 4;
  if (copy.outer.empty() && tail != 0 && copy.row.extent > kWorthTwoLaunches) {
    copy.src_length = copy.row.extent -= tail;
    launch_map(plan, copy);
    copy.src.offset += copy.row.extent * copy.row.src_stride;
    copy.dst.offset += copy.row.extent * copy.row.dst_stride;
    copy.src_length = copy.row.extent = tail;
  }
  launch_map(plan, copy);
}

}  // namespace

bool have_one_format(const View& a, const View& b) {
  return a.dtype == b.dtype && a.scale == b.scale && a.zero_point == b.zero_point;
}

void plan_elements(Plan& plan, const Shape& shape, const View& src, const View& dst,
                   const ActivationFunction& function) {
  if (element_count(shape) == 0) return;
  WalkAxes axes = merged_axes(shape, src, dst);
  if (axes.empty()) axes.push_back({1, 1, 1});
  plan_copy(plan, {src, dst, function, axes[0], axes[0].extent, {axes.begin() + 1, axes.end()}});
}

View stage(Plan& plan, const Shape& shape, const View& src, const Shape& order, int64_t multiple) {
  const int64_t inner = order.back();
  Shape padded = shape;
  padded[inner] = round_up(shape[inner], multiple);
  View dst = plan.reserve(src.dtype, padded, order);
  dst.zero_point = src.zero_point;
  dst.scale = src.scale;
  if (padded == shape) {
    plan_elements(plan, shape, src, dst);
  } else {
    plan_copy(
        plan,
        {src, dst, {}, {padded[inner], src.strides[inner], 1}, shape[inner], merged_axes(shape, src, dst, inner)});
  }
  return dst;
}

namespace {

void plan_activation(Plan& plan, const Problem& problem) {
  plan_elements(plan, problem.input().shape, input_view(problem), output_view(problem),
                problem.as<Activation>().activation);
}

void plan_concatenate(Plan& plan, const Problem& problem) {
  const int64_t axis = problem.as<Concatenate>().axis_index();
  View dst = output_view(problem);
  for (std::size_t i = 0; i < problem.input_count(); ++i) {
    const Shape& shape = problem.input(i).shape;
    plan_elements(plan, shape, input_view(problem, i), dst);
    dst.offset += shape[axis] * dst.strides[axis];
  }
}

void plan_permute(Plan& plan, const Problem& problem) {
  View src = input_view(problem);
  const Shape strides = std::exchange(src.strides, {});
  for (const int64_t axis : problem.as<Permute>().order) src.strides.push_back(strides[axis]);
  plan_elements(plan, problem.output().shape, src, output_view(problem));
}

void plan_slice(Plan& plan, const Problem& problem) {
  View src = input_view(problem);
  for (int64_t axis = 0; axis < problem.input().rank(); ++axis) {
    const Slice::Span span = problem.as<Slice>().span(axis);
    src.offset += span.first * src.strides[axis];
    src.strides[axis] *= span.step;
  }
  plan_elements(plan, problem.output().shape, src, output_view(problem));
}

/// A dense tensor can be seen under any shape.
void plan_reshape(Plan& plan, const Problem& problem) {
  const TensorDesc& from = problem.input();
  View src = input_view(problem);
  View dst = output_view(problem);
  if (problem.output().is_dense()) {
    dst.strides = row_major_strides(from.shape);
    return plan_elements(plan, from.shape, src, dst);
  }
  if (!from.is_dense()) src = stage(plan, from.shape, src, from.logical().memory_order());
  src.strides = row_major_strides(problem.output().shape);
  plan_elements(plan, problem.output().shape, src, dst);
}

const bool kHasReshape = Planners::add<Reshape>({unprepared<plan_reshape>, Mixing::any_formats});
const bool kHasSlice = Planners::add<Slice>({unprepared<plan_slice>, Mixing::any_formats});
const bool kHasActivation = Planners::add<Activation>({unprepared<plan_activation>, Mixing::any_formats});
const bool kHasConcatenate = Planners::add<Concatenate>({unprepared<plan_concatenate>, Mixing::any_formats});
const bool kHasPermute = Planners::add<Permute>({unprepared<plan_permute>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::opencl
