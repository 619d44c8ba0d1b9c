#include "datasets/fill.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/error.hpp"
#include "datasets/random.hpp"

namespace layercheck {
namespace {

const FillInfo& fill_info(FillKind kind) {
  return fill_catalogue()[static_cast<std::size_t>(kind)];
}

std::size_t fill_argument_count(FillKind kind) {
  const std::string_view arguments = fill_info(kind).arguments;
  return std::count(arguments.begin(), arguments.end(), ':');
}

/// ln(n) to within 0.06, without the math library, whose last bits differ between machines.
double rough_log(int64_t n) {
  int exponent = 0;
  const double mantissa = std::frexp(static_cast<double>(n), &exponent);
  return (exponent - 2 + 2 * mantissa) * 0.6931471805599453;
}

/// The values of one fill for one operand, by logical index.
class FillSource {
 public:
  FillSource(const Fill& fill, const TensorDesc& desc, const FillRole& role, const RandomStream& random)
      : fill_(fill),
        // What is to be quantized in blocks is drawn as for f16.
        dtype_(is_block_scaled(desc.dtype) ? DType::f16 : desc.dtype),
        role_(role),
        random_(random),
        rows_(split_at(desc.shape, role.axis < 0 ? desc.rank() - 1 : role.axis)) {}

  double operator()(int64_t i) const {
    switch (fill_.kind) {
      case FillKind::random_sign:
        return random_.sign(i) * random_.uniform(i, 0.5, 1) * (is_fp8(dtype_) ? fp8_factor(i) : 1);
      case FillKind::uniform:
        return random_.uniform(i, fill_.a, fill_.b);
      case FillKind::normal:
        return fill_.a + fill_.b * standard_normal(i);
      case FillKind::constant:
        return fill_.a;
      case FillKind::ramp:
        return static_cast<double>(i);
      case FillKind::full_range:
        return any_stored_value(i);
      case FillKind::all_values:
        return from_bits(dtype_ == DType::f32 ? i * 0x10001 : i);
      case FillKind::exact:
        return small_integer(i);
      case FillKind::wide_exact:
        return wide_exact(i, 1);
      case FillKind::wide_exact_swapped:
        return wide_exact(i, 2);
      case FillKind::heavy_last:
        return random_.uniform(i, -1, 1) + (position(i) == rows_.length - 1 ? rough_log(rows_.length) : 0);
      case FillKind::far_negative:
        return random_.uniform(i, -1, 1) - 30;
      case FillKind::far_positive:
        return random_.uniform(i, -1, 1) + 1000;
      case FillKind::masked:
        return position(i) < rows_.length - 2 ? -HUGE_VAL : random_.uniform(i, -1, 1);
      case FillKind::sparse:
        return sparse(i);
      case FillKind::striped_exact:
        return is_on_stripe(i) ? small_integer(i) : 0;
      case FillKind::scaled_rows:
        return scaled_rows(i);
      case FillKind::lowest:
        return traits(dtype_).lowest;
      case FillKind::highest:
        return traits(dtype_).highest;
      case FillKind::extremes:
        return extreme(i, false);
      case FillKind::specials:
        return is_sprinkled(i) ? extreme(i, true) : is_float(dtype_) ? random_.uniform(i, -1, 1) : any_stored_value(i);
      case FillKind::sprinkled:
        return is_sprinkled(i) ? fill_.a : random_.uniform(i, -1, 1);
      case FillKind::heavy_first:
        return random_.uniform(i, -1, 1) + (position(i) == 0 ? rough_log(rows_.length) : 0);
      case FillKind::boxes:
      case FillKind::own:
        break;
    }
    throw std::logic_error("the layer generates this fill");
  }

  /// `full_range` for many elements at once, which is several times as fast.
  void any_stored_values(int64_t first, std::span<double> values) const {
    constexpr int64_t kChunk = 512;
    const int64_t size = size_of(dtype_);
    std::array<std::byte, (kChunk + 1) * sizeof(uint64_t)> bytes;
    for (int64_t done = 0; done < std::ssize(values); done += kChunk) {
      const std::span<double> part = values.subspan(done, std::min(kChunk, std::ssize(values) - done));
      for (int64_t i = 0; i < std::ssize(part); ++i) {
        const uint64_t bits = random_.bits(first + done + i);
        std::memcpy(&bytes[i * size], &bits, sizeof bits);  // The next one overwrites the excess.
      }
      traits(dtype_).codec.decode(bytes.data(), part);
    }
    if (is_float(dtype_))
      std::ranges::replace_if(
          values, [](double value) { return !std::isfinite(value); }, 0.0);
  }

 private:
  int64_t position(int64_t i) const { return i / rows_.inner % rows_.length; }
  double small_integer(int64_t i) const { return random_.sign(i) * static_cast<double>(random_.integer(i, 1, 2)); }

  /// The sum of twelve uniform draws needs no math library.
  double standard_normal(int64_t i) const {
    double sum = -6;
    for (int draw = 0; draw < 12; ++draw) sum += random_.unit(12 * i + draw);
    return sum;
  }

