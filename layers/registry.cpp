#include "layers/registry.hpp"

#include "layers/activation.hpp"
#include "layers/attention.hpp"
#include "layers/concatenate.hpp"
#include "layers/convert.hpp"
#include "layers/convolution.hpp"
#include "layers/elementwise.hpp"
#include "layers/fully_connected.hpp"
#include "layers/gather.hpp"
#include "layers/gemm.hpp"
#include "layers/glu.hpp"
#include "layers/norms.hpp"
#include "layers/pad.hpp"
#include "layers/permute.hpp"
#include "layers/pooling.hpp"
#include "layers/reduce.hpp"
#include "layers/reshape.hpp"
#include "layers/resize.hpp"
#include "layers/roi_align.hpp"
#include "layers/rope.hpp"
#include "layers/slice.hpp"
#include "layers/softmax.hpp"
#include "layers/transposed_convolution.hpp"
#include "layers/winograd.hpp"

namespace layercheck {

const std::vector<const LayerInfo*>& all_layers() {
  static const std::vector<const LayerInfo*> layers{
      &Softmax::description(),
      &FullyConnected::description(),
      &Gemm::description(),
      &Activation::description(),
      &Concatenate::description(),
      &Permute::description(),
      &RoiAlign::description(),
      &Convolution::description(),
      &WinogradInputTransform::description(),
      &WinogradFilterTransform::description(),
      &WinogradOutputTransform::description(),
      &RmsNorm::description(),
      &LayerNorm::description(),
      &GroupNorm::description(),
      &Rope::description(),
      &Glu::description(),
      &Pooling::description(),
      &Elementwise::description(),
      &Reduce::description(),
      &Resize::description(),
      &Attention::description(),
      &TransposedConvolution::description(),
      &Gather::description(),
      &Slice::description(),
      &Pad::description(),
      &Convert::description(),
      &Reshape::description(),
  };
  return layers;
}

}  // namespace layercheck
