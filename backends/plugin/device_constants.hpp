#pragma once

#include <memory>
#include <vector>

#include "backends/plugin/plain_operands.hpp"

namespace layercheck::plugin {

/// Copies of a problem's constants on a device, for kernels that read them at every run.
class DeviceConstants {
 public:
  /// `plain` comes from `with_plain_operands`.
  DeviceConstants(Device& device, const Problem& plain, const PlainConstants& constants);

  /// The buffer of one of that problem's operands, be it constant or not.
  void* handle(const Arguments& arguments, std::size_t operand) const {
    if (buffers_[operand]) return buffers_[operand]->handle();
    return (operand < first_output_ ? arguments.input(operand) : arguments.output(operand - first_output_))->handle();
  }

 private:
  std::vector<std::unique_ptr<Buffer>> buffers_;  ///< By operand.
  std::size_t first_output_;
};

}  // namespace layercheck::plugin
