#include "backends/host/cache_lock.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <optional>

namespace layercheck {
namespace {

TEST(CacheLock, IsNotKeptByAChildThatWasForkedUnderIt) {
  std::optional<CacheLock> lock(std::in_place, "a test of forks");
  const pid_t child = fork();
  if (child == 0) _exit(pause());
  ASSERT_GT(child, 0);
  lock.reset();
  const auto again = std::async(std::launch::async, [] { const CacheLock second("a test of forks"); });
  EXPECT_EQ(again.wait_for(std::chrono::seconds(20)), std::future_status::ready);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

}  // namespace
}  // namespace layercheck
