#include "backends/cpu/block_panels.hpp"

#include <cstring>

#include "backends/host/host_buffer.hpp"
#include "core/block_formats.hpp"

namespace layercheck::cpu {
namespace {

/// Whether `holds(block)` for each.
template <class Test>
bool all_blocks(const Tensor& weights, const Test& holds) {
  const int step = traits(weights.desc().dtype).block_bytes;
  const std::span<const std::byte> bytes = weights.bytes();
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    if (!holds(&bytes[at])) return false;
  }
  return true;
}

template <class T>
T read_as(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// The f16 that is exactly the scale of this int4 block, if there is one.
std::optional<uint16_t> half_scale(const std::byte* block) {
  const auto scale = read_as<float>(block);
  std::array<std::byte, 2> half;
  store_raw(DType::f16, half.data(), scale);
  return load_raw(DType::f16, half.data()) == scale ? std::optional(read_as<uint16_t>(half.data())) : std::nullopt;
}

PanelFormat panel_format(const Tensor& weights) {
  const DType dtype = weights.desc().dtype;
  if (dtype == DType::q4_0) return PanelFormat::nibbles;
  if (dtype == DType::mxfp4) return PanelFormat::mxfp4;
  if (dtype == DType::q8_0) return PanelFormat::q8_0;
  if (dtype == DType::q4_k) return PanelFormat::q4_k;
  if (dtype == DType::q6_k) return PanelFormat::q6_k;
  if (!is_int4(dtype)) unhandled_type("panel of blocks", dtype);
  // The scales of a 16-bit model fit f16, which saves a tenth of the bytes.
  if (dtype == DType::int4_32) return all_blocks(weights, half_scale) ? PanelFormat::nibbles : PanelFormat::nibbles_f32;
  const int values = traits(dtype).block_values;
  return values == 16   ? PanelFormat::zero_point_16
         : values == 32 ? PanelFormat::zero_point_32
                        : PanelFormat::zero_point_any_size;
}

/// One block of one panel, while its columns are gathered.
class PanelBlock {
 public:
  PanelBlock(DType dtype, PanelFormat format, int64_t width)
      : type_(traits(dtype)),
        format_(format),
        layout_(kPanelLayouts[static_cast<int>(format)]),
        width_(width),
        header_(layout_.header_bytes * width),
        six_bits_(4 * width),
        words_(type_.block_values / 4 * width) {}

  void take(const std::byte* block, int64_t column) {
    column_ = column;
    if (type_.dtype == DType::q8_0) take_q8(*reinterpret_cast<const Q8Layout*>(block));
    if (type_.dtype == DType::q4_0) take_nibbles(*reinterpret_cast<const Q4Layout*>(block));
    if (type_.dtype == DType::mxfp4) take_nibbles(*reinterpret_cast<const Mxfp4Layout*>(block));
    if (type_.dtype == DType::q4_k) take_q4_k(*reinterpret_cast<const Q4KLayout*>(block));
    if (type_.dtype == DType::q6_k) take_q6_k(*reinterpret_cast<const Q6KLayout*>(block));
    if (is_int4(type_.dtype)) take_int4(block);
  }

  /// Packs what was taken. `codes` then has each group's words in turn.
  void pack() {
    if (format_ == PanelFormat::q4_k) join_six_bits(six_bits_.data(), &header_[4 * width_]);
    if (layout_.bits == 8) return;
    uint32_t* to = words_.data();
    for (const uint32_t* from = to; from != words_.data() + words_.size();) {
      if (layout_.bits == 6) join_six_bits(from, reinterpret_cast<std::byte*>(to));
      for (int64_t i = 0; layout_.bits == 4 && i < width_; ++i) to[i] = from[i] | from[width_ + i] << 4;
      from += (layout_.bits == 6 ? 4 : 2) * width_;
      to += (layout_.bits == 6 ? 3 : 1) * width_;
    }
  }
  const std::byte* header() const { return header_.data(); }
  const std::byte* codes() const { return reinterpret_cast<const std::byte*>(words_.data()); }

 private:
  static constexpr uint32_t kNibbles = 0x0f0f0f0f;

  /// Four rows of words become three. Those keep their codes, and share out the fourth in their top bits, so that it is
  /// the low six bits of (first >> 2) ^ (second >> 4) ^ (third >> 6). That needs no mask but the last.
  void join_six_bits(const uint32_t* words, std::byte* to) const {
    for (int64_t i = 0; i < width_; ++i) {
      const std::array word{words[i], words[width_ + i], words[2 * width_ + i], words[3 * width_ + i]};
      const uint32_t missing = (word[3] ^ word[0] >> 2 ^ word[1] >> 4 ^ word[2] >> 6) & kSixBits;
      for (int row = 0; row < 3; ++row) {
        const uint32_t joined = word[row] | (missing << (2 + 2 * row) & ~kSixBits);
        std::memcpy(to + (row * width_ + i) * kWordBytes, &joined, sizeof joined);
      }
    }
  }

  /// The field after that many bytes of each column.
  template <class T>
  void set_field(int bytes, T value) {
    std::memcpy(&header_[bytes * width_ + column_ * sizeof value], &value, sizeof value);
  }
  /// Four codes from `first` on.
  void set_codes(int first, uint32_t codes) { words_[first / 4 * width_ + column_] = codes; }

  void take_q8(const Q8Layout& block) {
    set_field(0, block.scale);
    for (int i = 0; i < 32; i += 4) set_codes(i, read_as<uint32_t>(block.codes + i));
  }

  template <class Layout>
  void take_nibbles(const Layout& block) {
    set_field(0, read_as<std::array<std::byte, offsetof(Layout, codes)>>(&block));
    for (int i = 0; i < 32; i += 4) set_codes(i, read_as<uint32_t>(block.codes + i % 16) >> i / 16 * 4 & kNibbles);
  }

  void take_q4_k(const Q4KLayout& block) {
    set_field(0, block.scale);
    set_field(2, block.minimum_scale);
    uint8_t* factors = reinterpret_cast<uint8_t*>(six_bits_.data()) + column_;
    uint8_t* minimums = factors + 8 * width_;
    for (int group = 0; group < 4; ++group) {
      const uint8_t* bytes = block.factors + group;
      factors[group * width_] = bytes[0] & 63;
      minimums[group * width_] = bytes[4] & 63;
      factors[(4 + group) * width_] = (bytes[8] & 15) | bytes[0] >> 6 << 4;
      minimums[(4 + group) * width_] = bytes[8] >> 4 | bytes[4] >> 6 << 4;
    }
    for (int i = 0; i < 256; i += 4)
      set_codes(i, read_as<uint32_t>(block.codes + i / 64 * 32 + i % 32) >> i / 32 % 2 * 4 & kNibbles);
  }

  void take_q6_k(const Q6KLayout& block) {
    set_field(0, block.scale);
    for (int group = 0; group < 16; ++group) set_field(2 + group, block.factors[group]);
    for (int i = 0; i < 256; i += 4) {
      const uint32_t low = read_as<uint32_t>(block.low_bits + i / 128 * 64 + i % 64) >> i / 64 % 2 * 4;
      const uint32_t high = read_as<uint32_t>(block.high_bits + i / 128 * 32 + i % 32) >> i / 32 % 4 * 2;
      set_codes(i, (low & kNibbles) | (high & 0x03030303) << 4);
    }
  }

  void take_int4(const std::byte* block) {
    format_ == PanelFormat::nibbles ? set_field(0, *half_scale(block)) : set_field(0, read_as<float>(block));
    if (layout_.minimums > 0) set_field(4, has_zero_points(type_.dtype) ? block[type_.block_bytes - 1] : std::byte{8});
    for (int i = 0; i < type_.block_values; i += 4) {
      uint32_t codes = read_as<uint16_t>(block + sizeof(float) + i / 2);
      codes = (codes | codes << 8) & 0x00ff00ff;
      set_codes(i, (codes | codes << 4) & kNibbles);
    }
  }

  const DTypeTraits& type_;
  PanelFormat format_;
  PanelLayout layout_;
  int64_t width_;
  int64_t column_ = 0;
  std::vector<std::byte> header_;
  std::vector<uint32_t> six_bits_;  ///< q4_k's factors and then its minimums, a byte for each.
  std::vector<uint32_t> words_;     ///< Of codes, a byte for each.
};

}  // namespace

bool has_moderate_scales(const Tensor& weights) {
  constexpr int kLargestExponent = 100;
  const DType dtype = weights.desc().dtype;
  const auto is_finite_half = [](const std::byte* at) { return (read_as<uint16_t>(at) & 0x7c00) != 0x7c00; };
  return all_blocks(weights, [&](const std::byte* block) {
    if (is_int4(dtype)) return std::abs(read_as<float>(block)) <= std::ldexp(1.0F, kLargestExponent);
    if (dtype == DType::mxfp4) return static_cast<int>(*block) - 127 <= kLargestExponent;
    if (dtype == DType::q6_k) return is_finite_half(block + offsetof(Q6KLayout, scale));
    return is_finite_half(block) &&
           (dtype != DType::q4_k || is_finite_half(block + offsetof(Q4KLayout, minimum_scale)));
  });
}

BlockPanels::BlockPanels(const Tensor& weights, int64_t width) : format_(panel_format(weights)), width_(width) {
  const DTypeTraits& type = traits(weights.desc().dtype);
  const PanelLayout& layout = kPanelLayouts[static_cast<int>(format_)];
  const int64_t columns = weights.shape()[0];
  blocks_ = ceil_div(weights.shape()[1], type.block_values);
  groups_ = type.block_values / layout.group_values;
  const int words = layout.group_values * layout.bits / 32;
  const int planes = std::min(words, kMostCodePlanes);
  header_bytes_ = layout.header_bytes * width;
  group_bytes_ = words / planes * width * kWordBytes;
  const int64_t total = ceil_div(columns, width) * blocks_;
  // The odd lines keep the planes from sharing cache sets.
  plane_stride_ = round_up(total * groups_ * group_bytes_, 64 * kLineBytes) + 13 * kLineBytes;
  storage_ = allocate_host_buffer(planes * plane_stride_ + total * header_bytes_, Guard::before, "packed weights");
  codes_ = static_cast<std::byte*>(storage_->handle());
  headers_ = codes_ + planes * plane_stride_;

  const std::byte* given = weights.bytes().data();
  PanelBlock gathered(type.dtype, format_, width);
  const std::vector<std::byte> zeros(type.block_bytes);
  for (int64_t index = 0; index < total; ++index) {
    for (int64_t i = 0; i < width; ++i) {
      const int64_t column = index / blocks_ * width + i;
      gathered.take(column < columns ? given + (column * blocks_ + index % blocks_) * type.block_bytes : zeros.data(),
                    i);
    }
    gathered.pack();
    std::memcpy(headers_ + index * header_bytes_, gathered.header(), header_bytes_);
    for (int64_t group = 0; group < groups_; ++group) {
      for (int plane = 0; plane < planes; ++plane) {
        std::memcpy(codes_ + plane * plane_stride_ + (index * groups_ + group) * group_bytes_,
                    gathered.codes() + (group * planes + plane) * group_bytes_, group_bytes_);
      }
    }
  }
}

}  // namespace layercheck::cpu
