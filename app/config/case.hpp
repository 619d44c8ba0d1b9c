#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "app/json.hpp"
#include "backends/user_kernel.hpp"
#include "layers/declarations.hpp"
#include "layers/network.hpp"

namespace layercheck {

struct InputFile {
  std::filesystem::path path;
  std::string digest{};  ///< Of its values, once InputFileChecker has read it.
};
/// A recipe, a .npy file, or the stored numbers themselves.
using InputSource = std::variant<Fill, InputFile, std::vector<double>>;

/// What a case says about an operand's quantization. The rest follows the operand's QuantRule.
struct QuantChoice {
  std::vector<float> scales;
  std::optional<int32_t> zero_point;
  bool is_symmetric = false;  ///< The zero point is the middle of the range, and the lowest number is not drawn.
  bool per_channel = false;   ///< Draw a scale for each output channel.
};

/// Replaces the derived budget: an element passes within abs + rel * |reference|.
struct Tolerance {
  double abs = 0;
  double rel = 0;
  double mismatch_fraction = 0;
};

/// The plain fields that every layer has.
struct CommonFields {
  DType dtype = DType::f32;
  Layout layout = Layout::nchw;
  int64_t seed = 1;
  Sides tensor_padding{};
  bool in_place = false;
  std::optional<Fill> fill;  ///< For every operand that `inputs` does not name.

  std::vector<Field> fields();
};

/// One graph with its data and its pass mark, on no particular backend. Its maps are by the names of the graph's
/// values.
struct Case : CommonFields {
  Network network;
  Formats formats;                         ///< Only those that differ from what `dtype` stands for.
  std::map<std::string, int64_t> offsets;  ///< Without zeros.
  std::map<std::string, Shape> strides;
  Graph graph;  ///< With the layers' default quantization; app/judge/case_data settles the final one.
  std::map<std::string, InputSource> inputs;
  std::map<std::string, QuantChoice> quant;
  std::optional<Tolerance> tolerance;
  std::filesystem::path actual;  ///< A file, or with a final slash the case's own folder.
  Declarations declares;
  std::optional<UserKernel> opencl_kernel;

  Storage storage() const { return {dtype, layout, tensor_padding, formats, offsets, strides, in_place}; }
  /// Makes `graph` from the settings. Throws InputError.
  void resolve();
  /// Of a lone layer.
  const Problem& problem() const { return graph.nodes.front().problem; }
  /// Where the data of one of the graph's values comes from.
  InputSource source_of(const Operand& value) const;
};

/// Reads one test without sweeps, datasets or labels. Paths are absolute or relative to the working directory, and no
/// file is opened. Throws FieldError.
/// With `is_quant_loose`, symmetric weights stand for whatever weights the case has.
Case parse_case(const Json& settings, bool is_quant_loose = false);

/// What parse_case needs to give the same case: the fields that differ from their defaults.
Json case_settings(const Case& item);
/// Every field, with each operand's data and quantization. Quantization is by operand name.
Json case_params(const Case& item, const std::map<std::string, Quantization>& quant);
/// From the content alone, so the same on every backend and machine.
std::string case_id(const Case& item);
/// The same for cases that a device computes alike, and that differ at most in how they are judged.
std::string work_key(const Case& item);
/// The same for cases that differ only in how the answer is computed, stored or judged.
std::string reference_key(const Case& item);
/// The layer and its flags, which always name the seed.
Words case_words(const Case& item);
/// The same, quoted for a shell.
std::string case_flags(const Case& item);

}  // namespace layercheck
