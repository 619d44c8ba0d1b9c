#pragma once

// One block of a panel, as it is stored or unpacked. Both give vectors for the cells across a panel.

#include "backends/cpu/kernels/block_products.hpp"
#include "backends/cpu/simd/byte_dots.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {

constexpr int64_t kBlockColumns = kPanelVectors * kLanes;

template <PanelFormat kFormat>
constexpr PanelLayout kLayoutOf = kPanelLayouts[static_cast<int>(kFormat)];

template <int kCount, int kIndex = 0, class Step>
LAYERCHECK_INLINE void unrolled(const Step& step) {
  if constexpr (kIndex < kCount) {
    step.template operator()<kIndex>();
    unrolled<kCount, kIndex + 1>(step);
  }
}

/// Of a field with a T for each column.
template <class T>
LAYERCHECK_INLINE Vector<T> load_columns(const std::byte* field, int vector) {
  Vector<T> value;
  __builtin_memcpy(&value, field + vector * sizeof value, sizeof value);
  return value;
}

/// Word kIndex of the codes in words of that many bits a code. Those lie a panel's width apart, kInPlane to a plane.
template <int kBits, int kIndex, int kInPlane>
LAYERCHECK_INLINE U32 load_codes(const std::byte* words, int64_t plane_stride, int vector) {
  const auto word = [&](int index) {
    return load_columns<uint32_t>(words + index / kInPlane * plane_stride + index % kInPlane * kBlockColumns * 4,
                                  vector);
  };
  if constexpr (kBits == 8) {
    return word(kIndex);
  } else if constexpr (kBits == 6) {
    return (kIndex < 3 ? word(kIndex) : word(0) >> 2 ^ word(1) >> 4 ^ word(2) >> 6) & kSixBits;
  } else if constexpr (kRowWordLanes > 1 && kIndex % 2 == 1) {  // NEON shifts bytes.
    return bits_as<U32>(bits_as<ByteLanes>(word(kIndex / 2)) >> 4);
  } else {
    return word(kIndex / 2) >> kIndex % 2 * 4 & 0x0f0f0f0f;
  }
}

/// Twice the value of each code, plus the format's offset.
LAYERCHECK_INLINE ByteLanes mxfp4_table() {
  constexpr uint8_t kTable[] = {12, 13, 14, 15, 16, 18, 20, 24, 12, 11, 10, 9, 8, 6, 4, 0};
  struct Words {
    uint32_t of[4];
  };
  constexpr auto kWords = __builtin_bit_cast(Words, kTable);
  U32 table{};
  LAYERCHECK_UNROLL
  for (int i = 0; i < kLanes; ++i) table[i] = kWords.of[i % 4];
  return bits_as<ByteLanes>(table);
}

template <PanelFormat kFormat, class Dot>
class PackedBlock {
  using enum PanelFormat;
  static constexpr PanelLayout kLayout = kLayoutOf<kFormat>;
  static constexpr int kWords = kLayout.group_values * kLayout.bits / 32;

 public:
  /// That the codes carry.
  static constexpr int kOffset = kLayout.bits == 8 ? Dot::kByteOffset : kLayout.offset;
  static constexpr int kPlanes = smaller(kWords, kMostCodePlanes);
  static constexpr int64_t kGroupBytes = kWords / kPlanes * kBlockColumns * kWordBytes;  ///< In each plane.
  static constexpr int64_t kHeaderBytes = kBlockColumns * kLayout.header_bytes;

  LAYERCHECK_INLINE explicit PackedBlock(const std::byte* header) : header_(header) {
    if constexpr (kFormat == q4_k) {
      unrolled<4 * kPanelVectors>([&]<int kIndex>() {
        const U32 codes = load_codes<6, kIndex / kPanelVectors, 3>(field(4), 0, kIndex % kPanelVectors);
        __builtin_memcpy(six_bits_ + kIndex * sizeof codes, &codes, sizeof codes);
      });
    }
  }

  template <int kStep>
  LAYERCHECK_INLINE static I32 codes(const std::byte* group, int64_t plane_stride, int vector) {
    const U32 codes = load_codes<kLayout.bits, kStep, kWords / kPlanes>(group, plane_stride, vector);
    if constexpr (kFormat == mxfp4) return look_up(mxfp4_table(), codes);
    return bits_as<I32>(codes ^ (kFormat == q8_0 ? Dot::kByteOffset * 0x01010101U : 0));
  }

  LAYERCHECK_INLINE I32 factors(const std::byte* /*group*/, int index, int vector) const {
    const int8_t* all = kFormat == q4_k ? six_bits_ : reinterpret_cast<const int8_t*>(field(2));
    return Dot::factors(all + index * kBlockColumns + vector * kLanes);
  }

  LAYERCHECK_INLINE F32 scales(int vector) const {
    if constexpr (kFormat == mxfp4) {
      const I32 bits = widen(load_columns<uint8_t>(header_, vector)) << 23;
      return max(bits_as<F32>(bits), splat(0x1p-127F)) * 0.5F;
    } else if constexpr (kFormat == nibbles_f32 || kLayout.minimums == 1) {
      return load_columns<float>(header_, vector);
    } else {
      return from_f16(load_columns<uint16_t>(header_, vector));
    }
  }

