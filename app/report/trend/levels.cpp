#include "app/report/trend/levels.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

namespace layercheck {
namespace {

/// The chance, in a whole history without changes, that noise passes for one.
constexpr double kFalseAlarms = 0.01;
/// Anything less is the ordinary noise of a case, which says nothing about the others.
constexpr double kDeviationsOfASpike = 3;

/// By how much the time lies above both neighbours, or below both; else 0.
float spike_at(const LogTimes& times, std::size_t i) {
  const auto [low, high] = std::minmax(times[i - 1].value, times[i + 1].value);
  return times[i].value - std::clamp(times[i].value, low, high);
}

struct OwnDeviation {
  double value = 0;
  double weight = 0;  ///< The differences that it rests on.
};

/// How many of the ordered `squares` to take for changes. A time that slows, recovers and slows again makes more than
/// `usual` of them, but they are large and stand far out from the rest.
std::size_t count_changes(const std::vector<double>& squares, std::size_t usual) {
  constexpr std::size_t kMost = 5;
  constexpr double kLeastJump = 0.2;
  constexpr double kDeviations = 6;
  for (std::size_t count = std::min(kMost, (squares.size() + 1) / 2); count > usual; --count) {
    const auto first = squares.end() - static_cast<std::ptrdiff_t>(count);
    const double rest = std::accumulate(squares.begin(), first, 0.0) / static_cast<double>(squares.size() - count - 1);
    if (std::sqrt(*first) > std::max(kLeastJump, kDeviations * std::sqrt(rest))) return count;
  }
  return usual;
}

/// From the differences of neighbours, less their usual one, which is a drift, and the largest, which may be changes.
OwnDeviation own_deviation(const LogTimes& times) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < times.size(); ++i) steps.push_back(times[i].value - times[i - 1].value);
  std::size_t left_out = std::max<std::size_t>(2, steps.size() / 8);
  if (steps.size() < left_out + 2) return {};
  const double drift = quantile(steps, 0.5);
  for (double& step : steps) step = (step - drift) * (step - drift);
  std::ranges::sort(steps);
  left_out = count_changes(steps, left_out);
  const auto kept = static_cast<double>(steps.size() - left_out);
  // The smallest share q of a normal distribution's squares has about this mean, to within a quarter.
  const double share = kept / static_cast<double>(steps.size());
  const double expected = 0.7 * share * share;
  const double sum = std::accumulate(steps.begin(), steps.end() - static_cast<std::ptrdiff_t>(left_out), 0.0);
  return {std::sqrt(sum / kept / expected / 2), kept - 1};
}

/// From how differently the cases moved from one run to the next.
double deviation_across_cases(const std::vector<LogTimes>& all) {
  std::map<uint32_t, std::vector<double>> steps_by_run;
  for (const LogTimes& times : all) {
    for (std::size_t i = 1; i < times.size(); ++i)
      steps_by_run[times[i].run].push_back(times[i].value - times[i - 1].value);
  }
  // Two runs cannot tell that from a change that each case feels to its own degree.
  if (steps_by_run.size() < 2) return 0;
  std::vector<double> distances;
  for (const auto& [run, steps] : steps_by_run) {
    const double usual = quantile(steps, 0.5);
    for (const double step : steps) distances.push_back(std::abs(step - usual));
  }
  // Below the median, so that a real change in half of the cases is not taken for noise.
  constexpr double kShare = 0.4;
  constexpr double kNormalDistance = 0.524;
  return quantile(std::move(distances), kShare) / kNormalDistance / std::sqrt(2.0);
}

/// Takes out the short stretches that stand out from both sides, if chance makes such spikes in this history. The more
/// it has of them, the more runs in a row it takes to be believed.
class SpikeRemover {
 public:
  SpikeRemover(const LogTimes& times, const RunToRunNoise& noise, double least_height)
      : times_(times), noise_(noise), least_height_(least_height) {
    for (std::size_t i = 0; i < times.size(); ++i) kept_.push_back({i, times[i].value});
  }

