#include "layers/vocabulary/terms.hpp"

#include "layers/building_blocks.hpp"

namespace layercheck {

const std::string& Terms::text(const std::string& name) const {
  if (!has(name)) throw MissingField("", "{} needs {}", layer_, name);
  return values_.at(name);
}

Shape Terms::numbers(const std::string& name) const {
  Shape result;
  for (const std::string& part : split(text(name), 'x')) result.push_back(std::stoll(part));
  return result;
}

Shape Terms::image() const {
  Shape shape = numbers("shape");
  check_image_shape(shape);
  return shape;
}

void Terms::set(const std::string& name, const std::string& text) {
  const auto [known, is_new] = values_.emplace(name, text);
  if (!is_new && known->second != text)
    throw FieldError(name, "{} is {} here, but {} and its other settings make it {}", name, known->second, layer_,
                     text);
}

}  // namespace layercheck
