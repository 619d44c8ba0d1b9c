#include "backends/cpu/kernels/copy_rows.hpp"

#include "backends/cpu/simd/short_rows.hpp"

namespace layercheck::cpu::LAYERCHECK_ISA {
namespace {

/// Rows of one element each: a fill, a reversal, or any other step.
template <class T>
void copy_singles(const Planes& planes) {
  const int64_t from_step = planes.from_stride;
  const int64_t to_step = planes.to_stride;
  const int64_t count = planes.rows;
  const auto* from = static_cast<const T*>(planes.from);
  auto* to = static_cast<T*>(planes.to);
  int64_t at = 0;
  if (to_step == 1 && from_step == 0 && count >= kLanes) {
    T value;
    __builtin_memcpy(&value, from, sizeof value);
    for (const Vector<T> values = splat(value); at + kLanes <= count; at += kLanes) store(to + at, values);
  }
  for (; to_step == 1 && from_step == -1 && at + kLanes <= count; at += kLanes) {
    const Vector<T> forward = load(from - at - (kLanes - 1));
    Vector<T> backward{};
    LAYERCHECK_UNROLL
    for (int i = 0; i < kLanes; ++i) backward[i] = forward[kLanes - 1 - i];
    store(to + at, backward);
  }
#pragma GCC unroll 4
  for (; at < count; ++at) __builtin_memcpy(to + at * to_step, from + at * from_step, sizeof(T));
}

void copy_rows(const Planes& planes, int64_t element_bytes) {
  if (planes.columns == 1 && element_bytes == 4) return copy_singles<uint32_t>(planes);
  if (planes.columns == 1 && element_bytes == 2) return copy_singles<uint16_t>(planes);
  if (planes.columns == 1 && element_bytes == 1) return copy_singles<uint8_t>(planes);
  // From here on, the C library writes whole cache lines without reading them first.
  constexpr int64_t kLongRow = 8192;
  // 512-bit moves gain nothing outside L1, and lower the clock of some processors.
  constexpr int64_t kVectorBytes = smaller(sizeof(F32), 32);
  constexpr int64_t kAheadBytes = 1024;
  const int64_t bytes = planes.columns * element_bytes;
  const int64_t from_stride = planes.from_stride * element_bytes;
  const int64_t to_stride = planes.to_stride * element_bytes;
  const auto* from = static_cast<const std::byte*>(planes.from);
  auto* to = static_cast<std::byte*>(planes.to);
  if (bytes == 0) return;
  if (bytes < kVectorBytes)
    return copy_short_rows<kVectorBytes / 2>({from, from_stride, to, to_stride, planes.rows, bytes});
  if (bytes >= kLongRow) {
    for (int64_t row = 0; row < planes.rows; ++row)
      __builtin_memcpy(to + row * to_stride, from + row * from_stride, bytes);
    return;
  }
  const int64_t rows_ahead = (kAheadBytes + bytes - 1) / bytes;
  int64_t left = planes.rows;
  // As a product packs its panels. The loop below would take longer to start each row than to copy it.
  for (; bytes == kLineBytes && to_stride == bytes && left > 0; --left, from += from_stride, to += to_stride) {
    __builtin_prefetch(from + smaller(rows_ahead, left - 1) * from_stride);
    LAYERCHECK_UNROLL
    for (int64_t at = 0; at < kLineBytes; at += kVectorBytes) __builtin_memcpy(to + at, from + at, kVectorBytes);
  }
  for (; left > 0; --left, from += from_stride, to += to_stride) {
    const int64_t lead = smaller(rows_ahead, left - 1);
    const auto copy_vector = [&](int64_t at) {
      __builtin_prefetch(from + lead * from_stride + at);
      __builtin_prefetch(to + lead * to_stride + at, 1);
      __builtin_memcpy(to + at, from + at, kVectorBytes);
    };
    for (int64_t at = 0; at + kVectorBytes < bytes; at += kVectorBytes) copy_vector(at);
    copy_vector(bytes - kVectorBytes);
  }
}

LAYERCHECK_VARIANT(CopyFamily, .copy_rows = copy_rows);

}  // namespace
}  // namespace layercheck::cpu::LAYERCHECK_ISA
