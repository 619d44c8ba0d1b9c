// 16-bit rows times weights in blocks, on NVIDIA's tensor cores; low_bit_packing.hpp has the layout. The codes are
// whole numbers that 16 bits hold exactly. Each block of them gets a sum of its own, which is scaled in f32, so no
// weight is rounded. The weights are the instruction's left factor, since its right one has only eight lines.
//
// A work-group takes ROWS x COLUMNS outputs. Its warps form ACROSS by DEEP: each takes STRIPS strips of 16 columns, and
// every DEEP-th unit of the depth.
#include "mma.cl"
#include "product.cl"
#include "warp.cl"

#define COLUMNS (ACROSS * STRIPS * 16)
#define EIGHTS ((ROWS + 7) / 8)
#define UNIT_CHUNKS (CODE_BITS * 16 + FACTOR_WORDS * 4)
#define STRIP_CHUNKS (DEEP * UNIT_CHUNKS)
#define WEIGHT_CHUNKS (ACROSS * STRIPS * STRIP_CHUNKS)
#define ROW_CHUNKS (DEEP * kLowBitUnit / 8)
#define STAGE_CHUNKS (WEIGHT_CHUNKS + ROWS * (ROW_CHUNKS + 1))  // The spare chunk spreads the rows over the banks.
#define SUMS_PITCH (COLUMNS + 4)
#define SUMS_CHUNKS (DEEP * EIGHTS * 8 * SUMS_PITCH / 4)
#define BLOCKS_IN_UNIT (kLowBitUnit / BLOCK)

#define IS_F16 (MMA_TYPE == kTypeF16)
/// Two of a number whose last bit counts 1, so that a code in its fraction adds to it.
#define BASE (IS_F16 ? 1024 : 128)
#define BASE_BITS (IS_F16 ? 0x64006400 : 0x43004300)
#define ONE_BITS (IS_F16 ? 0x3c003c00 : 0x3f803f80)

