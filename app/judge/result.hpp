#pragma once

#include <map>
#include <optional>
#include <string>

#include "app/judge/sharpness.hpp"
#include "app/report/status.hpp"
#include "app/timing/timing.hpp"
#include "backends/memory/managed_graph.hpp"

namespace layercheck {

/// Where in the output the wrong elements lie.
struct HeatMap {
  int64_t rows = 0;
  int64_t columns = 0;
  std::string row_label;
  std::string column_label;
  std::vector<double> cells;  ///< The share of wrong elements, row-major.
};

struct Accuracy {
  Criterion criterion;
  Comparison comparison;
  Shape shape;
  Sharpness sharpness;
  std::optional<HeatMap> heat_map{};
  std::string output{};  ///< Which one this is about, if there are several.
};

/// The outcome of one case on one backend.
struct CaseResult {
  Status status = Status::error;
  std::string reason{};
  std::string implementation{};
  std::map<std::string, Quantization> quant{};
  std::optional<Accuracy> accuracy{};
  Words diagnosis{};
  Words warnings{};
  std::optional<Timing> timing{};
  std::optional<ChainMemory> memory{};
  bool failed_when_timed = false;
};

/// What to do with a case besides judging its numbers.
struct CheckOptions {
  bool memory_checks = true;
  std::optional<TimingOptions> timing{};  ///< Times a case that passed.
  std::filesystem::path dump{};           ///< The case's own folder.
};

}  // namespace layercheck
