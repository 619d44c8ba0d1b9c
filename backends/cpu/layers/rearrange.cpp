// Concatenate, permute and slice: each input is one strided transfer.

#include "backends/cpu/layers/layers.hpp"
#include "backends/cpu/transfer.hpp"
#include "layers/concatenate.hpp"
#include "layers/permute.hpp"
#include "layers/slice.hpp"

namespace layercheck::cpu {
namespace {

struct Move {
  ViewPair views;
  Rescale rescale;
};

Move make_move(const ViewPair& views, const Quantization& from, const Quantization& to) {
  return {views.simplified(), requantizing(from, to)};
}

std::vector<Move> concatenate_moves(const Problem& problem) {
  const auto axis = static_cast<int>(problem.as<Concatenate>().axis_index());
  const View dst = View::of(problem.output());
  std::vector<Move> moves;
  Range place{0, 0};
  for (const Operand& input : problem.inputs()) {
    place = {place.end(), input.desc.shape[axis]};
    moves.push_back(
        make_move({View::of(input.desc), dst.slice(axis, place)}, input.desc.quant, problem.output().quant));
  }
  return moves;
}

std::vector<Move> permute_moves(const Problem& problem) {
  const View src = View::of(problem.input());
  const View dst = View::of(problem.output());
  View permuted = src;
  permuted.extents = dst.extents;
  for (int axis = 0; axis < src.rank; ++axis) permuted.strides[axis] = src.strides[problem.as<Permute>().order[axis]];
  return {make_move({permuted, dst}, problem.input().quant, problem.output().quant)};
}

std::vector<Move> slice_moves(const Problem& problem) {
  View part = View::of(problem.input());
  for (int axis = 0; axis < part.rank; ++axis) {
    const Slice::Span span = problem.as<Slice>().span(axis);
    part = part.slice(axis, {span.first, span.count});
    part.strides[axis] *= span.step;
  }
  return {make_move({part, View::of(problem.output())}, problem.input().quant, problem.output().quant)};
}

class RearrangeKernel final : public CpuKernel {
 public:
  using ListMoves = std::vector<Move> (*)(const Problem&);
  RearrangeKernel(const Target& target, std::string path, ListMoves list_moves)
      : CpuKernel(target, std::move(path)), list_moves_(list_moves) {}

  void run(const Arguments& arguments) const override {
    parallel_for(threads_, parts_, [&](int64_t part, int) {
      for (std::size_t i = 0; i < moves_.size(); ++i) {
        const ViewPair share = moves_[i].views.share(parts_, part);
        transfer(isa_, share.from.in(arguments.input(i)), share.to.in(arguments.output()), moves_[i].rescale);
      }
    });
  }

 private:
  void plan(const Problem& problem) override {
    moves_ = list_moves_(problem);
    threads_ = useful_threads(max_threads_, copying_cycles(problem));
    // Inputs that interleave finely take turns, so that each stretch of the output is filled while it is in cache.
    constexpr int64_t kTurnBytes = 256 << 10;
    const View& first = moves_.front().views.to;
    const bool interleaved = moves_.size() > 1 && first.rank > 1 && first.columns() * size_of(first.dtype) < 4096;
    const int64_t turns = std::min(problem.traffic_bytes() / std::ssize(moves_) / kTurnBytes, first.extents[0] / 8);
    parts_ = round_up(interleaved ? std::max<int64_t>(turns, 1) : 1, threads_);
  }

  ListMoves list_moves_;
  int64_t parts_ = 1;
  std::vector<Move> moves_;  ///< One per input.
};

KernelPointer make_concatenate(const Target& target, const Problem& /*problem*/, const Constants& /*constants*/) {
  return std::make_unique<RearrangeKernel>(target, "concatenate", concatenate_moves);
}

KernelPointer make_permute(const Target& target, const Problem& /*problem*/, const Constants& /*constants*/) {
  return std::make_unique<RearrangeKernel>(target, "permute", permute_moves);
}

KernelPointer make_slice(const Target& target, const Problem& /*problem*/, const Constants& /*constants*/) {
  return std::make_unique<RearrangeKernel>(target, "slice", slice_moves);
}

const bool kHasSlice = Kernels::add<Slice>({make_slice, Mixing::any_formats});
const bool kHasConcatenate = Kernels::add<Concatenate>({make_concatenate, Mixing::any_formats});
const bool kHasPermute = Kernels::add<Permute>({make_permute, Mixing::any_formats});

}  // namespace
}  // namespace layercheck::cpu
