#include "tests/sweeps/sweep_fixture.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <fstream>

namespace layercheck::testing {

void SweepTest::plan(const std::vector<Behaviour>& behaviours) const {
  Words shapes;
  for (const Behaviour behaviour : behaviours)
    shapes.push_back(fmt::format("[{}, {}]", static_cast<int>(behaviour), shapes.size() + 1));
  write(
      "sweep.json",
      fmt::format(R"({{"version": 1, "tests": [{{"layer": "activation", "activation": "identity", "shape": [{}]}}]}})",
                  join(shapes, ", ")));
}

std::string SweepTest::sweep(const std::string& flags) {
  return fmt::format("layercheck run sweep.json --plugin {} --backend unruly {}", shell_word(UNRULY_PLUGIN), flags);
}

std::string SweepTest::in_background_until(int cases, const std::string& flags) {
  return fmt::format(
      "touch started.log; {} & while [ $(wc -l < started.log) -lt {} ] && kill -0 $!; do sleep 0.002; done; ",
      sweep(flags), cases);
}

Finished SweepTest::signal_after(int cases, const std::string& signal, const std::string& flags) const {
  return shell(in_background_until(cases, flags) + fmt::format("kill -{} $!; wait $!", signal));
}

Words SweepTest::column(const std::string& report, const std::string& key) const {
  Words values;
  const Json root = read_json(report);
  for (const Json& entry : root.at("cases")) values.push_back(entry.value(key, ""));
  return values;
}

Words SweepTest::entries(const std::string& report) const {
  Words texts;
  Json root = read_json(report);
  for (Json& entry : root.at("cases")) {
    entry.erase("seconds");
    texts.push_back(to_text(entry));
  }
  return texts;
}

std::string SweepTest::value(const std::string& report, const std::string& pointer) const {
  return to_text(read_json(report).at(Json::json_pointer(pointer)));
}

std::vector<SweepTest::Start> SweepTest::starts() const {
  std::vector<Start> result;
  std::ifstream log(path("started.log"));
  for (Start start{}; log >> start.process >> start.case_number;) result.push_back(start);
  return result;
}

}  // namespace layercheck::testing
