#include "core/dtype.hpp"

#include <cstring>

#include "core/block_formats.hpp"
#include "core/error.hpp"

namespace layercheck {
namespace {

template <class From, class To>
To cast_number(From value) {
  return static_cast<To>(value);
}

/// For a format whose element is one `Stored`. `kEncode` gets values that are already rounded to the format.
template <DType kType, class Stored, auto kDecode, auto kEncode>
struct Elements {
  static double load(const std::byte* element) {
    Stored stored;
    std::memcpy(&stored, element, sizeof stored);
    return kDecode(stored);
  }

  static void store_rounded(std::byte* element, double value) {
    const Stored stored = kEncode(value);
    std::memcpy(element, &stored, sizeof stored);
  }

  static void store(std::byte* element, double value) { store_rounded(element, round_to(kType, value)); }

  static void decode(const std::byte* elements, std::span<double> values) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = load(elements + i * sizeof(Stored));
  }

  /// Takes the row at run time: with constant limits GCC turns the clamps into branches, and the loop stays scalar.
  static void encode(const DTypeTraits& type, std::byte* elements, std::span<const double> values) {
    const DTypeTraits unaliased = type;
    for (std::size_t i = 0; i < values.size(); ++i) {
      store_rounded(elements + i * sizeof(Stored), round_to(unaliased, values[i]));
    }
  }
};

template <DType kType, class Stored, auto kDecode = cast_number<Stored, double>,
          auto kEncode = cast_number<double, Stored>, class Functions = Elements<kType, Stored, kDecode, kEncode>>
constexpr Codec kElementCodec{Functions::decode, Functions::encode, Functions::load, Functions::store};

double decode_f16(uint16_t bits) {
  const uint64_t magnitude = bits & 0x7fffU;
  double value = std::bit_cast<double>((magnitude << 42) + (uint64_t{1023 - 15} << 52));
  if (magnitude < 0x400) value = static_cast<double>(magnitude) * 0x1p-24;
  if (magnitude >= 0x7c00) value = magnitude == 0x7c00 ? INFINITY : NAN;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(value) | uint64_t{bits & 0x8000U} << 48);
}

uint16_t encode_f16(double value) {
  const double size = std::abs(value);
  uint64_t magnitude = (std::bit_cast<uint64_t>(size) - (uint64_t{1023 - 15} << 52)) >> 42;
  if (size < 0x1p-14) magnitude = static_cast<uint64_t>(size * 0x1p24);
  if (!std::isfinite(size)) magnitude = std::isnan(size) ? 0x7e00 : 0x7c00;
  return static_cast<uint16_t>(magnitude | (std::signbit(value) ? 0x8000U : 0U));
}

double decode_bf16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

uint16_t encode_bf16(double value) {
  return static_cast<uint16_t>(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16);
}

/// Both fp8 formats are f16 cut short, e4m3 after a division by 256.
double decode_e4m3(uint8_t bits) {
  if ((bits & 0x7f) == 0x7f) return bits == 0x7f ? NAN : -NAN;
  return 256 * decode_f16((bits & 0x80) << 8 | (bits & 0x7f) << 7);
}

uint8_t encode_e4m3(double value) {
  const uint16_t half = encode_f16(value / 256);
  return (half >> 8 & 0x80) | (std::isnan(value) ? 0x7f : half >> 7 & 0x7f);
}

double decode_e5m2(uint8_t bits) {
  return decode_f16(bits << 8);
}

uint8_t encode_e5m2(double value) {
  return encode_f16(value) >> 8;
}

template <class Block>
constexpr DTypeTraits block_type(DType dtype, std::string_view name, std::optional<DType> scale_type) {
  constexpr auto decode = [](const std::byte* blocks, std::span<double> values) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = Block::value(blocks + i / Block::kValues * sizeof(Block), i % Block::kValues);
  };
  constexpr auto encode = [](const DTypeTraits& /*type*/, std::byte* blocks, std::span<const double> values) {
    for (std::size_t first = 0; first < values.size(); first += Block::kValues)
      Block::encode(blocks + first / Block::kValues * sizeof(Block), values.subspan(first, Block::kValues));
  };
  return {.dtype = dtype,
          .name = name,
          .is_case_type = false,
          .kind = DTypeKind::block_scaled,
          .bits = Block::kBits,
          .block_values = Block::kValues,
          .block_bytes = sizeof(Block),
          .scale_type = scale_type,
          .lowest = -kLargestBlockValue,
          .highest = kLargestBlockValue,
          .codec = {decode, encode, nullptr, nullptr, Block::value, Block::tame}};
}