  LAYERCHECK_INLINE F32 minimums(int index, int vector) const {
    if constexpr (kFormat == q4_k) {
      const int8_t* all = six_bits_ + 8 * kBlockColumns;
      forget_origin(all);  // Or GCC would pick the bytes out of registers.
      return to_float(widen(load(all + index * kBlockColumns + vector * kLanes))) *
             from_f16(load_columns<uint16_t>(field(2), vector));
    } else {
      return to_float(widen(load_columns<uint8_t>(field(4), vector))) * scales(vector);
    }
  }

 private:
  /// The one after that many bytes of each column.
  LAYERCHECK_INLINE const std::byte* field(int bytes) const { return header_ + bytes * kBlockColumns; }

  const std::byte* header_;
  alignas(ByteLanes) int8_t six_bits_[kFormat == q4_k ? 16 * kBlockColumns : 1];
};

/// Its header is the scales and the minimums. A group is its codes and then its factors.
template <PanelFormat kFormat, class Dot>
class UnpackedBlock {
  static constexpr PanelLayout kLayout = kLayoutOf<kFormat>;
  using Packed = PackedBlock<kFormat, Dot>;
  static constexpr int kCells = kPanelVectors * Dot::kRows;
  static constexpr int kSteps = kLayout.group_values / 4 / Dot::kWords;

 public:
  static constexpr int kOffset = Dot::kTakesAnySign ? 0 : Packed::kOffset;
  static constexpr int64_t kGroupBytes = (kSteps + kLayout.has_factors) * kCells * sizeof(I32);
  static constexpr int64_t kHeaderBytes = (1 + kLayout.minimums) * kCells * sizeof(F32);

  LAYERCHECK_INLINE explicit UnpackedBlock(const std::byte* header) : header_(header) {}

  template <int kStep>
  LAYERCHECK_INLINE static I32 codes(const std::byte* group, int64_t /*plane_stride*/, int cell) {
    return load_columns<int32_t>(group, kStep * kCells + cell);
  }
  LAYERCHECK_INLINE I32 factors(const std::byte* group, int /*index*/, int cell) const {
    return codes<kSteps>(group, 0, cell);
  }
  LAYERCHECK_INLINE F32 scales(int cell) const { return load_columns<float>(header_, cell); }
  LAYERCHECK_INLINE F32 minimums(int index, int cell) const { return scales((1 + index) * kCells + cell); }

  [[gnu::flatten]] static void unpack(const BlockRun& run, std::byte* headers, std::byte* to) {
    const int groups = kLayout.groups > 0 ? kLayout.groups : run.groups;
    const int64_t stride = run.plane_stride;
    const std::byte* header = run.start.headers;
    const std::byte* from = run.start.codes;
    for (int64_t left = run.blocks; left > 0; --left) {
      const Packed block(header);
      header += Packed::kHeaderBytes;
      put_columns(headers, [&](int vector) { return block.scales(vector); });
      for (int i = 0; i < kLayout.minimums; ++i)
        put_columns(headers, [&](int vector) { return block.minimums(i, vector); });
      for (int group = 0; group < groups; ++group, from += Packed::kGroupBytes) {
        unrolled<kSteps * kPanelVectors>([&]<int kIndex>() {
          constexpr int kWord = kIndex / kPanelVectors * Dot::kWords;
          const I32 first = unpacked_codes<kWord>(from, stride, kIndex % kPanelVectors);
          if constexpr (Dot::kWords == 1) {
            put(to, first);
          } else {
            const I32 second = unpacked_codes<kWord + 1>(from, stride, kIndex % kPanelVectors);
            put(to, __builtin_shufflevector(first, second, 0, 4, 1, 5));
            put(to, __builtin_shufflevector(first, second, 2, 6, 3, 7));
          }
        });
        if constexpr (kLayout.has_factors)
          put_columns(to, [&](int vector) { return block.factors(from, group, vector); });
      }
    }
  }

 private:
  template <int kWord>
  LAYERCHECK_INLINE static I32 unpacked_codes(const std::byte* group, int64_t stride, int vector) {
    constexpr uint8_t kTakenOff = Packed::kOffset - kOffset;
    return bits_as<I32>(bits_as<ByteLanes>(Packed::template codes<kWord>(group, stride, vector)) - kTakenOff);
  }

  template <class Lanes>
  LAYERCHECK_INLINE static void put(std::byte*& to, Lanes value) {
    __builtin_memcpy(to, &value, sizeof value);
    to += sizeof value;
  }

  /// A word for each column, in each row of its cell.
  template <class Columns>
  LAYERCHECK_INLINE static void put_columns(std::byte*& to, const Columns& columns) {
    LAYERCHECK_UNROLL
    for (int vector = 0; vector < kPanelVectors; ++vector) {
      const auto words = columns(vector);
      if constexpr (Dot::kRows == 1) {
        put(to, words);
      } else {
        put(to, __builtin_shufflevector(words, words, 0, 1, 0, 1));
        put(to, __builtin_shufflevector(words, words, 2, 3, 2, 3));
      }
    }
  }

  const std::byte* header_;
};

}  // namespace layercheck::cpu::LAYERCHECK_ISA
