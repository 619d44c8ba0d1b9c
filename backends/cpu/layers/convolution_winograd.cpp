#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/packed_weights.hpp"
#include "backends/cpu/winograd_stages.hpp"

namespace layercheck::cpu {
namespace {

/// A block of tiles goes through all three stages while it is in cache: the input transform, then for each slab of
/// output channels one product per point and the output transform.
class WinogradConvolution final : public CpuKernel {
 public:
  WinogradConvolution(const Target& target, const Problem& problem, const Constants& constants,
                      const Convolution& layer, const Pair& tile)
      : CpuKernel(target, fmt::format("convolution/winograd_{}_{}", to_string(tile), to_string(layer.kernel))),
        tiling_{layer.kernel, tile, layer.output_size()},
        channels_(layer.shape[1]),
        outputs_(layer.out_channels),
        input_(isa_, tiling_, layer.pad),
        packed_(isa_, DType::f32, slabs() * tiling_.points(), {1, channels_}, std::min(outputs_, kWinogradSlab)),
        output_(isa_, tiling_, problem, constants, layer.activation) {
    pack(View::of(constants.at("weights")));
  }

  Declarations declarations() const override { return {.winograd_tile = tiling_.tile}; }

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, blocking_.count() * slab_shares_, [&](int64_t task, int thread) {
      const Block block = blocking_.block(task / slab_shares_);
      const Range share = share_of(slabs(), slab_shares_, task % slab_shares_);
      std::byte* scratch = scratch_of(arguments, thread);
      const View inputs = inputs_.view(scratch, block, channels_);
      input_.run(arguments.input(0), block, inputs, scratch);
      for (int64_t slab = share.first; slab < share.end(); ++slab) {
        const View products = products_.view(scratch, block, slab_channels(slab).count);
        multiply_points(inputs, slab, products, block.size());
        output_.run(products, block, slab_channels(slab).first, arguments.output(), scratch);
      }
    });
  }

 private:
  int64_t slabs() const { return ceil_div(outputs_, kWinogradSlab); }
  Range slab_channels(int64_t slab) const {
    return {slab * kWinogradSlab, std::min(kWinogradSlab, outputs_ - slab * kWinogradSlab)};
  }

  void pack(const View& weights) {
    const WinogradFilter filter(isa_, tiling_, channels_ * slab_channels(0).count);
    std::vector<float> scratch(filter.scratch_floats());
    for (int64_t slab = 0; slab < slabs(); ++slab) {
      const View points = filter.run(weights.slice(0, slab_channels(slab)), scratch.data());
      for (int64_t point = 0; point < tiling_.points(); ++point)
        packed_.pack(slab * tiling_.points() + point, points.at(0, point));
    }
  }

  void plan(const Problem& problem) override {
    const int64_t batch = problem.input().shape[0];
    const int64_t tiles = batch * tiling_.tiles();
    blocking_ = block_tiles(tiling_, batch, channels_);
    inputs_ = TileStore(isa_, scratch_, tiling_.points(), blocking_.largest_size(), channels_);
    products_ = TileStore(isa_, scratch_, tiling_.points(), blocking_.largest_size(), slab_channels(0).count);
    input_.plan(scratch_, problem.input(), blocking_.largest());
    output_.plan(scratch_, problem.output(), blocking_.largest());
    threads_ = useful_threads(max_threads_, product_cycles(isa_, problem.layer->flops()) / 2);
    // With few tiles, threads repeat the input transform rather than each read all the weights.
    const bool splits_slabs = blocking_.count() % threads_ != 0 && tiles < outputs_ && slabs() >= threads_;
    slab_shares_ = splits_slabs ? threads_ : 1;
    blocking_.balance(threads_, slab_shares_);
  }

  void multiply_points(const View& inputs, int64_t slab, const View& products, int64_t tiles) const {
    const int64_t points = tiling_.points();
    for (int64_t point = 0; point < points; ++point) {
      RowPointers rows;
      rows.add(inputs.base + point * inputs.strides[0] * kWordBytes, tiles, inputs.strides[3] * kWordBytes);
      // Whole vectors, which is how the output transform reads them.
      const Product product{rows.span(),
                            nullptr,
                            packed_.depth(),
                            {0, round_up(products.columns(), isa_.lanes)},
                            products.floats() + point * products.strides[0],
                            products.strides[3]};
      multiply(
          isa_, product,
          [&](const Chunk& chunk, Range part) { return packed_.panel(slab * points + point, chunk, part); },
          [](Range) {});
    }
  }

  WinogradTiling tiling_;
  int64_t channels_;
  int64_t outputs_;
  WinogradInput input_;
  PackedWeights packed_;  ///< A matrix per slab and point.
  WinogradOutput output_;
  Blocking blocking_;
  TileStore inputs_;
  TileStore products_;
  int64_t slab_shares_ = 1;
};

}  // namespace

KernelPointer make_winograd_convolution(const Target& target, const Problem& problem, const Constants& constants,
                                        const Pair& tile) {
  return std::make_unique<WinogradConvolution>(target, problem, constants, problem.as<Convolution>(), tile);
}

}  // namespace layercheck::cpu
