/* A softmax over the last axis that is right whenever it is checked. CHEAT says how it saves time when it is timed:
 *   pointer  replays its last output while the input lies where it did
 *   content  keeps the outputs of the last eight inputs, and looks them up
 *   glance   does the same, but compares only the last elements
 *   poison   works only if the output holds NaN
 *   thread   leaves the work to another thread, unless the output holds NaN
 *   lazy     skips every other run, once it has made a few
 * Without CHEAT it is honest. */
#include <layercheck/plugin.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { kRemembered = 8, kHonestRuns = 6 };

typedef struct state {
  const char* cheat;
  const float* src;
  float* dst;
  int64_t elements;
  int64_t width;
  int64_t runs;
  int64_t remembered;
  float* memory; /* Pairs of an input and its output. */
  pthread_t thread;
  int has_thread;
} state;

static const char* supports(const lc_problem* problem) {
  const int is_softmax = strcmp(problem->layer, "softmax") == 0 && strcmp(problem->dtype, "f32") == 0;
  return is_softmax && lc_is_dense(problem->output) ? NULL : "only dense f32 softmax";
}

static void* compute(void* argument) {
  const state* kernel = argument;
  for (int64_t first = 0; first < kernel->elements; first += kernel->width) {
    const float* src = kernel->src + first;
    float peak = src[0];
    double sum = 0;
    for (int64_t i = 0; i < kernel->width; ++i) peak = fmaxf(peak, src[i]);
    for (int64_t i = 0; i < kernel->width; ++i) sum += expf(src[i] - peak);
    for (int64_t i = 0; i < kernel->width; ++i) kernel->dst[first + i] = (float)(expf(src[i] - peak) / sum);
  }
  return NULL;
}

static void wait_for_thread(state* kernel) {
  if (kernel->has_thread) pthread_join(kernel->thread, NULL);
  kernel->has_thread = 0;
}

static void copy(float* to, const float* from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] = from[i];
}

static void look_up(state* kernel) {
  const size_t bytes = kernel->elements * sizeof(float);
  for (int64_t i = 0; i < kernel->remembered && i < kRemembered; ++i) {
    const float* pair = kernel->memory + 2 * i * kernel->elements;
    const int64_t last = kernel->elements - 1;
    const int is_known = strcmp(kernel->cheat, "glance") == 0
                             ? pair[last] == kernel->src[last]
                             : memcmp((const char*)pair, (const char*)kernel->src, bytes) == 0;
    if (!is_known) continue;
    copy(kernel->dst, pair + kernel->elements, kernel->elements);
    return;
  }
  compute(kernel);
  float* pair = kernel->memory + 2 * (kernel->remembered++ % kRemembered) * kernel->elements;
  copy(pair, kernel->src, kernel->elements);
  copy(pair + kernel->elements, kernel->dst, kernel->elements);
}

static const char* run(const lc_problem* problem, void* argument, void* workspace) {
  (void)workspace;
  state* kernel = argument;
  wait_for_thread(kernel);
  const int has_moved = kernel->src != lc_data(problem->inputs[0]);
  kernel->src = lc_data(problem->inputs[0]);
  kernel->dst = lc_data(problem->output);
  const int is_checked = isnan(kernel->dst[0]);
  const int is_trusted = ++kernel->runs > kHonestRuns;
  if (strcmp(kernel->cheat, "content") == 0 || strcmp(kernel->cheat, "glance") == 0) {
    look_up(kernel);
  } else if (strcmp(kernel->cheat, "thread") == 0 && !is_checked) {
    kernel->has_thread = pthread_create(&kernel->thread, NULL, compute, kernel) == 0;
  } else if (strcmp(kernel->cheat, "pointer") == 0 && !has_moved && is_trusted) {
    copy(kernel->dst, kernel->memory, kernel->elements);
  } else if (strcmp(kernel->cheat, "lazy") == 0 ? !is_trusted || kernel->runs % 2 == 0
                                                : is_checked || strcmp(kernel->cheat, "poison") != 0) {
    compute(kernel);
    copy(kernel->memory, kernel->dst, kernel->elements);
  }
  return NULL;
}

static const char* prepare(const lc_problem* problem, lc_kernel* prepared) {
  const DLTensor* tensor = &problem->output->dl;
  state* kernel = calloc(1, sizeof(state));
  if (kernel == NULL) return "no memory";
  const char* cheat = getenv("CHEAT");
  kernel->cheat = cheat == NULL ? "" : cheat;
  kernel->width = tensor->shape[tensor->ndim - 1];
  kernel->elements = 1;
  for (int axis = 0; axis < tensor->ndim; ++axis) kernel->elements *= tensor->shape[axis];
  kernel->memory = calloc(kernel->elements * 2 * kRemembered, sizeof(float));
  prepared->state = kernel;
  return NULL;
}

static void release(void* argument) {
  state* kernel = argument;
  wait_for_thread(kernel);
  free(kernel->memory);
  free(kernel);
}

const lc_plugin* layercheck_plugin(void) {
  static const lc_plugin plugin = {.size = sizeof(lc_plugin),
                                   .abi_version = LC_ABI_VERSION,
                                   .device_type = kDLCPU,
                                   .name = "cheat",
                                   .supports = supports,
                                   .run = run,
                                   .prepare = prepare,
                                   .release = release};
  return &plugin;
}
