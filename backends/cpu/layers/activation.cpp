#include "layers/activation.hpp"

#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

class ActivationKernel final : public CpuKernel {
 public:
  explicit ActivationKernel(const Target& target) : CpuKernel(target, "activation") {}

  void run(const Arguments& arguments) const override {
    const ViewPair views{views_.from.in(arguments.input(0)), views_.to.in(arguments.output())};
    parallel_for(threads_, threads_, [&](int64_t part, int) {
      const bool all_floats = views.from.dtype == DType::f32 && views.to.dtype == DType::f32;
      for_each_plane(views.share(threads_, part), [&](const Planes& planes) {
        all_floats ? isa_.activations.activate(planes, function_) : activate_as_floats(planes);
      });
    });
  }

 private:
  void plan(const Problem& problem) override {
    function_ = problem.as<Activation>().activation;
    views_ = ViewPair{View::of(problem.input()), View::of(problem.output())}.simplified();
    reading_ = dequantizing(problem.input().quant);
    writing_ = quantizing(problem.output().quant);
    threads_ = useful_threads(max_threads_, 8.0 * static_cast<double>(views_.to.elements()) / isa_.lanes);
  }

  void activate_as_floats(const Planes& planes) const {
    constexpr int64_t kPiece = 1024;
    alignas(kHostAlignment) std::array<float, kPiece> buffer;
    const int64_t from_bytes = size_of(views_.from.dtype);
    const int64_t to_bytes = size_of(views_.to.dtype);
    for (int64_t row = 0; row < planes.rows; ++row) {
      for (int64_t at = 0; at < planes.columns; at += kPiece) {
        const void* from = static_cast<const std::byte*>(planes.from) + (row * planes.from_stride + at) * from_bytes;
        void* to = static_cast<std::byte*>(planes.to) + (row * planes.to_stride + at) * to_bytes;
        const int64_t count = std::min(kPiece, planes.columns - at);
        isa_.conversions.convert({from, 0, buffer.data(), 0, 1, count}, views_.from.dtype, DType::f32, reading_);
        isa_.activations.activate({buffer.data(), 0, buffer.data(), 0, 1, count}, function_);
        isa_.conversions.convert({buffer.data(), 0, to, 0, 1, count}, DType::f32, views_.to.dtype, writing_);
      }
    }
  }

  ActivationFunction function_;
  ViewPair views_;
  Rescale reading_;
  Rescale writing_;
};

const bool kHasActivation = Kernels::add<Activation>({construct<ActivationKernel>, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
