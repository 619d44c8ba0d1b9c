#pragma once

#include <clblast.h>
#include <clblast_half.h>

#include <algorithm>
#include <cstddef>

#include "backends/adapters/adapter.hpp"

namespace layercheck::adapter {

using clblast::Transpose;
constexpr clblast::Layout kRowMajor = clblast::Layout::kRowMajor;

inline void check_blast(clblast::StatusCode status) {
  if (status == clblast::StatusCode::kSuccess) return;
  throw std::runtime_error("CLBlast returned status " + std::to_string(static_cast<int>(status)));
}

inline std::size_t offset_of(const lc_tensor& tensor) {
  return tensor.dl.byte_offset / element_bytes(tensor);
}

/// A matrix, or a batch of them, in a device buffer. Distances are in elements.
struct Matrix {
  cl_mem buffer = nullptr;
  std::size_t offset = 0;
  std::size_t row_stride = 0;
  std::size_t batch_stride = 0;

  Matrix(cl_mem memory, std::size_t columns) : buffer(memory), row_stride(columns) {}
  /// The tensor as [rows, columns], where the rows are along `row_axis`. Throws Unsupported if it does not lie so.
  Matrix(const lc_tensor& tensor, int row_axis) : Matrix(static_cast<cl_mem>(tensor.dl.data), 1) {
    const DLTensor& dl = tensor.dl;
    const int last = dl.ndim - 1;
    offset = offset_of(tensor);
    batch_stride = dl.ndim == 3 ? dl.strides[0] : 0;
    for (int axis = std::min(row_axis + 1, last); axis <= last; ++axis) row_stride *= dl.shape[axis];
    need(row_axis + 1 < last || dl.shape[last] == 1 || dl.strides[last] == 1,
         "CLBlast needs the elements of a row side by side");
    if (last == 0 || dl.shape[row_axis] == 1) return;
    need(static_cast<std::size_t>(dl.strides[row_axis]) >= row_stride, "CLBlast takes no rows that overlap");
    row_stride = dl.strides[row_axis];
  }
  explicit Matrix(const lc_tensor& tensor) : Matrix(tensor, std::max(tensor.dl.ndim - 2, 0)) {}
};

/// c = alpha * op(a) * op(b) + beta * c
struct Product {
  std::size_t m, n, k;
  Transpose transpose_a = Transpose::kNo;
  Transpose transpose_b = Transpose::kNo;
};

/// What the layers share. `Real` is float or half.
template <class Real>
class BlastOperation : public Operation {
 protected:
  using DeviceMemory = std::shared_ptr<std::remove_pointer_t<cl_mem>>;

  BlastOperation(const lc_problem& problem, const char* routine)
      : queue_(static_cast<cl_command_queue>(problem.device->opencl_queue)),
        context_(static_cast<cl_context>(problem.device->opencl_context)) {
    implementation = routine;
    if (std::is_same_v<Real, half>) roundings = "f16_accumulator";
  }

  static Real number(float value) { return std::is_same_v<Real, half> ? FloatToHalf(value) : value; }

  DeviceMemory upload(std::vector<Real> values) const {
    cl_mem memory = clCreateBuffer(context_, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(Real),
                                   values.data(), nullptr);
    if (memory == nullptr) throw std::bad_alloc();
    return {memory, clReleaseMemObject};
  }

  /// BLAS has no broadcast, so this spreads the bias over an array like the output, each value `repeat` times in a row.
  DeviceMemory upload_spread_bias(const lc_problem& problem, std::size_t repeat) const {
    const lc_tensor* bias = lc_input(&problem, "bias");
    if (bias == nullptr) return nullptr;
    const auto* values = static_cast<const Real*>(lc_data(bias));
    std::vector<Real> spread(element_count(*problem.output));
    for (std::size_t i = 0; i < spread.size(); ++i) spread[i] = values[i / repeat % bias->dl.shape[0]];
    return upload(std::move(spread));
  }

  /// `rows` and `columns` are those of `from`.
  void copy(std::size_t rows, std::size_t columns, const Matrix& from, const Matrix& to,
            Transpose transpose = Transpose::kNo) {
    check_blast(clblast::Omatcopy(kRowMajor, transpose, rows, columns, number(1), from.buffer, from.offset,
                                  from.row_stride, to.buffer, to.offset, to.row_stride, &queue_));
  }

  /// Without a workspace, Gemm would allocate at every run.
  void reserve_workspace(const Product& product, const Matrix& a, const Matrix& b, const Matrix& c) {
    std::size_t bytes = 0;
    check_blast(clblast::GemmTempBufferSize<Real>(kRowMajor, product.transpose_a, product.transpose_b, product.m,
                                                  product.n, product.k, a.offset, a.row_stride, b.offset, b.row_stride,
                                                  c.offset, c.row_stride, &queue_, bytes));
    workspace_bytes = static_cast<int64_t>(bytes);
  }

  void multiply(const Product& product, float alpha, const Matrix& a, const Matrix& b, float beta, const Matrix& c,
                void* workspace) {
    check_blast(clblast::Gemm(kRowMajor, product.transpose_a, product.transpose_b, product.m, product.n, product.k,
                              number(alpha), a.buffer, a.offset, a.row_stride, b.buffer, b.offset, b.row_stride,
                              number(beta), c.buffer, c.offset, c.row_stride, &queue_, nullptr,
                              static_cast<cl_mem>(workspace)));
  }

  cl_command_queue queue_;

 private:
  cl_context context_;
};

}  // namespace layercheck::adapter
