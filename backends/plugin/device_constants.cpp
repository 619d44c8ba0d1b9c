#include "backends/plugin/device_constants.hpp"

namespace layercheck::plugin {

DeviceConstants::DeviceConstants(Device& device, const Problem& plain, const PlainConstants& constants)
    : first_output_(plain.input_count()) {
  for (const Operand& operand : plain.operands) {
    std::unique_ptr<Buffer>& buffer = buffers_.emplace_back();
    if (operand.role != Role::constant) continue;
    const std::span<const std::byte> bytes = constants.bytes(operand.name);
    const int64_t unused = operand.desc.storage_bytes() - std::ssize(bytes);
    buffer = device.allocate(operand.desc.storage_bytes(), device.is_host() ? Guard::after : Guard::none, operand.name);
    buffer->write(std::vector(unused, std::byte{0xff}));
    buffer->write(bytes, unused);
  }
}

}  // namespace layercheck::plugin
