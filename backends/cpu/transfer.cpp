#include "backends/cpu/transfer.hpp"

#include "layers/copying.hpp"

namespace layercheck::cpu {
namespace {

/// An axis of a pair of views.
struct PairedAxis {
  int64_t extent = 1;
  int64_t from_stride = 0;
  int64_t to_stride = 0;
};

PairedAxis take_axis(ViewPair& views, int axis) {
  if (axis < 0) return {};
  const PairedAxis taken{views.to.extents[axis], views.from.strides[axis], views.to.strides[axis]};
  views = {views.from.at(axis, 0), views.to.at(axis, 0)};
  return taken;
}

/// Calls `visit` with `planes` placed at each element of `outer`.
void repeat_planes(const ViewPair& outer, Planes planes, FunctionRef<void(const Planes&)> visit) {
  const int64_t count = outer.to.elements();
  const int64_t from_bytes = size_of(outer.from.dtype);
  const int64_t to_bytes = size_of(outer.to.dtype);
  Extents place{};
  int64_t from = outer.from.offset;
  int64_t to = outer.to.offset;
  for (int64_t i = 0; i < count; ++i) {
    planes.from = outer.from.base + from * from_bytes;
    planes.to = outer.to.base + to * to_bytes;
    visit(planes);
    for (int axis = outer.to.rank - 1; axis >= 0; --axis) {
      const bool wraps = ++place[axis] == outer.to.extents[axis];
      const int64_t step = wraps ? 1 - place[axis] : 1;
      from += step * outer.from.strides[axis];
      to += step * outer.to.strides[axis];
      if (!wraps) break;
      place[axis] = 0;
    }
  }
}

void for_each_simplified_plane(ViewPair views, FunctionRef<void(const Planes&)> visit) {
  const bool dense = views.from.has_dense_rows() && views.to.has_dense_rows();
  const PairedAxis columns = take_axis(views, dense ? views.to.rank - 1 : -1);
  // A few scattered elements are not worth a call, so then the rows run along the next axis.
  constexpr int64_t kFewRows = 8;
  const int last = views.to.rank - 1;
  const bool is_short = !dense && last > 0 && views.to.extents[last] < std::min(kFewRows, views.to.extents[last - 1]);
  const PairedAxis rows = take_axis(views, is_short ? last - 1 : last);
  repeat_planes(views, {nullptr, rows.from_stride, nullptr, rows.to_stride, rows.extent, columns.extent}, visit);
}

/// The axis that is dense in `from`, if another is the dense one in `to`; else -1.
int transposed_axis(const ViewPair& views) {
  for (int axis = 0; axis < views.to.rank - 1 && views.to.has_dense_rows(); ++axis) {
    if (views.from.strides[axis] == 1) return axis;
  }
  return -1;
}

/// Cuts a transposition into pieces of at most `height` by `width`.
void for_each_piece(const Planes& planes, Pair element_bytes, int64_t height, int64_t width,
                    FunctionRef<void(const Planes&)> visit) {
  for (int64_t row = 0; row < planes.rows; row += height) {
    for (int64_t column = 0; column < planes.columns; column += width) {
      visit({static_cast<const std::byte*>(planes.from) + (row * planes.from_stride + column) * element_bytes[0],
             planes.from_stride,
             static_cast<std::byte*>(planes.to) + (column * planes.to_stride + row) * element_bytes[1],
             planes.to_stride, std::min(height, planes.rows - row), std::min(width, planes.columns - column)});
    }
  }
}

/// Of any two types. Pairs that ConvertFamily lacks go through floats.
void convert_planes(const Isa& isa, const Planes& planes, DType from, DType to, const Rescale& rescale) {
  const auto is_half = [](DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; };
  if (from == DType::f32 || to == DType::f32 || (is_half(from) && is_half(to) && from != to) ||
      (!is_float(from) && !is_float(to)))
    return isa.conversions.convert(planes, from, to, rescale);
  constexpr int64_t kPiece = 1024;
  alignas(64) std::array<float, kPiece> buffer;
  const int64_t width = std::min(planes.columns, kPiece);
  for (int64_t row = 0; row < planes.rows; row += kPiece / width) {
    for (int64_t column = 0; column < planes.columns; column += width) {
      const int64_t rows = std::min(kPiece / width, planes.rows - row);
      const int64_t columns = std::min(width, planes.columns - column);
      const void* source =
          static_cast<const std::byte*>(planes.from) + (row * planes.from_stride + column) * size_of(from);
      void* target = static_cast<std::byte*>(planes.to) + (row * planes.to_stride + column) * size_of(to);
      isa.conversions.convert({source, planes.from_stride, buffer.data(), width, rows, columns}, from, DType::f32,
                              {rescale.scale, rescale.from_zero, 0});
      isa.conversions.convert({buffer.data(), width, target, planes.to_stride, rows, columns}, DType::f32, to,
                              {1, 0, rescale.to_zero});
    }
  }
}

/// Goes through a small buffer, and transposes on the side with the wider type.
void transpose_converting(const Isa& isa, const Planes& planes, DType from, DType to, const Rescale& rescale) {
  constexpr int64_t kSide = 64;
  alignas(64) std::array<float, kSide * kSide> buffer;
  for_each_piece(planes, {size_of(from), size_of(to)}, kSide, kSide, [&](const Planes& piece) {
    const Planes first{piece.from, piece.from_stride, buffer.data(), kSide, piece.rows, piece.columns};
    if (size_of(from) > size_of(to)) {
      isa.transposes.transpose(first, size_of(from));
      convert_planes(isa, {buffer.data(), kSide, piece.to, piece.to_stride, piece.columns, piece.rows}, from, to,
                     rescale);
    } else {
      convert_planes(isa, first, from, to, rescale);
      isa.transposes.transpose({buffer.data(), kSide, piece.to, piece.to_stride, piece.rows, piece.columns},
                               size_of(to));
    }
  });
}

}  // namespace

Rescale dequantizing(const Quantization& quant) {
  return {quant.scale(), quant.zero_point, 0};
}

Rescale quantizing(const Quantization& quant) {
  return {1 / quant.scale(), 0, quant.zero_point};
}

Rescale requantizing(const Quantization& from, const Quantization& to, int64_t channel) {
  return {from.scale(channel) / to.scale(channel), from.zero_point, to.zero_point};
}

bool keeps_bits(DType from, DType to, const Rescale& rescale) {
  return from == to && rescale.scale == 1 && rescale.from_zero == rescale.to_zero;
}

void transfer(const Isa& isa, const View& from, const View& to, const Rescale& rescale) {
  if (to.elements() == 0) return;
  const bool copies = keeps_bits(from.dtype, to.dtype, rescale);
  ViewPair views = ViewPair{from, to}.simplified();
  const int across = transposed_axis(views);
  if (across < 0) {
    return for_each_simplified_plane(views, [&](const Planes& planes) {
      copies ? isa.copies.copy_rows(planes, size_of(to.dtype))
             : convert_planes(isa, planes, from.dtype, to.dtype, rescale);
    });
  }
  const PairedAxis rows = take_axis(views, views.to.rank - 1);
  const PairedAxis columns = take_axis(views, across);
  const Planes first{nullptr, rows.from_stride, nullptr, columns.to_stride, rows.extent, columns.extent};
  repeat_planes(views, first, [&](const Planes& planes) {
    if (!copies) return transpose_converting(isa, planes, from.dtype, to.dtype, rescale);
    isa.transposes.transpose(planes, size_of(to.dtype));
  });
}

double copying_cycles(const Problem& problem) {
  constexpr double kBytesPerCycle = 16;
  return static_cast<double>(moved_bytes(problem)) / kBytesPerCycle;
}

void for_each_plane(const ViewPair& views, FunctionRef<void(const Planes&)> visit) {
  if (views.to.elements() > 0) for_each_simplified_plane(views.simplified(), visit);
}

}  // namespace layercheck::cpu
