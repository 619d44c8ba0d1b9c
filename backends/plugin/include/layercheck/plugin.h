/* The interface between layercheck and a plugin: a shared library that supplies kernels. See docs/plugins.md.
 *
 * Every struct starts with its own size and only ever gains members at its end, so a plugin keeps working with later
 * releases. Before you read or write a member that is newer than the release you must run on, compare its offset with
 * `size`. Later releases may add layers, types, layouts and words such as activations: refuse those you do not know.
 *
 * A function that returns `const char*` returns NULL for yes, or else the reason. layercheck copies a reason, and the
 * strings of an lc_kernel, before it calls the plugin again. Calls may come from any thread, but never two at once.
 * Several prepared cases may be alive together.
 */
#ifndef LAYERCHECK_PLUGIN_H
#define LAYERCHECK_PLUGIN_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN: this is C. */

/* Changes only if an existing member has to change its meaning. */
#define LC_ABI_VERSION 1
/* Rises when cases arise that an older plugin could misread. The table then grows, so its size tells the revision. */
#define LC_REVISION 2

/* DLPack's type codes that its older headers lack. */
enum { LC_DL_BOOL = 6, LC_DL_F8E4M3 = 10, LC_DL_F8E5M2 = 12 };

typedef struct lc_tensor {
  size_t size;
  const char* name; /* "src", "weights", "dst" and so on */
  /* The shape is logical (N, C, H, W); layout and padding show in the strides, which are never NULL. `data` is an
   * address or a cl_mem, and the first element lies `byte_offset` into it, aligned to no more than its own size. */
  DLTensor dl;
  /* real = scale * (stored - zero_point). Weights may have a scale per output channel. Floats have 1 and 0. */
  const float* scales;
  int64_t scale_count;
  int32_t zero_point;
  int32_t is_constant; /* Weights and biases: row-major, and the same at every run. */
  /* Since revision 2. As in `types`: "f32", "q4_0", "int4:32". With a format of blocks, `dl` is rows of bytes. Those of
   * int4 hold only its codes, and the inputs NAME_scales and perhaps NAME_zero_points follow; see docs/formats.md. */
  const char* format;
} lc_tensor;

enum { LC_PARAM_INTS = 1, LC_PARAM_REAL = 2, LC_PARAM_TEXT = 3 };

/* One field of a layer. Whole numbers, booleans, pairs and shapes are all LC_PARAM_INTS. */
typedef struct lc_param {
  size_t size;
  const char* name;
  int32_t type;
  int32_t count; /* of `ints` */
  const int64_t* ints;
  double real;
  const char* text;
} lc_param;

/* Where the kernel runs. */
typedef struct lc_device {
  size_t size;
  int32_t threads;      /* How many a host kernel should use. */
  void* opencl_context; /* cl_context; these three are NULL unless the device is OpenCL's. */
  void* opencl_device;  /* cl_device_id */
  void* opencl_queue;   /* cl_command_queue, in order */
  /* Always there for a plugin of kDLCUDA. The device's primary context is current during each call. */
  void* cuda_stream;   /* cudaStream_t or CUstream; NULL on other devices. */
  int64_t cuda_device; /* The ordinal, as for cudaSetDevice. */
} lc_device;

/* One case. It and all that it points to are valid during one call only. */
typedef struct lc_problem {
  size_t size;
  const char* layer;  /* "softmax" */
  const char* dtype;  /* "f32"; or "mixed" if an operand has a format of its own: then read each `format` */
  const char* layout; /* "nhwc" if any tensor has its channels last, else "nchw" */
  const lc_device* device;
  const lc_tensor* const* inputs; /* Those that change at each run, then the constants. */
  int64_t input_count;
  const lc_tensor* output; /* "dst" */
  const lc_param* const* params;
  int64_t param_count;
  /* Since revision 2. */
  const lc_tensor* const* outputs; /* All of them, `output` first. */
  int64_t output_count;
  int64_t in_place; /* 1 if `output` has the memory of the first input. */
} lc_problem;