  double from_bits(uint64_t bits) const {
    return load_raw(dtype_, std::bit_cast<std::array<std::byte, 8>>(bits).data());
  }

  double any_stored_value(int64_t i) const {
    // An int32 bias stays about as large as the 8-bit sum that it joins; more would drown that sum.
    if (dtype_ == DType::s32) return random_.sign(i) * random_.uniform(i, 1500, 3000) * std::sqrt(role_.terms);
    const double value = from_bits(random_.bits(i));
    return std::isfinite(value) ? value : 0;
  }

  /// One factor has more bits than TF32 or a half keeps; the other is so sparse that f32 sums stay exact.
  double wide_exact(int64_t i, int wide_factor) const {
    constexpr int64_t kNonZerosPerSum = 32;
    if (role_.factor == 0) return small_integer(i);
    if (role_.factor != wide_factor) return random_.integer(i, 1, role_.terms) <= kNonZerosPerSum ? random_.sign(i) : 0;
    const int bits = is_float(dtype_) ? std::min(13, traits(dtype_).fraction_bits + 1) : 7;
    return random_.sign(i) *
           static_cast<double>(random_.integer(i, int64_t{1} << (bits - 1), (int64_t{1} << bits) - 1) | 1);
  }

  int64_t term_of(int64_t i) const { return i / role_.term_stride % role_.terms; }
  bool is_end(int64_t term) const { return term == 0 || term == role_.terms - 1; }

  /// fp8 has so few bits that terms of one size add up exactly in a short accumulator. So a quarter of them are
  /// smaller, down to the subnormals of e4m3.
  double fp8_factor(int64_t i) const {
    if (role_.factor != 2 || is_end(term_of(i))) return 1;
    return std::ldexp(1.0, static_cast<int>(std::min<int64_t>(random_.integer(INT64_MAX - i, -7, 20), 0)));
  }

  /// Neighbouring sums take turns, so that together they hold every term.
  bool is_on_stripe(int64_t i) const {
    constexpr int64_t kNonZerosPerSum = 256;
    const int64_t sum = i / (role_.term_stride * role_.terms) + i % role_.term_stride;
    return role_.factor != 2 || is_end(term_of(i)) || (term_of(i) - sum) % ceil_div(role_.terms, kNonZerosPerSum) == 0;
  }

  /// Positive sums near 1 keep clear of the flat parts of every activation.
  double sparse(int64_t i) const {
    constexpr int64_t kNonZerosPerSum = 8;
    const double value = random_.uniform(i, 0.5, 1);
    if (role_.factor != 2) return role_.factor == 0 ? value / 2 : value;
    const bool counts = is_end(term_of(i)) || random_.integer(INT64_MAX - i, 1, role_.terms) <= kNonZerosPerSum - 2;
    return counts ? value / kNonZerosPerSum : 0;
  }

  /// A row runs from the reduced axis to the last, and its mean is not zero. Its last square is 2% of their sum, and
  /// more in rows so long that rounding could lose as much.
  double scaled_rows(int64_t i) const {
    constexpr double kLargest = 16384;  // Two of them still add up in f16.
    const int64_t length = rows_.length * rows_.inner;
    const double size = std::array{fill_.a, 1.0, 512.0}[i / length % 3];
    if (i % length < length - 1)
      return (random_.integer(INT64_MAX - i, 1, 4) == 1 ? -size : size) * random_.uniform(i, 0.25, 1);
    const double weight = std::max({1.0, std::sqrt(length) / 10, static_cast<double>(length) / 4096});
    return std::min(kLargest, size * weight) * random_.uniform(i, 0.75, 1);
  }

  /// Integers favour the lowest, whose square is the one product that can overflow.
  double extreme(int64_t i, bool non_finite_too) const {
    const DTypeTraits& type = traits(dtype_);
    if (!is_float(dtype_)) return random_.integer(i, 1, 8) <= 5 ? type.lowest : type.highest;
    const double least = least_normal(dtype_);
    const std::array sizes{type.highest, least,      std::ldexp(least, -type.fraction_bits), 0.0, 1.0,
                           HUGE_VAL,     double{NAN}};
    const double size = sizes[random_.integer(i, 0, non_finite_too ? 6 : 4)];
    return std::isnan(size) ? size : random_.sign(i) * size;
  }

  /// So few that many a sum or row stays ordinary, and so many that even a tiny tensor has some.
  bool is_sprinkled(int64_t i) const {
    const int64_t coupled = role_.factor != 0 ? role_.terms : role_.axis >= 0 ? rows_.length : 3;
    const int64_t elements = rows_.outer * rows_.length * rows_.inner;
    return random_.integer(INT64_MAX - i, 1, std::min(2 * coupled, std::max<int64_t>(elements / 3, 2))) == 1;
  }