Words aliases_of(const DTypeTraits& type) {
  return type.aliases.empty() ? Words{} : split(type.aliases, ' ');
}

DType parse_among(std::string_view kind, std::string_view text, const Words& names) {
  const std::string typed = lowercase(text);
  for (const DTypeTraits& type : std::span(kDTypes).first(names.size())) {
    if (std::ranges::count(aliases_of(type), typed) > 0) return type.dtype;
  }
  return static_cast<DType>(find_word(kind, text, names));
}

}  // namespace

// clang-format off
constexpr std::array<DTypeTraits, kDTypeCount> kDTypes{{
    {.dtype = DType::f32, .name = "f32", .aliases = "fp32 float32 float", .kind = DTypeKind::floating, .bits = 32,
     .overflow = Overflow::infinity, .lowest = -0x1.fffffep127, .highest = 0x1.fffffep127, .fraction_bits = 23,
     .min_exponent = -126, .codec = kElementCodec<DType::f32, float>},
    {.dtype = DType::f16, .name = "f16", .aliases = "fp16 float16 half", .kind = DTypeKind::floating, .bits = 16,
     .overflow = Overflow::infinity, .lowest = -65504, .highest = 65504, .fraction_bits = 10, .min_exponent = -14,
     .codec = kElementCodec<DType::f16, uint16_t, decode_f16, encode_f16>},
    {.dtype = DType::bf16, .name = "bf16", .aliases = "bfloat16", .kind = DTypeKind::floating, .bits = 16,
     .overflow = Overflow::infinity, .lowest = -0x1.fep127, .highest = 0x1.fep127, .fraction_bits = 7,
     .min_exponent = -126, .codec = kElementCodec<DType::bf16, uint16_t, decode_bf16, encode_bf16>},
    {.dtype = DType::qasymm8, .name = "qasymm8", .aliases = "u8 uint8 quint8", .kind = DTypeKind::asymmetric, .bits = 8,
     .lowest = 0, .highest = 255, .codec = kElementCodec<DType::qasymm8, uint8_t>},
    {.dtype = DType::qasymm8_signed, .name = "qasymm8_signed", .aliases = "s8 int8 qint8",
     .kind = DTypeKind::asymmetric, .bits = 8, .lowest = -128, .highest = 127,
     .codec = kElementCodec<DType::qasymm8_signed, int8_t>},
    {.dtype = DType::qs8, .name = "qs8", .kind = DTypeKind::fixed_point, .bits = 8,
     .lowest = -128, .highest = 127, .codec = kElementCodec<DType::qs8, int8_t>},
    {.dtype = DType::qs16, .name = "qs16", .kind = DTypeKind::fixed_point, .bits = 16,
     .lowest = -32768, .highest = 32767, .codec = kElementCodec<DType::qs16, int16_t>},
    {.dtype = DType::s32, .name = "s32", .is_case_type = false, .kind = DTypeKind::integer, .bits = 32,
     .lowest = -0x1p31, .highest = 0x1p31 - 1, .codec = kElementCodec<DType::s32, int32_t>},
    {.dtype = DType::qasymm16, .name = "qasymm16", .is_case_type = false, .kind = DTypeKind::asymmetric, .bits = 16,
     .lowest = 0, .highest = 65535, .codec = kElementCodec<DType::qasymm16, uint16_t>},
    {.dtype = DType::boolean, .name = "bool", .is_case_type = false, .kind = DTypeKind::integer, .bits = 8,
     .lowest = 0, .highest = 1, .codec = kElementCodec<DType::boolean, uint8_t>},
    {.dtype = DType::f8e4m3, .name = "f8e4m3", .aliases = "fp8 e4m3 f8e4m3fn fp8_e4m3 float8_e4m3fn",
     .is_case_type = false, .kind = DTypeKind::floating, .bits = 8, .lowest = -448, .highest = 448, .fraction_bits = 3,
     .min_exponent = -6, .codec = kElementCodec<DType::f8e4m3, uint8_t, decode_e4m3, encode_e4m3>},
    {.dtype = DType::f8e5m2, .name = "f8e5m2", .aliases = "e5m2 fp8_e5m2 float8_e5m2", .is_case_type = false,
     .kind = DTypeKind::floating, .bits = 8, .overflow = Overflow::saturate_finite, .lowest = -57344, .highest = 57344,
     .fraction_bits = 2, .min_exponent = -14, .codec = kElementCodec<DType::f8e5m2, uint8_t, decode_e5m2, encode_e5m2>},
    block_type<Q8Block>(DType::q8_0, "q8_0", DType::f16),
    block_type<Q4Block>(DType::q4_0, "q4_0", DType::f16),
    block_type<Mxfp4Block>(DType::mxfp4, "mxfp4", DType::qasymm8),
    block_type<Q4KBlock>(DType::q4_k, "q4_k", DType::f16),
    block_type<Q6KBlock>(DType::q6_k, "q6_k", DType::f16),
    block_type<Int4Block<16, false>>(DType::int4_16, "int4:16", DType::f32),
    block_type<Int4Block<32, false>>(DType::int4_32, "int4:32", DType::f32),
    block_type<Int4Block<64, false>>(DType::int4_64, "int4:64", DType::f32),
    block_type<Int4Block<128, false>>(DType::int4_128, "int4:128", DType::f32),
    block_type<Int4Block<256, false>>(DType::int4_256, "int4:256", DType::f32),
    block_type<Int4Block<16, true>>(DType::int4_16_zp, "int4:16:zp", DType::f32),
    block_type<Int4Block<32, true>>(DType::int4_32_zp, "int4:32:zp", DType::f32),
    block_type<Int4Block<64, true>>(DType::int4_64_zp, "int4:64:zp", DType::f32),
    block_type<Int4Block<128, true>>(DType::int4_128_zp, "int4:128:zp", DType::f32),
    block_type<Int4Block<256, true>>(DType::int4_256_zp, "int4:256:zp", DType::f32),
}};
// clang-format on

