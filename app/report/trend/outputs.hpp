#pragma once

#include <string>

#include "app/report/style.hpp"
#include "app/report/trend/findings.hpp"

namespace layercheck {

/// Without `verbose`, a few findings of each kind, and a few cases of each finding.
std::string trend_as_text(const HistoryFindings& trend, const Style& style, bool verbose);
std::string trend_as_json(const HistoryFindings& trend);
std::string trend_as_html(const HistoryFindings& trend);

/// One letter: "." passed, "F" failed, "u" unsupported, "C" crashed, "T" timeout, "E" error, "x" expected failure and
/// "!" unexpected pass.
inline char status_letter(Status status) {
  return std::string_view(".FuCTEx!")[static_cast<std::size_t>(status)];
}

}  // namespace layercheck
