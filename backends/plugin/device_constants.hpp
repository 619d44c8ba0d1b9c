#pragma once

#include <memory>
#include <vector>

#include "backends/backend.hpp"

namespace layercheck::plugin {

/// Copies of a problem's constants on a device, for kernels that read them at every run.
class DeviceConstants {
 public:
  DeviceConstants(Device& device, const Problem& problem, const Constants& constants);

  /// The buffer of one of the problem's operands, be it constant or not.
  void* handle(const Arguments& arguments, std::size_t operand) const {
    return (buffers_[operand] ? buffers_[operand].get() : arguments.operands[operand])->handle();
  }

 private:
  std::vector<std::unique_ptr<Buffer>> buffers_;  ///< By operand.
};

}  // namespace layercheck::plugin
