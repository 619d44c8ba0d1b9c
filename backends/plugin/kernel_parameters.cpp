#include "backends/plugin/kernel_parameters.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "backends/device.hpp"

namespace layercheck::plugin {
namespace {

template <class Scalar>
cl_int set_scalar(cl_kernel kernel, cl_uint index, double number) {
  using Limits = std::numeric_limits<Scalar>;
  const bool fits = number == std::trunc(number) && number >= static_cast<double>(Limits::lowest()) &&
                    number <= static_cast<double>(Limits::max());
  if (Limits::is_integer && !fits) throw NumberDoesNotFit("that type cannot hold {}", number);
  const auto scalar = static_cast<Scalar>(number);
  return clSetKernelArg(kernel, index, sizeof(scalar), &scalar);
}

struct ScalarType {
  int64_t bytes;
  bool is_float;
  cl_int (*set)(cl_kernel, cl_uint, double);  ///< Null if it cannot be an argument.
};

template <class Scalar>
constexpr ScalarType kScalarType{sizeof(Scalar), std::is_floating_point_v<Scalar>, set_scalar<Scalar>};

const std::map<std::string, ScalarType>& scalar_types() {
  static const std::map<std::string, ScalarType> types{
      {"char", kScalarType<cl_char>},     {"uchar", kScalarType<cl_uchar>},  {"short", kScalarType<cl_short>},
      {"ushort", kScalarType<cl_ushort>}, {"int", kScalarType<cl_int>},      {"uint", kScalarType<cl_uint>},
      {"long", kScalarType<cl_long>},     {"ulong", kScalarType<cl_ulong>},  {"half", {2, true, nullptr}},
      {"float", kScalarType<cl_float>},   {"double", kScalarType<cl_double>}};
  return types;
}

/// "float" for "float4".
std::string element_type(const std::string& type) {
  return type.substr(0, type.find_last_not_of("0123456789") + 1);
}

cl_int set_number(const KernelParameter& parameter, Number number) {
  const std::string element = element_type(parameter.type);
  // A type that the compiler could not name, such as an enum, is taken for the number's own.
  const bool is_known = scalar_types().contains(element);
  const auto set = scalar_types().at(is_known ? element : number.is_integer ? "int" : "float").set;
  if (set == nullptr || (is_known && element != parameter.type)) {
    throw InputError("a number can only be passed as a float, a double or an integer type");
  }
  return set(parameter.kernel, parameter.index, number.value);
}

std::string natural_type(DType dtype) {
  if (dtype == DType::f32) return "float";
  if (dtype == DType::f16) return "half";
  // A float that OpenCL C lacks is seen as its bits.
  const std::string sign = is_float(dtype) || traits(dtype).lowest == 0 ? "u" : "";
  for (const char* name : {"char", "short", "int", "long"}) {
    if (traits(dtype).block_values == 1 && scalar_types().at(name).bytes == size_of(dtype)) return sign + name;
  }
  throw Unsupported(fmt::format("OpenCL C has no type for {}", to_string(dtype)));
}

/// Kernels often see tensors as plain bits, and as words that pack several elements.
bool is_usual_view(const std::string& element, DType dtype) {
  const auto found = scalar_types().find(element);
  if (found == scalar_types().end() || element == natural_type(dtype)) return true;
  if (found->second.is_float) return false;
  const bool packs = element.starts_with('u') || (element == "int" && natural_type(dtype) == "char");
  return packs || found->second.bytes <= size_of(dtype);
}

}  // namespace

KernelParameter::KernelParameter(cl_kernel kernel, cl_uint index)
    : kernel(kernel),
      index(index),
      name(opencl::query_text(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME)),
      declared_type(opencl::query_text(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME)),
      type(split(declared_type, '*').front()),
      space(opencl::query<cl_kernel_arg_address_qualifier>(clGetKernelArgInfo, kernel, index,
                                                           CL_KERNEL_ARG_ADDRESS_QUALIFIER)) {
  const auto qualifiers =
      opencl::query<cl_kernel_arg_type_qualifier>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
  is_read_only = space == CL_KERNEL_ARG_ADDRESS_CONSTANT || (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0;
  is_image_or_sampler = type == "sampler_t" || (type.starts_with("image") && declared_type.ends_with("_t") &&
                                                space == CL_KERNEL_ARG_ADDRESS_GLOBAL);
}

const Words& built_in_types() {
  static const Words names = [] {
    Words all;
    for (const auto& [name, scalar] : scalar_types()) {
      all.push_back(name);
      if (name == "half" || name == "double") continue;  // Their vectors need extensions.
      for (const int lanes : {2, 3, 4, 8, 16}) all.push_back(name + std::to_string(lanes));
    }
    return all;
  }();
  return names;
}

void bind_argument(const KernelParameter& parameter, const LaunchArgument& argument) {
  using Kind = LaunchArgument::Kind;
  if (parameter.is_image_or_sampler) throw InputError("operands are buffers, and there are no images or samplers");
  cl_int status = CL_SUCCESS;
  if (parameter.space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
    if (argument.kind != Kind::local_memory) throw InputError("it needs local:BYTES");
    status =
        clSetKernelArg(parameter.kernel, parameter.index, static_cast<std::size_t>(argument.number.value), nullptr);
  } else if (parameter.space == CL_KERNEL_ARG_ADDRESS_PRIVATE) {
    if (argument.kind != Kind::number) throw InputError("it needs a number");
    status = set_number(parameter, argument.number);
  } else if (argument.kind == Kind::number && argument.number.value == 0) {
    status = clSetKernelArg(parameter.kernel, parameter.index, sizeof(cl_mem), nullptr);
  } else if (argument.kind != Kind::operand) {
    throw InputError("it needs an operand");
  }
  if (status != CL_SUCCESS) throw InputError("OpenCL refuses it with error {}", status);
}

std::optional<OddPointer> odd_pointer(const KernelParameter& parameter, const LaunchArgument& argument) {
  using Kind = LaunchArgument::Kind;
  const std::string element = element_type(parameter.type);
  if (argument.kind != Kind::operand || is_usual_view(element, argument.dtype)) return std::nullopt;
  return OddPointer{fmt::format("it points at {}, but the operand holds {}; declare it {}*", parameter.type,
                                to_string(argument.dtype), natural_type(argument.dtype)),
                    scalar_types().at(element).bytes / size_of(argument.dtype)};
}

}  // namespace layercheck::plugin
