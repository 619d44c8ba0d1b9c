// The parts of the arguments that kernels take by value. Both C++ and OpenCL C compile this file and each *_params.h,
// so every member is 32 bits wide. NOLINTBEGIN(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
#ifndef LAYERCHECK_OPENCL_PARAMS_H
#define LAYERCHECK_OPENCL_PARAMS_H

enum { kWalkAxes = 6, kWinogradSide = 8 };

enum { kTypeF32, kTypeF16, kTypeBf16, kTypeE4m3, kTypeE5m2, kTypeU8, kTypeS8, kTypeU16, kTypeS16 };
/// The block formats, in the order of DType. Each kind of int4 has a code for each block size from 16 to 256.
enum { kTypeQ8 = 32, kTypeQ4, kTypeMxfp4, kTypeQ4K, kTypeQ6K, kTypeInt4, kTypeInt4ZeroPoint = kTypeInt4 + 5 };

/// How a kernel reads or writes one tensor. Kernels move quads: four elements at a time.
typedef struct {
  int type;
  int aligned;  ///< Every quad is contiguous, starts at a multiple of four elements, and is whole or absent.
  int offset;   ///< Of the first valid element.
  int zero_point;
  float scale;
  float inverse_scale;
} Access;

/// Division of numbers below 2^31 by multiplication.
typedef struct {
  unsigned divisor;
  unsigned multiplier;
  unsigned shift;
} Divider;

/// Turns an index into positions in two tensors. Axes are innermost first.
typedef struct {
  int rank;
  Divider extent[kWalkAxes];
  int src_stride[kWalkAxes];
  int dst_stride[kWalkAxes];
} Walk;

typedef struct {
  int kind;  ///< An ActivationKind.
  float a;
  float b;
} Function;

typedef struct {
  int image;
  int channel;
  int y;
  int x;
} ImageStrides;

#endif
// NOLINTEND(modernize-use-using, modernize-avoid-c-arrays, performance-enum-size)
