#include "backends/adapters/clblast/blast_operation.hpp"

namespace layercheck::adapter {
namespace {

std::size_t size_field(const lc_problem& problem, const char* field, int index = 0) {
  return static_cast<std::size_t>(integer(problem, field, index));
}

void need_no_activation(const lc_problem& problem) {
  need(word(problem, "activation") == "identity", "CLBlast has no activations");
}

void need_matrices(std::initializer_list<const lc_tensor*> tensors) {
  for (const lc_tensor* tensor : tensors) {
    if (tensor != nullptr) static_cast<void>(Matrix(*tensor));
  }
}

template <class Real>
class BlastGemm final : public BlastOperation<Real> {
 public:
  explicit BlastGemm(const lc_problem& problem)
      : BlastOperation<Real>(problem, integer(problem, "batch") == 1 ? "Gemm" : "GemmStridedBatched"),
        product_{size_field(problem, "m"), size_field(problem, "n"), size_field(problem, "k"),
                 integer(problem, "transpose_a") != 0 ? Transpose::kYes : Transpose::kNo,
                 integer(problem, "transpose_b") != 0 ? Transpose::kYes : Transpose::kNo},
        batch_(size_field(problem, "batch")),
        alpha_(real(problem, "alpha")),
        beta_(real(problem, "beta")) {
    need_matrices({problem.inputs[0], problem.inputs[1], lc_input(&problem, "c"), problem.output});
  }

  void prepare(const lc_problem& problem) override {
    if (batch_ > 1) return;
    this->reserve_workspace(product_, Matrix(*problem.inputs[0]), Matrix(*problem.inputs[1]), Matrix(*problem.output));
  }

  void run(const lc_problem& problem, void* workspace) override {
    const Matrix a(*problem.inputs[0]);
    const Matrix b(*problem.inputs[1]);
    const Matrix dst(*problem.output);
    if (beta_ != 0) copy_batch(Matrix(*problem.inputs[2]), dst);
    if (batch_ == 1) return this->multiply(product_, alpha_, a, b, beta_, dst, workspace);
    check_blast(clblast::GemmStridedBatched(
        kRowMajor, product_.transpose_a, product_.transpose_b, product_.m, product_.n, product_.k, this->number(alpha_),
        a.buffer, a.offset, a.row_stride, a.batch_stride, b.buffer, b.offset, b.row_stride, b.batch_stride,
        this->number(beta_), dst.buffer, dst.offset, dst.row_stride, dst.batch_stride, batch_, &this->queue_));
  }

 private:
  void copy_batch(Matrix from, Matrix to) {
    const auto is_one_matrix = [&](const Matrix& batch) { return batch.batch_stride == product_.m * batch.row_stride; };
    if (is_one_matrix(from) && is_one_matrix(to)) return this->copy(batch_ * product_.m, product_.n, from, to);
    for (std::size_t i = 0; i < batch_; ++i, from.offset += from.batch_stride, to.offset += to.batch_stride) {
      this->copy(product_.m, product_.n, from, to);
    }
  }

  Product product_;
  std::size_t batch_;
  float alpha_;
  float beta_;
};

template <class Real>
class BlastFullyConnected final : public BlastOperation<Real> {
 public:
  explicit BlastFullyConnected(const lc_problem& problem) : BlastOperation<Real>(problem, "Gemm") {
    need_no_activation(problem);
    const lc_tensor& src = *problem.inputs[0];
    need(problem.output->dl.ndim <= 2, "Gemm's output is a matrix");
    need(src.dl.ndim <= 2 || !is_padded(problem, src), "a padded image is not a matrix");
    need_matrices({src.dl.ndim <= 2 ? &src : nullptr, problem.output});
    const Extents weights = shape_of(*problem.inputs[1]);
    product_.n = weights[0];
    product_.k = weights[1];
    product_.m = element_count(src) / weights[1];
    if (product_.m == 1) this->implementation = "Gemv";
  }

  void prepare(const lc_problem& problem) override {
    weights_ = this->upload(transposed_weights(problem));
    bias_ = this->upload_spread_bias(problem, 1);
    if (product_.m == 1) return;
    this->reserve_workspace(product_, Matrix(*problem.inputs[0], 0), {nullptr, product_.n}, Matrix(*problem.output));
  }

  void run(const lc_problem& problem, void* workspace) override {
    const Matrix src(*problem.inputs[0], 0);
    const Matrix dst(*problem.output);
    const float beta = bias_ ? 1 : 0;
    if (bias_) this->copy(product_.m, product_.n, {bias_.get(), product_.n}, dst);
    if (product_.m > 1) return this->multiply(product_, 1, src, {weights_.get(), product_.n}, beta, dst, workspace);
    check_blast(clblast::Gemv(kRowMajor, Transpose::kYes, product_.k, product_.n, this->number(1), weights_.get(), 0,
                              product_.n, src.buffer, src.offset, 1, this->number(beta), dst.buffer, dst.offset, 1,
                              &this->queue_));
  }

 private:
  /// [in, out], which Gemm reads without transposing, with the rows in the order that the input has in memory.
  std::vector<Real> transposed_weights(const lc_problem& problem) const {
    const auto* weights = static_cast<const Real*>(lc_data(problem.inputs[1]));
    const std::size_t channels = is_channels_last(problem) ? problem.inputs[0]->dl.shape[1] : 1;
    const std::size_t pixels = product_.k / channels;
    std::vector<Real> packed(product_.k * product_.n);
    for (std::size_t in = 0; in < product_.k; ++in) {
      const std::size_t row = in % pixels * channels + in / pixels;
      for (std::size_t out = 0; out < product_.n; ++out)
        packed[row * product_.n + out] = weights[out * product_.k + in];
    }
    return packed;
  }

