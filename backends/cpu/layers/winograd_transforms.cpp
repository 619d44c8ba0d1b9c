// The convolution's three transforms, each as a layer of its own.

#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/cpu/winograd_stages.hpp"

namespace layercheck::cpu {
namespace {

constexpr double kTransformCyclesPerElement = 0.5;

/// Shared by the two transforms between an image and a tensor of [N, points, tiles, channels].
class TileTransform : public CpuKernel {
 protected:
  TileTransform(const Target& target, const Problem& problem, const WinogradTiling& tiling)
      : CpuKernel(target, std::string(problem.layer->name())), tiling_(tiling) {}

  void plan_tiles(const TensorDesc& desc, int64_t stored_channels) {
    const View view = View::of(desc);
    const auto [rows, columns] = tiling_.grid();
    tiles_ = {nullptr,
              view.offset,
              view.dtype,
              5,
              {view.extents[1], view.extents[0], rows, columns, view.extents[3]},
              {view.strides[1], view.strides[0], columns * view.strides[2], view.strides[2], 1}};
    blocking_ = block_tiles(tiling_, view.extents[0], stored_channels);
    store_ = TileStore(isa_, scratch_, tiling_.points(), blocking_.largest_size(), stored_channels);
    threads_ = useful_threads(max_threads_, kTransformCyclesPerElement * static_cast<double>(view.elements()));
    blocking_.balance(threads_);
  }

  View tiles_of(const Buffer* buffer, const Block& block) const {
    return tiles_.in(buffer).slice(1, block.images).slice(2, block.rows).slice(3, block.columns);
  }

  WinogradTiling tiling_;
  View tiles_;  ///< In the order of a TileStore's view.
  Blocking blocking_;
  TileStore store_;
};

class InputTransformKernel final : public TileTransform {
 public:
  InputTransformKernel(const Target& target, const Problem& problem, const WinogradInputTransform& layer)
      : TileTransform(target, problem, layer.tiling()), input_(isa_, tiling_, layer.pad) {}

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, blocking_.count(), [&](int64_t task, int thread) {
      const Block block = blocking_.block(task);
      std::byte* scratch = scratch_of(arguments, thread);
      const View stored = store_.view(scratch, block, tiles_.columns());
      input_.run(arguments.input(0), block, stored, scratch);
      transfer(isa_, stored, tiles_of(arguments.output(), block));
    });
  }

 private:
  void plan(const Problem& problem) override {
    plan_tiles(problem.output(), problem.input().shape[1]);
    input_.plan(scratch_, problem.input(), blocking_.largest());
  }

  WinogradInput input_;
};

class OutputTransformKernel final : public TileTransform {
 public:
  OutputTransformKernel(const Target& target, const Problem& problem, const Constants& constants,
                        const WinogradOutputTransform& layer)
      : TileTransform(target, problem, layer.tiling()), output_(isa_, tiling_, problem, constants, layer.activation) {}

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, blocking_.count(), [&](int64_t task, int thread) {
      const Block block = blocking_.block(task);
      std::byte* scratch = scratch_of(arguments, thread);
      for (int64_t first = 0; first < tiles_.columns(); first += kWinogradSlab) {
        const Range channels{first, std::min(kWinogradSlab, tiles_.columns() - first)};
        const View stored = store_.view(scratch, block, channels.count);
        transfer(isa_, tiles_of(arguments.input(0), block).slice(4, channels), stored);
        output_.run(stored, block, first, arguments.output(), scratch);
      }
    });
  }

 private:
  void plan(const Problem& problem) override {
    plan_tiles(problem.input(), std::min(kWinogradSlab, problem.output().shape[1]));
    output_.plan(scratch_, problem.output(), blocking_.largest());
  }

  WinogradOutput output_;
};

/// A task is a square of output and input channels.
class FilterTransformKernel final : public CpuKernel {
 public:
  explicit FilterTransformKernel(const Target& target) : CpuKernel(target, "winograd_filter_transform") {}

  void run(const Arguments& arguments) const override {
    const int64_t across = ceil_div(weights_.extents[0], kSide);
    const int64_t down = ceil_div(weights_.extents[1], kSide);
    parallel_for(threads_, down * across, [&](int64_t task, int thread) {
      const Range outputs = share_of(weights_.extents[0], across, task % across, kSide);
      const Range inputs = share_of(weights_.extents[1], down, task / across, kSide);
      const View points = filter_->run(weights_.in(arguments.input(0)).slice(0, outputs).slice(1, inputs),
                                       reinterpret_cast<float*>(scratch_of(arguments, thread)));
      transfer(isa_, points, dst_.in(arguments.output()).slice(1, inputs).slice(2, outputs));
    });
  }

 private:
  static constexpr int64_t kSide = 32;

  void plan(const Problem& problem) override {
    weights_ = View::of(problem.input());
    dst_ = View::of(problem.output());
    filter_.emplace(isa_, problem.as<WinogradFilterTransform>().tiling(),
                    std::min(kSide, weights_.extents[0]) * std::min(kSide, weights_.extents[1]));
    scratch_.reserve_floats(filter_->scratch_floats());
    threads_ = useful_threads(max_threads_, kTransformCyclesPerElement * static_cast<double>(dst_.elements()));
  }

  View weights_;
  View dst_;
  std::optional<WinogradFilter> filter_;
};

KernelPointer make_winograd_input_transform(const Target& target, const Problem& problem,
                                            const Constants& /*constants*/) {
  return std::make_unique<InputTransformKernel>(target, problem, problem.as<WinogradInputTransform>());
}

KernelPointer make_winograd_output_transform(const Target& target, const Problem& problem, const Constants& constants) {
  return std::make_unique<OutputTransformKernel>(target, problem, constants, problem.as<WinogradOutputTransform>());
}

const bool kHasWinogradInputTransform =
    Kernels::add<WinogradInputTransform>({make_winograd_input_transform, Mixing::any_formats});
const bool kHasWinogradFilterTransform =
    Kernels::add<WinogradFilterTransform>({construct<FilterTransformKernel>, Mixing::any_formats});
const bool kHasWinogradOutputTransform =
    Kernels::add<WinogradOutputTransform>({make_winograd_output_transform, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
