#pragma once

#include <map>
#include <string>

#include "backends/opencl/hardware.hpp"
#include "core/shape.hpp"

namespace layercheck::opencl {

/// Tile and work-group sizes, by name; docs/opencl-backend.md explains them.
class Tuning {
 public:
  /// The defaults for the device's class, then what `file` says. With "" that is the file which `tune` saved for this
  /// device and driver, if there is one, and with "none" nothing. Throws InputError.
  Tuning(const Hardware& hardware, const std::string& file);

  const Shape& operator[](const std::string& name) const { return sizes_.at(name); }
  /// The file that was read, or "defaults".
  const std::string& origin() const { return origin_; }
  /// Why a saved file was passed over; else empty.
  const std::string& warning() const { return warning_; }
  /// Cuts down the entries whose work-groups have too many work-items or too much local memory; false if none changed.
  bool fit_into(const Hardware& room);
  /// Takes the entries of a tuning file's text. Throws InputError.
  void read(const std::string& text, const Hardware& hardware);

 private:
  std::map<std::string, Shape> sizes_;
  std::string origin_ = "defaults";
  std::string warning_;
};

/// In the order of DeviceClass.
const Words& device_class_names();

/// The numbers of a `gemm.*` or `mma.*` entry.
struct TileSizes {
  int64_t rows;
  int64_t columns;
  int64_t depth;      ///< In bytes on tensor cores.
  int64_t part_rows;  ///< Of a work-item; on tensor cores, of a warp.
  int64_t part_columns;
  int64_t stages;  ///< Zero for `gemm.*`.

  explicit TileSizes(const Shape& numbers);
  int64_t group() const;
  int64_t local_bytes() const;
};

/// The macros of product_wgmma.cl. A `wgmma.*` entry has the first three, of which columns and stages are limits.
struct WarpgroupTile {
  static constexpr int64_t kDepthBytes = 128;
  static constexpr int64_t kMostSums = 192;

  int64_t rows;
  int64_t columns;
  int64_t stages;
  bool alternates;

  explicit WarpgroupTile(const Shape& numbers)
      : rows(numbers[0]), columns(numbers[1]), stages(numbers[2]), alternates(numbers.size() > 3 && numbers[3] != 0) {}
  /// Of a work-item.
  int64_t sums() const { return rows * columns / (alternates ? 128 : 256); }
  int64_t fitting_stages() const;
};

}  // namespace layercheck::opencl
