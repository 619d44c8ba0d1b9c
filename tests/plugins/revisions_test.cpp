// What a plugin is offered, for cases that no built-in layer makes or that are too large to run.

#include <gmock/gmock.h>

#include "backends/plugin/plugin_backend.hpp"
#include "backends/plugin/revision.hpp"
#include "backends/plugin/user_kernel.hpp"
#include "layers/building_blocks.hpp"
#include "tests/support/tool.hpp"

namespace layercheck::plugin {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// A layer that revision 2 gave two fields and an input.
struct Grown final : LayerOf<Grown> {
  enum class Mode : uint8_t { plain, fancy };

  Shape shape{4};
  bool masked = false;
  bool second_output = false;
  float gain = 1;
  Mode mode = Mode::plain;

  static const LayerInfo& description() {
    static const LayerInfo info{"grown", "", float_types(), "", make};
    return info;
  }
  std::vector<Field> fields() override {
    return {shape_field(shape),
            {"masked", &masked, ""},
            {"second_output", &second_output, ""},
            {.name = "gain", .member = &gain, .since = 2},
            {.name = "mode", .member = enum_member(mode, "mode", {"plain", "fancy"}), .since = 2}};
  }
  std::vector<Operand> operands(DType dtype) const override {
    std::vector<Operand> all{input_operand("src", shape, dtype)};
    if (masked) all.push_back({.name = "mask", .desc = {shape, dtype}, .since = 2});
    all.push_back(output_operand(shape, dtype));
    if (second_output) all.push_back({"rest", {shape, dtype}, Role::output});
    return all;
  }
  std::vector<FreeAxis> free_axes() override { return {}; }
  void draw(Dice& /*dice*/, DType /*dtype*/) override {}
};

template <class Value>
Problem grown_with(Value Grown::*member, Value value, const Storage& storage = {}) {
  const auto layer = std::make_shared<Grown>();
  (*layer).*member = std::move(value);
  return make_problem(layer, storage);
}

class Revisions : public ::testing::Test {
 protected:
  void expect_only_for_new(const Problem& problem, const std::string& novelty) {
    const auto says_why = AllOf(HasSubstr(novelty), HasSubstr("new in revision 2"), HasSubstr("rebuild"));
    EXPECT_THAT(old_->unsupported_reason(problem), says_why);
    EXPECT_THAT([&] { old_->prepare(problem, {problem, {}}); }, ThrowsMessage<Unsupported>(says_why));
    EXPECT_EQ(new_->unsupported_reason(problem), "");
  }

  std::unique_ptr<Backend> old_ = make_backend("probe", "", {.plugins = {OLD_PROBE_PLUGIN}});
  std::unique_ptr<Backend> new_ = make_backend("probe", "", {.plugins = {PROBE_PLUGIN}});
};

TEST_F(Revisions, ANewLayerWithNewFieldsAtTheirDefaultsIsOffered) {
  EXPECT_EQ(old_->unsupported_reason(grown_with(&Grown::gain, 1.0F)), "");
}

TEST_F(Revisions, ANewFieldOffItsDefaultIsNew) {
  expect_only_for_new(grown_with(&Grown::gain, 2.0F), "field gain");
  expect_only_for_new(grown_with(&Grown::mode, Grown::Mode::fancy), "field mode");
}

TEST_F(Revisions, ANewOperandIsNew) {
  expect_only_for_new(grown_with(&Grown::masked, true), "operand mask");
}

TEST_F(Revisions, SeveralOutputsAreNew) {
  expect_only_for_new(grown_with(&Grown::second_output, true), "several outputs");
}

TEST_F(Revisions, SizesPast32BitsAreNewAndPaddingCounts) {
  EXPECT_EQ(old_->unsupported_reason(grown_with(&Grown::shape, {INT32_MAX})), "");
  expect_only_for_new(grown_with(&Grown::shape, {2, 1 << 30}), "2^31 - 1 elements in src");
  expect_only_for_new(grown_with(&Grown::shape, {INT32_MAX}, {.padding = {0, 1, 0, 0}}), "2^31 - 1 elements");
}

TEST(FormatRevisions, OnlyTheFirstNineAreOfRevision1) {
  for (int format = 0; format < 20; ++format) EXPECT_EQ(first_revision(static_cast<DType>(format)) == 1, format < 9);
}

TEST(OutputByName, ReadsNoListInAProblemOfRevision1) {
  const lc_tensor dst{.name = "dst"};
  const lc_problem problem{.size = offsetof(lc_problem, outputs), .output = &dst, .output_count = 2};
  EXPECT_EQ(lc_output(&problem, "dst"), &dst);
  EXPECT_EQ(lc_output(&problem, "sum"), nullptr);
}

#ifdef CLBLAST_ADAPTER
TEST(AdapterSizes, EndAt32Bits) {
  const auto adapter = make_backend("clblast", "", {.plugins = {CLBLAST_ADAPTER}});
  EXPECT_THAT(adapter->unsupported_reason(grown_with(&Grown::shape, {INT32_MAX})), HasSubstr("lacks this layer"));
  EXPECT_THAT(adapter->unsupported_reason(grown_with(&Grown::shape, {2, 1 << 30})), HasSubstr("takes no tensor of"));
}
#endif

#ifdef HAS_OPENCL
TEST(LoneKernelSizes, ACaseTooLargeForAnIntParameterIsUnsupported) {
  const testing::Sandbox sandbox;
  const std::string file = sandbox.write("sized.cl", "kernel void sized(global float* dst, SIZE size) {}");
  const Problem problem = grown_with(&Grown::shape, {2, 1 << 30});
  const auto prepare_with = [&](const std::string& type) {
    const UserKernel kernel{file, "sized", {"dst", "dst.elements"}, {"1"}, {}, "-DSIZE=" + type};
    make_user_kernel_backend(kernel, "", {})->prepare(problem, {problem, {}});
  };
  EXPECT_THAT([&] { prepare_with("int"); }, ThrowsMessage<Unsupported>(HasSubstr("cannot hold 2147483648")));
  EXPECT_NO_THROW(prepare_with("long"));
}
#endif

}  // namespace
}  // namespace layercheck::plugin
