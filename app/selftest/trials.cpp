#include "app/selftest/trials.hpp"

#include <algorithm>

#include "app/config/flags.hpp"
#include "app/judge/revealing_fill.hpp"
#include "app/selftest/fixed_tolerances.hpp"
#include "app/selftest/models/model.hpp"
#include "app/selftest/network_data.hpp"

namespace layercheck::selftest {
namespace {

double largest_budget_share(const Expectation& expectation, const Tensor& output, const Criterion& criterion) {
  const ElementJudge judge(expectation, criterion);
  const reference::Budget& budget = expectation.budget(criterion.declared);
  const bool is_integer = !is_float(output.desc().dtype);
  double largest = 0;
  for (int64_t i = 0; i < std::ssize(budget); ++i) {
    const ElementVerdict verdict = judge(i, output.raw(i));
    const double side = is_integer                       ? verdict.allowed - 0.5
                        : verdict.got < verdict.expected ? budget[i].below
                                                         : budget[i].above;
    if (verdict.is_judged() && side > 0) largest = std::max(largest, 1 - (verdict.allowed - verdict.error) / side);
  }
  return largest;
}

/// One subject at one size, with the reference's answer on each of its fills.
class TrialCase {
 public:
  TrialCase(const Subject& subject, const std::string& size, int64_t seed)
      : subject_(subject), flags_(fmt::format("{} {} --seed {}", subject.flags, size, seed)) {
    add_data(flags_);
    for (const std::string& fill : subject.fills) add_data(flags_ + " --fill " + fill);
  }

  Tally attempt(const Specimen& kernel, bool is_faulty) {
    Criterion criterion{declared_};
    if (!kernel.declares.empty()) criterion.declared.add(kernel.declares);
    const auto output_on = [&](const Expectation& data) {
      return run_model(data.problem(), data.inputs(), kernel.quirk, subject_.arithmetic);
    };
    Tally tally{kernel.name, 1};
    for (const Expectation& expectation : expectations_) {
      const Tensor output = output_on(expectation);
      if (!compare(expectation, output, criterion).passed) tally.rejected = 1;
      if (!is_faulty && kernel.shows_headroom && !expectation.answer().omissions.empty()) {
        double& share = tally.budget_shares[join(criterion.declared.words(), ",")];
        share = std::max(share, largest_budget_share(expectation, output, criterion));
      }
      if (&expectation == &expectations_.front()) {
        for (const Expectation& other : revealing_) {
          if (!compare(other, output_on(other), criterion).passed) tally.rejected = 1;
        }
        tally.rejected_on_default_fill = tally.rejected;
      }
      const Tensor expected = expectation.rounded_output();
      for (std::size_t i = 0; i < fixed_tolerances().size(); ++i) {
        if (!fixed_tolerances()[i].passes(expectation.problem(), expected, output)) tally.rejected_by_fixed[i] = 1;
      }
    }
    if ((tally.rejected == 1) != is_faulty)
      tally.surprises.push_back(flags_ + (subject_.has_network_data ? " (given data)" : ""));
    return tally;
  }

 private:
  void add_data(const std::string& flags) {
    expand_tests(tests_from_words(split(flags, ' ')), [&](Case item, const CaseLabels& /*labels*/) {
      if (subject_.has_network_data) give_network_data(item);
      declared_ = item.declares;
      const Expectation& added = expectations_.emplace_back(expectation_of(item));
      if (expectations_.size() > 1 || !is_generated(item)) return;
      const Sharpness sharpness = measure_sharpness(added, {declared_});
      if (sharpness.blind_spots().empty()) return;
      for (const auto& other : find_revealing_cases(item, {declared_}, sharpness))
        revealing_.push_back(expectation_of(other->item()));
    });
  }

  const Subject& subject_;
  std::string flags_;
  Declarations declared_;
  std::list<Expectation> expectations_;
  std::list<Expectation> revealing_;  ///< What `run` would add to the first of them.
};

bool is_tried_on(const Specimen& kernel, const Subject* subject) {
  return std::find(kernel.subjects.begin(), kernel.subjects.end(), subject) != kernel.subjects.end();
}

/// It must pass wherever a fault is tried, or a rejection would not be the fault's doing.
Specimen plain_kernel() {
  Specimen plain{"plain loops", Quirk::none, {}};
  for (const auto* kernels : {&faulty_kernels(), &correct_kernels()}) {
    for (const Specimen& kernel : *kernels) {
      for (const Subject* subject : kernel.subjects) {
        if (!is_tried_on(plain, subject)) plain.subjects.push_back(subject);
      }
    }
  }
  return plain;
}

std::vector<Tally> empty_tallies(const std::vector<Specimen>& kernels) {
  std::vector<Tally> tallies;
  tallies.reserve(kernels.size());
  for (const Specimen& kernel : kernels) tallies.push_back({kernel.name});
  return tallies;
}

}  // namespace

void Tally::add(const Tally& other) {
  trials += other.trials;
  rejected += other.rejected;
  rejected_on_default_fill += other.rejected_on_default_fill;
  for (std::size_t i = 0; i < rejected_by_fixed.size(); ++i) rejected_by_fixed[i] += other.rejected_by_fixed[i];
  surprises.insert(surprises.end(), other.surprises.begin(), other.surprises.end());
  for (const auto& [declared, share] : other.budget_shares)
    budget_shares[declared] = std::max(budget_shares[declared], share);
}

Tally total_of(const std::vector<Tally>& tallies) {
  Tally total{"all"};
  for (const Tally& tally : tallies) total.add(tally);
  return total;
}

int64_t Findings::faults_caught() const {
  return std::count_if(faults.begin(), faults.end(), [](const Tally& tally) { return tally.rejected > 0; });
}

bool Findings::is_sound() const {
  const Tally total = total_of(faults);
  return faults_caught() == std::ssize(faults) && 100 * total.rejected >= 95 * total.trials &&
         total_of(correct).rejected == 0;
}

Findings run_trials(bool quick, int64_t seed) {
  std::vector<Specimen> correct{plain_kernel()};
  correct.insert(correct.end(), correct_kernels().begin(), correct_kernels().end());
  Findings findings{empty_tallies(faulty_kernels()), empty_tallies(correct)};
  for (const Subject* subject : correct.front().subjects) {
    for (const std::string& size :
         std::span(subject->sizes).first(quick ? subject->quick_sizes : subject->sizes.size())) {
      TrialCase trial_case(*subject, size, seed);
      const auto try_all = [&](const std::vector<Specimen>& kernels, std::vector<Tally>& tallies, bool are_faulty) {
        for (std::size_t i = 0; i < kernels.size(); ++i) {
          if (is_tried_on(kernels[i], subject)) tallies[i].add(trial_case.attempt(kernels[i], are_faulty));
        }
      };
      try_all(faulty_kernels(), findings.faults, true);
      try_all(correct, findings.correct, false);
    }
  }
  return findings;
}

}  // namespace layercheck::selftest
