#include "layers/vocabulary/layer_names.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/spelling.hpp"
#include "layers/activation_function.hpp"
#include "layers/network.hpp"
#include "layers/vocabulary/field_names.hpp"

namespace layercheck {
namespace {

void sum_last_axis_only(Terms& terms) {
  if (!terms.has("shape") || terms.numbers("shape").size() > 2) terms.set_default("keep_dims", "true");
}

void step_by_window(Terms& terms) {
  terms.set_default("stride", terms.text("kernel"));
}

void step_by_window_and_count_pads(Terms& terms) {
  step_by_window(terms);
  const bool has_pads = terms.has("pad") && terms.text("pad").find_first_of("123456789") != std::string::npos;
  if (has_pads) terms.set_default("count_pad", "true");
}

void insist_on_stride(Terms& terms) {
  if (terms.has("stride") || terms.is("kernel", "1x1")) return;
  throw FieldError("",
                   "{} needs a stride, since frameworks differ: --stride {} as in PyTorch, or --stride 1 as in ONNX",
                   terms.layer(), terms.text("kernel"));
}

void pool_whole_image(Terms& terms) {
  const Shape image = terms.image();
  terms.set("kernel", Shape{image[2], image[3]});
}

void insist_on_output_size(Terms& terms) {
  if (!terms.has("output_size")) throw FieldError("", "{} needs --output-size, such as 1", terms.layer());
}

void group_each_channel(Terms& terms) {
  const Shape shape = terms.numbers("shape");
  if (shape.size() < 2) throw FieldError("shape", "shape {} must start with N and C", to_string(shape));
  terms.set("groups", Shape{shape[1]});
}

void convolve_each_channel(Terms& terms) {
  group_each_channel(terms);
  terms.set_default("out_channels", terms.text("groups"));
}

void reduce_all_axes(Terms& terms) {
  if (terms.has("axes")) return;
  Shape axes(terms.numbers("shape").size());
  std::iota(axes.begin(), axes.end(), 0);
  terms.set("axes", axes);
}

void reduce_and_drop_axes(Terms& terms) {
  reduce_all_axes(terms);
  terms.set_default("keep_dims", "false");
}

void interpolate_as_pytorch(Terms& terms) {
  terms.set_default("mode", "nearest");
  if (terms.is("mode", "nearest")) terms.set_default("coordinates", "asymmetric");
}

void insist_on_bound(Terms& terms) {
  if (!terms.has("min") && !terms.has("max")) throw FieldError("", "{} needs --min or --max", terms.layer());
}

void clip_at_one(Terms& terms) {
  terms.set_default("min", "-1");
  terms.set_default("max", "1");
}

void refuse_bare_shape(Terms& terms) {
  if (!terms.has("shape") && !terms.has("shapes")) return;
  throw FieldError("", "{} has its axes in several orders; give --batch, --heads, --seq-len and --head-size",
                   terms.layer());
}

void refuse_shape_of_batch(Terms& terms) {
  if (terms.has("shape")) throw FieldError("shape", "write --batch B --m M --n N --k K, or --shapes BxMxK+BxKxN");
}

void add_third_matrix(Terms& terms) {
  terms.set_default("beta", "1");
}

void reverse_axes(Terms& terms) {
  if (terms.has("order") || !terms.has("shape")) return;
  Shape order(terms.numbers("shape").size());
  std::iota(order.rbegin(), order.rend(), 0);
  terms.set("order", order);
}

struct OtherName {
  std::string_view layer;
  std::string_view names;
  std::string_view fixed{};  ///< FIELD=VALUE, as an id would have it.
  Rule defaults = nullptr;
  Rule narrowing = nullptr;
};

/// Each activation's name is one too.
constexpr OtherName kOtherNames[]{
    {"softmax", "log_softmax", "log=true"},
    {"fully_connected", "linear dense", "", sum_last_axis_only},
    {"fully_connected", "fc inner_product ip"},
    {"gemm", "matmul mm"},
    {"gemm", "bmm batch_matmul batched_matmul", "", refuse_shape_of_batch},
    {"gemm", "addmm", "", add_third_matrix},
    {"gemm", "sgemm", "dtype=f32"},
    {"gemm", "hgemm", "dtype=f16"},
    {"gemm", "gemv", "n=1"},
    {"concatenate", "concat cat"},
    {"permute", "transpose", "", reverse_axes},
    {"convolution", "conv conv2d convolution2d"},
    {"convolution", "depthwise_conv2d depthwise depthwise_conv depthwise_convolution dwconv", "", nullptr,
     convolve_each_channel},
    {"convolution", "pointwise_conv2d pointwise_conv conv1x1", "kernel=1x1"},
    {"convolution", "winograd", "algorithm=winograd"},
    {"transposed_convolution",
     "conv_transpose2d conv_transpose conv2d_transpose transpose_conv transposed_conv deconv deconv2d deconvolution"},
    {"rms_norm", "rms_normalization"},
    {"layer_norm", "layer_normalization lnorm"},
    {"group_norm", "group_normalization gnorm"},
    {"group_norm", "instance_norm instance_norm2d instance_normalization", "", nullptr, group_each_channel},
    {"rope", "rotary rotary_embedding"},
    {"glu", "swiglu silu_and_mul", "activation=swish"},
    {"glu", "geglu", "activation=gelu"},
    {"glu", "reglu", "activation=relu"},
    {"pooling", "pool pool2d"},
    {"pooling", "max_pool2d max_pooling2d", "op=max", step_by_window},
    {"pooling", "avg_pool2d", "op=average", step_by_window_and_count_pads},
    {"pooling", "average_pooling2d", "op=average", step_by_window},
    {"pooling", "max_pool max_pooling", "op=max", insist_on_stride},
    {"pooling", "avg_pool average_pool avg_pooling average_pooling", "op=average", insist_on_stride},
    {"pooling", "global_average_pool global_avg_pool global_avg_pool2d global_average_pooling2d", "op=average", nullptr,
     pool_whole_image},
    {"pooling", "global_max_pool global_max_pool2d", "op=max", nullptr, pool_whole_image},
    {"pooling", "adaptive_avg_pool2d", "op=average", nullptr, insist_on_output_size},
    {"pooling", "adaptive_max_pool2d", "op=max", nullptr, insist_on_output_size},
    {"elementwise", "binary"},
    {"elementwise", "add", "op=add"},
    {"elementwise", "sub subtract", "op=sub"},
    {"elementwise", "mul multiply", "op=mul"},
    {"elementwise", "div divide", "op=div"},
    {"elementwise", "pow", "op=pow"},
    {"elementwise", "maximum", "op=max"},
    {"elementwise", "minimum", "op=min"},
    {"reduce", "reduction"},
    {"reduce", "sum", "op=sum", reduce_and_drop_axes},
    {"reduce", "mean", "op=mean", reduce_and_drop_axes},
    {"reduce", "amax", "op=max", reduce_and_drop_axes},
    {"reduce", "amin", "op=min", reduce_and_drop_axes},
    {"reduce", "argmax", "op=argmax"},
    {"reduce", "reduce_sum", "op=sum", reduce_all_axes},
    {"reduce", "reduce_mean", "op=mean", reduce_all_axes},
    {"reduce", "reduce_max", "op=max", reduce_all_axes},
    {"reduce", "reduce_min", "op=min", reduce_all_axes},
    {"resize", "interpolate upsample", "", interpolate_as_pytorch},
    {"resize", "resampling"},
    {"attention", "sdpa scaled_dot_product_attention attn mha gqa multi_head_attention"},
    {"attention", "flash_attention flash_attn flash_attn_ext fmha", "", refuse_bare_shape},
    {"gather", "embedding get_rows", "negative_indices=false"},
    {"gather", "index_select"},
    {"slice", "strided_slice"},
    {"convert", "cast"},
    {"reshape", "view"},
    {"activation", "unary"},
    {"activation", "clip clamp", "", nullptr, insist_on_bound},
    {"activation", "hardtanh", "", nullptr, clip_at_one}};

struct AbsentOperator {
  std::string_view names;
  std::string_view advice;
};

constexpr AbsentOperator kAbsentOperators[]{
    {"conv1d", "give it a height of 1: convolution --shape NxCx1xL --out-channels O --kernel 1xK"},
    {"max_pool1d avg_pool1d", "give it a height of 1: pooling --op max --shape NxCx1xL --kernel 1xK --stride 1xS"},
    {"conv3d conv_transpose3d max_pool3d avg_pool3d", "windows have two dimensions here"},
    {"batch_norm batch_norm2d batch_normalization bnorm",
     "in inference it scales and shifts each channel: elementwise --op mul,add --shapes NxCxHxW+Cx1x1"},
    {"mul_mat", "ggml's is fully_connected --shape NxK --out-features M --no-bias --type weights=q4_0"},
    {"matmul_nbits", "write fully_connected --shape MxK --out-features N --type weights=int4:32"},
    {"qlinear_conv conv_integer", "write convolution --dtype qasymm8"},
    {"qlinear_matmul matmul_integer", "write gemm --dtype qasymm8"},
    {"baddbmm", "write gemm --batch B --m M --n N --k K --beta 1"},
    {"quantize quantize_linear", "write convert --shape 8x256 --type dst=qasymm8"},
    {"dequantize dequantize_linear", "write convert --shape 8x256 --type src=qasymm8"},
    {"flatten", "write reshape --shape NxCxHxW --to 0x-1"},
    {"max min", "write elementwise --op max for two tensors, reduce --op max along axes, or pooling --op max"},
    {"norm", "write layer_norm, rms_norm or group_norm"},
    {"eltwise", "write activation for a function of one tensor, or elementwise for two"},
    {"reorder", "write permute to move axes, or convert to change the type"},
    {"prelu", "with one slope it is activation --activation leaky_relu:0.25"},
    {"all", "`layercheck explore` draws cases of every layer, and configs/precommit.json lists some of each"},
    {"selu celu mish softsign softmin argmin topk dropout lstm gru rnn einsum cumsum where lrn",
     "`layercheck list layers` shows the layers that there are"}};

/// PyTorch's operators that only share their name with a layer.
constexpr AbsentOperator kPyTorchNamesakes[]{
    {"glu", "it halves its input and gates with a sigmoid; write glu --activation sigmoid, with the shape of one half"},
    {"gather", "it picks single elements, and no layer does; gather here is index_select"}};

/// "torch" in "torch.nn.Conv2d"; empty if the word has no known module.
std::string_view module_of(std::string_view word) {
  const std::string_view module = word.substr(0, word.find_first_of(".:"));
  return module.size() < word.size() && is_listed(module, "torch nn f aten tf onnx") ? module : std::string_view();
}

std::string_view without_module(std::string_view word) {
  return module_of(word).empty() ? word : word.substr(word.find_last_of(".:") + 1);
}

/// Refuses a name that its framework gives another meaning than it has here.
void refuse_namesake(std::string_view word) {
  const std::string_view module = module_of(word);
  const std::string_view name = without_module(word);
  if (name == "HardSigmoid") {
    throw InputError(
        "HardSigmoid is ambiguous: ONNX's is activation --activation hard_sigmoid:0.2:0.5, and PyTorch's hardsigmoid");
  }
  if (is_listed(module, "tf")) {
    throw InputError(
        "{}: shapes here are N, C, H, W, and defaults are PyTorch's or ONNX's; write {}, and spell out TensorFlow's "
        "epsilon, alpha or keepdims",
        word, name);
  }
  for (const AbsentOperator& each : kPyTorchNamesakes) {
    if (is_listed(module, "torch nn f aten") && is_listed(name, each.names))
      throw InputError("{}: {}", word, each.advice);
  }
}

Words activations_as_layers() {
  Words names = activation_names();
  for (const std::string& alias : activation_aliases()) names.push_back(alias);
  for (const std::string& alias : other_values_of("activation")) names.push_back(alias);
  std::erase_if(names, [](const std::string& name) { return is_listed(name, "none linear clip"); });
  return names;
}

/// Empty for a word that is no layer's name.
std::optional<LayerName> look_up_layer(std::string_view word) {
  word = word.substr(std::min(word.find_first_not_of(" \t"), word.size()));
  word = word.substr(0, word.find_last_not_of(" \t") + 1);
  if (const auto own = std::ranges::find(network_names(), word); own != network_names().end())
    return LayerName{network_kinds()[own - network_names().begin()], *own};
  const std::string_view name = without_module(word);
  for (const LayerInfo* info : network_kinds()) {
    if (is_listed(name, info->name)) return LayerName{info, std::string(info->name)};
  }
  for (const OtherName& other : kOtherNames) {
    if (!is_listed(name, other.names)) continue;
    LayerName found{&find_network_kind(other.layer), std::string(name), {}, other.defaults, other.narrowing};
    if (const Words parts = split(other.fixed, '='); parts.size() == 2) found.fixed[parts[0]] = parts[1];
    return found;
  }
  const LayerInfo& activation = find_network_kind("activation");
  for (const std::string& function : activations_as_layers()) {
    if (!is_listed(name, function)) continue;
    const std::string value = to_string(parse_activation(own_value(&activation, "activation", function)));
    return LayerName{&activation, std::string(name), {{"activation", value}}};
  }
  return std::nullopt;
}

const AbsentOperator* find_absent_operator(std::string_view word) {
  const auto* found = std::ranges::find_if(
      kAbsentOperators, [&](const AbsentOperator& each) { return is_listed(without_module(word), each.names); });
  return found == std::end(kAbsentOperators) ? nullptr : found;
}

}  // namespace

std::string LayerName::example() const {
  if (is_own() || narrowing != nullptr) return fmt::format("{} {}", info->name, info->example);
  Words words = split(info->example, ' ');
  for (const auto& entry : fixed) {
    const auto flag = std::ranges::find(words, "--" + entry.first);
    if (flag != words.end()) words.erase(flag, flag + 2);
  }
  return word + " " + join(words, " ");
}

LayerName find_layer_name(std::string_view word) {
  if (std::optional<LayerName> found = look_up_layer(word)) {
    refuse_namesake(word);
    return std::move(*found);
  }
  if (const AbsentOperator* absent = find_absent_operator(word))
    throw InputError(R"(unknown layer "{}"; {})", word, absent->advice);
  Words others;
  for (const LayerInfo* info : network_kinds()) std::ranges::move(other_names_of(*info), std::back_inserter(others));
  const bool is_nearer_other = likely_meant(word, network_names()).empty() && !likely_meant(word, others).empty();
  throw InputError("{}", unknown_word_message("layer", word, is_nearer_other ? others : network_names()));
}

bool is_layer_name(std::string_view word) {
  return look_up_layer(word) || find_absent_operator(word) != nullptr;
}

Words other_names_of(const LayerInfo& info) {
  Words names = info.name == "activation" ? activations_as_layers() : Words{};
  for (const OtherName& other : kOtherNames) {
    if (other.layer == info.name) std::ranges::move(split(other.names, ' '), std::back_inserter(names));
  }
  return names;
}

}  // namespace layercheck
