#include "app/judge/data_draw.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "app/config/input_files.hpp"
#include "app/config/stored_bytes.hpp"
#include "core/tasks.hpp"
#include "datasets/block_fill.hpp"
#include "datasets/random.hpp"
#include "layers/copying.hpp"

namespace layercheck {
namespace {

/// The finite values seen so far, and zero.
class ValueRange {
 public:
  /// May be called from several threads.
  void add(std::span<const double> values) {
    double lowest = 0;
    double highest = 0;
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
    }
    const std::lock_guard lock(mutex_);
    lowest_ = std::min(lowest_, lowest);
    highest_ = std::max(highest_, highest);
  }

  Quantization covered_by(DType dtype, bool is_symmetric) const {
    const double reach = std::max(-lowest_, highest_);
    return is_symmetric ? quantization_covering(dtype, -reach, reach) : quantization_covering(dtype, lowest_, highest_);
  }

 private:
  std::mutex mutex_;
  double lowest_ = 0;
  double highest_ = 0;
};

/// An input's values in one round, made a chunk at a time.
class InputValues {
 public:
  InputValues(const DataDraw& draw, const Problem& problem, std::size_t index)
      : operand_(problem.operands[index]),
        value_(draw.item.graph.values[draw.value_of(index)]),
        source_(draw.item.source_of(value_)),
        seed_(draw.item.seed + static_cast<uint64_t>(draw.round) * 0x9e3779b97f4a7c15) {
    const auto* fill = std::get_if<Fill>(&source_);
    // Whole rows of what steers move, and a list that has one number for each of those rows keeps up with them.
    if (fill == nullptr || fill->kind == FillKind::ramp || fill->kind == FillKind::all_values)
      shift_ = draw.round * (operand_.steers && operand_.desc.rank() > 1 ? operand_.desc.shape.back() : 1);
    if (fill != nullptr && operand_.steers) source_ = problem.layer->generate(operand_, seed_);
    if (fill != nullptr && !operand_.steers) own_fill_ = problem.layer->own_fill(operand_, *fill, seed_);
    // Where a layer has no data of its own for a format, every stored number serves.
    if (fill != nullptr && !operand_.steers && fill->kind == FillKind::own && !own_fill_)
      source_ = Fill{FillKind::full_range};
    if (const auto* file = std::get_if<InputFile>(&source_)) {
      stored_ = load_stored_bytes(value_, file->path);
      if (!stored_) source_ = load_operand_values(draw.item.graph, value_, file->path);
    }
  }

  /// The tensor, if it does not come from numbers.
  std::optional<Tensor> as_bytes() const {
    const auto* fill = std::get_if<Fill>(&source_);
    if (fill != nullptr && fill->kind == FillKind::full_range && !own_fill_ && is_block_scaled(operand_.desc.dtype))
      return random_blocks(operand_.desc, seed_, value_.name);
    if (!stored_) return std::nullopt;
    Tensor tensor = Tensor::zeros(operand_.desc.logical());
    const std::span<const std::byte> given = stored_->bytes();
    const int64_t shift = shift_ * traits(operand_.desc.dtype).block_bytes;
    for (int64_t i = 0; i < std::ssize(tensor.bytes()); ++i) tensor.bytes()[i] = given[(i + shift) % std::ssize(given)];
    return tensor;
  }

  bool are_drawn() const { return std::holds_alternative<Fill>(source_); }
  /// Whether they are yet to be quantized.
  bool are_real() const {
    const auto* fill = std::get_if<Fill>(&source_);
    const DType dtype = operand_.desc.dtype;
    if (fill == nullptr) return is_fp8(dtype);
    return own_fill_ ? takes_quantization(dtype) : !gives_raw_values(*fill, dtype);
  }

  /// Calls `take(first, values)`, on several threads.
  void for_each_chunk(const std::function<void(int64_t, std::span<double>)>& take) const {
    constexpr int64_t kChunk = 4096;
    constexpr double kOperationsPerValue = 20;
    const int64_t elements = operand_.desc.elements();
    if (elements == 0) return;
    // A chunk never cuts a block, though a row may end within one.
    const int64_t row = is_block_scaled(operand_.desc.dtype) ? operand_.desc.shape.back() : elements;
    const int64_t per_row = ceil_div(row, kChunk);
    spread_tasks(elements / row * per_row, kOperationsPerValue * static_cast<double>(elements), [&](int64_t chunk) {
      const int64_t column = chunk % per_row * kChunk;
      const int64_t first = chunk / per_row * row + column;
      std::array<double, kChunk> room;
      const std::span<double> values(room.data(), std::min(kChunk, row - column));
      read(first, values);
      take(first, values);
    });
  }

 private:
  /// A chain's other batch sizes take as much given data as they need, going round.
  void read(int64_t first, std::span<double> values) const {
    const auto* given = std::get_if<std::vector<double>>(&source_);
    const int64_t period = given != nullptr ? std::ssize(*given) : operand_.desc.elements();
    for (int64_t from = (first + shift_) % period; !values.empty(); from = 0) {
      const std::span<double> part = values.first(std::min(std::ssize(values), period - from));
      if (given != nullptr) {
        std::copy_n(given->begin() + from, part.size(), part.begin());
      } else if (own_fill_) {
        for (int64_t i = 0; i < std::ssize(part); ++i) part[i] = own_fill_(from + i);
      } else {
        generate_fill(std::get<Fill>(source_), operand_.desc, operand_.fill_role, seed_, value_.name, from, part);
      }
      values = values.subspan(part.size());
    }
  }

