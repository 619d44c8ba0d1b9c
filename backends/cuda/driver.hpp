#pragma once

// The part of NVIDIA's driver API that the device needs. It is looked up at run time, so a build needs nothing of CUDA.

#include <cstddef>
#include <cstdint>
#include <memory>

namespace layercheck::cuda {

using Handle = void*;  ///< A context, stream, event, module or function.
using Address = uint64_t;
using Owned = std::shared_ptr<void>;

/// CU_STREAM_LEGACY. The runtime, PyTorch, Triton and CuPy use it unless they are told otherwise.
inline const Handle kDefaultStream = reinterpret_cast<Handle>(1);

/// Null if there is no driver, or one without that function.
void* find_driver_function(const char* name);
/// Throws unless `status` is success: Unsupported if the device is out of memory.
void check(int status, const char* call);

template <class... Args>
class Function {
 public:
  explicit Function(const char* name)
      : name_(name), address_(reinterpret_cast<int (*)(Args...)>(find_driver_function(name))) {}

  bool exists() const { return address_ != nullptr; }
  int unchecked(Args... args) const { return address_(args...); }
  void operator()(Args... args) const { check(address_(args...), name_); }

 private:
  const char* name_;
  int (*address_)(Args...);
};

/// CUdevice_attribute
enum class Attribute : int { multiprocessors = 16, major = 75, minor = 76 };

struct Driver {
  Function<unsigned> init{"cuInit"};
  Function<int*> version{"cuDriverGetVersion"};
  Function<int, const char**> describe_error{"cuGetErrorString"};

  Function<int*> count_devices{"cuDeviceGetCount"};
  Function<int*, int> get_device{"cuDeviceGet"};
  Function<char*, int, int> device_name{"cuDeviceGetName"};
  Function<int*, Attribute, int> device_attribute{"cuDeviceGetAttribute"};

  Function<Handle*, int> retain_primary_context{"cuDevicePrimaryCtxRetain"};
  Function<Handle> set_context{"cuCtxSetCurrent"};
  Function<> wait_for_context{"cuCtxSynchronize"};

  Function<Address*, std::size_t> allocate{"cuMemAlloc_v2"};
  Function<Address> free{"cuMemFree_v2"};
  Function<void**, std::size_t, unsigned> allocate_on_host{"cuMemHostAlloc"};
  Function<void*> free_on_host{"cuMemFreeHost"};
  Function<Address, const void*, std::size_t> send{"cuMemcpyHtoD_v2"};
  Function<void*, Address, std::size_t> fetch{"cuMemcpyDtoH_v2"};
  Function<Address, Address, std::size_t> copy{"cuMemcpyDtoD_v2"};
  Function<Address, unsigned, std::size_t> fill_words{"cuMemsetD32_v2"};

  Function<Handle*, const char*> load_module{"cuModuleLoadData"};
  Function<Handle> unload_module{"cuModuleUnload"};
  Function<Handle*, Handle, const char*> find_kernel{"cuModuleGetFunction"};
  Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**> launch{
      "cuLaunchKernel"};

  Function<Handle*, unsigned> create_event{"cuEventCreate"};
  Function<Handle> destroy_event{"cuEventDestroy_v2"};
  Function<Handle, Handle> record_on_stream{"cuEventRecord"};
  Function<float*, Handle, Handle> milliseconds_between{"cuEventElapsedTime"};
  // Since CUDA 12.5.
  Function<Handle, Handle> record_on_all_streams{"cuCtxRecordEvent"};
  Function<Handle, Handle> wait_on_all_streams{"cuCtxWaitEvent"};
};

const Driver& driver();

}  // namespace layercheck::cuda
