// A few 16-bit rows times weights in strips, on NVIDIA's tensor cores; strip_packing.hpp has the layout. The weights
// are the instruction's left factor, since its right one has only eight lines. The codes of a block format are whole
// numbers that 16 bits hold exactly. Each block of them gets a sum of its own, which is scaled in f32, so no weight is
// rounded.
//
// A work-group takes ROWS x COLUMNS outputs. Its warps form ACROSS by DEEP: each takes STRIPS strips of 16 columns, and
// every DEEP-th unit of the depth. They read straight into their registers, and meet only to add up their sums.
// With AHEAD, a warp reads its next unit while it multiplies.
#include "mma.cl"
#include "product.cl"
#include "warp.cl"

#define COLUMNS (ACROSS * STRIPS * 16)
#define EIGHTS ((ROWS + 7) / 8)
#define CODE_CHUNKS (UNIT * CODE_BITS / 256)  // Of a lane.
#define UNIT_CHUNKS (CODE_CHUNKS * 32 + FACTOR_WORDS * 4)
#define SUMS_PITCH (COLUMNS + 4)
#define BLOCKS_IN_UNIT (UNIT / BLOCK)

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
  if (CODES == kCodesHalves) return bits;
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

/// A lane's share of one unit.
typedef struct {
  uint codes[STRIPS][CODE_CHUNKS * 4];
  uint2 factors[STRIPS][FACTOR_WORDS + 1];
  uint2 inputs[EIGHTS][UNIT / 16];
} Share;

/// Where this lane reads at depth 0. Lines past the end repeat the last.
typedef struct {
  global const uint4* strips[STRIPS];
  global const ushort* rows[EIGHTS];
} Sources;

INLINE void find_sources(const ProductParams* p, SOURCE a, SOURCE b, Tile tile, Sources* sources) {
  EACH(s, STRIPS) {
    const int strip = min(tile.column + (ITEM / 32 % ACROSS * STRIPS + s) * 16, (uint)p->b.lines - 1) / 16;
    sources->strips[s] = (global const uint4*)b + strip * p->b.line_stride;
  }
  EACH(e, EIGHTS) {
    const int row = min(tile.row + e * 8 + (int)(LANE / 4 % ROWS), p->a.lines - 1);
    sources->rows[e] = (global const ushort*)a + (p->a.access.offset + row * p->a.line_stride + LANE % 4 * (SPAN / 4));
  }
}

/// As `asm`, so that all of a share's loads are in flight at once. Weights leave the first cache to the rows.
INLINE uint4 read_chunk(global const void* at, bool is_weights) {
  uint x, y, z, w;
#define READ(policy)                                                                \
  __asm__ volatile("ld.global.nc" policy ".L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];" \
                   : "=r"(x), "=r"(y), "=r"(z), "=r"(w)                             \
                   : "l"(at))
  if (is_weights) READ(".L1::no_allocate");
  if (!is_weights) READ("");
  return (uint4)(x, y, z, w);
}

