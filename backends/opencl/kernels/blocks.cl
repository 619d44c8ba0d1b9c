// Decodes the block formats; core/block_layouts.hpp has their layouts. access.cl includes this, and reads such tensors
// like any other where the host defines BLOCKS. Positions count values, and a row is padded to whole blocks.
#include "prelude.cl"

#ifdef BLOCKS

INLINE float half_at(SOURCE bytes) {
  return vload_half(0, (global const half*)bytes);
}

INLINE int4 bytes_at(SOURCE bytes) {
  return convert_int4(vload4(0, bytes));
}

INLINE int4 nibbles_at(SOURCE bytes, uint which) {
  return bytes_at(bytes) >> (int)(4 * which) & 15;
}

INLINE float4 mxfp4_quad(SOURCE block, uint i) {
  const int4 code = nibbles_at(block + 1 + i % 16, i / 16);
  const int4 doubled = as_int4((uint4)0xc8643210 >> as_uint4((code & 7) * 4) & 15);  // A nibble for each size.
  const uint exponent = block[0];
  return convert_float4(code < 8 ? doubled : -doubled) *
         as_float(exponent < 2 ? 0x200000u << exponent : (exponent - 1) << 23);
}

INLINE float4 q4_k_quad(SOURCE block, uint i) {
  const uint group = i / 32;
  global const uchar* factors = block + 4 + group;
  const int step = group < 4 ? factors[0] & 63 : (factors[4] & 15) | factors[-4] >> 6 << 4;
  const int depth = group < 4 ? factors[4] & 63 : factors[4] >> 4 | factors[0] >> 6 << 4;
  return convert_float4(nibbles_at(block + 16 + i / 64 * 32 + i % 32, group % 2)) * (half_at(block) * step) -
         half_at(block + 2) * depth;
}

INLINE float4 q6_k_quad(SOURCE block, uint i) {
  const int4 low = nibbles_at(block + i / 128 * 64 + i % 64, i / 64 % 2);
  const int4 high = bytes_at(block + 128 + i / 128 * 32 + i % 32) >> (int)(i / 32 % 4 * 2) & 3;
  return convert_float4((low | high << 4) - 32) * (half_at(block + 208) * as_char(block[192 + i / 16]));
}

INLINE float4 int4_quad(int type, SOURCE data, uint at) {
  const bool has_zero_point = type >= kTypeInt4ZeroPoint;
  const uint shift = 4 + type - (has_zero_point ? kTypeInt4ZeroPoint : kTypeInt4), code_bytes = 1u << (shift - 1);
  global const uchar* block = data + (at >> shift) * (4 + code_bytes + has_zero_point);
  const int2 pairs = convert_int2(vload2(0, block + 4 + (at / 2 & (code_bytes - 1))));
  const int4 codes = pairs.xxyy >> (int4)(0, 4, 0, 4) & 15;
  const float scale = has_zero_point ? as_float(vload4(0, block)) : *(global const float*)block;
  return convert_float4(codes - (has_zero_point ? block[4 + code_bytes] : 8)) * scale;
}

/// `at` is a multiple of 4.
BULKY float4 block_quad(int type, SOURCE data, uint at) {
  if (type == kTypeQ8) {
    global const uchar* block = data + at / 32 * 34;
    return convert_float4(as_char4(vload4(0, block + 2 + at % 32))) * half_at(block);
  }
  if (type == kTypeQ4) {
    global const uchar* block = data + at / 32 * 18;
    return convert_float4(nibbles_at(block + 2 + at % 16, at / 16 % 2) - 8) * half_at(block);
  }
  if (type == kTypeMxfp4) return mxfp4_quad(data + at / 32 * 17, at % 32);
  if (type == kTypeQ4K) return q4_k_quad(data + at / 256 * 144, at % 256);
  if (type == kTypeQ6K) return q6_k_quad(data + at / 256 * 210, at % 256);
  return int4_quad(type, data, at);
}

INLINE float block_value(int type, SOURCE data, uint at) {
  const float4 values = block_quad(type, data, at & ~3u);
  const float2 pair = at & 2 ? values.hi : values.lo;
  return at & 1 ? pair.y : pair.x;
}

/// Zeros stand for those that do not exist.
INLINE float4 block_values(Access from, SOURCE data, int at, int step, int count) {
  float4 values = 0;
  if (from.aligned) return count > 0 ? block_quad(from.type, data, at) : values;
  if (count > 0) values.x = block_value(from.type, data, at);
  if (count > 1) values.y = block_value(from.type, data, at + step);
  if (count > 2) values.z = block_value(from.type, data, at + 2 * step);
  if (count > 3) values.w = block_value(from.type, data, at + 3 * step);
  return values;
}

#endif
