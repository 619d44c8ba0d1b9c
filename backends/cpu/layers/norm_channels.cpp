#include <cmath>

#include "backends/cpu/kernels/channel_norm.hpp"
#include "backends/cpu/layers/norm.hpp"
#include "backends/cpu/transfer.hpp"
#include "layers/norms.hpp"

namespace layercheck::cpu {
namespace {

/// A group norm whose channels are dense. A first pass measures each channel in each chunk of an image's pixels. A
/// second joins those by group, in double, and scales the pixels.
class ChannelNormKernel final : public CpuKernel {
 public:
  ChannelNormKernel(const Target& target, const Problem& problem, const Constants& constants)
      : CpuKernel(target, "group_norm"), weights_(isa_, problem, constants) {
    weights_.bias.resize(round_up(std::ssize(weights_.bias), kLineFloats));
  }

  void run(const Arguments& arguments) const override {
    auto* const measures = reinterpret_cast<float*>(scratch_of(arguments, 0));
    const int64_t images = pixels_.extents[0];
    parallel_for(threads_, images * chunks_, [&](int64_t task, int) {
      const View src = part_of(arguments.input(), pixels_.dtype, task / chunks_, chunk(task % chunks_));
      float* const means = measures + 2 * task * pitch_;
      family_.measure(run_of(src), means, means + pitch_);
    });
    const int64_t shares = images % threads_ == 0 ? 1 : threads_;
    parallel_for(threads_, images * shares, [&](int64_t task, int thread) {
      float* const room = measures + 2 * images * chunks_ * pitch_ + thread * room_floats_;
      join(measures + 2 * (task / shares) * chunks_ * pitch_, room, room + pitch_);
      scale(arguments, task / shares, share_of(pixels_.extents[1], shares, task % shares), room);
    });
  }

 private:
  static constexpr int64_t kMostChunks = 16;

  void plan(const Problem& problem) override {
    constexpr int64_t kFewestPixelsOfChunk = 512;
    constexpr int64_t kBlockFloats = 2048;
    layer_ = problem.as<Norm>();
    const View src = View::of(problem.input());
    pixels_ = {nullptr,
               src.offset,
               src.dtype,
               3,
               {src.extents[0], layer_.rows().spread, src.extents[1]},
               {src.strides[0], src.common_stride(2, src.rank), 1}};
    dst_type_ = problem.output().dtype;
    pitch_ = round_up(pixels_.columns(), kLineFloats);
    chunks_ = std::clamp<int64_t>(pixels_.extents[1] / kFewestPixelsOfChunk / 2 * 2, 1, kMostChunks);
    is_staged_ =
        layer_.activation.kind != ActivationKind::identity || (dst_type_ != pixels_.dtype && dst_type_ != DType::f32);
    block_pixels_ = ceil_div(kBlockFloats, pixels_.columns());
    room_floats_ = (2 + (is_staged_ ? block_pixels_ : 0)) * pitch_;
    threads_ = useful_threads(max_threads_, 2.0 * static_cast<double>(pixels_.elements()) / isa_.lanes);
    // The measures of all chunks come first, across the scratch of all threads.
    scratch_.reserve_floats(room_floats_ + ceil_div(2 * pixels_.extents[0] * chunks_ * pitch_, threads_));
  }

  Range chunk(int64_t number) const { return share_of(pixels_.extents[1], chunks_, number); }

  View part_of(const Buffer* buffer, DType dtype, int64_t image, Range pixels) const {
    View view = pixels_.in(buffer).at(0, image).slice(0, pixels);
    view.dtype = dtype;
    return view;
  }

  static PixelRun run_of(const View& view) {
    return {{view.data(), view.dtype}, view.strides[0], view.extents[0], view.columns()};
  }

  /// From the measures of one image to a mean and a factor for each channel.
  void join(const float* measures, float* means, float* factors) const {
    const int64_t channels = pixels_.columns();
    const int64_t width = channels / layer_.groups;
    const auto count = static_cast<double>(pixels_.extents[1] * width);
    std::array<double, kMostChunks> chunk_pixels{};
    for (int64_t number = 0; number < chunks_; ++number)
      chunk_pixels[number] = static_cast<double>(chunk(number).count);
    for (int64_t first = 0; first < channels; first += width) {
      // Distances are taken from the first mean, which lies among the values, so double has bits to spare.
      const double center = measures[first];
      double distances = 0;
      double squares = 0;
      for (int64_t number = 0; number < chunks_; ++number) {
        const float* own = measures + 2 * number * pitch_ + first;
        for (int64_t i = 0; i < width; ++i) {
          const double distance = own[i] - center;
          distances += chunk_pixels[number] * distance;
          squares += own[pitch_ + i] + chunk_pixels[number] * distance * distance;
        }
      }
      const double shift = distances / count;
      const double inverse_root = 1 / std::sqrt(std::max(squares / count - shift * shift, 0.0) + layer_.epsilon);
      for (int64_t channel = first; channel < first + width; ++channel) {
        means[channel] = static_cast<float>(center + shift);
        factors[channel] = static_cast<float>(inverse_root * weights_.scale[channel]);
      }
    }
    std::fill(means + channels, means + pitch_, 0.0F);
    std::fill(factors + channels, factors + pitch_, 0.0F);
  }

  void scale(const Arguments& arguments, int64_t image, Range pixels, float* room) const {
    const int64_t step = is_staged_ ? block_pixels_ : pixels.count;
    for (int64_t first = pixels.first; first < pixels.end(); first += step) {
      const Range block{first, std::min(step, pixels.end() - first)};
      const View dst = part_of(arguments.output(), dst_type_, image, block);
      const View results = is_staged_ ? dst.packed_at(room + 2 * pitch_, DType::f32) : dst;
      family_.scale(run_of(part_of(arguments.input(), pixels_.dtype, image, block)), {results.data(), results.dtype},
                    results.strides[0], room, room + pitch_, weights_.bias.data());
      if (!is_staged_) continue;
      isa_.activations.activate({results.data(), 0, results.data(), 0, 1, results.elements()}, layer_.activation);
      transfer(isa_, results, dst);
    }
  }

  const ChannelNormFamily family_ = isa_.find<ChannelNormFamily>();
  NormWeights weights_;
  Norm layer_;
  View pixels_;  ///< [images, pixels, channels] of `src`. `dst` lies alike.
  DType dst_type_ = DType::f32;
  int64_t pitch_ = 0;  ///< Of the arrays with a number for each channel.
  int64_t chunks_ = 1;
  bool is_staged_ = false;
  int64_t block_pixels_ = 1;
  int64_t room_floats_ = 0;
};

}  // namespace

bool has_dense_norm_channels(const Isa& isa, const Problem& problem) {
  const View view = View::of(problem.input());
  return view.rank > 2 && view.strides[1] == 1 && view.extents[1] >= isa.lanes && view.common_stride(2, view.rank) > 1;
}

KernelPointer make_channel_norm(const Target& target, const Problem& problem, const Constants& constants) {
  return std::make_unique<ChannelNormKernel>(target, problem, constants);
}

}  // namespace layercheck::cpu
