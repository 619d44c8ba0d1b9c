#include "layers/vocabulary/rules.hpp"

#include <algorithm>
#include <cmath>

#include "core/spelling.hpp"

namespace layercheck {
namespace {

/// Names for the axes of `shape`. One that ends in '=' is 1 unless given, and one that ends in '?' is then left out.
struct NamedAxes {
  std::string_view layers;
  std::string_view axes;
};

constexpr std::string_view kImageAxes = "batch= in_channels height width";
constexpr NamedAxes kNamedAxes[]{
    {"convolution transposed_convolution pooling resize roi_align group_norm winograd_input_transform", kImageAxes},
    {"fully_connected", "batch= rows? in_features"},
    {"softmax rms_norm layer_norm glu", "batch? rows? cols"},
    {"rope", "batch= heads seq_len head_size"},
    {"gather", "num_embeddings embedding_dim"}};

Words named_axes_of(const LayerInfo& layer) {
  for (const NamedAxes& row : kNamedAxes) {
    if (is_listed(layer.name, row.layers)) return split(row.axes, ' ');
  }
  return {};
}

std::string axis_name(const std::string& axis) {
  return axis.substr(0, axis.find_first_of("=?"));
}

void compose_shape(const Words& axes, Terms& terms) {
  Shape shape;
  for (const std::string& axis : axes) {
    if (terms.has(axis_name(axis)) || axis == axis_name(axis)) {
      shape.push_back(terms.number(axis_name(axis)));
    } else if (axis.ends_with('=')) {
      shape.push_back(1);
    }
  }
  terms.set("shape", shape);
}

void check_named_axes(const Words& axes, const Terms& terms) {
  const Shape shape = terms.numbers("shape");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::string name = axis_name(axes[i]);
    const std::size_t from_back = axes.size() - i;
    if (!terms.has(name)) continue;
    if (i == 0 ? shape.front() == terms.number(name)
               : from_back <= shape.size() && shape[shape.size() - from_back] == terms.number(name))
      continue;
    throw FieldError(name, "{} {} disagrees with shape {}, which holds all of the input's axes", name, terms.text(name),
                     to_string(shape));
  }
}

void apply_named_axes(const LayerInfo& layer, Terms& terms) {
  const Words axes = named_axes_of(layer);
  if (std::ranges::none_of(axes, [&](const std::string& axis) { return terms.has(axis_name(axis)); })) return;
  terms.has("shape") ? check_named_axes(axes, terms) : compose_shape(axes, terms);
  if (terms.has("in_features") && terms.numbers("shape").size() > 2) terms.set("keep_dims", "true");
}

/// As in TensorFlow and ONNX: the output is the input over the stride, and an odd pixel goes to the end.
template <bool kIsTransposed>
void pad_by_word(Terms& terms) {
  const std::string word = terms.text("pad");
  if (word == "valid") return terms.replace("pad", "0");
  const Shape kernel = terms.numbers("kernel");
  const Shape stride = terms.numbers_or("stride", {1, 1});
  const Shape dilation = terms.numbers_or("dilation", {1, 1});
  Shape output_pad = terms.numbers_or("output_pad", {0, 0});
  Shape pads(4);
  for (std::size_t side = 0; side < 2; ++side) {
    int64_t total = (kernel[side] - 1) * dilation[side] + 1 - stride[side];
    if (kIsTransposed) {
      // A kernel that is shorter than the stride leaves the last outputs to output_pad.
      if (!terms.has("output_pad")) output_pad[side] = std::max<int64_t>(-total, 0);
      total += output_pad[side];
      if (total < 0) throw FieldError("pad", "no pad gives the input times the stride; leave out output_pad");
    } else if (stride[side] > 1) {
      if (!terms.has("shape")) throw FieldError("pad", "with a stride, {} needs a shape; give numbers", word);
      const int64_t size = terms.image()[2 + side];
      total = std::max<int64_t>(total + round_up(size, stride[side]) - size, 0);
    }
    pads[side] = word == "same_lower" ? total - total / 2 : total / 2;
    pads[2 + side] = total - pads[side];
  }
  terms.replace("pad", to_string(pads));
  if (kIsTransposed) terms.set("output_pad", output_pad);
}

void choose_causal_form(Terms& terms) {
  if (terms.has("queries") && terms.text("queries") == terms.text("keys") && !terms.is("ragged", "true"))
    return terms.replace("causal", "top_left");
  throw FieldError("causal",
                   "unless there are as many queries as keys, say which: --causal bottom_right as in decoding with a "
                   "cache, or --causal top_left as PyTorch's is_causal");
}

std::vector<Shape> listed_shapes(const Terms& terms) {
  std::vector<Shape> shapes;
  for (const std::string& text : split(terms.text("shapes"), '+'))
    shapes.push_back(Terms("", {{"shape", text}}).numbers("shape"));
  return shapes;
}

void convolve_by_shapes(Terms& terms) {
  const std::vector<Shape> shapes = listed_shapes(terms);
  if (shapes.size() > 2) throw FieldError("shapes", "expected those of src and weights, as in 1x3x32x32+8x3x3x3");
  terms.set("shape", shapes[0]);
  if (shapes.size() == 2) terms.set("weight_shape", shapes[1]);
}

void convolve_by_weights(Terms& terms) {
  const Shape weights = terms.numbers("weight_shape");
  const int64_t channels = terms.image()[1];
  // Groups are never inferred, since weights in another order would then pass for a grouped convolution.
  const int64_t groups = terms.numbers_or("groups", {1}).front();
  if (weights.size() != 4 || weights[1] != channels / groups) {
    throw FieldError("weight_shape", "weights {} must be OUTx{}xHxW for {} channels in {} group(s)", to_string(weights),
                     channels / groups, channels, groups);
  }
  terms.set("out_channels", Shape{weights[0]});
  terms.set("kernel", Shape{weights[2], weights[3]});
}

void attend_by_shapes(Terms& terms) {
  const std::vector<Shape> shapes = listed_shapes(terms);
  terms.set("shape", shapes[0]);
  if (shapes.size() == 1) return;
  const Shape& q = shapes[0];
  const Shape& k = shapes[1];
  const Shape& v = shapes.back();
  if (shapes.size() > 3 || q.size() != 4 || k.size() != 4 || v.size() != 4 || k[0] != q[0] || k[3] != q[3] ||
      !std::equal(k.begin(), k.end() - 1, v.begin()))
    throw FieldError("shapes", "expected q, k and v as batch, heads, length, size, as in 1x8x1x64+1x2x99x64+1x2x99x64");
  terms.set("kv_heads", Shape{k[1]});
  terms.set("keys", Shape{k[2]});
  terms.set("value_size", Shape{v[3]});
}

void attend_within_shape(Terms& terms) {
  const Shape shape = terms.numbers("shape");
  if (shape.size() != 4)
    throw FieldError("shape", "shape {} must have 4 dimensions: batch, heads, queries, head_size", to_string(shape));
  const Words fields{"batch", "heads", "queries", "head_size"};
  for (std::size_t i = 0; i < fields.size(); ++i) terms.set(fields[i], Shape{shape[i]});
  if (!terms.has("seq_len")) terms.set_default("keys", terms.text("queries"));
}

void attend_within_sequence(Terms& terms) {
  if (!terms.has("queries") || terms.has("keys")) terms.set("queries", terms.text("seq_len"));
  terms.set_default("keys", terms.text("seq_len"));
}

void share_among_heads(Terms& terms) {
  const int64_t width = terms.number("embed_dim");
  const int64_t heads = terms.number("heads");
  if (width % heads != 0) throw FieldError("embed_dim", "{} heads do not divide {}", heads, width);
  terms.set("head_size", Shape{width / heads});
}

void multiply_by_extents(Terms& terms) {
  const Shape extents = terms.numbers("shape");
  if (extents.size() > 3 || std::ranges::count(extents, extents[0]) != std::ssize(extents)) {
    if (extents.size() != 3) throw FieldError("shape", "write --m M --n N --k K, or --shapes MxK+KxN");
    if (extents[1] != extents[2]) {
      throw FieldError("shape", "{3} is ambiguous: write --m {0} --n {1} --k {2}, or --m {0} --k {1} --n {2}",
                       extents[0], extents[1], extents[2], to_string(extents));
    }
  }
  terms.set("m", Shape{extents.front()});
  for (const char* name : {"n", "k"}) terms.set(name, Shape{extents.back()});
}

void multiply_by_shapes(Terms& terms) {
  std::vector<Shape> factors = listed_shapes(terms);
  if (factors.size() != 2 || factors[0].size() < 2 || factors[1].size() < 2)
    throw FieldError("shapes", "expected two matrices, as in --shapes 64x128+128x32");
  const auto set_sides = [&](Shape& factor, const char* transpose, const char* rows, const char* columns) {
    if (terms.is(transpose, "true")) std::swap(rows, columns);
    terms.set(columns, Shape{factor.back()});
    terms.set(rows, Shape{factor[factor.size() - 2]});
    factor.resize(factor.size() - 2);
  };
  set_sides(factors[0], "transpose_a", "m", "k");
  set_sides(factors[1], "transpose_b", "k", "n");
  const int64_t in_a = element_count(factors[0]);
  const int64_t in_b = element_count(factors[1]);
  if (in_a != 1 && in_b != 1 && factors[0] != factors[1])
    throw FieldError("shapes", "the factors need the same batch axes, unless one of them is a single matrix");
  terms.set("batch", Shape{in_a == 1 ? in_b : in_a});
  if (in_a != in_b) terms.set("shared", in_a == 1 ? "a" : "b");
}

void normalize_last_axes(Terms& terms) {
  const Shape row = terms.numbers("normalized_shape");
  const Shape shape = terms.numbers("shape");
  if (row.size() > shape.size() || !std::equal(row.rbegin(), row.rend(), shape.rbegin()))
    throw FieldError("normalized_shape", "shape {} does not end in {}", to_string(shape), to_string(row));
  terms.set("axis", Shape{-std::ssize(row)});
}

void scale_image(Terms& terms) {
  const Shape image = terms.image();
  const double factor = parse_number(terms.text("scale_factor"));
  const double height = factor * static_cast<double>(image[2]);
  const double width = factor * static_cast<double>(image[3]);
  if (height != std::floor(height) || width != std::floor(width)) {
    throw FieldError("scale_factor", "{} gives no whole size, and frameworks then differ; write --size {:.0f}x{:.0f}",
                     factor, std::floor(height), std::floor(width));
  }
  terms.set("size", fmt::format("{:.0f}x{:.0f}", height, width));
}

void pool_to_size(Terms& terms) {
  const Shape image = terms.image();
  const Shape size = terms.numbers("output_size");
  if (image[2] % size[0] != 0 || image[3] % size[1] != 0)
    throw FieldError("output_size", "{} does not divide the image, and all windows have one size", to_string(size));
  terms.set("kernel", Shape{image[2] / size[0], image[3] / size[1]});
  if (size != Shape{1, 1}) terms.set("stride", terms.text("kernel"));
}

void clip_between(Terms& terms) {
  terms.set("activation", fmt::format("clip:{}:{}", terms.has("min") ? terms.text("min") : "-inf",
                                      terms.has("max") ? terms.text("max") : "inf"));
}

void give_alpha(Terms& terms) {
  const std::string function = split(terms.text("activation"), ':').front();
  if (!is_listed(function, "leaky_relu elu"))
    throw FieldError("alpha", "only leaky_relu and elu take it; others have theirs after a colon, as in swish:1.5");
  terms.replace("activation", function + ":" + terms.text("alpha"));
}

void approximate_gelu(Terms& terms) {
  if (!terms.is("activation", "gelu")) throw FieldError("approximate", "only gelu has it");
  if (terms.is("approximate", "tanh")) terms.replace("activation", "gelu_tanh");
}

enum class ValueKind : uint8_t { on_or_off, whole, real, factor, pair, shape, shapes, approximation };

struct BorrowedField {
  std::string_view layers;
  const char* name;
  ValueKind kind;
  std::string_view help;
  Rule rule;
};

/// Their rules run in this order.
constexpr BorrowedField kBorrowedFields[]{
    {"convolution", "shapes", ValueKind::shapes, "those of src and weights", convolve_by_shapes},
    {"convolution", "weight_shape", ValueKind::shape, "out_channels, channels of a group, and kernel",
     convolve_by_weights},
    {"attention", "shapes", ValueKind::shapes, "those of q, k and v", attend_by_shapes},
    {"attention", "shape", ValueKind::shape, "that of q; there are as many keys unless given", attend_within_shape},
    {"attention", "seq_len", ValueKind::whole, "queries and keys, unless given", attend_within_sequence},
    {"attention", "embed_dim", ValueKind::whole, "heads times head_size", share_among_heads},
    {"attention", "is_causal", ValueKind::on_or_off, "causal is top_left",
     [](Terms& terms) { terms.set("causal", terms.is("is_causal", "true") ? "top_left" : "none"); }},
    {"gemm", "shape", ValueKind::shape, "one size for m, n and k", multiply_by_extents},
    {"gemm", "shapes", ValueKind::shapes, "those of a and b", multiply_by_shapes},
    {"elementwise", "shape", ValueKind::shape, "that of both a and b",
     [](Terms& terms) { terms.set("shapes", terms.text("shape") + "+" + terms.text("shape")); }},
    {"layer_norm rms_norm", "normalized_shape", ValueKind::shape, "the last axes of shape, which make a row",
     normalize_last_axes},
    {"resize", "scale_factor", ValueKind::factor, "size over the input's", scale_image},
    {"resize", "align_corners", ValueKind::on_or_off, "coordinates is align_corners",
     [](Terms& terms) {
       if (terms.is("align_corners", "true")) terms.set("coordinates", "align_corners");
     }},
    {"pooling", "output_size", ValueKind::pair, "windows that tile the image into so many outputs", pool_to_size},
    {"activation", "min", ValueKind::real, "clip's lower bound", clip_between},
    {"activation", "max", ValueKind::real, "clip's upper bound", clip_between},
    {"activation", "alpha", ValueKind::real, "the argument of leaky_relu or elu", give_alpha},
    {"activation", "approximate", ValueKind::approximation, "gelu's form", approximate_gelu}};

struct RuleWords {
  std::string_view layers;
  const char* field;
  std::string_view words;
  Rule rule;
};

constexpr std::string_view kPadWords = "same same_upper same_lower valid";
constexpr RuleWords kRuleWords[]{{"convolution pooling winograd_input_transform", "pad", kPadWords, pad_by_word<false>},
                                 {"transposed_convolution", "pad", kPadWords, pad_by_word<true>},
                                 {"attention", "causal", "true", choose_causal_form},
                                 {"resize", "mode", "nearest_exact", [](Terms& terms) {
                                    terms.replace("mode", "nearest");
                                    terms.set("coordinates", "half_pixel");
                                  }}};

}  // namespace