namespace {

template <class Rule>
constexpr bool holds_for_all_dtypes(Rule rule) {
  return std::all_of(kDTypes.begin(), kDTypes.end(), rule);
}

static_assert(holds_for_all_dtypes([](const DTypeTraits& type) {
                return &type == &kDTypes[static_cast<std::size_t>(type.dtype)];
              }),
              "each DType has a row, in the order of the enum");
static_assert(std::is_partitioned(kDTypes.begin(), kDTypes.end(), [](const auto& type) { return type.is_case_type; }),
              "a position in dtype_names() is a DType");
static_assert(holds_for_all_dtypes([](const DTypeTraits& type) {
                const int spare_bits = 8 * type.block_bytes - type.bits * type.block_values;
                if (type.kind != DTypeKind::block_scaled) return type.bits > 0 && spare_bits == 0 && !type.scale_type;
                return type.block_values > 1 && spare_bits > 0 && type.scale_type.has_value();
              }),
              "a block holds its values, and a scale only if the format is block-scaled");
static_assert(holds_for_all_dtypes([](const DTypeTraits& type) {
                if (type.kind == DTypeKind::block_scaled) return true;
                if (type.kind == DTypeKind::floating) {
                  return type.lowest == -type.highest && type.highest > 0 && type.fraction_bits < 51;
                }
                return type.overflow == Overflow::saturate && -0x1p51 <= type.lowest && type.lowest < type.highest &&
                       type.highest <= 0x1p51;
              }),
              "round_to is exact only for signed floats and saturating integers of up to 51 bits");

}  // namespace

void refuse_lone_value(const DTypeTraits& type) {
  throw std::logic_error(fmt::format("{} keeps its values in blocks of {}", type.name, type.block_values));
}

const Words& dtype_names() {
  static const Words names = [] {
    Words result;
    for (const DTypeTraits& type : kDTypes) {
      if (type.is_case_type) result.emplace_back(type.name);
    }
    return result;
  }();
  return names;
}

Words dtype_aliases() {
  Words names;
  for (const DTypeTraits& type : kDTypes) {
    if (type.is_case_type) std::ranges::copy(aliases_of(type), std::back_inserter(names));
  }
  return names;
}

const Words& format_names() {
  static const Words names = [] {
    Words result;
    for (const DTypeTraits& type : kDTypes) result.emplace_back(type.name);
    return result;
  }();
  return names;
}

DType parse_format(std::string_view text) {
  return parse_among("format", text, format_names());
}

DType parse_dtype(std::string_view text) {
  for (const DTypeTraits& type : std::span(kDTypes).subspan(static_cast<std::size_t>(DType::f8e4m3))) {
    if (type.name == lowercase(text) || std::ranges::count(aliases_of(type), lowercase(text)) > 0)
      throw InputError("{} is a format for single operands: give it in types, as in --type weights={}", text,
                       type.name);
  }
  return parse_among("dtype", text, dtype_names());
}

}  // namespace layercheck
