#include "app/judge/diagnosis/appearance.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "app/judge/watched_buffer.hpp"

namespace layercheck {
namespace {

/// Fewer errors than this share a sign or a factor by chance.
constexpr std::size_t kFewestForTrend = 6;

/// A sample of the wrong elements. Each question gives a phrase that completes "the wrong values ...", or nothing.
class WrongValues {
 public:
  explicit WrongValues(const Failure& failure)
      : failure_(failure), dst_(failure.output.desc()), zero_(failure.expectation.desc().quant.zero_point) {
    constexpr int64_t kSampleSize = 4096;
    const ElementJudge judge(failure.expectation, failure.criterion);
    const int64_t every = ceil_div(failure.comparison.mismatches, kSampleSize);
    for (int64_t i = 0, seen = 0; i < failure.comparison.elements; ++i) {
      if (failure.comparison.wrong.contains(i) && seen++ % every == 0)
        wrong_.push_back(judge(i, failure.output.raw(i)));
    }
  }

  std::string unwritten() const {
    Tensor poison = Tensor::zeros({{2}, dst_.dtype});
    fill_with(poison.bytes(), kFirstPoison);
    const int64_t size = size_of(dst_.dtype);
    const bool untouched = all([&](const ElementVerdict& each) {
      const std::byte* got = &failure_.output.bytes()[each.index * size];
      return std::memcmp(got, &poison.bytes()[0], size) == 0 || std::memcmp(got, &poison.bytes()[size], size) == 0;
    });
    if (!untouched || (!is_float(dst_.dtype) && wrong_.size() < 2)) return {};
    return "are what the buffers held before the run: they are unwritten, or come from memory outside the inputs";
  }

  std::string not_finite() const {
    if (all([](const ElementVerdict& each) { return std::isnan(each.got); })) return "are NaN";
    if (all([](const ElementVerdict& each) { return std::isinf(each.got); })) return "are infinite";
    if (all([](const ElementVerdict& each) { return !std::isfinite(each.expected); }))
      return "stand where NaN or an infinity belongs";
    const bool finite = all([](const ElementVerdict& each) { return std::isfinite(each.got - each.expected); });
    return finite ? "" : "include NaN or infinities that the reference does not share";
  }

  bool are_zeros_of_the_other_sign() const {
    return all([](const ElementVerdict& each) { return each.got == 0 && each.expected == 0; });
  }

  std::string one_value() const {
    const double first = wrong_.front().got;
    if (!all([&](const ElementVerdict& each) { return each.got == first; })) return {};
    if (first == zero_) return "are zero";
    return wrong_.size() < 3 ? "" : fmt::format("are all {:.9g}", first);
  }

  std::string one_step() const {
    const bool near =
        all([&](const ElementVerdict& each) { return each.error < 1.5 * step_at(dst_.dtype, each.expected); });
    return near ? "are one step off" + bias() + ": look at the final rounding" : "";
  }

  std::string wrapped() const {
    const DTypeTraits& type = traits(dst_.dtype);
    const bool at_limits =
        all([&](const ElementVerdict& each) { return each.expected == type.lowest || each.expected == type.highest; });
    return at_limits && wrong_.size() > 1 ? "stand where the result should saturate" : "";
  }

  std::string misplaced() const {
    if (wrong_.size() < 4 || std::ssize(wrong_) != failure_.comparison.mismatches) return {};
    std::vector<double> got;
    for (const ElementVerdict& each : wrong_) got.push_back(each.got);
    std::vector<ElementVerdict> right = wrong_;
    std::sort(got.begin(), got.end());
    std::sort(right.begin(), right.end(),
              [](const ElementVerdict& a, const ElementVerdict& b) { return a.expected < b.expected; });
    const bool same = std::equal(got.begin(), got.end(), right.begin(), [](double value, const ElementVerdict& each) {
      return std::abs(value - each.expected) <= each.allowed;
    });
    return same ? "are the right ones in other places" : "";
  }

  std::string scaled_or_shifted() const {
    if (wrong_.size() < kFewestForTrend) return {};
    double products = 0;
    double squares = 0;
    double shift = 0;
    for (const ElementVerdict& each : wrong_) {
      products += (each.got - zero_) * (each.expected - zero_);
      squares += (each.expected - zero_) * (each.expected - zero_);
      shift += (each.got - each.expected) / static_cast<double>(wrong_.size());
    }
    if (fits(1, shift)) return fmt::format("are all off by {:+.4g}", shift);
    const double factor = products / squares;
    return fits(factor, 0) ? fmt::format("are {:.7g} times the right ones", factor) : "";
  }

  std::string size_and_bias() const {
    std::vector<double> shares;
    for (const ElementVerdict& each : wrong_) shares.push_back(each.error / std::abs(each.expected - zero_));
    std::sort(shares.begin(), shares.end());
    const double typical = shares[shares.size() / 2];
    if (typical > 0.3) return "are far from the right ones" + bias();
    return fmt::format("are typically off by {:.1e} of their size{}", typical, bias());
  }

 private:
  template <class Predicate>
  bool all(Predicate holds) const {
    return std::all_of(wrong_.begin(), wrong_.end(), holds);
  }

  /// Whether a line explains nearly all of each error.
  bool fits(double factor, double shift) const {
    return all([&](const ElementVerdict& each) {
      const double rest = std::abs(each.got - zero_ - (factor * (each.expected - zero_) + shift));
      return rest <= std::min(2 * each.allowed, 0.5 * each.error) + 1e-3 * each.error;
    });
  }

  std::string bias() const {
    if (wrong_.size() < kFewestForTrend) return {};
    if (all([&](const ElementVerdict& each) { return std::abs(each.got - zero_) < std::abs(each.expected - zero_); }))
      return ", biased toward zero";
    if (all([](const ElementVerdict& each) { return each.got < each.expected; })) return ", biased low";
    if (all([](const ElementVerdict& each) { return each.got > each.expected; })) return ", biased high";
    return {};
  }

  const Failure& failure_;
  const TensorDesc& dst_;
  double zero_;
  std::vector<ElementVerdict> wrong_;
};

}  // namespace

bool errs_only_in_signs_of_zeros(const Failure& failure) {
  return WrongValues(failure).are_zeros_of_the_other_sign();
}

std::string describe_errors(const Failure& failure) {
  const WrongValues values(failure);
  // The most specific first. After not_finite, every value is finite.
  for (const auto question :
       {&WrongValues::unwritten, &WrongValues::not_finite, &WrongValues::one_value, &WrongValues::one_step,
        &WrongValues::wrapped, &WrongValues::misplaced, &WrongValues::scaled_or_shifted}) {
    if (const std::string phrase = (values.*question)(); !phrase.empty()) return "the wrong values " + phrase;
  }
  return "the wrong values " + values.size_and_bias();
}

}  // namespace layercheck