  std::vector<Level> finish() {
    constexpr std::size_t kLongest = 8;
    for (std::size_t length = 1; length <= kLongest; ++length) {
      const std::size_t before = kept_.size();
      for (const int sign : {1, -1}) {
        for (std::size_t start = 0; start + length <= kept_.size() && length < kept_.size(); ++start) {
          const auto first = kept_.begin() + static_cast<std::ptrdiff_t>(start);
          if (is_chance(start, start + length, sign)) kept_.erase(first, first + static_cast<std::ptrdiff_t>(length));
        }
      }
      if (kept_.size() < before) length = 0;  // A spike may have hidden a lower one beside it.
    }
    return std::move(kept_);
  }

 private:
  bool is_chance(std::size_t start, std::size_t end, int sign) const {
    const auto value = [&](std::size_t i) { return sign * kept_[i].value; };
    double lowest = value(start);
    for (std::size_t i = start + 1; i < end; ++i) lowest = std::min(lowest, value(i));
    double beside = std::numeric_limits<double>::lowest();
    if (start > 0) beside = value(start - 1);
    if (end < kept_.size()) beside = std::max(beside, value(end));
    // The end of a drift is no spike.
    if (end == kept_.size() && start > 3) beside += std::max((value(start - 1) - value(start - 4)) / 3, 0.0);
    if (start == 0 && end + 3 < kept_.size()) beside += std::max((value(end) - value(end + 3)) / 3, 0.0);
    if (lowest - beside <= least_height_) return false;
    // A neighbour that is itself a dip makes no spike of what lies beside it.
    if (start > 1 && lowest - value(start - 2) <= least_height_ && end == kept_.size()) return false;
    if (end + 1 < kept_.size() && lowest - value(end + 1) <= least_height_ && start == 0) return false;

    const bool is_at_end = start == 0 || end == kept_.size();
    // Else one lucky run would make all later ones slower.
    if (sign < 0 && end - start == 1 && !is_at_end) return true;
    // The highest spike so far is outdone now and then, so somewhat lower ones count too.
    const double height = (lowest - beside) / 1.5;
    double own = 0;
    for (std::size_t i = 1; i + 1 < times_.size(); ++i) {
      const bool is_elsewhere = i + 1 < kept_[start].position || i > kept_[end - 1].position + 1;
      if (is_elsewhere && static_cast<float>(sign) * spike_at(times_, i) >= height) ++own;
    }
    const double rate = std::max(noise_.spike_rate(sign * height), (own - 1) / static_cast<double>(times_.size()));
    return (is_at_end ? noise_.cases() : noise_.samples()) * std::pow(rate, end - start) >= kFalseAlarms;
  }

  const LogTimes& times_;
  const RunToRunNoise& noise_;
  double least_height_;
  std::vector<Level> kept_;
};

/// Least squares over a stretch that grows by a point at a time.
class Stretch {
 public:
  explicit Stretch(double slope_price = 0) : slope_price_(slope_price) {}

  void add(const Level& point) {
    const double along = static_cast<double>(point.position) - mean_position_;
    const double up = point.value - mean_value_;
    ++count_;
    mean_position_ += along / count_;
    mean_value_ += up / count_;
    const double share = (count_ - 1) / count_;
    along_along_ += share * along * along;
    along_up_ += share * along * up;
    up_up_ += share * up * up;
  }

  /// What the points leave unexplained, with a slope if that is worth its price.
  double cost() const { return up_up_ - std::max(slope_gain() - slope_price_, 0.0); }
  double level(std::size_t position) const {
    const double slope = slope_gain() > slope_price_ ? along_up_ / along_along_ : 0;
    return mean_value_ + slope * (static_cast<double>(position) - mean_position_);
  }

 private:
  double slope_gain() const { return count_ < 4 ? 0 : along_up_ * along_up_ / along_along_; }

  double slope_price_;
  double count_ = 0;
  double mean_position_ = 0;
  double mean_value_ = 0;
  double along_along_ = 0;
  double along_up_ = 0;
  double up_up_ = 0;
};

