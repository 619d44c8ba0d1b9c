#include "layers/glu.hpp"

#include <cmath>

#include "backends/cpu/kernels/activate.hpp"
#include "backends/cpu/kernels/glu.hpp"
#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"

namespace layercheck::cpu {
namespace {

/// `swish` and `gelu_tanh` take one loop where all types agree. Otherwise this activates a piece of `gate` into a
/// buffer that stays in the first cache, and multiplies that.
class GluKernel final : public CpuKernel {
 public:
  explicit GluKernel(const Target& target) : CpuKernel(target, "glu") {}

  void run(const Arguments& arguments) const override {
    const ViewPair views{views_.from.in(arguments.input(0)), views_.to.in(arguments.output())};
    parallel_for(threads_, threads_, [&](int64_t part, int) {
      for_each_plane(views.share(threads_, part), [&](const Planes& planes) {
        const int64_t first =
            (static_cast<const std::byte*>(planes.from) - views.from.base) / size_of(views.from.dtype);
        for (int64_t row = 0; row < planes.rows; ++row)
          compute_row(arguments, first + row * planes.from_stride, planes.columns);
      });
    });
  }

 private:
  void plan(const Problem& problem) override {
    for (const Operand& operand : problem.operands) {
      require(operand.desc.strides() == problem.input().strides() && operand.desc.offset() == problem.input().offset(),
              "the tensors of a glu lie alike");
    }
    function_ = problem.as<Glu>().activation;
    views_ = ViewPair{View::of(problem.input()), View::of(problem.output())}.simplified();
    up_type_ = problem.input(1).dtype;
    is_fused_ = (function_.kind == ActivationKind::swish || function_.kind == ActivationKind::gelu_tanh) &&
                std::abs(function_.a) <= kSteepestFoldedSlope && up_type_ == views_.from.dtype &&
                up_type_ == views_.to.dtype;
    threads_ = useful_threads(max_threads_, 9.0 * static_cast<double>(views_.to.elements()) / isa_.lanes);
  }

  /// `first` counts elements from the start of each buffer.
  void compute_row(const Arguments& arguments, int64_t first, int64_t length) const {
    const auto piece_of = [](const Buffer* whole, DType dtype, int64_t at) {
      return FloatRows{static_cast<std::byte*>(whole->handle()) + at * size_of(dtype), dtype};
    };
    if (is_fused_) {
      const GluRow row{piece_of(arguments.input(0), up_type_, first), piece_of(arguments.input(1), up_type_, first),
                       piece_of(arguments.output(), up_type_, first), length};
      // (1 + tanh(t)) / 2 is sigmoid(2t).
      return function_.kind == ActivationKind::swish ? family_.gate_by_sigmoid(row, function_.a, 0)
                                                     : family_.gate_by_sigmoid(row, 1.59576912F, 0.0713548163F);
    }
    constexpr int64_t kPiece = 1024;
    alignas(kHostAlignment) std::array<float, kPiece> buffer;
    for (int64_t at = first; at < first + length; at += kPiece) {
      const FloatRows gate = piece_of(arguments.input(0), views_.from.dtype, at);
      Planes planes{gate.data, 0, buffer.data(), 0, 1, std::min(kPiece, first + length - at)};
      if (gate.dtype != DType::f32) {
        isa_.conversions.convert(planes, gate.dtype, DType::f32, {});
        planes.from = buffer.data();
      }
      isa_.activations.activate(planes, function_);
      family_.multiply(buffer.data(), piece_of(arguments.input(1), up_type_, at),
                       piece_of(arguments.output(), views_.to.dtype, at), planes.columns);
    }
  }

  const GluFamily family_ = isa_.find<GluFamily>();
  ActivationFunction function_;
  ViewPair views_;  ///< Of `gate` and `dst`.
  DType up_type_ = DType::f32;
  bool is_fused_ = false;
};

const bool kHasGlu = Kernels::add<Glu>({construct<GluKernel>, Mixing::any_formats, Views::alike});

}  // namespace
}  // namespace layercheck::cpu