  const Operand& operand_;
  const Operand& value_;
  InputSource source_;
  uint64_t seed_;
  int64_t shift_ = 0;
  std::function<double(int64_t)> own_fill_;
  std::optional<Tensor> stored_;
};

bool is_symmetric(const DataDraw& draw, std::size_t operand) {
  const auto found = draw.item.quant.find(draw.item.graph.values[draw.value_of(operand)].name);
  return found != draw.item.quant.end() && found->second.is_symmetric;
}

/// Elements that share a place take the value of the last of them.
void share_values(Tensor& tensor, TensorDesc view) {
  view.layout = Layout::nchw;
  Tensor stored = Tensor::zeros(std::move(view));
  copy_elements(tensor, stored);
  copy_elements(stored, tensor);
}

void apply_choice(const DataDraw& draw, std::size_t operand, TensorDesc& desc) {
  const std::string& name = draw.item.graph.values[draw.value_of(operand)].name;
  const auto found = draw.item.quant.find(name);
  if (found == draw.item.quant.end()) return;
  const QuantChoice& choice = found->second;
  if (!choice.scales.empty()) desc.quant.scales = choice.scales;
  desc.quant.zero_point =
      choice.zero_point.value_or(choice.is_symmetric ? middle_of(desc.dtype) : desc.quant.zero_point);
  if (!choice.per_channel) return;
  const RandomStream random(draw.item.seed, name + ".scale");
  const double typical = desc.quant.scale();
  desc.quant.scales.clear();
  const Problem& problem = draw.item.graph.nodes[draw.node].problem;
  const int64_t channels = channel_count(problem, problem.operands[operand]);
  for (int64_t channel = 0; channel < std::max<int64_t>(channels, 1); ++channel) {
    desc.quant.scales.push_back(static_cast<float>(typical * random.uniform(channel, 0.5, 1.5)));
  }
}

void settle_input(const DataDraw& draw, Problem& problem, std::size_t index, const InputValues& values) {
  Operand& operand = problem.operands[index];
  const bool is_integer_bias = operand.quant_rule == QuantRule::bias && operand.desc.dtype == DType::s32;
  if (!(takes_quantization(operand.desc.dtype) || is_integer_bias) || operand.quant_rule == QuantRule::fixed) return;
  Quantization& quant = operand.desc.quant;
  if (is_integer_bias) {
    quant.scales = problem.input(1).quant.scales;
    for (float& scale : quant.scales) scale *= problem.input(0).quant.scale();
    return;
  }
  if (values.are_real() && !is_fp8(operand.desc.dtype)) {
    ValueRange range;
    values.for_each_chunk([&](int64_t /*first*/, std::span<double> chunk) { range.add(chunk); });
    quant = range.covered_by(operand.desc.dtype, is_symmetric(draw, index));
  }
  apply_choice(draw, index, operand.desc);
}

Tensor quantized(const InputValues& values, const Operand& operand, bool is_symmetric) {
  const TensorDesc& desc = operand.desc;
  Tensor tensor = Tensor::zeros(desc.logical());
  const Quantization& quant = desc.quant;
  const bool are_real = values.are_real();
  const bool is_integer = !is_float(desc.dtype);
  const bool spares_lowest = values.are_drawn() && is_symmetric && is_integer;
  const double lowest = traits(desc.dtype).lowest;
  values.for_each_chunk([&](int64_t first, std::span<double> chunk) {
    for (int64_t i = 0; are_real && i < std::ssize(chunk); ++i) {
      chunk[i] /= scale_at(operand, first + i);
      if (is_integer) chunk[i] = std::nearbyint(chunk[i]) + quant.zero_point;
    }
    for (std::size_t i = 0; spares_lowest && i < chunk.size(); ++i) chunk[i] = std::max(chunk[i], lowest + 1);
    tensor.write_raw(first, chunk);
  });
  return tensor;
}

}  // namespace

Tensor DataDraw::input(Problem& problem, std::size_t index) const {
  const InputValues values(*this, problem, index);
  if (round == 0) settle_input(*this, problem, index, values);

  std::optional<Tensor> stored = values.as_bytes();
  Tensor tensor = stored ? std::move(*stored) : quantized(values, problem.operands[index], is_symmetric(*this, index));
  if (problem.input(index).may_overlap()) share_values(tensor, problem.input(index));
  return tensor;
}

void DataDraw::settle_outputs(Oracle& oracle) const {
  const Problem& problem = oracle.problem();
  for (std::size_t output = 0; output < problem.outputs().size(); ++output) {
    const QuantRule rule = problem.outputs()[output].quant_rule;
    TensorDesc desc = problem.output(output);
    if (!takes_quantization(desc.dtype)) continue;
    if (rule == QuantRule::as_input) desc.quant = problem.input().quant.moved(problem.input().dtype, desc.dtype);
    if (rule == QuantRule::calibrated && !is_fp8(desc.dtype)) {
      ValueRange range;
      oracle.for_each_block([&](std::size_t index) { range.add(oracle.block(index)->outputs[output].values()); });
      desc.quant = range.covered_by(desc.dtype, is_symmetric(*this, problem.input_count() + output));
    }
    apply_choice(*this, problem.input_count() + output, desc);
    oracle.set_quantization(output, desc.quant);
  }
}

bool DataDraw::gives_random_signs() const {
  const Problem& problem = item.graph.nodes[node].problem;
  for (std::size_t i = 0; i < problem.input_count(); ++i) {
    if (is_handed_on(i) || problem.input(i).may_overlap() || problem.operands[i].fill_role.factor == 0) continue;
    const Operand& value = item.graph.values[value_of(i)];
    const auto given = item.inputs.find(value.name);
    if (given != item.inputs.end() && !std::holds_alternative<Fill>(given->second)) continue;
    // One side is enough, whatever the other holds.
    if (has_random_signs(std::get<Fill>(item.source_of(value)))) return true;
  }
  return false;
}

}  // namespace layercheck
