#pragma once

#include "app/report/report.hpp"
#include "app/report/table.hpp"

namespace layercheck {

/// "41.2 GB/s" or "638 TFLOP/s", from an entry's `timing`.
std::string rate_text(const Json& timing);
/// "+-0.4%": how well the median is known.
std::string uncertainty_text(const Json& timing);
/// "62% of roofline", "above roofline", or "from cache" for a case that outruns memory that way.
/// Empty without a roofline.
std::string roofline_text(const Json& timing);

/// A row for each case and columns for each backend, whose times are also given as multiples of the first's.
/// It has no rows if nothing was timed.
Table bench_table(const Json& header, const std::vector<CaseEntry>& cases);

}  // namespace layercheck
