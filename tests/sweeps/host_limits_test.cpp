#include <gtest/gtest.h>

#include "core/cgroups.hpp"
#include "core/cores.hpp"
#include "tests/support/tool.hpp"

namespace layercheck::testing {
namespace {

/// A made-up /proc and /sys.
class HostFiles : public ::testing::Test, protected Sandbox {};

TEST_F(HostFiles, TheTightestLimitOfCgroupVersion2Holds) {
  write("proc/self/cgroup", "0::/job/step\n");
  write("proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(read_cgroup_limits(path()).memory_bytes, std::nullopt);
  EXPECT_EQ(read_cgroup_limits(path()).cores, std::nullopt);
  write("sys/fs/cgroup/job/memory.max", "4096\n");
  write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(read_cgroup_limits(path()).memory_bytes, 4096);
  EXPECT_EQ(read_cgroup_limits(path()).cores, 2.5);
}

TEST_F(HostFiles, CgroupVersion1IsReadOnAHostAndInAContainer) {
  write("proc/self/cgroup", "5:memory:/slurm/job\n4:cpu,cpuacct:/docker/abc\n0::/\n");
  write("proc/self/mountinfo",
        "31 25 0:27 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
        "32 25 0:28 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n");
  write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "9223372036854771712\n");
  write("sys/fs/cgroup/memory/slurm/memory.limit_in_bytes", "8192\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(read_cgroup_limits(path()).memory_bytes, 8192);
  EXPECT_EQ(read_cgroup_limits(path()).cores, std::nullopt);
  write("sys/fs/cgroup/memory/slurm/memory.stat", "cache 1\nhierarchical_memory_limit 4096\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(read_cgroup_limits(path()).memory_bytes, 4096);
  EXPECT_EQ(read_cgroup_limits(path()).cores, 0.5);
}

TEST_F(HostFiles, BigCoresComeFirstAndGoByTheirOwnName) {
  write("proc/cpuinfo",
        "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd05\n\n"
        "processor\t: 1\nCPU implementer\t: 0x41\nCPU part\t: 0xd0b\n");
  write("sys/devices/system/cpu/cpu0/cpu_capacity", "400\n");
  write("sys/devices/system/cpu/cpu1/cpu_capacity", "1024\n");
  EXPECT_EQ(fastest_first({0, 1}, path()), (Cores{1, 0}));
  EXPECT_EQ(processor_name({1}, path()), "Arm implementer 0x41 part 0xd0b");
  EXPECT_EQ(processor_name({0, 1}, path()), "Arm implementer 0x41 part 0xd05 + Arm implementer 0x41 part 0xd0b");
}

TEST(CoreLists, AreSortedAndJoinedIntoRanges) {
  EXPECT_EQ(parse_cores("6,0,4-6"), (Cores{0, 4, 5, 6}));
  EXPECT_EQ(cores_text({6, 0, 4, 5}), "0,4-6");
}

}  // namespace
}  // namespace layercheck::testing
