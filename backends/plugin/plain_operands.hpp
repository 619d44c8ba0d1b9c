#pragma once

#include "backends/backend.hpp"

namespace layercheck::plugin {

/// The problem as other people's kernels see it. An operand made of blocks becomes rows of bytes, and its further parts
/// become constants after the others; see core/block_parts.hpp. Throws Unsupported if those would change at each run.
Problem with_plain_operands(const Problem& problem);

/// The constants of that problem.
class PlainConstants {
 public:
  PlainConstants(const Problem& problem, const Constants& constants);

  std::span<const std::byte> bytes(const std::string& name) const {
    return (parts_.contains(name) ? parts_.at(name) : given_.at(name)).bytes();
  }

 private:
  const Constants& given_;
  std::map<std::string, Tensor> parts_;
};

}  // namespace layercheck::plugin
