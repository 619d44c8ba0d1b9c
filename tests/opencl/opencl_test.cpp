#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "backends/opencl/plan.hpp"
#include "backends/opencl/tuning_entries.hpp"
#include "backends/opencl/tuning_search.hpp"
#include "core/embedded.hpp"
#include "datasets/random.hpp"
#include "tests/support/tool.hpp"

namespace layercheck {
EmbeddedFiles opencl_sources();
}

namespace layercheck::testing {
namespace {

using ::testing::HasSubstr;

TEST(OpenClDivider, AgreesWithDivision) {
  const RandomStream random(1, "divider");
  for (int64_t i = 0; i < 20000; ++i) {
    const int64_t divisor = random.integer(2 * i, 1, INT32_MAX >> i % 31);
    const opencl::Divider by = opencl::divider(divisor);
    const int64_t multiple = random.integer(2 * i + 1, 1, INT32_MAX / divisor) * divisor;
    for (const uint64_t whole : {multiple - 1, multiple, int64_t{INT32_MAX}}) {
      ASSERT_EQ(static_cast<uint32_t>((whole * by.multiplier >> 32) + whole) >> by.shift, whole / divisor) << divisor;
    }
  }
}

TEST(OpenClTensors, TheKernelsHaveEveryFormat) {
  for (const DTypeTraits& type : kDTypes) EXPECT_NO_THROW(opencl::type_code(type.dtype)) << type.name;
}

TEST(OpenClTensors, PaddingCountsTowardsTheLimitOfThirtyTwoBitIndices) {
  TensorDesc desc{{INT32_MAX}, DType::qasymm8};
  EXPECT_EQ(opencl::unsupported_tensor(desc), "");
  desc.padding = {0, 1, 0, 0};
  if constexpr (kMaxElements > INT32_MAX) {
    EXPECT_THAT(opencl::unsupported_tensor(desc), HasSubstr("32-bit indices"));
  } else {
    EXPECT_THROW(opencl::unsupported_tensor(desc), InputError);
  }
}

TEST(OpenClPrograms, RetargetsPtxToHopper) {
  const std::string hopper = "\n.target sm_90a, texmode_independent\nwgmma.a;\n// kept\n\twgmma.b;";
  EXPECT_EQ(opencl::retarget_to_hopper(
                "\n.target sm_90, texmode_independent\n//sm_90a wgmma.a;\n// kept\n\t//sm_90a wgmma.b;"),
            hopper);
  EXPECT_EQ(opencl::retarget_to_hopper(hopper), hopper);
  EXPECT_EQ(opencl::retarget_to_hopper("\n.target sm_90\n.reqntid 384\n//sm_90a setmaxnreg;"),
            "\n.target sm_90a\n.minnctapersm 1\n.reqntid 384\nsetmaxnreg;");
  EXPECT_EQ(opencl::retarget_to_hopper("\n.target sm_86\n//sm_90a wgmma.a;"), "");
}

TEST(OpenClSources, UseNoReservedWord) {
  const std::string reserved =
      "(^|[^_[:alnum:]])(quad[0-9]*|complex|imaginary|bool[0-9]+|(float|double)[0-9]+x[0-9]+|uniform|pipe|generic|"
      "read_only|write_only|read_write|long long)([^_[:alnum:]]|$)";
  ASSERT_THAT("const int quad = 0;", ::testing::ContainsRegex(reserved));
  for (const auto& file : opencl_sources()) {
    std::string code;
    for (const std::string& line : split(file.text, '\n')) code += line.substr(0, line.find("//")) + "\n";
    EXPECT_FALSE(::testing::Value(code, ::testing::ContainsRegex(reserved))) << file.name;
  }
}

class OpenClTool : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!has_opencl()) GTEST_SKIP() << "no OpenCL device";
  }

  /// With a cache folder of its own. PoCL keeps its usual one, which saves compiling.
  Finished run_privately(const std::string& arguments) const {
    return box.shell(
        "POCL_CACHE_DIR=${POCL_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/pocl/kcache} XDG_CACHE_HOME=$PWD/cache "
        "layercheck " +
        arguments);
  }

  Sandbox box;
  const std::string small_case = "run activation --shape 9 --activation relu --backend opencl";
};

TEST_F(OpenClTool, NamesTheDevicesWhenNoneMatches) {
  const Finished finished = box.run("run softmax --shape 9 --backend opencl:no-such-device");
  EXPECT_EQ(finished.exit_code, 3);
  EXPECT_THAT(finished.err, HasSubstr(R"(no OpenCL device matches "no-such-device"; there are: 0 ()"));
}

