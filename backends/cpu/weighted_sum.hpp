#pragma once

#include "backends/cpu/cpu_kernel.hpp"
#include "backends/cpu/output_stage.hpp"
#include "backends/cpu/packed_weights.hpp"

namespace layercheck::cpu {

/// The form in which tiles read a tensor.
struct OperandFormat {
  DType dtype;
  Rescale rescale;  ///< From the tensor to this form. Its `to_zero`, repeated in every byte, is a real 0.

  int64_t multiple = 1;  ///< Of elements that a row is read in.

  /// In a float problem every factor becomes real floats. Bytes stay as they are.
  OperandFormat(const Problem& problem, std::size_t input);
  explicit OperandFormat(const HalfTiles& tiles) : dtype(tiles.dtype), multiple(tiles.depth_multiple) {}
  int64_t padded(int64_t count) const { return round_up(count, multiple); }
};

/// Rows of inputs times constant weights, then the output stage: the core of fully_connected and convolution.
class WeightedSum {
 public:
  /// The weights' view is [outputs, ..., channels] in the order of a row's values, whose channels are padded to whole
  /// words. A row comes in `segments` equal runs.
  struct Weights {
    View view;
    int64_t groups = 1;
    int64_t segments = 1;
    bool keep_narrow = false;  ///< Leave 16-bit floats as they are, for products that wait on memory.
  };

  WeightedSum(const Isa& isa, const Problem& problem, const Constants& constants, const Weights& weights,
              const ActivationFunction& activation);

  const OperandFormat& input_format() const { return input_; }
  /// Reserves what `run` needs for this many rows, and at most this `dst`.
  void plan(ScratchPlan& scratch, int64_t rows, const View& dst);
  /// `dst` is [..., outputs of the group], with one position of its leading axes per row; only `columns` are written.
  void run(std::span<const std::byte* const> rows, const int64_t* segment_offsets, int64_t group, Range columns,
           const View& dst, std::byte* scratch) const;

 private:
  void pack(const View& weights, int64_t groups, const Rescale& rescale);
  bool has_narrow_panels() const { return half_tiles_ == nullptr && size_of(packed_.dtype()) < kWordBytes; }
  Panel widened(const Panel& panel, const Chunk& chunk, std::byte* scratch) const;

  const Isa& isa_;
  const HalfTiles* half_tiles_;  ///< May be null.
  OperandFormat input_;
  int64_t outputs_;  ///< Per group.
  PackedWeights packed_;
  OutputStage output_;
  int64_t sums_at_ = 0;
  int64_t panel_at_ = 0;
  int64_t product_at_ = 0;
};

}  // namespace layercheck::cpu
