#include "backends/opencl/tuning.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "backends/host/cache_folder.hpp"
#include "backends/opencl/programs.hpp"
#include "backends/opencl/tuning_entries.hpp"
#include "backends/opencl/tuning_search.hpp"
#include "core/error.hpp"
#include "core/file.hpp"

namespace layercheck::opencl {
namespace {

constexpr int64_t kTuningVersion = 1;
constexpr int64_t kLargestTuningFile = 1 << 16;
/// A comment, so that every release reads the file.
constexpr std::string_view kDriverLine = "\n# driver: ";

Shape parse_knob(const Knob& knob, const std::string& text, const Hardware& hardware) {
  constexpr int64_t kLargestSize = 4096;
  std::istringstream words(text);
  Shape numbers(knob.defaults[0].size());
  for (int64_t& number : numbers) {
    if (!(words >> number) || number < 0 || number > kLargestSize) words.setstate(std::ios::failbit);
  }
  if (std::string extra; !words || words >> extra) {
    throw InputError("{} takes {} whole number(s) up to {}", knob.name, numbers.size(), kLargestSize);
  }
  if (const char* obstacle = knob.rule(numbers, hardware)) throw InputError("{}: {}", knob.name, obstacle);
  return numbers;
}

/// Files of the first release name no driver, and serve any.
bool is_for_another_driver(const std::string& text, const Hardware& hardware) {
  const std::size_t at = text.find(kDriverLine);
  if (at == std::string::npos) return false;
  const std::size_t start = at + kDriverLine.size();
  return text.substr(start, text.find_first_of("\r\n", start) - start) != hardware.driver_identity();
}

void check_tuning_version(const std::string& text) {
  std::istringstream words(text);
  int64_t version = 0;
  if (std::string extra; !(words >> version) || version < 1 || words >> extra) {
    throw InputError("version takes one whole number from 1");
  }
  if (version > kTuningVersion) {
    throw InputError("version {} needs a newer layercheck; this one reads version {}", version, kTuningVersion);
  }
}

}  // namespace

Tuning::Tuning(const Hardware& hardware, const std::string& file) {
  for (const Knob& knob : knobs()) sizes_[knob.name] = knob.defaults[static_cast<std::size_t>(hardware.device_class)];
  fit_into(hardware);
  const std::string path = file.empty() ? saved_tuning_path(hardware.info.name).string() : file;
  std::error_code unreadable;
  if (file == "none" || (file.empty() && !std::filesystem::exists(path, unreadable))) return;
  const std::string text = read_file(path, kLargestTuningFile);
  if (file.empty() && is_for_another_driver(text, hardware)) {
    warning_ = fmt::format(
        "{} is not used, since it was tuned with another driver or model; run `layercheck tune` again", path);
    return;
  }
  origin_ = path;
  read(text, hardware);
}

bool Tuning::fit_into(const Hardware& room) {
  bool has_changed = false;
  for (const Knob& knob : knobs()) {
    Shape& numbers = sizes_[knob.name];
    while (knob.shrink != nullptr && knob.rule(numbers, room) != nullptr) {
      const Shape smaller = knob.shrink(numbers, room);
      if (smaller == numbers) break;
      numbers = smaller;
      has_changed = true;
    }
  }
  return has_changed;
}

void Tuning::read(const std::string& text, const Hardware& hardware) {
  std::istringstream file(text);
  int line_number = 0;
  for (std::string line; std::getline(file, line);) {
    if (++line_number == 1 && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    std::istringstream words(line.substr(0, line.find('#')));
    std::string name;
    std::string numbers;
    if (!(words >> name)) continue;
    std::getline(words, numbers);
    try {
      if (lowercase(name) == "version") {
        check_tuning_version(numbers);
        continue;
      }
      const Knob& knob = find_knob(name);
      sizes_[knob.name] = parse_knob(knob, numbers, hardware);
    } catch (const InputError& cause) {
      const bool is_binary = line.find('\0') != std::string::npos;
      throw InputError("{}:{}: {}", origin_, line_number,
                       is_binary ? "it holds zero bytes (save the file as UTF-8, not UTF-16)" : cause.what());
    }
  }
}

std::filesystem::path saved_tuning_folder() {
  if (const char* given = std::getenv("LAYERCHECK_TUNING")) return given;
  return cache_folder().empty() ? "" : cache_folder() / "tuning";
}

std::filesystem::path saved_tuning_path(const std::string& device_name) {
  if (saved_tuning_folder().empty()) return {};
  std::string name = lowercase(device_name);
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  return saved_tuning_folder() / (name + ".txt");
}

std::string tuning_file_text(const std::string& device_name, const std::map<std::string, Shape>& sizes,
                             const std::string& driver_identity) {
  std::string text = fmt::format("# layercheck tuning for {}{}{}\nversion {}\n", device_name,
                                 driver_identity.empty() ? "" : kDriverLine, driver_identity, kTuningVersion);
  for (const auto& [name, numbers] : sizes) text += name + " " + replace_all(to_string(numbers), 'x', ' ') + "\n";
  return text;
}

}  // namespace layercheck::opencl
