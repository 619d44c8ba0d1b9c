#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/text.hpp"
#include "tests/support/tool.hpp"
#include "tests/sweeps/behaviour.h"

namespace layercheck::testing {

using ::testing::HasSubstr;

/// Sweeps on the unruly plugin, in a folder of their own.
class SweepTest : public ::testing::Test, protected Sandbox {
 protected:
  /// Writes sweep.json with a case for each behaviour. Case i, counting from 1, has i columns.
  void plan(const std::vector<Behaviour>& behaviours) const;
  /// The shell line that runs sweep.json.
  static std::string sweep(const std::string& flags);
  /// Shell commands that start that line as `$!`, and wait until started.log has `cases` lines.
  static std::string in_background_until(int cases, const std::string& flags);
  /// Runs those, and sends `signal` to the supervisor.
  Finished signal_after(int cases, const std::string& signal, const std::string& flags) const;

  /// One key of each entry of a report, as text.
  Words column(const std::string& report, const std::string& key) const;
  /// A report's entries without the time spent on them.
  Words entries(const std::string& report) const;
  /// A value of a report as JSON text, by its path: "/summary/total".
  std::string value(const std::string& report, const std::string& pointer) const;

  struct Start {
    int process;
    int case_number;
  };
  std::vector<Start> starts() const;
};

}  // namespace layercheck::testing
