#pragma once

#include <functional>

#include "app/judge/diagnosis/failure.hpp"

namespace layercheck {

/// A problem with its data and a kernel's outputs, any of which a confusion may change.
struct Reading : Instance {
  std::vector<Tensor> outputs;
};

/// A way in which kernels commonly misread their task.
struct Confusion {
  std::string phrase;  ///< Completes "the output passes ...".
  /// Turns the true reading into the kernel's. Throws InputError if there is no such reading.
  std::function<void(Reading&)> apply;
  /// Otherwise blocks are decoded first, so that single values can change.
  bool takes_blocks = false;
};

/// Another value for one of the layer's fields.
std::vector<Confusion> setting_confusions(const Problem& problem);
/// Another order, precision or quantization of an operand, or sums without their tails. See reference::Answer for
/// `summed_noun`.
std::vector<Confusion> data_confusions(const Problem& problem, Layout layout, std::string_view summed_noun);
/// Another packing of a low-bit operand.
std::vector<Confusion> block_confusions(const Problem& problem);

}  // namespace layercheck
