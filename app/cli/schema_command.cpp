#include "app/cli/schema_command.hpp"

#include "app/config/schema.hpp"
#include "core/file.hpp"

namespace layercheck {

Command schema_command() {
  return {"schema", "Print the JSON Schema of the config format", {}, [] {
            replace_file("-", config_schema_text() + "\n");
            return kExitPassed;
          }};
}

}  // namespace layercheck
