// Reading and writing quads of any element type. A quad is up to four elements, `step` apart, of which `count` exist.
// Fetching is apart from decoding so that a kernel can have many loads in flight.
#include "blocks.cl"

INLINE int element_bytes(int type) {
  if (type == kTypeF32) return 4;
  return type >= kTypeE4m3 && type <= kTypeS8 ? 1 : 2;
}

INLINE bool is_integer(int type) {
  return type >= kTypeU8;
}

INLINE bool is_fp8(int type) {
  return type == kTypeE4m3 || type == kTypeE5m2;
}

INLINE float4 widen_halves(uint4 bits) {
  const ushort4 halves = convert_ushort4(bits & 0xffff);
#if HALVES
  return convert_float4(as_half4(halves));
#else
  return vload_half4(0, (const private half*)&halves);
#endif
}

#if PTX
INLINE uint2 narrow_pairs(int type, float4 value) {
  uint low, high;
  if (type == kTypeF16) {
    __asm__("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(low) : "f"(value.x), "f"(value.y));
    __asm__("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(high) : "f"(value.z), "f"(value.w));
  } else {
    __asm__("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(low) : "f"(value.x), "f"(value.y));
    __asm__("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(high) : "f"(value.z), "f"(value.w));
  }
  return (uint2)(low, high);
}
#else
INLINE uint2 narrow_pairs(int type, float4 value) {
  ushort4 narrow;
  if (type == kTypeF16) {
#if HALVES
    narrow = as_ushort4(convert_half4_rte(value));
#else
    vstore_half4_rte(value, 0, (private half*)&narrow);
#endif
  } else {
    const uint4 bits = as_uint4(value);
    narrow = convert_ushort4((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  }
  return as_uint2(select(narrow, (ushort4)0x7fff, convert_short4(isnan(value))));
}
#endif

/// Both fp8 formats are f16 cut short, e4m3 after a division by 256.
INLINE float4 widen_fp8(int type, uint4 bits) {
  if (type == kTypeE5m2) return widen_halves(bits << 8);
  const float4 value = widen_halves((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256.0f;
  return (bits & 0x7f) == 0x7f ? (float4)NAN : value;
}

/// Adding `shift` leaves the format's own fraction in the lowest bits, with any carry above it.
INLINE uint4 narrow_fp8(int type, float4 value) {
  const uint fraction_bits = type == kTypeE4m3 ? 3 : 2;
  const uint least_exponent = type == kTypeE4m3 ? 127 - 6 : 127 - 14;
  const float4 size = fmin(fabs(value), type == kTypeE4m3 ? 448.0f : 57344.0f);
  const uint4 exponent = max(as_uint4(size) >> 23, (uint4)least_exponent);  // Oclgrind misreads a scalar here.
  const uint4 shift = (exponent + 23 - fraction_bits) << 23;
  const uint4 code = as_uint4(size + as_float4(shift)) - shift + ((exponent - least_exponent) << fraction_bits);
  return select(code, (uint4)0x7f, isnan(value)) | (as_uint4(value) >> 24 & 0x80);
}

/// Narrow elements lie packed in the first words, as in memory. Those that do not exist decode to zero.
typedef uint4 Packed;

INLINE Packed pack(int bytes, uint4 each) {
  if (bytes == 4) return each;
  if (bytes == 2) return (Packed)((each.x & 0xffff) | each.y << 16, (each.z & 0xffff) | each.w << 16, 0, 0);
  return (Packed)((each.x & 0xff) | (each.y & 0xff) << 8 | (each.z & 0xff) << 16 | each.w << 24, 0, 0, 0);
}

/// The bits above each element are arbitrary.
INLINE uint4 unpack(int bytes, Packed bits) {
  if (bytes == 4) return bits;
  if (bytes == 2) return (uint4)(bits.x, bits.x >> 16, bits.y, bits.y >> 16);
  return (uint4)(bits.x, bits.x >> 8, bits.x >> 16, bits.x >> 24);
}

INLINE uint fetch_element(int bytes, SOURCE data, int at) {
  if (bytes == 4) return ((global const uint*)data)[at];
  return bytes == 2 ? ((global const ushort*)data)[at] : data[at];
}

/// Aligned quads come back packed; others with an element in each word. The values of blocks come back as floats.
INLINE uint4 fetch(Access from, SOURCE data, int at, int step, int count) {
#ifdef BLOCKS
  if (from.type >= kTypeQ8) return as_uint4(block_values(from, data, at + from.offset, step, count));
#endif
  const int bytes = element_bytes(from.type);
  uint4 bits = is_integer(from.type) ? from.zero_point : 0;
  at += from.offset;
  if (from.aligned) {
    bits = pack(bytes, bits);
    if (count <= 0) return bits;
    if (bytes == 4) return *(global const uint4*)((global const uint*)data + at);
    if (bytes == 2) return (Packed)(*(global const uint2*)((global const ushort*)data + at), 0, 0);
    return (Packed)(*(global const uint*)(data + at), 0, 0, 0);
  }
  if (count > 0) bits.x = fetch_element(bytes, data, at);
  if (count > 1) bits.y = fetch_element(bytes, data, at + step);
  if (count > 2) bits.z = fetch_element(bytes, data, at + 2 * step);
  if (count > 3) bits.w = fetch_element(bytes, data, at + 3 * step);
  return bits;
}

/// What `fetch` gave, as steps from the zero point.
INLINE int4 decode_integers(Access from, uint4 bits) {
  const int bytes = element_bytes(from.type);
  const uint spare = 32 - 8 * bytes;
  const uint4 raised = (from.aligned ? unpack(bytes, bits) : bits) << spare;
  const bool is_signed = from.type == kTypeS8 || from.type == kTypeS16;
  return (is_signed ? as_int4(raised) >> (int)spare : as_int4(raised >> spare)) - from.zero_point;
}

/// What `fetch` gave, without the scale.
INLINE float4 decode(Access from, uint4 bits) {
  if (from.type == kTypeF32 || from.type >= kTypeQ8) return as_float4(bits);
  if (is_integer(from.type)) return convert_float4(decode_integers(from, bits));
  if (from.aligned) bits = unpack(element_bytes(from.type), bits);
  if (from.type == kTypeF16) return widen_halves(bits);
  if (is_fp8(from.type)) return widen_fp8(from.type, bits);
  return as_float4(bits << 16);
}

INLINE float4 scaled(Access from, float4 value) {
  return from.type >= kTypeE4m3 ? value * from.scale : value;
}

BULKY float4 load(Access from, SOURCE data, int at, int step, int count) {
  return scaled(from, decode(from, fetch(from, data, at, step, count)));
}

INLINE Packed encode(Access to, float4 value) {
  const int bytes = element_bytes(to.type);
  if (to.type == kTypeF16 || to.type == kTypeBf16) return (Packed)(narrow_pairs(to.type, value), 0, 0);
  if (is_fp8(to.type)) return pack(1, narrow_fp8(to.type, value * to.inverse_scale));
  if (!is_integer(to.type)) return pack(bytes, as_uint4(value));
  const int lowest = to.type == kTypeS8 ? -128 : to.type == kTypeS16 ? -32768 : 0;
  const int highest = lowest + (bytes == 1 ? 255 : 65535);
  const float4 steps =
      fmin(fmax(value * to.inverse_scale, (float)(lowest - to.zero_point)), (float)(highest - to.zero_point));
  // Adding 1.5 * 2^23 rounds to nearest even and leaves the integer in the low bits.
  return pack(bytes, as_uint4(steps + 0x1.8p23f) + (uint)to.zero_point);
}

INLINE void put_element(int bytes, TARGET data, int at, uint bits) {
  if (bytes == 4) {
    ((global uint*)data)[at] = bits;
  } else if (bytes == 2) {
    ((global ushort*)data)[at] = bits;
  } else {
    data[at] = bits;
  }
}

INLINE void put(Access to, TARGET data, int at, int step, int count, Packed bits) {
  const int bytes = element_bytes(to.type);
  at += to.offset;
  if (!to.aligned) {
    const uint4 each = unpack(bytes, bits);
    if (count > 0) put_element(bytes, data, at, each.x);
    if (count > 1) put_element(bytes, data, at + step, each.y);
    if (count > 2) put_element(bytes, data, at + 2 * step, each.z);
    if (count > 3) put_element(bytes, data, at + 3 * step, each.w);
  } else if (count > 0) {
    if (bytes == 4) *(global uint4*)((global uint*)data + at) = bits;
    if (bytes == 2) *(global uint2*)((global ushort*)data + at) = bits.xy;
    if (bytes == 1) *(global uint*)(data + at) = bits.x;
  }
}

BULKY void store(Access to, TARGET data, int at, int step, int count, float4 value) {
  put(to, data, at, step, count, encode(to, value));
}
