#include "core/spelling.hpp"

#include <algorithm>
#include <cctype>

namespace layercheck {
namespace {

/// Letters that are added, dropped, replaced, or swapped with a neighbour.
std::size_t count_slips(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> slips(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& least = slips[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      least =
          std::min({slips[i - 1][j] + 1, slips[i][j - 1] + 1, slips[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        least = std::min(least, slips[i - 2][j - 2] + 1);
    }
  }
  return slips.back().back();
}

std::string digits_of(std::string word) {
  std::erase_if(word, [](unsigned char letter) { return std::isdigit(letter) == 0; });
  return word;
}

/// Another number or first letter makes another word, as f64 and f16 or gpu and cpu are. So does any other letter in
/// a very short word.
bool may_be_slip(const std::string& typed, const std::string& meant) {
  if (typed.size() < 2 || meant.size() < 2 || digits_of(typed) != digits_of(meant)) return false;
  if (std::is_permutation(typed.begin(), typed.end(), meant.begin(), meant.end())) return true;
  if (typed.size() <= 3 && typed.size() == meant.size()) return false;
  return typed.size() > 2 && (typed[0] == meant[0] || meant.size() > 5);
}

}  // namespace

std::string folded(std::string_view word) {
  std::string result = lowercase(word);
  std::erase_if(result, [](char letter) { return letter == '_' || letter == '-'; });
  return result;
}

bool is_listed(std::string_view word, std::string_view list) {
  const std::string wanted = folded(word);
  return !wanted.empty() && wanted.find(' ') == std::string::npos &&
         (" " + folded(list) + " ").find(" " + wanted + " ") != std::string::npos;
}

Words likely_meant(std::string_view word, const Words& known) {
  constexpr std::size_t kLongestWord = 80;
  constexpr std::size_t kMostOffered = 3;
  const std::string typed = folded(word.substr(0, kLongestWord));
  Words nearest;
  Words longer;
  std::size_t least = typed.size() < 9 ? 1 : 2;
  for (const std::string& candidate : known) {
    const std::string meant = folded(std::string_view(candidate).substr(0, kLongestWord));
    if (std::ranges::count(nearest, candidate) + std::ranges::count(longer, candidate) > 0) continue;
    if (typed.size() >= 3 && meant.starts_with(typed)) longer.push_back(candidate);
    if (typed != meant && !may_be_slip(typed, meant)) continue;
    const std::size_t slips = count_slips(typed, meant);
    if (slips < least) nearest.clear();
    if (slips <= least) nearest.push_back(candidate);
    least = std::min(least, slips);
  }
  const Words& likely = nearest.empty() ? longer : nearest;
  return likely.size() <= kMostOffered ? likely : Words{};
}

}  // namespace layercheck
