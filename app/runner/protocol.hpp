#pragma once

// What a supervisor and its workers say to each other: one message to a line, as JSON.

#include <nlohmann/json.hpp>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>

#include "app/runner/host.hpp"
#include "app/runner/software.hpp"
#include "app/runner/support.hpp"
#include "app/runner/worker_options.hpp"

namespace layercheck {

/// Raise it whenever a message changes. The two ends must agree.
constexpr int64_t kProtocolVersion = 4;

struct BackendList {
  Words names;
  std::string hint{};  ///< Advice on devices that seem to be missing.
};

struct SupportTable {
  std::vector<SupportRow> rows;
};

struct CaseOutcome {
  Json result;  ///< The part of a report's entry that comes from running the case; see entry.hpp.
};

/// The answer to any request that the worker could not carry out.
struct Refusal {
  enum class Cause : uint8_t { bad_input, absent, failure };

  Cause cause = Cause::failure;
  std::string message;
};

/// What a fault handler says before its worker dies. It answers no request.
struct LastWords {
  std::string text;
};
/// Starts the line of LastWords, which is plain text because a signal handler cannot allocate.
constexpr std::string_view kLastWordsPrefix = "layercheck fault: ";

/// Brackets the start of an interpreter or its imports, which a case's timeout does not count. It answers no request.
struct Loading {
  bool is_over = false;
};

/// The first request to a worker, and the only one without an answer.
struct SetUp {
  WorkerOptions options;
};

struct ListBackends {
  using Answer = BackendList;
  std::string name;  ///< A backend, or "default", or "every".
};

struct DescribeDevice {
  using Answer = DeviceInfo;
  std::string backend;
};

struct MeasureCeilings {
  using Answer = Ceilings;
  std::string backend;
};

struct ListSupport {
  using Answer = SupportTable;
  std::string backend;
};

struct DescribeHost {
  using Answer = HostInfo;
};

/// Covers the backends that the worker has opened so far.
struct DescribeSoftware {
  using Answer = Software;
};

struct RunCase {
  using Answer = CaseOutcome;
  std::string settings;  ///< PlannedCase::settings
  std::string backend;
  std::string reference_key{};  ///< Cases with one key share their reference.
  bool keep_reference = false;  ///< More such cases follow.
  bool reopen_backend = false;  ///< Its files have changed.
  std::string dump{};           ///< The case's own folder.
  Ceilings ceilings{};          ///< For the roofline of a timed case.
  std::string obstacle{};       ///< Why it may not run. That is its error, unless its backend declines it anyway.
};

using RequestBody = std::variant<SetUp, ListBackends, DescribeDevice, MeasureCeilings, ListSupport, DescribeHost,
                                 DescribeSoftware, RunCase>;
using ReplyBody = std::variant<Refusal, LastWords, BackendList, DeviceInfo, Ceilings, SupportTable, HostInfo, Software,
                               CaseOutcome, Loading>;

struct Request {
  int64_t id = 0;
  RequestBody body;
};

struct Reply {
  int64_t id = 0;  ///< Of its request.
  ReplyBody body;
};

class ProtocolError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string encode_request(Request request);
std::string encode_reply(Reply reply);

/// These take any bytes and have no side effects. A line that is no message, such as a login banner, gives nothing.
/// They throw ProtocolError for a message that is damaged or of another version.
std::optional<Request> decode_request(std::string_view line);
std::optional<Reply> decode_reply(std::string_view line);

}  // namespace layercheck
