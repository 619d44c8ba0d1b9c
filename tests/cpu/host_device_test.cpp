#include <gtest/gtest.h>
#include <sched.h>

#include "backends/cpu/cpu_backend.hpp"

namespace layercheck::cpu_test {
namespace {

int allowed_cores() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

TEST(HostDevice, PinsOnlyWhileTiming) {
  const int before = allowed_cores();
  const auto device = cpu::make_device({.threads = 2});
  device->set_timing(true);
  EXPECT_EQ(allowed_cores(), 1);
  device->set_timing(false);
  EXPECT_EQ(allowed_cores(), before);
}

TEST(HostDevice, MeasuresEachCeiling) {
  const Ceilings ceilings = cpu::make_device({})->measure_ceilings();
  EXPECT_GT(ceilings.gbytes_per_s, 0);
  for (const DType dtype : {DType::f32, DType::qasymm8, DType::qasymm8_signed, DType::q4_0}) {
    EXPECT_GT(ceilings.gflops.at(dtype), 0);
    EXPECT_LT(ceilings.gflops.at(dtype), 5000) << "no core is that fast: the loop was optimized away";
  }
}

}  // namespace
}  // namespace layercheck::cpu_test
