#include "backends/cpu/layers/image_blocks.hpp"

namespace layercheck::cpu {

void ImageBlockKernel::run(const Arguments& arguments) const {
  parallel_for(threads_, slabs() * blocking_.count(), [&](int64_t task, int thread) {
    const int64_t first = task % slabs() * slab_;
    const Range channels{first, std::min(slab_, dst_.columns() - first)};
    const Block block = blocking_.block(task / slabs());
    const View src = src_.in(arguments.input(0)).slice(0, block.images).slice(3, channels);
    const View dst = block.of(dst_.in(arguments.output())).slice(3, channels);
    std::byte* scratch = scratch_of(arguments, thread);
    for (int64_t i = 0; i < block.images.count; ++i) {
      const View results = results_for(dst.at(0, i), scratch);
      const View image = is_transposed_ ? src.at(0, i).packed_at(scratch + image_at_, src.dtype) : src.at(0, i);
      if (is_transposed_) transfer(isa_, src.at(0, i), image);
      compute(image, block, results, scratch);
      if (stages_results()) transfer(isa_, results, dst.at(0, i), writing_);
    }
  });
}

void ImageBlockKernel::take_views(const Problem& problem) {
  src_ = View::of(problem.input()).channels_last();
  dst_ = View::of(problem.output()).channels_last();
  is_transposed_ = false;
  zero_point_ = problem.input().quant.zero_point;
  writing_ = {problem.input().quant.scale() / problem.output().quant.scale(), 0, problem.output().quant.zero_point};
}

int64_t ImageBlockKernel::pixels_of_both_planes() const {
  return src_.extents[1] * src_.extents[2] + dst_.extents[1] * dst_.extents[2];
}

void ImageBlockKernel::transpose_small_planes() {
  constexpr int64_t kMostPixels = 1024;
  is_transposed_ =
      has_dense_rows() && dst_.columns() >= 2 * int64_t{isa_.lanes} && pixels_of_both_planes() <= kMostPixels;
}

int64_t ImageBlockKernel::widest_dense_slab() const {
  const int64_t widest = !is_transposed_ ? 512 : pixels_of_both_planes() <= 256 ? 128 : 64;
  return std::min(dst_.columns(), widest);
}

int64_t ImageBlockKernel::even_slab(int64_t most) const {
  const int64_t channels = dst_.columns();
  return ceil_div(channels, round_up(ceil_div(channels, std::max<int64_t>(most, 1)), max_threads_));
}

void ImageBlockKernel::plan_results() {
  const auto [images, rows, columns] = blocking_.largest();
  if (is_transposed_) image_at_ = scratch_.reserve(src_.extents[1] * src_.extents[2] * slab_ * size_of(src_.dtype));
  if (stages_results()) results_at_ = scratch_.reserve_floats(rows * columns * slab_);
  blocking_.balance(threads_, slabs());
}

View ImageBlockKernel::results_for(const View& dst, std::byte* scratch) const {
  if (!stages_results()) return dst;
  if (!has_dense_rows()) return dst.packed_at(scratch + results_at_, DType::f32);
  return dst.permuted({2, 0, 1}).packed_at(scratch + results_at_, DType::f32).permuted({1, 2, 0});
}

}  // namespace layercheck::cpu