BorrowedFields::BorrowedFields(const LayerInfo& layer) {
  for (const NamedAxes& row : kNamedAxes) {
    for (std::string_view axes = row.axes; !axes.empty() && is_listed(layer.name, row.layers);) {
      fields_.push_back({axes.substr(0, axes.find_first_of("=? ")), &whole_, "an axis of shape"});
      axes.remove_prefix(std::min(axes.find(' '), axes.size() - 1) + 1);
    }
  }
  for (const BorrowedField& row : kBorrowedFields) {
    if (!is_listed(layer.name, row.layers)) continue;
    const Field by_kind[]{{row.name, &switch_, row.help},
                          {row.name, &whole_, row.help},
                          {row.name, &real_, row.help, -HUGE_VAL, HUGE_VAL},
                          {row.name, &real_, row.help, 1e-6, 1e6},
                          {row.name, &pair_, row.help},
                          with_role(FieldRole::shape, {row.name, &shape_, row.help}),
                          with_role(FieldRole::shape, {row.name, &shapes_, row.help}),
                          {row.name, enum_member(choice_, "approximation", {"none", "tanh"}), row.help}};
    fields_.push_back(by_kind[static_cast<std::size_t>(row.kind)]);
  }
}

Words rule_words_of(const LayerInfo& layer, std::string_view field) {
  for (const RuleWords& row : kRuleWords) {
    if (field == row.field && is_listed(layer.name, row.layers)) return split(row.words, ' ');
  }
  return {};
}

void restate(const LayerName& name, Terms& terms) {
  const LayerInfo& layer = *name.info;
  for (const auto& [field, value] : name.fixed) terms.set(field, value);
  apply_named_axes(layer, terms);
  for (const Rule rule : {name.narrowing, name.defaults}) {
    if (rule != nullptr) rule(terms);
  }
  for (const BorrowedField& row : kBorrowedFields) {
    if (terms.has(row.name) && is_listed(layer.name, row.layers)) row.rule(terms);
  }
  for (const RuleWords& row : kRuleWords) {
    if (terms.has(row.field) && is_listed(layer.name, row.layers) && is_listed(terms.text(row.field), row.words))
      row.rule(terms);
  }
  const BorrowedFields borrowed(layer);
  for (const Field& field : borrowed.fields()) terms.erase(std::string(field.name));
}

bool takes_image(const LayerInfo& layer) {
  return named_axes_of(layer) == split(kImageAxes, ' ');
}

}  // namespace layercheck
