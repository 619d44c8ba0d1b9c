#pragma once

#include <pthread.h>
#include <unistd.h>

namespace layercheck {

inline bool is_forked_child = false;

inline void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
}

/// Call it on the return from foreign code. A child that came back too would run the kernel again, and fork again.
inline void end_if_forked_child() {
  if (is_forked_child) _exit(0);
}

}  // namespace layercheck
