#include "app/runner/protocol.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "app/runner/worker_process.hpp"
#include "tests/support/tool.hpp"

namespace layercheck::testing {
namespace {

/// A worker behind a shell script, as it would be behind a remote shell.
WorkerProcess worker_behind(const std::string& script) {
  return {{}, {.timeout_seconds = 20, .command = {"sh", {"sh", "-c", script}}}};
}

std::string error_from_script(const std::string& line) {
  try {
    worker_behind("echo " + shell_word(line) + "; cat > /dev/null").call(ListBackends{"cpu"});
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return {};
}

TEST(Protocol, ARequestSurvivesItsLine) {
  const RunCase sent{
      .settings = "{\"a\":\n1}", .backend = "cpu", .keep_reference = true, .ceilings = {{{DType::f16, 2.5}}, 7}};
  const std::string line = encode_request({5, sent});
  EXPECT_EQ(line.find('\n'), std::string::npos);
  const Request request = decode_request(line).value_or(Request{});
  EXPECT_EQ(request.id, 5);
  const auto& received = std::get<RunCase>(request.body);
  EXPECT_EQ(received.settings, sent.settings);
  EXPECT_TRUE(received.keep_reference);
  EXPECT_EQ(received.ceilings.gflops, sent.ceilings.gflops);
}

TEST(Protocol, AWorkerNeedsOnlyItsStandardStreams) {
  WorkerProcess worker =
      worker_behind("printf 'Welcome\\nlast login'; cat | " + shell_word(binary_path().string()) + " worker | cat");
  EXPECT_EQ(worker.call(DescribeDevice{"cpu"}).kind, "cpu");
  EXPECT_THROW(worker.call(DescribeDevice{"cpu:none"}), NothingToRun);
}

TEST(Protocol, AReplyToAnotherRequestIsDropped) {
  const std::string replies =
      encode_reply({7, BackendList{{"stale"}}}) + "\n" + encode_reply({1, BackendList{{"ours"}}});
  EXPECT_EQ(worker_behind("echo " + shell_word(replies) + "; cat > /dev/null").call(ListBackends{"cpu"}).names,
            Words{"ours"});
}

TEST(Protocol, AnotherVersionOrADamagedReplyIsNamed) {
  using ::testing::HasSubstr;
  EXPECT_THAT(error_from_script(R"({"protocol":999})"), HasSubstr("speaks protocol 999"));
  EXPECT_THAT(error_from_script(encode_reply({1, BackendList{}}).substr(0, 30)), HasSubstr("not valid JSON"));
  EXPECT_THAT(error_from_script(encode_reply({1, Ceilings{}})), HasSubstr("another kind of request"));
  EXPECT_THAT(error_from_script(encode_reply({1, CaseOutcome{Json{{"status", "passed"}}}})),
              HasSubstr(R"("params" is missing)"));
}

}  // namespace
}  // namespace layercheck::testing