TEST_F(OpenClTool, CopiesBytesThatSpellSignallingNans) {
  const Finished finished = box.run("run permute --shape 3x5x4000 --order 1x0x2 --dtype qasymm8 --backend opencl");
  EXPECT_EQ(finished.exit_code, 0) << finished.out;
}

TEST_F(OpenClTool, EightBitSumsNeverWrap) {
  const std::string config = shell_word(source_path("tests/opencl/wide-sums.json").string());
  const Json report = box.report("run " + config + " --backend opencl,cpu:all");
  for (const Json& entry : report["cases"]) {
    // The CPU's kernels state a limit on a sum's length.
    if (entry["backend"] != "opencl" && entry.value("reason", "").starts_with("a sum of")) continue;
    EXPECT_EQ(entry["status"], "passed") << entry["replay"];
  }
}

TEST_F(OpenClTool, ReusesCachedProgramsAndRebuildsDamagedOnes) {
  ASSERT_EQ(run_privately(small_case).exit_code, 0);
  const std::filesystem::path entry = *std::filesystem::directory_iterator(box.path("cache/layercheck/programs"));
  const auto written = std::filesystem::last_write_time(entry);
  ASSERT_EQ(run_privately(small_case).exit_code, 0);
  EXPECT_EQ(std::filesystem::last_write_time(entry), written);

  const std::uintmax_t cut = std::filesystem::file_size(entry) / 2;
  std::filesystem::resize_file(entry, cut);
  EXPECT_EQ(run_privately(small_case).exit_code, 0);
  EXPECT_GT(std::filesystem::file_size(entry), cut);
}

TEST_F(OpenClTool, RefusesBadTuningFilesByLine) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"\xEF\xBB\xBF# sizes\r\n\r\ngemm.larg 64 64 8 8 8\r\n", R"(sizes.txt:3: unknown tuning entry "gemm.larg")"},
           {"gemm.large 64 64 8 8", "sizes.txt:1: gemm.large takes 5 whole number(s)"},
           {"gemm.large 64 64 8 0 8", "multiples of 4"},
           {"gemm.large 4096 4096 8 4 4", "too large for this device"},
           {"wgmma.large 256 256 3", "no tensor-core kernel has this shape"},
           {"strips 8 16", "1 to all share the depth"},
           {"norm.held 96 4", "a work-group has 32, 64"},
           {"attention.decode 64 4", "a buffer has 4, 8 or 16 KB"},
           {"attention.prefill 96 8", "a tile has 64 or 128 keys"},
           {"grouped 400 4", "local memory holds 64 to 336 pixels"},
           {"pooling 1 16", "at most 4 rows"},
           {"version 2\nfuture 1", "sizes.txt:1: version 2 needs a newer layercheck"},
           {std::string("\xFF\xFEv\0", 4), "sizes.txt:1: it holds zero bytes (save the file as UTF-8"},
           {"version 1.5", "version takes one whole number"},
           {"elementwise 48 4", "powers of two"}}) {
    box.write("sizes.txt", text);
    const Finished finished = box.run(small_case + " --backend-option opencl.tuning=sizes.txt");
    EXPECT_EQ(finished.exit_code, 2) << text;
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
}

TEST_F(OpenClTool, SoftmaxSegmentsMayHoldLessThanShortRows) {
  box.write("sizes.txt", "softmax.short 32 8\nsoftmax.segments 32 1\n");
  const Finished finished =
      box.run("run softmax --shape 33000 --backend opencl --backend-option opencl.tuning=sizes.txt");
  EXPECT_EQ(finished.exit_code, 0) << finished.out;
  EXPECT_THAT(finished.out, HasSubstr("segments[32x4]"));
}

TEST_F(OpenClTool, AcceptsEveryValueThatTuneHoldsEntriesAt) {
  for (const opencl::TuningSearch& search : opencl::tuning_searches("nvidia", "nvidia_ptx,nvidia_wgmma")) {
    if (!search.name.ends_with("mma.large")) continue;
    box.write("sizes.txt", opencl::tuning_file_text("a test", search.held_back));
    const Finished finished = box.run(small_case + " --backend-option opencl.tuning=sizes.txt");
    EXPECT_EQ(finished.exit_code, 0) << finished.err;
  }
}

