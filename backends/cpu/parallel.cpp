#include "backends/cpu/parallel.hpp"

#include "core/float_mode.hpp"

namespace layercheck::cpu {

int useful_threads(int threads, double cycles) {
  constexpr double kCyclesWorthAThread = 7000;  // Somewhat more than it takes to start and join one.
  return static_cast<int>(std::clamp(cycles / kCyclesWorthAThread, 1.0, static_cast<double>(threads)));
}

void parallel_for(int threads, int64_t tasks, FunctionRef<void(int64_t, int)> task) {
  const auto busy = static_cast<int>(std::min<int64_t>(threads, tasks));
  const auto run_share = [&](int thread) {
    const Range share = share_of(tasks, busy, thread);
    for (int64_t index = share.first; index < share.end(); ++index) task(index, thread);
  };
  if (busy == 1) return run_share(0);
  const femode_t ours = current_float_mode();
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int thread = 0; thread < busy; ++thread) {
    femode_t mode = ours;  // Plugins use the same threads, and leave their own modes there.
    const FloatModeScope scope(mode);
    run_share(thread);
  }
}

}  // namespace layercheck::cpu
