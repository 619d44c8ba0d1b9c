/* A plugin whose table and answers the environment variable PROBE chooses. It computes the identity activation. */
#include <layercheck/plugin.h>
#include <stdio.h>
#include <stdlib.h>

static int is(const char* behaviour) {
  const char* chosen = getenv("PROBE");
  return chosen != NULL && strcmp(chosen, behaviour) == 0;
}

static void print_numbers(FILE* text, const int64_t* numbers, int count) {
  for (int i = 0; i < count; ++i) fprintf(text, "%s%d", i == 0 ? "" : "x", (int)numbers[i]);
}

static void print_tensor(FILE* text, const lc_tensor* tensor) {
  fprintf(text, " %s=%d/%d/", tensor->name, tensor->dl.dtype.code, tensor->dl.dtype.bits);
  print_numbers(text, tensor->dl.shape, tensor->dl.ndim);
  fprintf(text, "/");
  print_numbers(text, tensor->dl.strides, tensor->dl.ndim);
  fprintf(text, "+%d/%g/%d", (int)tensor->dl.byte_offset, tensor->scales[0], tensor->zero_point);
}

/* Refuses the case, with all that it was told as the reason. */
static const char* describe(const lc_problem* problem) {
  static char reason[1000];
  FILE* text = fmemopen(reason, sizeof(reason), "w");
  fprintf(text, "%s %s %s threads=%d", problem->layer, problem->dtype, problem->layout, problem->device->threads);
  for (int64_t i = 0; i < problem->input_count; ++i) print_tensor(text, problem->inputs[i]);
  print_tensor(text, problem->output);
  for (int64_t i = 0; i < problem->param_count; ++i) {
    const lc_param* param = problem->params[i];
    fprintf(text, " %s=", param->name);
    if (is("describe_types")) {
      fprintf(text, "%s", param->type == LC_PARAM_INTS ? "ints" : param->type == LC_PARAM_REAL ? "real" : "text");
      continue;
    }
    if (param->type == LC_PARAM_INTS) print_numbers(text, param->ints, param->count);
    if (param->type == LC_PARAM_REAL) fprintf(text, "%g", param->real);
    if (param->type == LC_PARAM_TEXT) fprintf(text, "%s", param->text);
  }
  fclose(text);
  return reason;
}

static const char* supports(const lc_problem* problem) {
  if (is("no_batch_of_3") && problem->output->dl.shape[0] == 3) return "no batch of 3";
  return is("describe") || is("describe_types") ? describe(problem) : NULL;
}

static size_t output_bytes(const lc_problem* problem) {
  return problem->output->dl.shape[0] * problem->output->dl.strides[0] * sizeof(float);
}

static const char* prepare(const lc_problem* problem, lc_kernel* kernel) {
  kernel->implementation = "prepared";
  kernel->roundings = is("unknown_rounding") ? "f16_acumulator" : "f16_accumulator, nondeterministic";
  if (getenv("ROUNDINGS") != NULL) kernel->roundings = getenv("ROUNDINGS");
  kernel->workspace_bytes = (int64_t)output_bytes(problem);
  return is("prepare_fails") ? "no room" : NULL;
}

static const char* run(const lc_problem* problem, void* state, void* workspace) {
  (void)state;
  void* between = workspace != NULL ? workspace : lc_data(problem->output);
  memcpy(between, lc_data(problem->inputs[0]), output_bytes(problem));
  memmove(lc_data(problem->output), between, output_bytes(problem));
  return is("run_fails") ? "lost the device" : NULL;
}

static void release(void* state) {
  if (is("notes_release")) fclose(fopen(state == NULL ? "released_null" : "released", "w"));
}

const lc_plugin* layercheck_plugin(void) {
  static struct {
    lc_plugin known;
    void* later_members[4];
  } table = {.known = {.size = sizeof(lc_plugin),
                       .abi_version = LC_ABI_VERSION,
                       .device_type = kDLCPU,
                       .name = "probe",
                       .version = "1.2",
                       .supports = supports,
                       .run = run,
                       .prepare = prepare,
                       .release = release}};
#ifdef LC_REVISION
  if (getenv("REVISION") != NULL) table.known.revision = atoi(getenv("REVISION"));
#endif
  if (is("shorter_table")) table.known.size = offsetof(lc_plugin, prepare);
  if (is("longer_table")) table.known.size = sizeof(table);
  if (is("half_a_member")) table.known.size = offsetof(lc_plugin, prepare) + 4;
  if (is("no_size")) table.known.size = 0;
  if (is("other_version")) table.known.abi_version = LC_ABI_VERSION + 1;
  if (is("no_run")) table.known.run = NULL;
  if (is("no_name")) table.known.name = NULL;
  if (is("taken_name")) table.known.name = "cpu";
  if (is("other_device")) table.known.device_type = kDLMetal;
  return is("no_table") ? NULL : &table.known;
}