TEST(OpenClTuning, TuneSearchesEveryEntryWithValidSizes) {
  const opencl::Hardware hardware{.device_class = opencl::DeviceClass::nvidia,
                                  .extensions = {.ptx = true, .wgmma = true},
                                  .largest_group = 1024,
                                  .local_bytes = 48 << 10};
  const auto searches = opencl::tuning_searches("nvidia", "nvidia_ptx,nvidia_wgmma");
  for (const opencl::Knob& knob : opencl::knobs()) {
    if (knob.name == "slices") continue;
    const auto search = std::ranges::find(searches, knob.name, &opencl::TuningSearch::name);
    ASSERT_NE(search, searches.end()) << knob.name;
    const auto is_valid = [&](const Shape& candidate) { return knob.rule(candidate, hardware) == nullptr; };
    EXPECT_TRUE(std::ranges::any_of(search->candidates, is_valid)) << knob.name;
  }
}

TEST_F(OpenClTool, TuneNeedsAnOutputWithoutAHome) {
  const Finished finished = box.shell("POCL_CACHE_DIR=$PWD/pocl env -u HOME -u XDG_CACHE_HOME layercheck tune");
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_THAT(finished.err, HasSubstr("name a file with --output"));
}

TEST_F(OpenClTool, LaterRunsUseAndNameWhatTuneSaved) {
  const Finished tuned = run_privately("tune --only transpose");
  ASSERT_EQ(tuned.exit_code, 0) << tuned.out << tuned.err;
  const auto tuning_of = [&](const std::string& flags) {
    return Json::parse(run_privately("list devices --backend opencl --json" + flags).out)[0]["tuning"];
  };
  const auto path = tuning_of("").get<std::string>();
  EXPECT_THAT(tuned.out, HasSubstr("Saved " + path));
  EXPECT_THAT(box.read(path), HasSubstr("\nversion 1\ntranspose "));
  EXPECT_EQ(tuning_of(" --backend-option opencl.tuning=none"), "defaults");
}

/// Runs configs/oclgrind.json within a device's limits, and expects the simulator to report nothing.
/// One run of each case is enough for that.
Json simulate(const Sandbox& box, const std::string& limits, const std::string& flags = "") {
  const Finished finished =
      box.shell(limits + " layercheck run " + shell_word(source_path("configs/oclgrind.json").string()) +
                " --oclgrind --jobs 1 --memory-checks off --report report.json " + flags);
  EXPECT_EQ(finished.exit_code, 0) << finished.out << finished.err;
  Json report = box.read_json("report.json");
  EXPECT_EQ(report["devices"][0]["emulated"], true);
  EXPECT_EQ(report["summary"]["passed"], report["summary"]["total"]);
  return report;
}

class Oclgrind : public ::testing::Test {
 protected:
  void SetUp() override {
#ifdef SANITIZED
    GTEST_SKIP() << "Oclgrind and AddressSanitizer both need to be loaded first";
#endif
    if (box.shell("command -v oclgrind").exit_code != 0) GTEST_SKIP() << "oclgrind is not installed";
  }

  Sandbox box;
  const std::string small_gpu = "OCLGRIND_MAX_WGSIZE=64 OCLGRIND_LOCAL_MEM_SIZE=16384";
};

TEST_F(Oclgrind, FindsNoFaultWithinSmallLimits) {
  simulate(box, small_gpu);
}

TEST_F(Oclgrind, FindsNoFaultAtTheLeastThatOpenClGuarantees) {
  simulate(box, "OCLGRIND_MAX_WGSIZE=1 OCLGRIND_LOCAL_MEM_SIZE=32768");
}

TEST_F(Oclgrind, FindsNoFaultInTheLocalMemoryOfTheEmbeddedProfile) {
  simulate(box, "OCLGRIND_MAX_WGSIZE=64 OCLGRIND_LOCAL_MEM_SIZE=1024", "--filter 'permute|gemm'");
}

TEST_F(Oclgrind, FindsNoFaultInThePatchesOfPooling) {
  const Json report = simulate(box, small_gpu, "--tag patches --backend-option opencl.specialize=all");
  for (const Json& entry : report["cases"])
    EXPECT_THAT(entry["implementation"].get<std::string>(), HasSubstr("patches"));
}

TEST_F(Oclgrind, FindsNoFaultInTheLargestTileCutIntoSlices) {
  std::string sizes = "slices 3\n";
  for (const char* name : {"large", "narrow", "thin", "medium", "small"}) {
    sizes += fmt::format("gemm.{} 64 64 8 8 8\n", name);
  }
  box.write("sizes.txt", sizes);
  const Json report = simulate(box, small_gpu, "--tag tiles --backend-option opencl.tuning=sizes.txt");
  EXPECT_EQ(report["cases"][0]["implementation"], "fully_connected/tiles[64x64x8x8x8]+join[3]");
}

}  // namespace
}  // namespace layercheck::testing
