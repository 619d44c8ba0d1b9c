#pragma once

#include <nlohmann/json.hpp>

#include "app/config/sweep.hpp"
#include "layers/vocabulary/rules.hpp"

namespace layercheck {

/// Gathers flags into one object of settings. Its methods throw InputError.
class FlagReader {
 public:
  /// Without a layer, only the common fields are flags. `other_flags` are the command's own, to suggest for a
  /// misspelt one.
  FlagReader(const LayerInfo* layer, Words other_flags);
  FlagReader(const FlagReader&) = delete;
  FlagReader& operator=(const FlagReader&) = delete;

  /// What a flag sets, under any of its names; empty if nothing. It may go on with '=' and the start of the value.
  std::string key_of(std::string_view flag) const;
  /// Whether it may go without a value.
  bool is_switch(std::string_view flag) const;
  bool has(const std::string& key) const { return settings_.contains(key); }

  void read(const std::string& flag, const std::optional<std::string>& value);
  /// One KEY=VALUE of a case id.
  void read_id_part(const std::string& part);
  /// Takes from an id what the flags leave open.
  void fall_back_on(const FlagReader& id);

  SettingsSource source(const std::string& layer_name) const;
  /// On flags that are valid, but probably not what was meant.
  Words hints() const;

 private:
  bool is_key(std::string_view key) const;
  bool is_switch_key(const std::string& key) const;
  [[noreturn]] void refuse(const std::string& flag) const;
  Json& object_at(const std::string& key);
  void assign(const std::string& key, const std::string& text);
  void assign_types(const std::string& text);
  void assign_by_operand(const std::string& key, const std::string& assignment);
  void assign_quant(const std::string& text);
  void assign_setting(const std::string& key, const std::string& text);

  const LayerInfo* layer_;
  Words other_flags_;
  CommonFields common_;
  std::optional<Network> network_;
  std::optional<BorrowedFields> borrowed_;
  std::vector<Field> fields_;
  Words keys_;
  Json settings_ = Json::object();
  Words with_ranges_;
  bool has_atol_or_rtol_ = false;
};

}  // namespace layercheck
