#include "backends/plugin/problem_view.hpp"

#include "backends/plugin/plain_operands.hpp"

namespace layercheck::plugin {
namespace {

DLDataType dlpack_type(DType dtype) {
  const auto of_code = [&](int code) {
    return DLDataType{static_cast<uint8_t>(code), static_cast<uint8_t>(traits(dtype).bits), 1};
  };
  if (dtype == DType::f32 || dtype == DType::f16) return of_code(kDLFloat);
  if (dtype == DType::bf16) return of_code(kDLBfloat);
  if (dtype == DType::boolean) return of_code(LC_DL_BOOL);
  if (is_fp8(dtype)) return of_code(dtype == DType::f8e4m3 ? LC_DL_F8E4M3 : LC_DL_F8E5M2);
  if (is_plain_integer(dtype)) return of_code(traits(dtype).lowest < 0 ? kDLInt : kDLUInt);
  throw Unsupported(fmt::format("the plugin interface has no type for {}", to_string(dtype)));
}

lc_param param_view(const Parameter& parameter) {
  lc_param param{.size = sizeof(lc_param), .name = parameter.name.c_str()};
  if (const auto* numbers = std::get_if<Shape>(&parameter.value)) {
    param.type = LC_PARAM_INTS;
    param.count = static_cast<int32_t>(numbers->size());
    param.ints = numbers->data();
  } else if (const auto* real = std::get_if<double>(&parameter.value)) {
    param.type = LC_PARAM_REAL;
    param.real = *real;
  } else {
    param.type = LC_PARAM_TEXT;
    param.text = std::get<std::string>(parameter.value).c_str();
  }
  return param;
}

}  // namespace

ProblemView::ProblemView(const Problem& problem, const lc_device& device)
    : given_(problem),
      problem_(with_plain_operands(problem)),
      layer_name_(problem_.layer->name()),
      // A plugin that checks only this word must not take the case for one that it knows.
      dtype_name_(problem_.mixes_formats ? "mixed" : to_string(problem_.dtype)),
      parameters_(parameters_of(problem)),
      view_{{sizeof(lc_problem), layer_name_.c_str(), dtype_name_.c_str(), "nchw", &device}, this} {
  for (Operand& operand : problem_.operands) {
    const int given = problem.find(operand.name);
    add_tensor(operand, (given < 0 ? operand : problem.operands[given]).desc.dtype);
  }
  for (const Parameter& parameter : parameters_) params_.push_back(param_view(parameter));
  for (const lc_tensor& tensor : tensors_) tensor_pointers_.push_back(&tensor);
  for (const lc_param& param : params_) param_pointers_.push_back(&param);
  view_.inputs = tensor_pointers_.data();
  view_.input_count = std::ssize(problem_.inputs());
  view_.output = &tensors_[problem_.input_count()];
  view_.outputs = &tensor_pointers_[problem_.input_count()];
  view_.output_count = std::ssize(problem_.outputs());
  view_.in_place = problem_.is_in_place() ? 1 : 0;
  view_.params = param_pointers_.data();
  view_.param_count = std::ssize(params_);
}

void ProblemView::add_tensor(Operand& operand, DType format) {
  TensorDesc& desc = operand.desc;
  if (desc.layout == Layout::nhwc) view_.layout = "nhwc";
  strides_.push_back(desc.strides());
  tensors_.push_back({.size = sizeof(lc_tensor),
                      .name = operand.name.c_str(),
                      .dl = {.device = place(),
                             .ndim = static_cast<int>(desc.rank()),
                             .dtype = dlpack_type(desc.dtype),
                             .shape = desc.shape.data(),
                             .strides = strides_.back().data(),
                             .byte_offset = static_cast<uint64_t>(desc.offset() * size_of(desc.dtype))},
                      .scales = desc.quant.scales.data(),
                      .scale_count = std::ssize(desc.quant.scales),
                      .zero_point = desc.quant.zero_point,
                      .is_constant = operand.role == Role::constant ? 1 : 0,
                      .format = traits(format).name.data()});
}

}  // namespace layercheck::plugin
