// A CUDA plugin: f32 softmax along the last axis, with a block for each row.
//   nvcc -O2 -arch=native -shared -Xcompiler -fPIC -I"$PREFIX/include" softmax.cu -o cuda_softmax.so
#include <layercheck/plugin.h>

constexpr int kThreads = 256;

// Combines one value of each thread of the block, and gives all of them the result.
template <class Combine>
__device__ float across_block(float value, Combine combine) {
  __shared__ float of_warps[kThreads / 32];
  for (int lanes = 16; lanes > 0; lanes /= 2) value = combine(value, __shfl_xor_sync(~0u, value, lanes));
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warps[0];
  for (int warp = 1; warp < kThreads / 32; ++warp) value = combine(value, of_warps[warp]);
  return value;
}

__global__ void softmax_rows(const float* src, float* dst, int64_t length, float beta) {
  src += blockIdx.x * length;
  dst += blockIdx.x * length;
  float largest = -INFINITY;
  for (int64_t i = threadIdx.x; i < length; i += kThreads) largest = fmaxf(largest, src[i]);
  largest = across_block(largest, [](float a, float b) { return fmaxf(a, b); });
  float sum = 0;
  for (int64_t i = threadIdx.x; i < length; i += kThreads) sum += expf(beta * (src[i] - largest));
  sum = across_block(sum, [](float a, float b) { return a + b; });
  for (int64_t i = threadIdx.x; i < length; i += kThreads) dst[i] = expf(beta * (src[i] - largest)) / sum;
}

static const char* supports(const lc_problem* problem) {
  if (strcmp(problem->layer, "softmax") != 0) return "only softmax";
  if (strcmp(problem->dtype, "f32") != 0) return "only f32";
  if (lc_field(problem, "log")->ints[0]) return "no log-softmax";
  if (lc_field(problem, "axis")->ints[0] != problem->output->dl.ndim - 1) return "only the last axis";
  if (!lc_is_dense(problem->inputs[0]) || !lc_is_dense(problem->output)) return "only dense row-major tensors";
  return nullptr;
}

static const char* run(const lc_problem* problem, void* /*state*/, void* /*workspace*/) {
  const DLTensor& tensor = problem->output->dl;
  int64_t rows = 1;
  for (int axis = 0; axis < tensor.ndim - 1; ++axis) rows *= tensor.shape[axis];
  if (rows == 0) return nullptr;

  const auto* src = static_cast<const float*>(lc_data(lc_input(problem, "src")));
  auto* dst = static_cast<float*>(lc_data(problem->output));
  const auto stream = static_cast<cudaStream_t>(problem->device->cuda_stream);
  softmax_rows<<<rows, kThreads, 0, stream>>>(src, dst, tensor.shape[tensor.ndim - 1], lc_field(problem, "beta")->real);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

const lc_plugin* layercheck_plugin() {
  static const lc_plugin plugin = {
      .size = sizeof(lc_plugin),
      .abi_version = LC_ABI_VERSION,
      .device_type = kDLCUDA,
      .name = "cuda_softmax",
      .supports = supports,
      .run = run,
  };
  return &plugin;
}