INLINE uint fma_pair(uint a, uint b, uint c) {
  uint result;
  if (IS_F16) __asm__("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  if (!IS_F16) __asm__("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  return result;
}

/// (bits & mask) | others, which the compiler would leave as two instructions.
INLINE uint masked_into(uint bits, uint mask, uint others) {
  uint result;
  __asm__("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(result) : "r"(bits), "r"(mask), "r"(others));
  return result;
}

/// From the lowest bits of each half of `bits`. `addend` is two of -(BASE + the zero point).
INLINE uint decode_pair(uint bits, uint addend) {
  if (CODES == kCodesFp4) {
    const uint tiny = masked_into(bits << (IS_F16 ? 9 : 6), IS_F16 ? 0x0e000e00 : 0x01c001c0, bits << 12 & 0x80008000);
    return fma_pair(tiny, IS_F16 ? 0x74007400 : 0x7e807e80, 0);  // By 2^14 or 2^126.
  }
  if (CODES == kCodesNibbles) return fma_pair(masked_into(bits, 0x000f000f, BASE_BITS), ONE_BITS, addend);
  return fma_pair(masked_into(bits, 0x007f007f, BASE_BITS), ONE_BITS,
                  masked_into(bits, 0x00800080, BASE_BITS | 0x80008000));
}

/// Of this lane's two columns. Factors of 8 bits multiply one of the two in the last word.
INLINE float2 factor_at(const uint2* words, int index) {
  const uint2 bits = words[index * FACTOR_BITS / 32] >> (uint)(index * FACTOR_BITS % 32);
  if (FACTOR_BITS == 32) return as_float2(bits);
  if (FACTOR_BITS == 16) return widen_halves(bits.xyxy).lo;
  const float4 common = widen_halves((uint4)(words[FACTOR_WORDS - 1], words[FACTOR_WORDS - 1] >> 16));
  return convert_float2(as_char8(bits).s04) * (index < BLOCKS_IN_UNIT ? common.lo : common.hi);
}

/// Where this work-item copies from next. The warps of a strip share its copies.
typedef struct {
  global const uint4* strips[STRIPS];
  global const ushort* rows;
} Sources;

#define STRIP_COPIERS (32 * DEEP)
#define STRIP_COPIER (ITEM / 32 / ACROSS * 32 + LANE)
#define ROWS_AT_ONCE (GROUP / ROW_CHUNKS)

INLINE void find_sources(const ProductParams* p, SOURCE a, SOURCE b, Tile tile, Sources* sources) {
  EACH(s, STRIPS) {
    const int strip = min(tile.column + (ITEM / 32 % ACROSS * STRIPS + s) * 16, (uint)p->b.lines - 1) / 16;
    sources->strips[s] = (global const uint4*)b +
                         (strip * p->b.line_stride + (uint)tile.depth_begin / kLowBitUnit * UNIT_CHUNKS + STRIP_COPIER);
  }
  const int row = tile.row + ITEM / ROW_CHUNKS;
  sources->rows = (global const ushort*)a +
                  (p->a.access.offset + row * p->a.line_stride + tile.depth_begin + (int)(ITEM % ROW_CHUNKS * 8));
}

/// A last stage may read past its strip's end, for which the weights have room.
INLINE void copy_stage(const ProductParams* p, Tile tile, Sources* sources, int depth_left, uint stage) {
  if (depth_left > 0) {
    EACH(s, STRIPS) {
      const uint own = stage + ((ITEM / 32 % ACROSS * STRIPS + s) * STRIP_CHUNKS + STRIP_COPIER) * 16;
      UNROLL for (int first = 0; first < STRIP_CHUNKS; first += STRIP_COPIERS) {
        if (first + STRIP_COPIERS <= STRIP_CHUNKS || STRIP_COPIER < STRIP_CHUNKS - first)
          start_copy(own + first * 16, (global const uchar*)(sources->strips[s] + first), true, false);
      }
      sources->strips[s] += STRIP_CHUNKS;
    }
    const uint own = stage + (WEIGHT_CHUNKS + ITEM + ITEM / ROW_CHUNKS) * 16;
    const int rows_left = min(ROWS, p->a.lines - tile.row) - ITEM / ROW_CHUNKS;
    UNROLL for (int first = 0; first < ROWS; first += ROWS_AT_ONCE) {
      if (first < rows_left) {
        start_copy(own + first * (ROW_CHUNKS + 1) * 16, (global const uchar*)(sources->rows + first * p->a.line_stride),
                   (int)(ITEM % ROW_CHUNKS * 8) < depth_left, false);
      }
    }
    sources->rows += DEEP * kLowBitUnit;
  }
  COMMIT_COPIES;
}

INLINE void multiply_unit(local const uint4* stage, float sums[STRIPS][EIGHTS][4]) {
  const uint across = ITEM / 32 % ACROSS, deep = ITEM / 32 / ACROSS;
  uint codes[STRIPS][CODE_BITS * 2];
  uint2 factors[STRIPS][FACTOR_WORDS];
  EACH(s, STRIPS) {
    local const uint4* unit = stage + (across * STRIPS + s) * STRIP_CHUNKS + deep * UNIT_CHUNKS;
    EACH(i, CODE_BITS / 2) vstore4(unit[i * 32 + LANE], i, codes[s]);
    EACH(i, FACTOR_WORDS) factors[s][i] = ((local const uint2*)(unit + CODE_BITS * 16))[i * 8 + LANE / 4];
  }
  const uint rows =
      (uint)(size_t)(stage + WEIGHT_CHUNKS + LANE % 8 % ROWS * (ROW_CHUNKS + 1) + deep * (kLowBitUnit / 8) + LANE / 8);
  uint4 inputs[EIGHTS];
  EACH(block, BLOCKS_IN_UNIT) {
    float parts[STRIPS][EIGHTS][4] = {0}, input_sums[EIGHTS][4] = {0};
    UNROLL for (int step = block * BLOCK / 16; step < (block + 1) * BLOCK / 16; ++step) {
      uint2 right[EIGHTS];
      EACH(e, EIGHTS) {
        if (step % 2 == 0) inputs[e] = load_matrices(rows + (e * 8 * (ROW_CHUNKS + 1) + step * 2) * 16, false);
        right[e] = step % 2 == 0 ? inputs[e].lo : inputs[e].hi;
        if (OFFSETS == kOffsetsMinimum) mma(input_sums[e], (uint4)ONE_BITS, right[e]);
      }
      EACH(s, STRIPS) {
        const uint eight = IS_F16 ? 0xe408e408 : 0xc308c308;
        uint2 addends = OFFSETS == kOffsetsMinimum ? BASE_BITS | 0x80008000 : eight;
        if (OFFSETS == kOffsetsZeroPoint)
          addends = narrow_pairs(MMA_TYPE, (-BASE - factor_at(factors[s], BLOCKS_IN_UNIT + block)).xxyy);
        uint left[4];
        EACH(i, 4) {
          const int bit = (4 * step + i) * CODE_BITS;
          left[i] = decode_pair(codes[s][bit / 16] >> bit % 16, i % 2 == 0 ? addends.x : addends.y);
        }
        EACH(e, EIGHTS) mma(parts[s][e], vload4(0, left), right[e]);
      }
    }
    EACH(s, STRIPS) EACH(e, EIGHTS) {
      float4 total = fma(vload4(0, parts[s][e]), factor_at(factors[s], block).xxyy, vload4(0, sums[s][e]));
      if (OFFSETS == kOffsetsMinimum)
        total = fma(vload4(0, input_sums[e]), -factor_at(factors[s], BLOCKS_IN_UNIT + block).xxyy, total);
      vstore4(total, 0, sums[s][e]);
    }
  }
}

KERNEL product_low_bit(PRODUCT_ARGUMENTS) {
  SPECIALIZE
  local uint4 memory[STAGES * STAGE_CHUNKS > SUMS_CHUNKS ? STAGES * STAGE_CHUNKS : SUMS_CHUNKS];
  const uint first_stage = (uint)(size_t)memory;
  const Tile tile = numbered_tile(&p, get_group_id(0), ROWS, COLUMNS);
  const int stride = DEEP * kLowBitUnit;
  int depth_left = tile.depth_end - tile.depth_begin;
  Sources sources;
  find_sources(&p, a, b, tile, &sources);
  _Pragma("nounroll") for (int s = 0; s < STAGES - 1; ++s) {
    copy_stage(&p, tile, &sources, depth_left - s * stride, first_stage + s * STAGE_CHUNKS * 16);
  }
  if (p.has_bias) __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(bias + tile.column / 4));

  float sums[STRIPS][EIGHTS][4] = {0};
  uint stage = 0, spent = (STAGES - 1) * STAGE_CHUNKS;
  _Pragma("nounroll") for (; depth_left > 0; depth_left -= stride) {
    AWAIT_ALL_BUT(STAGES - 2);
    SYNC_GROUP;
    copy_stage(&p, tile, &sources, depth_left - (STAGES - 1) * stride, first_stage + spent * 16);
    if ((int)(ITEM / 32 / ACROSS * kLowBitUnit) < depth_left) multiply_unit(memory + stage, sums);
    spent = stage;
    stage = stage == (STAGES - 1) * STAGE_CHUNKS ? 0 : stage + STAGE_CHUNKS;
  }
  AWAIT_ALL_BUT(0);
  SYNC_GROUP;

  local float* own = (local float*)memory + (ITEM / 32 / ACROSS * EIGHTS * 8 + LANE % 4 * 2) * SUMS_PITCH +
                     ITEM / 32 % ACROSS * STRIPS * 16 + LANE / 4;
  EACH(s, STRIPS) EACH(e, EIGHTS) EACH(i, 4) own[(e * 8 + i % 2) * SUMS_PITCH + s * 16 + i / 2 * 8] = sums[s][e][i];
  SYNC_GROUP;
  const Outputs out = OUTPUTS;
  _Pragma("nounroll") for (uint index = ITEM; index < (ROWS + 3) / 4 * (COLUMNS / 4); index += GROUP) {
    const uint row = index / (COLUMNS / 4) * 4, across = index % (COLUMNS / 4);
    float4 block[4] = {(float4)0, (float4)0, (float4)0, (float4)0};
    EACH(deep, DEEP) EACH(r, min(ROWS, 4)) {
      block[r] += as_float4(memory[(deep * EIGHTS * 8 + row + r) * (SUMS_PITCH / 4) + across]);
    }
    deliver_block(&p, out, tile, row, 4 * across, block);
  }
}
