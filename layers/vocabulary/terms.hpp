#pragma once

// This folder holds what other frameworks call the layers and their fields. Nothing in it reaches an id or a report.

#include <map>

#include "core/error.hpp"
#include "layers/layer.hpp"

namespace layercheck {

/// A required field that a case lacks.
class MissingField : public FieldError {
 public:
  using FieldError::FieldError;
};

/// The fields that one case gives, by name and written as on a command line. Rules restate them in the layer's own
/// terms. The values that a rule finds are valid, or else a word of its own. All methods throw FieldError.
class Terms {
 public:
  using Values = std::map<std::string, std::string>;

  Terms(std::string layer, Values values) : layer_(std::move(layer)), values_(std::move(values)) {}

  /// As the user wrote it.
  const std::string& layer() const { return layer_; }
  const Values& values() const { return values_; }

  bool has(const std::string& name) const { return values_.contains(name); }
  bool is(const std::string& name, std::string_view text) const { return has(name) && values_.at(name) == text; }
  const std::string& text(const std::string& name) const;
  Shape numbers(const std::string& name) const;
  int64_t number(const std::string& name) const { return numbers(name).front(); }
  Shape numbers_or(const std::string& name, Shape usual) const { return has(name) ? numbers(name) : std::move(usual); }
  /// The field `shape`, as N, C, H, W.
  Shape image() const;

  /// Refuses a field that already has another value.
  void set(const std::string& name, const std::string& text);
  void set(const std::string& name, const Shape& numbers) { set(name, to_string(numbers)); }
  void set_default(const std::string& name, const std::string& text) { values_.emplace(name, text); }
  void replace(const std::string& name, const std::string& text) { values_[name] = text; }
  void erase(const std::string& name) { values_.erase(name); }

 private:
  std::string layer_;
  Values values_;
};

using Rule = void (*)(Terms&);

}  // namespace layercheck
