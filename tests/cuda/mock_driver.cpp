// A libcuda with two GPUs in the host's memory. Their clock is simulated, so times are exact. Queued work runs only
// once the host waits for its stream, and the host takes 100 us for each launch.

#include "mock_driver.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

namespace {

constexpr double kLaunchDelay = 100;
constexpr double kJoinDelay = 2;
constexpr double kColdPenalty = 5;
constexpr std::size_t kLargestBuffer = 1 << 30;

struct Stream {
  double free_at = 0;
  std::vector<std::function<void()>> pending;

  void drain() {
    for (const auto& work : pending) work();
    pending.clear();
  }
};

void* const kLegacy = reinterpret_cast<void*>(1);
std::map<void*, Stream> streams;
double host_time = 0;
double all_wait_until = 0;
bool is_cold = false;
int sticky_error = 0;
thread_local int current_device = -1;

/// Returns when the work ends.
double enqueue(void* handle, double microseconds) {
  host_time += kLaunchDelay;
  Stream& stream = streams[handle];
  return stream.free_at = std::max({stream.free_at, host_time, all_wait_until}) + microseconds;
}

double all_done_at() {
  double last = host_time;
  for (const auto& each : streams) last = std::max(last, each.second.free_at);
  return last;
}

int status() {
  constexpr int kNoContext = 201;
  return current_device < 0 ? kNoContext : sticky_error;
}

template <class Value>
int give(Value* result, Value value) {
  *result = value;
  return 0;
}

int transfer(void* to, const void* from, std::size_t bytes) {
  streams[kLegacy].drain();
  std::memcpy(to, from, bytes);
  return status();
}

}  // namespace

extern "C" {

void mock_launch(void* stream, double microseconds, void (*kernel)(const float*, float*, int64_t), const float* src,
                 float* dst, int64_t count) {
  enqueue(stream, microseconds + (is_cold ? kColdPenalty : 0));
  is_cold = false;
  streams[stream].pending.emplace_back([=] { kernel(src, dst, count); });
}
void mock_illegal_address() {
  sticky_error = 700;
}
int mock_current_device() {
  return current_device;
}

int cuInit(unsigned /*flags*/) {
  return std::getenv("MOCK_NO_DEVICE") == nullptr ? 0 : 100;
}
int cuDriverGetVersion(int* version) {
  return give(version, 12050);
}
int cuGetErrorString(int error, const char** text) {
  return give(text, error == 700 ? "an illegal memory access" : "no device");
}
int cuDeviceGetCount(int* count) {
  return give(count, 2);
}
int cuDeviceGet(int* device, int ordinal) {
  return give(device, ordinal);
}
int cuDeviceGetName(char* name, int room, int device) {
  std::snprintf(name, room, device == 0 ? "Mock Hopper" : "Mock Ada");
  return 0;
}
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return give(value, attribute == 75 ? 9 - device : attribute == 76 ? 9 * device : 1);
}
int cuDevicePrimaryCtxRetain(intptr_t* context, int device) {
  return give<intptr_t>(context, device + 1);
}
int cuCtxSetCurrent(intptr_t context) {
  return give(&current_device, static_cast<int>(context - 1));
}
int cuCtxSynchronize() {
  for (auto& each : streams) each.second.drain();
  host_time = all_done_at();
  return status();
}

int cuMemAlloc_v2(void** memory, std::size_t bytes) {
  return bytes > kLargestBuffer ? 2 : posix_memalign(memory, 256, bytes) + status();
}
int cuMemFree_v2(void* memory) {
  std::free(memory);
  return status();
}
int cuMemHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return cuMemAlloc_v2(memory, bytes);
}
int cuMemFreeHost(void* memory) {
  return cuMemFree_v2(memory);
}
int cuMemcpyHtoD_v2(void* to, const void* from, std::size_t bytes) {
  return transfer(to, from, bytes);
}
int cuMemcpyDtoH_v2(void* to, const void* from, std::size_t bytes) {
  return transfer(to, from, bytes);
}
/// At 1000 GB/s, reads plus writes.
int cuMemcpyDtoD_v2(void* /*to*/, void* /*from*/, std::size_t bytes) {
  enqueue(kLegacy, 2e-6 * static_cast<double>(bytes));
  return status();
}
int cuMemsetD32_v2(void* /*memory*/, unsigned /*value*/, std::size_t /*words*/) {
  return status();
}

/// Appends the PTX to the file MOCK_PTX names, with a form feed after it.
int cuModuleLoadData(void** code, const char* ptx) {
  if (const char* path = std::getenv("MOCK_PTX")) {
    std::FILE* file = std::fopen(path, "a");
    std::fprintf(file, "%s\f", ptx);
    std::fclose(file);
  }
  return give<void*>(code, nullptr);
}
int cuModuleUnload(void* /*code*/) {
  return status();
}
int cuModuleGetFunction(const char** kernel, void* /*code*/, const char* name) {
  return give(kernel, name);
}
int cuLaunchKernel(const char* kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void* stream, void** arguments, void** /*extra*/) {
  const std::string_view name = kernel;
  is_cold = is_cold || name == "read_all";
  enqueue(stream, name == "hold" ? 1e-3 * *static_cast<uint32_t*>(arguments[1]) : 100);
  return status();
}

int cuEventCreate(double** event, unsigned /*flags*/) {
  return give(event, new double);
}
int cuEventDestroy_v2(const double* event) {
  delete event;
  return status();
}
int cuEventRecord(double* event, void* stream) {
  return give(event, enqueue(stream, 0));
}
int cuCtxRecordEvent(void* /*context*/, double* event) {
  return give(event, all_done_at() + kJoinDelay);
}
int cuCtxWaitEvent(void* /*context*/, const double* event) {
  return give(&all_wait_until, *event);
}
int cuEventElapsedTime(float* milliseconds, const double* start, const double* end) {
  return give(milliseconds, static_cast<float>(1e-3 * (*end - *start)));
}

}  // extern "C"
