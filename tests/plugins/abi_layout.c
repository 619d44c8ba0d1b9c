/* The binary layout that built plugins rely on. A new member gets a line here and moves its struct's end; no other line
 * may ever change. */
#include <layercheck/plugin.h>

#define MEMBER(owner, offset, type, name)                                                                     \
  _Static_assert(                                                                                             \
      offsetof(owner, name) == (offset) && __builtin_types_compatible_p(__typeof__(((owner*)0)->name), type), \
      #owner "." #name " has moved or changed its type")
/* Padding at the end would let a later member appear without changing `size`. */
#define ENDS_WITH(owner, name)                                                                   \
  _Static_assert(sizeof(owner) == offsetof(owner, name) + sizeof(__typeof__(((owner*)0)->name)), \
                 #owner " has another end")

_Static_assert(LC_ABI_VERSION == 1 && LC_PARAM_INTS == 1 && LC_PARAM_REAL == 2 && LC_PARAM_TEXT == 3, "a code changed");
_Static_assert(__builtin_types_compatible_p(__typeof__(layercheck_plugin), const lc_plugin*(void)),
               "the entry changed");

MEMBER(lc_tensor, 0, size_t, size);
MEMBER(lc_tensor, 8, const char*, name);
MEMBER(lc_tensor, 16, void*, dl.data);
MEMBER(lc_tensor, 24, DLDevice, dl.device);
MEMBER(lc_tensor, 32, int32_t, dl.ndim);
MEMBER(lc_tensor, 36, DLDataType, dl.dtype);
MEMBER(lc_tensor, 40, int64_t*, dl.shape);
MEMBER(lc_tensor, 48, int64_t*, dl.strides);
MEMBER(lc_tensor, 56, uint64_t, dl.byte_offset);
MEMBER(lc_tensor, 64, const float*, scales);
MEMBER(lc_tensor, 72, int64_t, scale_count);
MEMBER(lc_tensor, 80, int32_t, zero_point);
MEMBER(lc_tensor, 84, int32_t, is_constant);
MEMBER(lc_tensor, 88, const char*, format);
ENDS_WITH(lc_tensor, format);

MEMBER(lc_param, 0, size_t, size);
MEMBER(lc_param, 8, const char*, name);
MEMBER(lc_param, 16, int32_t, type);
MEMBER(lc_param, 20, int32_t, count);
MEMBER(lc_param, 24, const int64_t*, ints);
MEMBER(lc_param, 32, double, real);
MEMBER(lc_param, 40, const char*, text);
ENDS_WITH(lc_param, text);

MEMBER(lc_device, 0, size_t, size);
MEMBER(lc_device, 8, int32_t, threads);
MEMBER(lc_device, 16, void*, opencl_context);
MEMBER(lc_device, 24, void*, opencl_device);
MEMBER(lc_device, 32, void*, opencl_queue);
MEMBER(lc_device, 40, void*, cuda_stream);
MEMBER(lc_device, 48, int64_t, cuda_device);
ENDS_WITH(lc_device, cuda_device);

MEMBER(lc_problem, 0, size_t, size);
MEMBER(lc_problem, 8, const char*, layer);
MEMBER(lc_problem, 16, const char*, dtype);
MEMBER(lc_problem, 24, const char*, layout);
MEMBER(lc_problem, 32, const lc_device*, device);
MEMBER(lc_problem, 40, const lc_tensor* const*, inputs);
MEMBER(lc_problem, 48, int64_t, input_count);
MEMBER(lc_problem, 56, const lc_tensor*, output);
MEMBER(lc_problem, 64, const lc_param* const*, params);
MEMBER(lc_problem, 72, int64_t, param_count);
MEMBER(lc_problem, 80, const lc_tensor* const*, outputs);
MEMBER(lc_problem, 88, int64_t, output_count);
MEMBER(lc_problem, 96, int64_t, in_place);
ENDS_WITH(lc_problem, in_place);

MEMBER(lc_kernel, 0, size_t, size);
MEMBER(lc_kernel, 8, void*, state);
MEMBER(lc_kernel, 16, const char*, implementation);
MEMBER(lc_kernel, 24, const char*, roundings);
MEMBER(lc_kernel, 32, int64_t, workspace_bytes);
ENDS_WITH(lc_kernel, workspace_bytes);

MEMBER(lc_plugin, 0, size_t, size);
MEMBER(lc_plugin, 8, int32_t, abi_version);
MEMBER(lc_plugin, 12, int32_t, device_type);
MEMBER(lc_plugin, 16, const char*, name);
MEMBER(lc_plugin, 24, const char*, version);
MEMBER(lc_plugin, 32, const char* (*)(const lc_problem*), supports);
MEMBER(lc_plugin, 40, const char* (*)(const lc_problem*, void*, void*), run);
MEMBER(lc_plugin, 48, const char* (*)(const lc_problem*, lc_kernel*), prepare);
MEMBER(lc_plugin, 56, void (*)(void*), release);
MEMBER(lc_plugin, 64, int64_t, revision);
ENDS_WITH(lc_plugin, revision);
