#include "app/shrink/prober.hpp"

#include <nlohmann/json.hpp>

#include "app/config/input_files.hpp"
#include "app/judge/trial.hpp"
#include "app/report/terminal.hpp"

namespace layercheck {

Words Prober::backends_of(const PlannedCase& planned) {
  Words backends;
  for (const std::string& name : named_backends({planned})) {
    for (const std::string& backend : worker_->call(ListBackends{name}).names) {
      worker_->call(DescribeDevice{backend});
      backends.push_back(backend);
    }
  }
  return backends;
}

const Probe& Prober::probe(const Case& item, const std::string& backend) {
  const std::string settings = to_text(case_settings(item));
  if (const auto found = known_.find({settings, backend}); found != known_.end()) return found->second;
  WorkerReply reply = worker_->ask(RunCase{settings, backend});
  const auto* refusal = reply.body ? std::get_if<Refusal>(&*reply.body) : nullptr;
  Probe& probe = known_[{settings, backend}];
  if (refusal != nullptr) return probe = {Status::error, failure_details({{"reason", refusal->message}}), false};
  const Json result = result_of(std::move(reply), settings);
  probe = {parse_status(result["status"].get<std::string>()), failure_details(result)};
  if (spoils_worker(result)) worker_->stop();
  return probe;
}

Outcome Prober::outcome(const Case& item, const std::string& backend, Status failure) {
  const Probe& found = probe(item, backend);
  if (found.is_valid && found.status == failure)
    return found.details.find(kWrongOnSecondSet) == std::string::npos ? Outcome::fails_alike
                                                                      : Outcome::fails_on_second_set;
  return found.status == Status::passed ? Outcome::passes : Outcome::other;
}

Case case_of(const PlannedCase& planned) {
  Case item = parse_case(Json::parse(planned.settings));
  InputFileChecker().check(item);
  return item;
}

}  // namespace layercheck