  Fill fill_;
  DType dtype_;
  FillRole role_;
  RandomStream random_;
  AxisSplit rows_;
};

}  // namespace

const std::vector<FillInfo>& fill_catalogue() {
  static const std::vector<FillInfo> catalogue{
      {"random_sign", "", "a random sign times U(0.5, 1): no term of a sum is small enough to drop unseen"},
      {"uniform", ":low:high", "uniform in [low, high)"},
      {"normal", ":mean:deviation", "close to normal, within 6 deviations"},
      {"constant", ":value", "one value"},
      {"ramp", "", "0, 1, 2, ... in logical order"},
      {"full_range", "", "any finite stored value, each equally likely; in blocks, any codes under moderate scales"},
      {"all_values", "", "every bit pattern of an 8- or 16-bit type in turn; for f32, 65,536 across its range"},
      {"exact", "", "-2, -1, 1 or 2: sums are exact, so they are compared bit for bit"},
      {"wide_exact", "", "odd 13-bit integers times sparse +-1: exact sums that expose narrowed inputs"},
      {"wide_exact_swapped", "", "wide_exact with the two factors swapped"},
      {"heavy_last", "", "U(-1, 1), plus ln(n) on each row's last element: a softmax must count its tail"},
      {"far_negative", "", "U(-1, 1) - 30: a softmax must not count zero padding"},
      {"far_positive", "", "U(-1, 1) + 1000: a softmax must subtract the maximum"},
      {"masked", "", "-inf in all but each row's last two elements"},
      {"boxes", "", "rois only: boxes that reach and cross every border"},
      {"sparse", "", "positive, with about 8 terms of each sum not zero, the first and last among them"},
      {"striped_exact", "", "exact, with 256 terms of each sum not zero: deep sums stay exact in f16"},
      {"lowest", "", "the lowest finite stored value, such as -128"},
      {"highest", "", "the highest finite stored value"},
      {"extremes", "",
       "the two ends of an integer type; of a float type the largest, the smallest, 0 and 1, with either sign"},
      {"specials", "", "ordinary values with a few extremes among them, and NaN and infinities"},
      {"sprinkled", ":value", "U(-1, 1) with that value here and there"},
      {"scaled_rows", ":first",
       "mostly positive rows of sizes first, 1 and 512 in turn, each with a heavy last element"},
      {"heavy_first", "", "heavy_last at the other end of each row"},
      {"own", "", "the layer's own data for each operand, as without a fill"},
  };
  return catalogue;
}

const Words& fill_names() {
  static const Words names = [] {
    Words result;
    for (const FillInfo& info : fill_catalogue()) result.emplace_back(info.name);
    return result;
  }();
  return names;
}

Fill parse_fill(std::string_view text) {
  const Words parts = split(text, ':');
  Fill fill{static_cast<FillKind>(find_word("fill", parts.front(), fill_names()))};
  const FillInfo& info = fill_info(fill.kind);
  if (parts.size() != fill_argument_count(fill.kind) + 1) {
    throw InputError(R"("{}" has {} argument(s); write {}{})", text, parts.size() - 1, info.name, info.arguments);
  }
  if (parts.size() > 1) fill.a = parse_number(parts[1]);
  if (parts.size() > 2) fill.b = parse_number(parts[2]);
  if (fill.kind != FillKind::constant && fill.kind != FillKind::sprinkled && !std::isfinite(fill.b - fill.a))
    throw InputError(R"(the arguments of "{}" must be finite)", text);
  if (fill.kind == FillKind::uniform && fill.a > fill.b)
    throw InputError(R"(the low end of "{}" is above its high end)", text);
  return fill;
}

std::string to_string(const Fill& fill) {
  std::string text(fill_info(fill.kind).name);
  if (fill_argument_count(fill.kind) > 0) text += fmt::format(":{}", fill.a);
  if (fill_argument_count(fill.kind) > 1) text += fmt::format(":{}", fill.b);
  return text;
}

bool has_random_signs(const Fill& fill) {
  if (fill.kind == FillKind::uniform) return fill.a == -fill.b && fill.b != 0;
  if (fill.kind == FillKind::normal) return fill.a == 0 && fill.b != 0;
  return fill.kind == FillKind::random_sign || fill.kind == FillKind::exact;
}

bool gives_raw_values(const Fill& fill, DType dtype) {
  using enum FillKind;
  constexpr std::array kRaw{full_range, all_values, lowest, highest, extremes, specials};
  return !(takes_quantization(dtype) || dtype == DType::s32) || std::ranges::count(kRaw, fill.kind) > 0;
}

std::vector<double> generate_fill(const Fill& fill, const TensorDesc& desc, const FillRole& role, uint64_t seed,
                                  std::string_view operand) {
  std::vector<double> values(desc.elements());
  generate_fill(fill, desc, role, seed, operand, 0, values);
  return values;
}

void generate_fill(const Fill& fill, const TensorDesc& desc, const FillRole& role, uint64_t seed,
                   std::string_view operand, int64_t first, std::span<double> values) {
  const FillSource source(fill, desc, role, RandomStream(seed, operand));
  if (fill.kind == FillKind::full_range && desc.dtype != DType::s32) return source.any_stored_values(first, values);
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = source(first + i);
}

}  // namespace layercheck
