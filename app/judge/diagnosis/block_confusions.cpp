#include <algorithm>

#include "app/judge/diagnosis/confusions.hpp"
#include "core/block_formats.hpp"
#include "core/block_parts.hpp"
#include "core/subtensor.hpp"

namespace layercheck {
namespace {

/// The bytes of a block that hold two codes each; none for q8_0.
Run nibble_bytes(DType dtype) {
  const DTypeTraits& type = traits(dtype);
  const int64_t count = dtype == DType::q8_0 ? 0 : type.block_values / 2;
  if (dtype == DType::q6_k) return {offsetof(Q6KLayout, low_bits), count};
  return {type.block_bytes - count - (has_zero_points(dtype) ? 1 : 0), count};
}

/// Nibble i of each block becomes its nibble `source(i, nibbles)`, counting the low one of a byte first.
void move_nibbles(Tensor& tensor, int64_t (*source)(int64_t, int64_t)) {
  const Run codes = nibble_bytes(tensor.desc().dtype);
  for (int64_t at = codes.first; at < std::ssize(tensor.bytes()); at += traits(tensor.desc().dtype).block_bytes) {
    const std::span<std::byte> bytes = tensor.bytes().subspan(at, codes.count);
    const std::vector<std::byte> given(bytes.begin(), bytes.end());
    const auto moved = [&](int64_t i) {
      const int64_t from = source(i, 2 * codes.count);
      return given[from / 2] >> from % 2 * 4 & std::byte{15};
    };
    for (int64_t i = 0; i < codes.count; ++i) bytes[i] = moved(2 * i) | moved(2 * i + 1) << 4;
  }
}

void change_part(Tensor& tensor, std::size_t part, const std::function<void(Tensor&)>& change) {
  std::vector<Tensor> parts = split_into_parts(tensor);
  change(parts[part]);
  tensor = joined_from_parts(tensor.desc(), parts);
}

void read_with_stride(Tensor& part, int64_t stride) {
  const Tensor given = part;
  const int64_t length = part.shape().back();
  for (int64_t i = 0; i < part.desc().elements(); ++i) part.set_raw(i, given.raw(i / length * stride + i % length));
}

}  // namespace

std::vector<Confusion> block_confusions(const Problem& problem) {
  std::vector<Confusion> confusions;
  for (std::size_t index = 0; index < problem.input_count(); ++index) {
    const std::string& name = problem.operands[index].name;
    const DType dtype = problem.input(index).dtype;
    if (!is_block_scaled(dtype) || nibble_bytes(dtype).count == 0) continue;
    const auto add = [&](std::string phrase, const std::function<void(Tensor&)>& change) {
      confusions.push_back({std::move(phrase), [=](Reading& reading) { change(reading.inputs[index]); }, true});
    };
    add(fmt::format("with the two nibbles of each byte of {} swapped", name),
        [](Tensor& tensor) { move_nibbles(tensor, [](int64_t i, int64_t /*count*/) { return i ^ 1; }); });
    if (dtype == DType::q4_0 || dtype == DType::mxfp4) {
      add(fmt::format("with each byte of {} taken as two neighbours, not as values 16 apart", name),
          [](Tensor& tensor) {
            move_nibbles(tensor, [](int64_t i, int64_t count) { return i / 2 + i % 2 * (count / 2); });
          });
    }
    if (!is_int4(dtype)) continue;
    add(fmt::format("with each byte of {} taken as two values half a block apart, not as neighbours", name),
        [](Tensor& tensor) {
          move_nibbles(tensor, [](int64_t i, int64_t count) { return i % (count / 2) * 2 + i / (count / 2); });
        });
    if (has_zero_points(dtype)) {
      add(fmt::format("with every zero point of {} taken as 8", name), [](Tensor& tensor) {
        change_part(tensor, 2, [](Tensor& part) { std::ranges::fill(part.bytes(), std::byte{0x88}); });
      });
    }
    const int64_t length = problem.input(index).shape.back();
    const int64_t block = traits(dtype).block_values;
    if (length % block == 0) continue;
    const auto add_stride = [&](const char* what, std::size_t part, int64_t stride) {
      add(fmt::format("with a row stride that leaves out the end of the partial block, in the {} of {}", what, name),
          [=](Tensor& tensor) { change_part(tensor, part, [=](Tensor& own) { read_with_stride(own, stride); }); });
    };
    add_stride("codes", 0, ceil_div(length, 2));
    add_stride("scales", 1, length / block);
  }
  return confusions;
}

}  // namespace layercheck