  Product product_{};
  typename BlastOperation<Real>::DeviceMemory weights_;
  typename BlastOperation<Real>::DeviceMemory bias_;
};

template <class Real>
class BlastConvolution final : public BlastOperation<Real> {
 public:
  explicit BlastConvolution(const lc_problem& problem) : BlastOperation<Real>(problem, "Convgemm") {
    need_no_activation(problem);
    need(!forces_winograd(problem), "CLBlast has no Winograd convolution");
    need(integer(problem, "groups") == 1, "Convgemm has no groups");
    for (lc_tensor image : {*problem.inputs[0], *problem.output}) {
      image.dl.byte_offset = 0;
      need(lc_is_dense(&image) != 0, "Convgemm needs dense NCHW images");
    }
    const int64_t* pad = lc_field(&problem, "pad")->ints;
    need(pad[0] == pad[2] && pad[1] == pad[3], "Convgemm pads opposite sides alike");
  }

  void prepare(const lc_problem& problem) override {
    bias_ = this->upload_spread_bias(problem, problem.output->dl.shape[2] * problem.output->dl.shape[3]);
  }

  void run(const lc_problem& problem, void* /*workspace*/) override {
    const auto size = [&](const char* field, int index) { return size_field(problem, field, index); };
    const auto buffer = [](const lc_tensor* tensor) { return static_cast<cl_mem>(tensor->dl.data); };
    check_blast(clblast::Convgemm<Real>(
        clblast::KernelMode::kCrossCorrelation, size("shape", 1), size("shape", 2), size("shape", 3), size("kernel", 0),
        size("kernel", 1), size("pad", 0), size("pad", 1), size("stride", 0), size("stride", 1), size("dilation", 0),
        size("dilation", 1), size("out_channels", 0), size("shape", 0), buffer(problem.inputs[0]),
        offset_of(*problem.inputs[0]), buffer(problem.inputs[1]), offset_of(*problem.inputs[1]), buffer(problem.output),
        offset_of(*problem.output), &this->queue_));
    if (!bias_) return;
    check_blast(clblast::Axpy(element_count(*problem.output), this->number(1), bias_.get(), 0, 1,
                              buffer(problem.output), offset_of(*problem.output), 1, &this->queue_));
  }

 private:
  typename BlastOperation<Real>::DeviceMemory bias_;
};

template <class Real>
class BlastPermute final : public BlastOperation<Real> {
 public:
  explicit BlastPermute(const lc_problem& problem) : BlastOperation<Real>(problem, "Omatcopy") {
    need(problem.output->dl.ndim == 2, "Omatcopy permutes only matrices");
    need_matrices({problem.inputs[0], problem.output});
    this->roundings.clear();
  }

  void prepare(const lc_problem& /*problem*/) override {}

  void run(const lc_problem& problem, void* /*workspace*/) override {
    this->copy(size_field(problem, "shape", 0), size_field(problem, "shape", 1), Matrix(*problem.inputs[0]),
               Matrix(*problem.output), integer(problem, "order") == 0 ? Transpose::kNo : Transpose::kYes);
  }
};

template <class Real>
std::unique_ptr<Operation> plan_blast(const lc_problem& problem) {
  const std::string_view layer = problem.layer;
  if (layer == "gemm") return std::make_unique<BlastGemm<Real>>(problem);
  if (layer == "fully_connected") return std::make_unique<BlastFullyConnected<Real>>(problem);
  if (layer == "convolution") return std::make_unique<BlastConvolution<Real>>(problem);
  need(layer == "permute", "CLBlast lacks this layer");
  return std::make_unique<BlastPermute<Real>>(problem);
}

bool has_half_arithmetic(cl_device_id device) {
  std::size_t size = 0;
  clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, nullptr, &size);
  std::string extensions(size, ' ');
  clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, size, extensions.data(), nullptr);
  return extensions.find("cl_khr_fp16") != std::string::npos;
}

}  // namespace

std::unique_ptr<Operation> plan(const lc_problem& problem) {
  need(!mixes_formats(problem), "CLBlast needs all operands in one format");
  need(!has_empty_operand(problem), "CLBlast takes no empty matrices");
  const std::string_view dtype = problem.dtype;
  if (dtype == "f32") return plan_blast<float>(problem);
  need(dtype == "f16", "CLBlast has only f32 and f16");
  need(has_half_arithmetic(static_cast<cl_device_id>(problem.device->opencl_device)),
       "CLBlast needs cl_khr_fp16 for f16");
  return plan_blast<half>(problem);
}

}  // namespace layercheck::adapter

const lc_plugin* layercheck_plugin() {
  static const std::string version = "CLBlast " + std::to_string(CLBLAST_VERSION_MAJOR) + "." +
                                     std::to_string(CLBLAST_VERSION_MINOR) + "." +
                                     std::to_string(CLBLAST_VERSION_PATCH);
  static const lc_plugin plugin = layercheck::adapter::make_plugin("clblast", version.c_str(), kDLOpenCL);
  return &plugin;
}
