#include "app/runner/fault_handler.hpp"

#include <fmt/format.h>  // With core.h alone, Clang looks for format_to_n under a name that GCC's libfmt lacks.
#include <ucontext.h>

#include <array>
#include <csignal>

#include "app/runner/supervisor_link.hpp"
#include "backends/host/host_buffer.hpp"

namespace layercheck {
namespace {

const char* kind_of_access([[maybe_unused]] const void* context) {
#ifdef __x86_64__
  constexpr greg_t kWriteBit = 2;
  return (static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_ERR] & kWriteBit) != 0 ? "wrote" : "read";
#else
  return "read or wrote";
#endif
}

void name_guard_hit(int signal, siginfo_t* info, void* context) {
  const GuardHit hit = find_guard_hit(info->si_addr);
  if (hit.label != nullptr) {
    std::array<char, 256> line{};  // Formatting into this allocates nothing.
    char* end = fmt::format_to_n(line.data(), line.size(), "the kernel {} {} of {}, {} bytes {} it",
                                 kind_of_access(context), hit.past_end ? "past the end" : "before the start", hit.label,
                                 hit.past_end ? hit.distance : hit.distance + 1, hit.past_end ? "after" : "before")
                    .out;
    SupervisorLink::send_last_words({line.data(), end});
  }
  raise(SIGURG);  // An interpreter prints its stack; otherwise this signal is ignored.
  raise(signal);
}

}  // namespace

void install_fault_handler() {
  struct sigaction action {};
  action.sa_sigaction = name_guard_hit;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  sigaction(SIGSEGV, &action, nullptr);
}

}  // namespace layercheck
