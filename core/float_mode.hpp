#pragma once

// A thread's rounding direction, flushing of subnormals and traps. Foreign code changes them: a library linked with
// -ffast-math does so as it loads. In the reference that would hide errors, and in another kernel make them.

#include <cfenv>
#include <cstring>

namespace layercheck {

inline void reset_float_mode() {
  fesetmode(FE_DFL_MODE);
}

inline femode_t current_float_mode() {
  femode_t mode{};
  fegetmode(&mode);
  return mode;
}

/// Puts foreign code's own `mode` in force, and keeps there whatever that code makes of it.
class FloatModeScope {
 public:
  explicit FloatModeScope(femode_t& mode) : inner_(mode) { change(outer_, inner_); }
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope() {
    fegetmode(&inner_);
    change(inner_, outer_);
  }

 private:
  /// Setting a mode is slow enough to show in a small kernel's time.
  static void change(const femode_t& from, const femode_t& to) {
    if (std::memcmp(&from, &to, sizeof from) != 0) fesetmode(&to);
  }

  femode_t outer_ = current_float_mode();
  femode_t& inner_;
};

}  // namespace layercheck
