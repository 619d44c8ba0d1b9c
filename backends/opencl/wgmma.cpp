#include "backends/opencl/wgmma.hpp"

#include <fmt/core.h>

namespace layercheck::opencl {

void define_wgmma(KernelSpec& spec, std::string_view name, const Wgmma& step) {
  const int64_t count = step.columns / 2;
  Words places;
  Words sums;
  for (int64_t i = 0; i < count; ++i) {
    places.push_back(fmt::format("%{}", i));
    sums.push_back(fmt::format(R"("+f"(sums[{}][{}]))", i / 4, i % 4));
  }
  const std::string a = step.a_in_registers
                            ? fmt::format("{{%{}, %{}, %{}, %{}}}", count + 2, count + 3, count + 4, count + 5)
                            : fmt::format("%{}", count + 2);
  std::string orientations;
  if (!is_fp8(step.dtype) && !step.a_in_registers) orientations += step.a_along_lines ? ", 1" : ", 0";
  if (!is_fp8(step.dtype)) orientations += step.b_along_lines ? ", 1" : ", 0";
  const std::string instruction = fmt::format(
      "{{ .reg .pred keeps; setp.ne.b32 keeps, %{0}, 0; "
      "wgmma.mma_async.sync.aligned.m64n{1}k{2}.f32.{3}.{3} {{{4}}}, {5}, %{6}, keeps, 1, 1{7}; }}",
      count, step.columns, 32 / size_of(step.dtype), to_string(step.dtype).substr(is_fp8(step.dtype) ? 2 : 0),
      join(places, ", "), a, count + 1, orientations);
  spec.define(
      fmt::format("{}(sums, a, b, adds)", name),
      fmt::format(R"(__asm__ volatile(HOPPER "{}" : {} : "r"((int)(adds)), "l"(b), {} : "memory"))", instruction,
                  join(sums, ", "), step.a_in_registers ? R"("r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w))" : R"("l"(a))"));
  spec.for_hopper = true;
}

}  // namespace layercheck::opencl
