/* A backend that misbehaves on request. It computes the identity activation of a rank-2 f32 tensor, whose number of
 * rows chooses what happens. Each case that starts adds "<process id> <columns>" to the file started.log.
 * $UNRULY_LOADING may be "hang", "fork" or "round", and $UNRULY_VERSION is its version. */
#define _GNU_SOURCE /* NOLINT: for _Fork */
#include <fenv.h>
#include <layercheck/plugin.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "behaviour.h"

static const char* supports(const lc_problem* problem) {
  const int fits = strcmp(problem->layer, "activation") == 0 && strcmp(problem->dtype, "f32") == 0 &&
                   problem->output->dl.ndim == 2 && lc_is_dense(problem->output);
  if (fits && problem->output->dl.shape[0] == kIsDeclined) return "not today";
  return fits ? NULL : "only dense f32 activations of rank 2";
}

/* The child returns to layercheck first, so that any answer of its own would come before the parent's. */
static void let_child_go_first(pid_t child) {
  if (child > 0) waitpid(child, NULL, 0);
}

static const char* prepare(const lc_problem* problem, lc_kernel* kernel) {
  kernel->implementation = fegetround() == FE_UPWARD ? "upward" : "unruly";
  FILE* log = fopen("started.log", "a");
  if (log == NULL) return "cannot open the log";
  fprintf(log, "%d %d\n", (int)getpid(), (int)problem->output->dl.shape[1]);
  fclose(log);
  return NULL;
}

static const char* run(const lc_problem* problem, void* state, void* workspace) {
  (void)state;
  (void)workspace;
  const int64_t* shape = problem->output->dl.shape;
  float* dst = lc_data(problem->output);
  memcpy(dst, lc_data(lc_input(problem, "src")), sizeof(float) * shape[0] * shape[1]);
  switch (shape[0]) {
    case kSegfaults:
      fputs("about to fall\n", stderr);
      raise(SIGSEGV);
      break;
    case kHangs:
      fputs("waiting for ever\n", stderr);
      signal(SIGTERM, SIG_IGN);
      for (;;) pause();
    case kIsWrong:
      dst[0] += 1;
      break;
    case kExits:
      exit(0);
    case kLosesItsDevice:
      return "the device is lost";
    case kIsSlow:
      usleep(2000);
      break;
    case kChatters:
      for (int line = 0; line < 20000; ++line) puts("{\"status\": \"failed\"}");
      break;
    case kWaits:
      while (access("barrier", F_OK) == 0) usleep(1000);
      break;
    case kForks:
      let_child_go_first(fork());
      break;
    case kForksUnseen: /* _Fork runs no handlers. */
      let_child_go_first(_Fork());
      break;
    case kAbortsBeforeItsChild:
      if (fork() == 0) sleep(100);
      abort();
    case kPrintsEscapes:
      fputs("\033[2J \302\233 \233\r\n", stderr);
      return "\033]0;title\a \302\233";
    case kRoundsUpward:
#pragma omp parallel num_threads(problem->device->threads)
      fesetround(FE_UPWARD);
      break;
    case kChangesFolder:
      return chdir("elsewhere") == 0 || access("../elsewhere", F_OK) == 0 ? NULL : "there is no such folder";
    default:
      break;
  }
  return NULL;
}

const lc_plugin* layercheck_plugin(void) {
  static lc_plugin plugin = {.size = sizeof(lc_plugin),
                             .abi_version = LC_ABI_VERSION,
                             .device_type = kDLCPU,
                             .name = "unruly",
                             .supports = supports,
                             .run = run,
                             .prepare = prepare};
  const char* loading = getenv("UNRULY_LOADING");
  if (loading != NULL && strcmp(loading, "hang") == 0) sleep(100);
  if (loading != NULL && strcmp(loading, "fork") == 0) let_child_go_first(fork());
  if (loading != NULL && strcmp(loading, "round") == 0) fesetround(FE_UPWARD);
  plugin.version = getenv("UNRULY_VERSION");
  return &plugin;
}
