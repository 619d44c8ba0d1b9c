#include "tensor.h"

#include <math.h>
#include <stdlib.h>

static Format format_of(DLDataType type) {
  if (type.lanes != 1) return UNKNOWN_FORMAT;
  if (type.code == kDLFloat) return type.bits == 32 ? F32 : type.bits == 16 ? F16 : UNKNOWN_FORMAT;
  if (type.code == kDLBfloat) return type.bits == 16 ? BF16 : UNKNOWN_FORMAT;
  if (type.code == kDLUInt) return type.bits == 8 ? U8 : type.bits == 16 ? U16 : UNKNOWN_FORMAT;
  if (type.code == kDLInt) return type.bits == 8 ? S8 : type.bits == 32 ? S32 : UNKNOWN_FORMAT;
  return UNKNOWN_FORMAT;
}

Tensor tensor_of(const lc_tensor* source) {
  const DLTensor* dl = &source->dl;
  Tensor tensor = {.source = source,
                   .data = dl->data ? lc_data(source) : NULL,
                   .format = format_of(dl->dtype),
                   .rank = dl->ndim,
                   .shape = dl->shape,
                   .strides = dl->strides,
                   .elements = 1,
                   .element_bytes = dl->dtype.bits / 8,
                   .is_row_major = true};
  for (int axis = dl->ndim - 1; axis >= 0; tensor.elements *= dl->shape[axis--]) {
    if (dl->shape[axis] > 1 && dl->strides[axis] != tensor.elements) tensor.is_row_major = false;
  }
  return tensor;
}

int64_t extent_of(const Tensor* tensor, int first, int end) {
  int64_t product = 1;
  for (int axis = first; axis < end; ++axis) product *= tensor->shape[axis];
  return product;
}

bool is_float(const Tensor* tensor) {
  return tensor->format == F32 || tensor->format == F16 || tensor->format == BF16;
}

double scale_of(const Tensor* tensor, int64_t channel) {
  return tensor->source->scales[tensor->source->scale_count > 1 ? channel : 0];
}

int64_t offset_of(const Tensor* tensor, int64_t index) {
  if (tensor->is_row_major) return index;
  int64_t offset = 0;
  for (int axis = tensor->rank - 1; axis >= 0; index /= tensor->shape[axis--]) {
    offset += index % tensor->shape[axis] * tensor->strides[axis];
  }
  return offset;
}

char* address_of(const Tensor* tensor, int64_t index) {
  return tensor->data + offset_of(tensor, index) * tensor->element_bytes;
}

/* f16 has 10 bits of fraction and bf16 has 7; the rest of the 15 are the exponent. */
static uint16_t encoded(double value, int fraction_bits) {
  const int sign = signbit(value) ? 0x8000 : 0;
  const int infinity = 0x7FFF >> fraction_bits << fraction_bits;
  if (!isfinite(value)) return (uint16_t)(sign | (isnan(value) ? 0x7FFF : infinity));
  const int least_exponent = 2 - (1 << (14 - fraction_bits));
  const int exponent = value != 0 && ilogb(value) > least_exponent ? ilogb(value) : least_exponent;
  const int steps = (int)rint(ldexp(fabs(value), fraction_bits - exponent));
  const int bits = ((exponent - least_exponent) << fraction_bits) + steps;
  return (uint16_t)(sign | (bits < infinity ? bits : infinity));
}

static float float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static double decoded_f16(uint16_t bits) {
  const uint32_t size = bits & 0x7FFFU;
  const double value = size > 0x7C00    ? NAN
                       : size == 0x7C00 ? INFINITY
                       : size < 0x400   ? size * 0x1p-24
                                        : float_of_bits(size << 13) * 0x1p112;
  return bits & 0x8000 ? -value : value;
}

double rounded_to_f16(double value) {
  return decoded_f16(encoded(value, 10));
}

double stored_at(const Tensor* tensor, int64_t offset) {
  const void* at = tensor->data + offset * tensor->element_bytes;
  switch (tensor->format) {
    case F32:
      return *(const float*)at;
    case F16:
      return decoded_f16(*(const uint16_t*)at);
    case BF16:
      return float_of_bits((uint32_t) * (const uint16_t*)at << 16);
    case U8:
      return *(const uint8_t*)at;
    case S8:
      return *(const int8_t*)at;
    case U16:
      return *(const uint16_t*)at;
    default:
      return *(const int32_t*)at;
  }
}

double real_at(const Tensor* tensor, int64_t offset) {
  return scale_of(tensor, 0) * (stored_at(tensor, offset) - tensor->source->zero_point);
}

double load(const Tensor* tensor, int64_t index) {
  return real_at(tensor, offset_of(tensor, index));
}

double* centred_values(const Tensor* tensor) {
  double* values = malloc((size_t)(tensor->elements + 1) * sizeof(double));
  if (!values) abort();
  for (int64_t i = 0; i < tensor->elements; ++i) {
    values[i] = stored_at(tensor, offset_of(tensor, i)) - tensor->source->zero_point;
  }
  return values;
}

double quantized(const Tensor* tensor, double real) {
  return rint(real / scale_of(tensor, 0)) + tensor->source->zero_point;
}

void store_saturated(const Tensor* tensor, int64_t index, double stored) {
  const double lowest = tensor->format == S8 ? -128 : 0;
  *(uint8_t*)address_of(tensor, index) = (uint8_t)(int)fmin(fmax(stored, lowest), lowest + 255);
}

void store(const Tensor* tensor, int64_t index, double real) {
  if (!is_float(tensor)) {
    store_saturated(tensor, index, quantized(tensor, real));
  } else if (tensor->format == F32) {
    *(float*)address_of(tensor, index) = (float)real;
  } else {
    *(uint16_t*)address_of(tensor, index) = encoded(real, tensor->format == F16 ? 10 : 7);
  }
}

void copy_element(const Tensor* to, int64_t to_index, const Tensor* from, int64_t from_index) {
  if (to->format == from->format && scale_of(to, 0) == scale_of(from, 0) &&
      to->source->zero_point == from->source->zero_point) {
    memcpy(address_of(to, to_index), address_of(from, from_index), (size_t)to->element_bytes);
  } else {
    store(to, to_index, load(from, from_index));
  }
}
