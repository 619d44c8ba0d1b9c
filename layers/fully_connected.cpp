#include "layers/fully_connected.hpp"

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"
#include "layers/misreadings.hpp"

namespace layercheck {

const LayerInfo& FullyConnected::description() {
  static const LayerInfo info{"fully_connected", "src times transposed weights, plus bias", float_and_8bit_types(),
                              "--shape 4x512 --out-features 10", make};
  return info;
}

std::vector<Field> FullyConnected::fields() {
  return {shape_field(shape, "input shape: the batch, then dimensions that are flattened"),
          required({"out_features", &out_features, "outputs per row"}),
          bias_field(bias),
          activation_field(activation),
          {.name = "keep_dims",
           .member = &keep_dims,
           .help = "sum only the last dimension, and keep the others",
           .since = 2}};
}

std::vector<Operand> FullyConnected::operands(DType dtype) const {
  Shape dst(shape.begin(), shape.begin() + static_cast<int64_t>(row_axes()));
  dst.push_back(out_features);
  std::vector<Operand> result = weighted_sum_operands(shape, {out_features, in_features()}, bias, dst, dtype);
  result.front().keeps_logical_order = result.back().keeps_logical_order = keep_dims;
  if (is_float(dtype)) {
    result[0].other_formats = byte_formats();
    result[1].other_formats = low_bit_formats();
  }
  return result;
}

std::vector<FreeAxis> FullyConnected::free_axes() {
  const auto last = static_cast<int64_t>(row_axes());
  std::vector<FreeAxis> axes = axes_outside(shape, last, std::ssize(shape));
  axes.push_back({{&out_features}, last, {{"src", FreeAxis::kWhole}, {"weights", 0}, {"bias", 0}}});
  return axes;
}

void FullyConnected::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.one_in(2) ? dice.shape(2) : dice.any_shape();
  out_features = dice.extent(70, 600);
  bias = !dice.one_in(4);
  activation = dice.fused_activation();
  keep_dims = dice.one_in(4);
}

std::map<std::string, int64_t> FullyConnected::derived_sizes() const {
  return {{"rows", rows()}, {"in_features", in_features()}};
}

std::vector<Misreading> FullyConnected::misreadings() const {
  std::vector<Misreading> result{read_in_order(1, "with the weights read as [in, out]", {1, 0})};
  if (shape.size() == 4 && !keep_dims) {
    result.push_back({"with the input flattened in NHWC order", 0, [](Tensor& src) {
                        reinterpret_order(src, {0, 2, 3, 1}, {0, 1, 2, 3});
                      }});
  }
  return result;
}

double FullyConnected::flops() const {
  return 2.0 * static_cast<double>(element_count(shape)) * static_cast<double>(out_features);
}

}  // namespace layercheck
