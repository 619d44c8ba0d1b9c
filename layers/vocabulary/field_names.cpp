#include "layers/vocabulary/field_names.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/error.hpp"
#include "core/spelling.hpp"

namespace layercheck {
namespace {

struct Synonyms {
  std::string_view meaning;
  std::string_view words;
  std::string_view layers{};  ///< Empty stands for all that have the field.

  bool suits(const LayerInfo* layer) const {
    return layers.empty() || (layer != nullptr && is_listed(layer->name, layers));
  }
};

/// A layer's own field of the same name always wins, and then the first row that fits.
constexpr Synonyms kFieldSynonyms[]{
    {"backend", "device engine backends b"},
    {"dtype", "dt dtypes data_type precision"},
    {"layout", "memory_format data_format data_layout stag"},
    {"seed", "seeds random_seed manual_seed gtest_random_seed"},
    {"atol", "abs_tol abs_tolerance"},
    {"rtol", "rel_tol rel_tolerance"},
    {"tolerance", "tol"},
    {"type=weights=", "weight_type weights_type weight_dtype weights_dtype weight_format wtype"},
    {"type=weights=", "weights", "fully_connected"},
    {"type=dst=", "out_dtype output_dtype dst_dtype"},
    {"type=dst=", "to", "convert"},
    {"type=src=", "from", "convert"},
    {"type=k=", "cache_type_k ctk type_k", "attention"},
    {"type=v=", "cache_type_v ctv type_v", "attention"},

    {"shape", "input input_shape input_size in_shape size sizes shapes"},
    {"shape", "n numel elements length", "activation elementwise convert"},
    {"weight_shape", "weights_shape filter_shape"},
    {"shapes", "input input_shapes input_shape"},
    {"axis", "dim axes"},
    {"axes", "dim dims axis"},
    {"order", "dims perm axes permutation"},
    {"to", "new_shape target_shape out_shape output_shape"},
    {"keep_dims", "keepdim"},
    {"epsilon", "eps"},
    {"bias", "use_bias with_bias has_bias"},
    {"activation", "act act_fn fused_activation"},
    {"activation", "op fn function alg kind", "activation"},
    {"op", "mode alg kind operation reduction pool_type"},

    {"batch", "batch_size bs mb batch_count"},
    {"batch", "m", "fully_connected"},
    {"batch", "n", "convolution transposed_convolution pooling resize"},
    {"in_channels", "in ic cin channels num_channels input_channels c"},
    {"height", "ih h"},
    {"width", "iw w"},
    {"out_channels", "oc cout filters num_filters output_channels"},
    {"in_features", "in k ic input_features in_dim"},
    {"out_features", "n oc units output_features out_dim"},
    {"rows", "seq_len seq tokens"},
    {"cols", "columns hidden hidden_size hidden_dim features"},

    {"kernel", "kernel_size kernel_shape ksize filter_size pool_size window window_size"},
    {"kernel", "k", "convolution transposed_convolution pooling"},
    {"stride", "strides s"},
    {"pad", "padding pads auto_pad p"},
    {"dilation", "dilations dilation_rate"},
    {"groups", "group num_groups g"},
    {"output_pad", "output_padding"},
    {"algorithm", "algo alg"},
    {"count_pad", "count_include_pad"},
    {"transpose_a", "trans_a ta"},
    {"transpose_b", "trans_b tb"},

    {"heads", "num_heads n_heads n_head q_heads num_q_heads q_num_heads num_attention_heads h"},
    {"kv_heads", "num_kv_heads n_kv_heads n_head_kv kv_num_heads num_key_value_heads"},
    {"head_size", "head_dim d_head hdim"},
    {"value_size", "v_head_dim value_dim head_dim_v"},
    {"queries", "q_len seq_len_q seq_q query_length"},
    {"keys", "kv_len k_len seq_len_k seq_len_kv seq_k seq_kv n_kv context context_length"},
    {"seq_len", "seq sequence_length tokens s"},
    {"embed_dim", "hidden_size d_model"},
    {"mask", "attn_mask attention_mask"},
    {"scale", "softmax_scale sm_scale"},
    {"softcap", "logit_softcap"},
    {"window", "sliding_window"},
    {"theta", "base freq_base rope_theta"},
    {"rotary_size", "rotary_dim rotary_embedding_dim n_dims n_rot"},
    {"position", "pos offset n_past"},

    {"size", "output_size out_size"},
    {"scale_factor", "scale"},
    {"coordinates", "coordinate_transformation_mode"},
    {"pooled", "output_size"},
    {"boxes", "num_rois num_boxes"},
    {"constant_value", "value"},
    {"indices_shape", "tokens num_tokens num_indices"},
    {"num_embeddings", "vocab vocab_size"},
    {"starts", "start begin"},
    {"ends", "end stop"},
    {"steps", "step", "slice"},
    {"alpha", "negative_slope slope", "activation"}};

struct NumberSynonyms {
  Synonyms names;
  int least = 0;
};

/// These mean something else before a word or a smaller number: a backend, a file or an axis.
constexpr NumberSynonyms kNumberSynonyms[]{{{"batch", "b"}},
                                           {{"out_features", "out"}},
                                           {{"out_channels", "out"}},
                                           {{"cols", "dim", "layer_norm rms_norm"}, kMaxRank},
                                           {{"embedding_dim", "dim"}, kMaxRank}};

/// Here `meaning` is the advice.
constexpr Synonyms kFieldAdvice[]{
    {"write --kernel HxW", "kh kw", "convolution transposed_convolution pooling"},
    {"write --stride HxW", "sh sw", "convolution transposed_convolution pooling"},
    {"write --pad HxW", "ph pw", "convolution transposed_convolution pooling"},
    {"PyTorch lists the last axis first; here --pads has the border before each axis, then that after each, as in "
     "--shape 1x3x8x8 --pads 0x0x1x1x0x0x1x1",
     "pad padding", "pad"},
    {"write --order with every axis, as in --shape 2x3x4 --order 0x2x1", "dim0 dim1", "permute"},
    {"write --head-size for the channels of one head", "dim d", "attention rope"},
    {"every norm has a scale; write --input scale=constant:1 and, where it has one, --no-bias",
     "affine elementwise_affine", "layer_norm rms_norm group_norm"},
    {"write its inverse as --beta", "temperature", "softmax"},
    {"write --groups with the number of input channels, or name the layer depthwise_conv2d", "depthwise",
     "convolution"},
    {"write --activation relu", "post_ops attr_post_ops"},
    {"FlashAttention's window of W earlier keys is --window W+1, which counts the query's own", "window_size",
     "attention"},
    {"layers are checked as in inference, so leave it out", "dropout dropout_p training"},
    {"halves are paired by default, as in NeoX; --interleaved pairs neighbours", "neox mode", "rope"},
    {"write --input weights=FILE.npy for data, or --type weights=q4_0 for a format", "weights weight",
     "convolution transposed_convolution"},
    {"write --backend gpu for OpenCL on a GPU, or --backend torch:cuda", "cuda"}};

struct ValueSynonyms {
  std::string_view field;
  Synonyms values;
};

constexpr ValueSynonyms kValueSynonyms[]{{"layout", {"nhwc", "channels_last acdb axb"}},
                                         {"layout", {"nchw", "channels_first contiguous contiguous_format abcd abx"}},
                                         {"dtype", {"f32", "single"}},
                                         {"fill", {"normal:0:1", "randn normal gaussian"}},
                                         {"fill", {"uniform:0:1", "rand"}},
                                         {"fill", {"constant:0", "zeros"}},
                                         {"fill", {"constant:1", "ones"}},
                                         {"fill", {"ramp", "arange iota"}},
                                         {"fill", {"default", "random"}},
                                         {"activation", {"leaky_relu:0.01", "leaky_relu"}},
                                         {"activation", {"elu:1", "elu"}},
                                         {"activation", {"gelu_tanh", "gelu_new gelu_pytorch_tanh fast_gelu"}},
                                         {"activation", {"swish:1.702", "quick_gelu gelu_quick"}},
                                         {"op", {"average", "avg mean", "pooling"}},
                                         {"op", {"mean", "avg average", "reduce"}},
                                         {"op", {"max", "maximum amax"}},
                                         {"op", {"min", "minimum amin"}},
                                         {"op", {"sub", "subtract", "elementwise"}},
                                         {"op", {"mul", "multiply", "elementwise"}},
                                         {"op", {"div", "divide", "elementwise"}},
                                         {"mode", {"bilinear", "linear", "resize"}},
                                         {"mode", {"edge", "replicate", "pad"}},
                                         {"mode", {"wrap", "circular", "pad"}},
                                         {"mode", {"constant", "zeros", "pad"}},
                                         {"algorithm", {"gemm", "im2col"}},
                                         {"algorithm", {"winograd", "wino"}},
                                         {"causal", {"none", "false no 0"}},
                                         {"causal", {"true", "yes 1"}},
                                         {"causal", {"top_left", "upper_left"}},
                                         {"causal", {"bottom_right", "lower_right"}},
                                         {"mask", {"boolean", "bool"}},
                                         {"mask", {"additive", "float"}}};

}  // namespace

std::string own_field_name(const LayerInfo* layer, std::string_view name,
                           const std::function<bool(std::string_view)>& exists) {
  for (const Synonyms& row : kFieldSynonyms) {
    if (row.suits(layer) && is_listed(name, row.words) && exists(row.meaning.substr(0, row.meaning.find('='))))
      return std::string(row.meaning);
  }
  return {};
}

std::string own_name_before_number(const LayerInfo* layer, std::string_view name, const std::string& value,
                                   const std::function<bool(std::string_view)>& exists) {
  if (value.find_first_of("0123456789") != 0 || value.find_first_not_of("0123456789,.:*x") != std::string::npos)
    return {};
  for (const auto& [row, least] : kNumberSynonyms) {
    if (row.suits(layer) && is_listed(name, row.words) && exists(row.meaning) &&
        std::strtod(value.c_str(), nullptr) >= least)
      return std::string(row.meaning);
  }
  return {};
}

Words other_names_of(const LayerInfo* layer, std::string_view field) {
  Words names;
  for (const Synonyms& row : kFieldSynonyms) {
    if (row.suits(layer) && row.meaning == field) std::ranges::move(split(row.words, ' '), std::back_inserter(names));
  }
  return names;
}

std::string_view advice_on_field(const LayerInfo* layer, std::string_view name) {
  const auto* found = std::ranges::find_if(
      kFieldAdvice, [&](const Synonyms& row) { return row.suits(layer) && is_listed(name, row.words); });
  return found == std::end(kFieldAdvice) ? std::string_view() : found->meaning;
}

std::string own_value(const LayerInfo* layer, std::string_view field, std::string_view value) {
  if (const std::size_t dot = value.find('.');
      dot != value.npos && is_listed(value.substr(0, dot), "torch np numpy tf"))
    value.remove_prefix(dot + 1);
  if (field == "dtype" && is_listed(value, "int4 uint4 s4 u4 w4a16"))
    throw InputError("{} needs a block size and an operand, as in --type weights=int4:32 or weights=q4_0", value);
  for (const ValueSynonyms& row : kValueSynonyms) {
    if (row.field == field && row.values.suits(layer) && is_listed(value, row.values.words))
      return std::string(row.values.meaning);
  }
  return std::string(value);
}

Words other_values_of(std::string_view field) {
  Words names;
  for (const ValueSynonyms& row : kValueSynonyms) {
    if (row.field != field) continue;
    std::ranges::move(split(row.values.words, ' '), std::back_inserter(names));
  }
  return names;
}

}  // namespace layercheck
