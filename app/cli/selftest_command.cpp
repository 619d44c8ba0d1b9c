#include "app/cli/selftest_command.hpp"

#include <memory>

#include "app/report/style.hpp"
#include "app/selftest/findings_text.hpp"
#include "core/file.hpp"

namespace layercheck {

Command selftest_command() {
  struct Flags {
    bool quick = false;
    bool json = false;
    int64_t seed = 1;
  };
  const auto flags = std::make_shared<Flags>();
  return {"selftest",
          "Prove that the checks catch known faults and pass correct kernels",
          {{"--quick", &flags->quick, "", "leave out the large sizes"},
           {"--json", &flags->json, "", "print JSON"},
           {"--seed", &flags->seed, "N", "of the data [1]"}},
          [flags] {
            const selftest::Findings findings = selftest::run_trials(flags->quick, flags->seed);
            if (flags->json) {
              replace_file("-", selftest::findings_json(findings));
            } else {
              show(stdout, selftest::findings_table(findings));
            }
            return findings.is_sound() ? kExitPassed : kExitFailed;
          },
          "It fails if a fault is never caught, fewer than 95% of the faults' trials are, or a correct kernel is "
          "rejected."};
}

}  // namespace layercheck
