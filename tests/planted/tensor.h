/* Elements of a tensor by their row-major logical index, whatever its strides, format and quantization. */
#pragma once

#include <layercheck/plugin.h>
#include <stdbool.h>

typedef enum { F32, F16, BF16, U8, S8, U16, S32, UNKNOWN_FORMAT } Format;

typedef struct {
  const lc_tensor* source;
  char* data;
  Format format;
  int rank;
  const int64_t* shape;
  const int64_t* strides;
  int64_t elements;
  int64_t element_bytes;
  bool is_row_major;
} Tensor;

Tensor tensor_of(const lc_tensor* source);
/* The product of the extents of axes [first, end). */
int64_t extent_of(const Tensor* tensor, int first, int end);
bool is_float(const Tensor* tensor);
double scale_of(const Tensor* tensor, int64_t channel);

/* In elements from the first. */
int64_t offset_of(const Tensor* tensor, int64_t index);
char* address_of(const Tensor* tensor, int64_t index);

double stored_at(const Tensor* tensor, int64_t offset);
double real_at(const Tensor* tensor, int64_t offset);
double load(const Tensor* tensor, int64_t index);
/* Every stored value less the zero point. The caller frees them. */
double* centred_values(const Tensor* tensor);

/* The nearest stored value of an integer type, before it saturates. */
double quantized(const Tensor* tensor, double real);
/* Rounds to nearest, and saturates integers. */
void store(const Tensor* tensor, int64_t index, double real);
/* Only for 8-bit tensors. */
void store_saturated(const Tensor* tensor, int64_t index, double stored);
/* Bit for bit where the formats and quantizations agree. */
void copy_element(const Tensor* to, int64_t to_index, const Tensor* from, int64_t from_index);

double rounded_to_f16(double value);