INLINE uint2 read_half_chunk(global const void* at) {
  uint x, y;
  __asm__ volatile("ld.global.nc.v2.u32 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : "l"(at));
  return (uint2)(x, y);
}

INLINE void read_share(const ProductParams* p, const Sources* sources, int depth, Share* share) {
  EACH(s, STRIPS) {
    global const uint4* unit = sources->strips[s] + (uint)depth / UNIT * UNIT_CHUNKS;
    EACH(i, CODE_CHUNKS) vstore4(read_chunk(unit + LANE + i * 32, true), i, share->codes[s]);
    EACH(i, FACTOR_WORDS)
    share->factors[s][i] = read_half_chunk((global const uint2*)(unit + CODE_CHUNKS * 32) + LANE / 4 + i * 8);
  }
  EACH(i, UNIT / SPAN) EACH(e, EIGHTS) {
    const bool exists = WHOLE_UNITS || i * SPAN + (int)(LANE % 4 * (SPAN / 4)) < p->depth - depth;
    global const ushort* at = sources->rows[e] + depth + i * SPAN;
#if SPAN == 16
    share->inputs[e][i] = exists ? read_half_chunk(at) : (uint2)0;
#else
    const uint4 chunk = exists ? read_chunk(at, false) : (uint4)0;
    share->inputs[e][2 * i] = chunk.lo;
    share->inputs[e][2 * i + 1] = chunk.hi;
#endif
  }
}

INLINE void multiply_share(const Share* share, float sums[STRIPS][EIGHTS][4]) {
  EACH(block, BLOCKS_IN_UNIT) {
    float parts[STRIPS][EIGHTS][4] = {0}, input_sums[EIGHTS][4] = {0};
    UNROLL for (int step = block * BLOCK / 16; step < (block + 1) * BLOCK / 16; ++step) {
      if (OFFSETS == kOffsetsMinimum) EACH(e, EIGHTS) mma(input_sums[e], (uint4)ONE_BITS, share->inputs[e][step]);
      EACH(s, STRIPS) {
        const uint eight = IS_F16 ? 0xe408e408 : 0xc308c308;
        uint2 addends = OFFSETS == kOffsetsMinimum ? BASE_BITS | 0x80008000 : eight;
        if (OFFSETS == kOffsetsZeroPoint)
          addends = narrow_pairs(MMA_TYPE, (-BASE - factor_at(share->factors[s], BLOCKS_IN_UNIT + block)).xxyy);
        uint left[4];
        EACH(i, 4) {
          const int bit = (4 * step + i) * CODE_BITS;
          left[i] = decode_pair(share->codes[s][bit / 16] >> bit % 16, i % 2 == 0 ? addends.x : addends.y);
        }
        EACH(e, EIGHTS) mma(CODES == kCodesHalves ? sums[s][e] : parts[s][e], vload4(0, left), share->inputs[e][step]);
      }
    }
    if (CODES == kCodesHalves) continue;
    EACH(s, STRIPS) EACH(e, EIGHTS) {
      float4 total = fma(vload4(0, parts[s][e]), factor_at(share->factors[s], block).xxyy, vload4(0, sums[s][e]));
      if (OFFSETS == kOffsetsMinimum)
        total = fma(vload4(0, input_sums[e]), -factor_at(share->factors[s], BLOCKS_IN_UNIT + block).xxyy, total);
      vstore4(total, 0, sums[s][e]);
    }
  }
}

KERNEL product_strips(PRODUCT_ARGUMENTS) {
  SPECIALIZE
  local float4 memory[DEEP * ROWS * SUMS_PITCH / 4];
  const Tile tile = numbered_tile(&p, get_group_id(0), ROWS, COLUMNS);
  Sources sources;
  find_sources(&p, a, b, tile, &sources);
  if (p.has_bias) __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(bias + tile.column / 4));

  float sums[STRIPS][EIGHTS][4] = {0};
  Share next;
  int depth = ITEM / 32 / ACROSS * UNIT;
  if (AHEAD && depth < p.depth) read_share(&p, &sources, depth, &next);
  _Pragma("nounroll") for (; depth < p.depth; depth += DEEP * UNIT) {
    if (!AHEAD) read_share(&p, &sources, depth, &next);
    const Share share = next;
    if (AHEAD && depth + DEEP * UNIT < p.depth) read_share(&p, &sources, depth + DEEP * UNIT, &next);
    SYNC_WARP;  // Keeps the loads above it.
    multiply_share(&share, sums);
  }

  local float* own = (local float*)memory + (ITEM / 32 / ACROSS * ROWS + LANE % 4 * 2) * SUMS_PITCH +
                     ITEM / 32 % ACROSS * STRIPS * 16 + LANE / 4;
  EACH(s, STRIPS) EACH(e, EIGHTS) EACH(i, 4) {
    if (ROWS % 8 == 0 || LANE % 4 * 2 + i % 2 < ROWS)
      own[(e * 8 + i % 2) * SUMS_PITCH + s * 16 + i / 2 * 8] = sums[s][e][i];
  }
  SYNC_GROUP;
  _Pragma("nounroll") for (uint index = ITEM; index < ROWS * COLUMNS / 4; index += GROUP) {
    const uint down = index / (COLUMNS / 4), across = index % (COLUMNS / 4);
    const int row = tile.row + down, column = tile.column + 4 * across;
    if (row >= p.a.lines || column >= p.b.lines) continue;
    const float4 addend = p.has_bias ? bias[column / 4] : (float4)0;
    float4 sum = 0;
    _Pragma("unroll 4") for (int deep = 0; deep < DEEP; ++deep) {
      sum += memory[(deep * ROWS + down) * (SUMS_PITCH / 4) + across];
    }
    store(p.dst, dst, row * p.dst_strides.x + column * p.dst_strides.channel, p.dst_strides.channel, p.b.lines - column,
          activate(p.function, sum + addend));
  }
}