/* A prepared case. layercheck zeroes it and sets `size`; `prepare` sets what it needs. */
typedef struct lc_kernel {
  size_t size;
  void* state;                /* The plugin's own. */
  const char* implementation; /* Which code really runs, for the report. */
  const char* roundings;      /* Comma-separated, such as "f16_accumulator" or "winograd:4x4". */
  int64_t workspace_bytes;
} lc_kernel;

typedef struct lc_plugin {
  size_t size;         /* sizeof(lc_plugin) */
  int32_t abi_version; /* LC_ABI_VERSION */
  int32_t device_type; /* kDLCPU, kDLOpenCL or kDLCUDA */
  const char* name;    /* The backend's name: lower-case letters, digits, '_' and '-'. */
  const char* version; /* Optional, for the report. */
  /* Whether the plugin can compute this case. No tensor has data yet. */
  const char* (*supports)(const lc_problem* problem);
  /* Computes the case; the only call that is timed. Every tensor has data on the device, constants too, and may lie
   * elsewhere at the next run. `workspace` is an address aligned to 64 bytes or a cl_mem, with arbitrary contents, or
   * NULL if none was asked for. On OpenCL and CUDA, enqueue the work and return. */
  const char* (*run)(const lc_problem* problem, void* state, void* workspace);
  /* Optional: compiles code and packs weights. Only the constants have data, and that is in host memory. */
  const char* (*prepare)(const lc_problem* problem, lc_kernel* kernel);
  /* Optional: called once for each `prepare` that succeeded, even if its state is NULL. */
  void (*release)(void* state);
  /* Since revision 2. Optional: the revision that the plugin was written for, whose cases are all that it is offered.
   * 0 stands for this header's. */
  int64_t revision;
} lc_plugin;

/* The one function that a plugin exports. It may be called many times; the table and its strings must stay valid. */
__attribute__((visibility("default"))) const lc_plugin* layercheck_plugin(void);

/* The named input, or NULL if the case has none. */
static inline const lc_tensor* lc_input(const lc_problem* problem, const char* name) {
  for (int64_t i = 0; i < problem->input_count; ++i) {
    if (strcmp(problem->inputs[i]->name, name) == 0) return problem->inputs[i];
  }
  return NULL;
}

/* The named output, or NULL if the case has none. It works on a layercheck of revision 1 too. */
static inline const lc_tensor* lc_output(const lc_problem* problem, const char* name) {
  const int has_list = problem->size > offsetof(lc_problem, output_count);
  const lc_tensor* const* outputs = has_list ? problem->outputs : &problem->output;
  for (int64_t i = 0; i < (has_list ? problem->output_count : 1); ++i) {
    if (strcmp(outputs[i]->name, name) == 0) return outputs[i];
  }
  return NULL;
}

/* The named field, or NULL if the layer has none: `lc_field(problem, "axis")->ints[0]`. */
static inline const lc_param* lc_field(const lc_problem* problem, const char* name) {
  for (int64_t i = 0; i < problem->param_count; ++i) {
    if (strcmp(problem->params[i]->name, name) == 0) return problem->params[i];
  }
  return NULL;
}

/* The first element of a tensor in the memory of the host or of a CUDA device. */
static inline void* lc_data(const lc_tensor* tensor) {
  return (char*)tensor->dl.data + tensor->dl.byte_offset;
}

/* Whether a tensor is row-major, with no padding before or between its elements. */
static inline int lc_is_dense(const lc_tensor* tensor) {
  int64_t stride = 1;
  for (int axis = tensor->dl.ndim - 1; axis >= 0; stride *= tensor->dl.shape[axis--]) {
    if (tensor->dl.shape[axis] > 1 && tensor->dl.strides[axis] != stride) return 0;
  }
  return tensor->dl.byte_offset == 0;
}

/* NOLINTEND */

#ifdef __cplusplus
}
#endif

#endif