/// Replaces the values by those of the cheapest division into stretches, each of which has a `price`.
void fit_stretches(std::vector<Level>& points, double price) {
  struct Division {
    double cost;
    std::size_t last_start = 0;
    Stretch last = Stretch();
  };
  std::vector<Division> best(points.size() + 1, {std::numeric_limits<double>::infinity()});
  best[0].cost = 0;
  for (std::size_t start = 0; start < points.size(); ++start) {
    // Once a change has been paid for, it takes little more to call it a drift.
    Stretch stretch(start == 0 ? price : price / 4);
    for (std::size_t end = start + 1; end <= points.size(); ++end) {
      stretch.add(points[end - 1]);
      const double cost = best[start].cost + price + stretch.cost();
      if (cost < best[end].cost) best[end] = {cost, start, stretch};
    }
  }
  for (std::size_t end = points.size(); end > 0; end = best[end].last_start) {
    for (std::size_t i = best[end].last_start; i < end; ++i) points[i].value = best[end].last.level(points[i].position);
  }
}

}  // namespace

RunToRunNoise::RunToRunNoise(const std::vector<LogTimes>& all) : cases_(static_cast<double>(all.size())) {
  constexpr std::size_t kFewestCases = 20;
  std::vector<double> deviations;
  for (const LogTimes& times : all) {
    samples_ += static_cast<double>(times.size());
    if (const OwnDeviation own = own_deviation(times); own.weight > 0) deviations.push_back(own.value);
  }
  usual_deviation_ = quantile(deviations, deviations.size() >= kFewestCases ? 0.75 : 0.4);
  usual_deviation_ = std::max(usual_deviation_, deviation_across_cases(all));
  for (const LogTimes& times : all) {
    // Among many short histories, some noisy case looks quiet by chance. So its spikes then speak for all.
    const bool may_look_quiet = 1.5 * std::log2(cases_) > static_cast<double>(times.size());
    const double least = kDeviationsOfASpike * (may_look_quiet ? usual_deviation_ : deviation(times));
    for (std::size_t i = 1; i + 1 < times.size(); ++i, ++inner_samples_) {
      const float spike = spike_at(times, i);
      std::vector<float>& sizes = spikes_by_run_[times[i].run][spike > 0 ? 1 : 0];
      if (std::abs(spike) > least) sizes.push_back(std::abs(spike));
    }
  }
  for (auto& run : spikes_by_run_) {
    for (std::vector<float>& sizes : run.second) std::ranges::sort(sizes);
  }
}

double RunToRunNoise::deviation(const LogTimes& times) const {
  constexpr double kLeast = 0.002;
  constexpr double kBorrowedWeight = 4;
  const OwnDeviation own = own_deviation(times);
  const double variance = (own.weight * own.value * own.value + kBorrowedWeight * usual_deviation_ * usual_deviation_) /
                          (own.weight + kBorrowedWeight);
  return std::max({kLeast, own.value, std::sqrt(variance)});
}

double RunToRunNoise::spike_rate(double height) const {
  // One or two that stand alone may be slowdowns that were put right at once. So may any number in a single run.
  constexpr double kFew = 2;
  const auto count_from = [&](double size) {
    double total = 0;
    double most = 0;
    double second_most = 0;
    for (const auto& run : spikes_by_run_) {
      const std::vector<float>& sizes = run.second[height > 0 ? 1 : 0];
      const auto count = static_cast<double>(sizes.end() - std::lower_bound(sizes.begin(), sizes.end(), size));
      total += count;
      second_most = std::max(second_most, std::min(most, count));
      most = std::max(most, count);
    }
    return spikes_by_run_.size() > 1 ? total - std::max(most - second_most - kFew, 0.0) : total;
  };
  return count_from(std::abs(height) / 2) > kFew ? count_from(std::abs(height)) / inner_samples_ : 0;
}

std::vector<Level> fit_levels(const LogTimes& times, const RunToRunNoise& noise, double threshold) {
  const auto [least, most] = std::ranges::minmax(times, {}, &LogTime::value);
  if (most.value - least.value <= threshold) return {{times.size() - 1, times.back().value}};
  const double deviation = noise.deviation(times);
  std::vector<Level> levels =
      SpikeRemover(times, noise, std::max(kDeviationsOfASpike * deviation, threshold / 2)).finish();
  // Among n tries, normal noise seldom gains more than 2 ln(n) variances by a step or a slope.
  fit_stretches(levels, 2 * std::log(noise.samples() / kFalseAlarms) * deviation * deviation);
  return levels;
}

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto chosen = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::nth_element(values.begin(), chosen, values.end());
  return *chosen;
}

}  // namespace layercheck
