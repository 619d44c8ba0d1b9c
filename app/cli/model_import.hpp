#pragma once

#include "core/text.hpp"

namespace layercheck {

bool names_model(const std::string& word);

/// A command's words, with each `.onnx` or `.gguf` file replaced by the config that the importer makes of it. Beside a
/// model, the flags that are no fields of all layers go to the importer. Throws InputError or NothingToRun.
Words with_models_imported(const Words& words, const std::string& interpreter);

}  // namespace layercheck
