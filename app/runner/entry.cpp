#include "app/runner/entry.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "app/config/field_json.hpp"
#include "layers/low_bit.hpp"

namespace layercheck {
namespace {

/// Always a JSON number, so that scripts can compare it, and no longer than its meaning warrants.
Json figure(double value) {
  constexpr double kLargestFigure = 1e30;
  const double rounded = parse_number(fmt::format("{:.6g}", std::clamp(value, -kLargestFigure, kLargestFigure)));
  return rounded == 1 ? value : rounded;  // Which side of 1 a budget lies on is the verdict.
}

Json sharpness_json(const Sharpness& sharpness) {
  Json result{{"resolution", figure(sharpness.resolution)}, {"loosely_judged", sharpness.loosely_judged}};
  for (const Sharpness::Sight& sight : sharpness.omissions) result[std::string(sight.key)] = sight.is_seen;
  if (!sharpness.revealing_fill.empty()) result["revealing_fill"] = sharpness.revealing_fill;
  return result;
}

Json accuracy_json(const Accuracy& accuracy) {
  const Comparison& comparison = accuracy.comparison;
  Json result{{"tolerance", accuracy.criterion.tolerance ? "user" : "derived"},
              {"declares", accuracy.criterion.declared.words()},
              {"elements", comparison.elements},
              {"max_abs_error", figure(comparison.max_abs_error)},
              {"budget_used", figure(comparison.budget_used)},
              {"mismatches", comparison.mismatches},
              {"rms_budget_used", figure(comparison.rms_budget_used)},
              {"mean_signed_budget_used", figure(comparison.mean_signed_budget_used)},
              {"unjudged", comparison.unjudged},
              {"judged_share",
               figure(comparison.compared == comparison.elements
                          ? 1
                          : static_cast<double>(comparison.compared) / static_cast<double>(comparison.elements))},
              {"sharpness", sharpness_json(accuracy.sharpness)}};
  if (!accuracy.output.empty()) result["output"] = accuracy.output;
  for (const ElementVerdict& element : comparison.worst) {
    result["worst"].push_back({{"index", unravel(element.index, accuracy.shape)},
                               {"expected", json_number(element.expected)},
                               {"got", json_number(element.got)},
                               {"allowed", json_number(element.allowed)}});
  }
  if (const auto& map = accuracy.heat_map) {
    Json cells = Json::array();
    for (const double share : map->cells) cells.push_back(figure(share));
    result["heat_map"] = {{"rows", map->rows},
                          {"columns", map->columns},
                          {"row_label", map->row_label},
                          {"column_label", map->column_label},
                          {"cells", std::move(cells)}};
  }
  return result;
}

/// The type whose ceiling binds a kernel. No case's `dtype` stands for fp8 or for quantized activations, which some
/// devices multiply faster.
DType multiplied_type(const Case& item, const CaseResult& result, const Ceilings& ceilings) {
  const Problem& problem = item.problem();
  const auto is_measured = [&](DType dtype) { return ceilings.gflops.contains(dtype); };
  if (is_fp8(problem.input().dtype) && is_measured(problem.input().dtype)) return problem.input().dtype;
  // A chain's result shows one step's declarations, so any step that could multiply nibbles counts.
  const auto is_low_bit = [](const Node& node) { return has_low_bit_weights(node.problem); };
  if (item.graph.nodes.size() > 1)
    return is_measured(DType::q4_0) && std::ranges::any_of(item.graph.nodes, is_low_bit) ? DType::q4_0 : item.dtype;
  if (result.accuracy && result.accuracy->criterion.declared.int8_activations.size > 0 &&
      has_low_bit_weights(problem)) {
    if (traits(problem.input(1).dtype).bits < 8 && is_measured(DType::q4_0)) return DType::q4_0;
    if (is_measured(DType::qasymm8_signed)) return DType::qasymm8_signed;
  }
  return item.dtype;
}

}  // namespace

Json result_json(const Case& item, const CaseResult& result) {
  Json entry{{"params", case_params(item, result.quant)},
             {"implementation", result.implementation},
             {"status", to_string(result.status)},
             {"reason", result.reason}};
  if (result.accuracy) entry["accuracy"] = accuracy_json(*result.accuracy);
  if (result.failed_when_timed) entry["failed_when_timed"] = true;
  if (!result.diagnosis.empty()) entry["diagnosis"] = result.diagnosis;
  if (!result.warnings.empty()) entry["warnings"] = result.warnings;
  if (const auto& memory = result.memory) {
    entry["memory"] = {{"planned_bytes", memory->planned_bytes},
                       {"unpooled_bytes", memory->unpooled_bytes},
                       {"lower_bound_bytes", memory->lower_bound_bytes},
                       {"weight_packs", memory->weight_packs},
                       {"plans", memory->plans}};
  }
  return entry;
}

Json timing_json(const Case& item, const CaseResult& result, const WorkerOptions& options, const DeviceInfo& device,
                 const Ceilings& ceilings) {
  const Timing& timing = result.timing.value();
  const bool cold = options.timing.value().cold_cache;
  const Roofline roofline = place_on_roofline(timing, multiplied_type(item, result, ceilings), ceilings, !cold);
  Words flags;
  if (device.emulated) flags.emplace_back("emulated");
  if (roofline.impossible) flags.emplace_back("impossible_rate");
  Json value{
      {"median_us", figure(timing.run.median)},
      {"min_us", figure(timing.run.minimum)},
      {"spread", figure(timing.run.spread)},
      {"median_low_us", figure(timing.run.median_low)},
      {"median_high_us", figure(timing.run.median_high)},
      {"samples", timing.run.samples},
      {"converged", timing.run.is_tight()},
      {"prepare_us", figure(timing.prepare_us)},
      {"transfer_us", figure(timing.transfer_us)},
      {"gflops", figure(timing.gflops())},
      {"gbytes_per_s", figure(timing.gbytes_per_s())},
      {"flops", timing.flops},
      {"bytes", timing.bytes},
      {"cache", options.timing.value().cache_name()},
      {"threads", options.backends.threads},
      {"roofline", {{"share", figure(roofline.share)}, {"bound", roofline.compute_bound ? "compute" : "memory"}}},
      {"flags", flags}};
  if (timing.call_overhead_us) value["call_overhead_us"] = figure(*timing.call_overhead_us);
  if (device.kind == "cpu") {
    value["probe_us"] = figure(timing.run.probe);
    value["samples_set_aside"] = timing.run.set_aside;
    value["disturbed"] = timing.run.disturbed;
  }
  for (const StepTiming& step : timing.steps)
    value["steps"].push_back({{"name", step.name}, {"median_us", figure(step.run.median)}});
  return value;
}

Json device_json(const std::string& backend, const DeviceInfo& info) {
  Json value{{"backend", backend},
             {"name", info.name},
             {"kind", info.kind},
             {"driver", info.driver},
             {"emulated", info.emulated}};
  for (const auto& [key, detail] : info.details) value.emplace(key, detail);
  return value;
}

Json ceilings_json(const Ceilings& ceilings) {
  Json value{{"gflops", Json::object()}, {"gbytes_per_s", figure(ceilings.gbytes_per_s)}};
  for (const auto& [dtype, rate] : ceilings.gflops) value["gflops"][to_string(dtype)] = figure(rate);
  return value;
}

}  // namespace layercheck
