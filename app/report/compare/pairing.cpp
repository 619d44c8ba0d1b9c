#include "app/report/compare/pairing.hpp"

#include <algorithm>
#include <span>

#include "core/error.hpp"

namespace layercheck {
namespace {

template <class Matches>
std::optional<std::size_t> find_column(std::span<const Column> columns, Matches matches) {
  const auto found = std::find_if(columns.begin(), columns.end(), matches);
  return found == columns.end() ? std::nullopt : std::optional<std::size_t>(found - columns.begin());
}

void pair_with_first_report(Column& column, std::span<const Column> first, bool as_many_backends) {
  const auto same_name = [&](const Column& other) { return other.device.backend == column.device.backend; };
  const auto same_device = [&](const Column& other) { return is_same_device(other.device, column.device); };
  // Two cards of one model have one name, so the backend's name decides first.
  column.baseline = find_column(first, [&](const Column& other) { return same_name(other) && same_device(other); });
  if (!column.baseline) column.baseline = find_column(first, same_device);
  column.relation = column.baseline ? Relation::rerun : Relation::other_device;
  if (!column.baseline) column.baseline = as_many_backends ? find_column(first, same_name).value_or(0) : 0;
}

/// Pairs one later report's columns, and appends them to `paired` with an empty one for each backend that it dropped.
void pair_report(std::span<Column> later, std::span<const Column> first, std::vector<Column>& paired) {
  for (Column& column : later) pair_with_first_report(column, first, later.size() == first.size());
  const bool is_rerun = find_column(later, [](const Column& c) { return c.relation == Relation::rerun; }).has_value();
  std::vector<Column> dropped;
  for (std::size_t i = 0; is_rerun && i < first.size(); ++i) {
    if (find_column(later, [&](const Column& column) { return column.baseline == i; })) continue;
    dropped.push_back(
        {.report = later[0].report, .device = first[i].device, .baseline = i, .relation = Relation::rerun});
  }
  std::move(later.begin(), later.end(), std::back_inserter(paired));
  std::move(dropped.begin(), dropped.end(), std::back_inserter(paired));
}

void move_to_front(std::span<Column> first, const std::string& backend) {
  Words backends;
  for (const Column& column : first) backends.push_back(column.device.backend);
  const auto position = std::find(backends.begin(), backends.end(), backend) - backends.begin();
  if (position == std::ssize(backends))
    throw InputError("--baseline: in the first report, {}", unknown_word_message("backend", backend, backends));
  std::rotate(first.begin(), first.begin() + position, first.begin() + position + 1);
}

}  // namespace

void choose_baselines(std::vector<Column>& columns, const std::string& first_backend) {
  const auto columns_of = [&](std::size_t report) {
    const auto start_of = [&](std::size_t r) {
      return std::partition_point(columns.begin(), columns.end(), [&](const Column& c) { return c.report < r; });
    };
    return std::span<Column>(start_of(report), start_of(report + 1));
  };
  const std::span<Column> first = columns_of(0);
  if (!first_backend.empty()) move_to_front(first, first_backend);
  std::vector<Column> later;
  for (std::size_t report = 1; report <= columns.back().report; ++report) pair_report(columns_of(report), first, later);

  // A backend of the first report that is nobody's baseline would otherwise be compared with nothing.
  for (std::size_t i = 1; i < first.size(); ++i) {
    if (!find_column(later, [&](const Column& column) { return column.baseline == i; })) first[i].baseline = 0;
  }
  columns.resize(first.size());
  std::move(later.begin(), later.end(), std::back_inserter(columns));
}

}  // namespace layercheck
