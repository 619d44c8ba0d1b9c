#include "layers/roi_align.hpp"

#include "core/error.hpp"
#include "layers/building_blocks.hpp"
#include "layers/dice.hpp"
#include "layers/roi_boxes.hpp"

namespace layercheck {

const LayerInfo& RoiAlign::description() {
  static const LayerInfo info{"roi_align",
                              "pools boxes from a feature map by bilinear sampling",
                              float_and_8bit_types(),
                              "--shape 1x8x20x24 --boxes 12 --pooled 7",
                              make,
                              false};
  return info;
}

std::vector<Field> RoiAlign::fields() {
  return {shape_field(shape, "feature map: N, C, H, W"),
          required(or_empty({"boxes", &boxes, "number of boxes"})),
          required({"pooled", &pooled, "output height and width per box", 1, kLargestWindow}),
          {"spatial_scale", &spatial_scale, "factor from box coordinates to the feature map's", 1e-6, 1e6},
          often_taken_as({1, 2}, {"sampling_ratio", &sampling_ratio,
                                  "samples along each side of a bin; 0 is ceil(bin size)", 0, 1024}),
          {"aligned", &aligned, "shift boxes by half a pixel"}};
}

void RoiAlign::resolve(DType /*dtype*/, uint64_t /*seed*/) {
  check_image_shape(shape);
  if (shape[0] == 0 && boxes > 0) throw FieldError("shape", "a box needs an image to lie in, and the batch is empty");
}

std::vector<Operand> RoiAlign::operands(DType dtype) const {
  Operand rois{.name = "rois",
               .desc = {{boxes, 5}, dtype == DType::f16 ? DType::f16 : DType::f32},
               .steers = true,
               .fill = {FillKind::boxes},
               .quant_rule = QuantRule::fixed};
  if (!is_float(dtype)) {
    rois.desc.dtype = DType::qasymm16;
    rois.desc.quant.scales = {0.125F};
  }
  return {input_operand("src", shape, dtype, {FillKind::uniform, -1, 1}), rois,
          output_operand({boxes, shape[1], pooled[0], pooled[1]}, dtype)};
}

std::vector<FreeAxis> RoiAlign::free_axes() {
  return {{{&boxes}, 0, {{"src", FreeAxis::kWhole}}}, {{&shape[1]}, 1, {{"rois", FreeAxis::kWhole}}}};
}

void RoiAlign::draw(Dice& dice, DType /*dtype*/) {
  shape = dice.image({1, 1});
  boxes = dice.roll(1, 12);
  pooled = {dice.roll(1, 7), dice.roll(1, 7)};
  spatial_scale = dice.pick<float>({1, 0.25F});
  sampling_ratio = dice.roll(0, 3);
  aligned = dice.one_in(2);
}

std::vector<double> RoiAlign::generate(const Operand& rois, uint64_t seed) const {
  return generate_boxes(*this, rois.desc, seed);
}

void RoiAlign::check(const Operand& /*rois*/, const Tensor& data) const {
  check_boxes(*this, data);
}

}  // namespace layercheck
