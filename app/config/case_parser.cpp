#include <nlohmann/json.hpp>

#include <algorithm>
#include <cfloat>

#include "app/config/case.hpp"
#include "app/config/field_json.hpp"
#include "app/config/operand_settings.hpp"
#include "app/config/own_terms.hpp"
#include "app/config/settings.hpp"
#include "backends/plugin/user_kernel.hpp"
#include "layers/network.hpp"

namespace layercheck {
namespace {

/// Calls `read(value)` if the key is there.
template <class Read>
bool read_key(const Json& settings, const std::string& key, Read read) {
  const auto found = settings.find(key);
  if (found == settings.end()) return false;
  within_field(key, [&] { read(*found); });
  return true;
}

void read_fields(const std::vector<Field>& fields, const Json& settings, std::string_view owner) {
  for (const Field& field : fields) {
    const bool given = read_key(settings, std::string(field.name), [&](const Json& value) {
      // A report's params hold null for the fields that have no default.
      if (!value.is_null() || field.required || !field_value(field).is_null()) read_field(field, value);
    });
    if (!given && field.required) throw MissingField("", "{} needs {} ({})", owner, field.name, field.help);
  }
}

LayerName named_kind(const Json& settings) {
  if (!settings.is_object()) throw InputError("expected an object, got {}", describe(settings));
  LayerName name{};
  if (read_key(settings, "layer", [&](const Json& value) { name = find_layer_name(read_string(value)); })) return name;
  check_keys(settings, every_key());
  throw FieldError("", R"(the key "layer" is missing)");
}

Step read_step(const Json& given, std::size_t index) {
  const LayerName name = named_kind(given);
  const LayerInfo& kind = *name.info;
  if (!kind.can_be_step) throw FieldError("layer", "{} cannot be a step of a chain", kind.name);
  Step step(kind.make());
  std::vector<Field> fields = step.layer->fields();
  for (const Field& field : fields) {
    if (field.gives_shapes() && given.contains(field.name))
      throw FieldError(std::string(field.name), "a step takes its shape from the steps that it reads");
  }
  std::erase_if(fields, [](const Field& field) { return field.gives_shapes(); });
  Words keys = field_names(fields);
  keys.insert(keys.end(), {"layer", "name", "from"});
  check_field_names(&kind, given, keys, "key");
  const Json settings = in_own_terms(name, given).value_or(given);
  read_fields(fields, settings, kind.name);

  step.name = fmt::format("step{}", index + 1);
  read_key(settings, "from", [&](const Json& value) { step.from = read_words(value); });
  read_key(settings, "name", [&](const Json& value) {
    step.name = read_string(value);
    const auto is_unfit = [](unsigned char letter) { return letter < ' ' || letter == '/' || letter == '='; };
    if (step.name.empty() || std::any_of(step.name.begin(), step.name.end(), is_unfit)) {
      throw InputError("a step's name goes into flags and file names, so it cannot be empty or hold / or =");
    }
  });
  return step;
}

void read_steps(const Json& value, std::vector<Step>& steps) {
  if (!value.is_array()) throw InputError("expected a list of steps, got {}", describe(value));
  for (const Json& each : value) {
    const std::size_t index = steps.size();
    steps.push_back(within_field(std::to_string(index), [&] { return read_step(each, index); }));
  }
}

std::optional<Tolerance> read_tolerance(const Json& value) {
  if (value == "derived") return std::nullopt;
  check_keys(value, {"abs", "rel", "mismatch_fraction"});
  Tolerance tolerance;
  read_key(value, "abs", [&](const Json& number) { tolerance.abs = read_number(number, 0, DBL_MAX); });
  read_key(value, "rel", [&](const Json& number) { tolerance.rel = read_number(number, 0, DBL_MAX); });
  read_key(value, "mismatch_fraction",
           [&](const Json& number) { tolerance.mismatch_fraction = read_number(number, 0, 1); });
  return tolerance;
}

UserKernel read_user_kernel(const Json& value, const Problem& problem) {
  check_keys(value, {"file", "entry", "args", "global", "local", "options"});
  const auto expressions_into = [](Words& target) {
    return [&target](const Json& list) {
      for (const Json& each : list) target.push_back(each.is_number() ? to_text(each) : read_string(each));
    };
  };
  UserKernel kernel;
  if (!read_key(value, "file", [&](const Json& text) { kernel.file = read_path(text); }))
    throw InputError("opencl_kernel needs a file");
  read_key(value, "entry", [&](const Json& text) { kernel.entry = read_exact_string(text); });
  read_key(value, "options", [&](const Json& text) { kernel.build_options = read_exact_string(text); });
  read_key(value, "args", expressions_into(kernel.arguments));
  read_key(value, "global", expressions_into(kernel.global));
  read_key(value, "local", expressions_into(kernel.local));
  plugin::check_user_kernel(kernel, problem);
  return kernel;
}

}  // namespace

Case parse_case(const Json& given, bool is_quant_loose) {
  const LayerName name = named_kind(given);
  const LayerInfo& kind = *name.info;
  const std::optional<Json> restated = in_own_terms(name, given);
  const Json& settings = restated ? *restated : given;
  check_keys(settings, keys_of(kind));

  Case item;
  item.network = Network::of(kind);
  const bool is_chain = item.network.chain.has_value();
  read_fields(item.fields(), settings, kind.name);
  if (item.fill && item.fill->kind == FillKind::boxes) throw FieldError("fill", "the fill boxes is for rois only");
  read_fields(item.network.fields(), settings, kind.name);
  if (is_chain) read_key(settings, "steps", [&](const Json& value) { read_steps(value, item.network.steps); });
  item.resolve();
  read_key(settings, "types", [&](const Json& value) { read_types(value, item); });
  read_key(settings, "offsets", [&](const Json& value) { read_offsets(value, item); });
  read_key(settings, "strides", [&](const Json& value) { read_strides(value, item); });
  if (!item.formats.empty() || !item.offsets.empty() || !item.strides.empty()) item.resolve();

  read_key(settings, "inputs", [&](const Json& value) { read_inputs(value, item); });
  read_key(settings, "quant",
           [&](const Json& value) { read_quant(is_quant_loose ? with_own_weights(value, item) : value, item); });
  read_key(settings, "tolerance", [&](const Json& value) { item.tolerance = read_tolerance(value); });
  read_key(settings, "declares", [&](const Json& value) {
    for (const std::string& word : read_words(value)) item.declares.add(word);
  });
  read_key(settings, "actual", [&](const Json& value) { item.actual = read_path(value); });
  read_key(settings, "opencl_kernel", [&](const Json& value) {
    if (is_chain) throw InputError("one kernel cannot stand for a chain");
    item.opencl_kernel = read_user_kernel(value, item.problem());
  });
  return item;
}

}  // namespace layercheck
