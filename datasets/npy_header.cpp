#include "datasets/npy_header.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "core/dtype.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "datasets/python_literal.hpp"

namespace layercheck {
namespace {

using LiteralKind = PythonLiteral::Kind;

template <class Stored>
double load_number(const std::byte* element) {
  Stored value;
  std::memcpy(&value, element, sizeof value);
  return static_cast<double>(value);
}

constexpr std::array<NpyType, 13> kNpyTypes{{
    {'f', 2, "float16", "e half", [](const std::byte* element) { return load_raw(DType::f16, element); }},
    {'f', 4, "float32", "f single", load_number<float>},
    {'f', 8, "float64", "d double float float_", load_number<double>},
    {'f', sizeof(long double), "float128", "g longdouble longfloat", load_number<long double>},
    {'i', 1, "int8", "b byte", load_number<int8_t>},
    {'i', 2, "int16", "h short", load_number<int16_t>},
    {'i', 4, "int32", "i intc", load_number<int32_t>},
    {'i', 8, "int64", "l n p q int int_ int0 intp long longlong", load_number<int64_t>},
    {'u', 1, "uint8", "B ubyte", load_number<uint8_t>},
    {'u', 2, "uint16", "H ushort", load_number<uint16_t>},
    {'u', 4, "uint32", "I uintc", load_number<uint32_t>},
    {'u', 8, "uint64", "L N P Q uint uint0 uintp ulong ulonglong", load_number<uint64_t>},
    {'b', 1, "bool", "? bool_ bool8", [](const std::byte* element) { return *element == std::byte{} ? 0.0 : 1.0; }},
}};

/// `spelling` is without the byte order.
bool spells(const std::string& spelling, const NpyType& type) {
  const Words aliases = split(type.aliases, ' ');
  if (spelling == type.name || std::find(aliases.begin(), aliases.end(), spelling) != aliases.end()) return true;
  char* end = nullptr;
  return spelling.starts_with(type.kind) && std::strtol(&spelling[1], &end, 10) == type.bytes &&
         end == spelling.data() + spelling.size();
}

bool is_one_element(const PythonLiteral& shape) {
  if (shape.kind == LiteralKind::tuple) return std::all_of(shape.items.begin(), shape.items.end(), is_one_element);
  return shape.kind == LiteralKind::integer && shape.number == 1;
}

void read_element_type(const PythonLiteral& descr, NpyHeader& header) {
  constexpr std::size_t kLongestShown = 40;
  if (descr.kind == LiteralKind::tuple && descr.items.size() == 2 && is_one_element(descr.items[1]))
    return read_element_type(descr.items[0], header);
  if (descr.kind != LiteralKind::string)
    throw InputError("its elements are records or arrays, which is no real or integer type; save one field");
  header.big_endian = descr.text.starts_with('>');
  const std::string spelling = descr.text.substr(descr.text.find_first_of("<>=|") == 0 ? 1 : 0);
  header.type =
      std::find_if(kNpyTypes.begin(), kNpyTypes.end(), [&](const NpyType& type) { return spells(spelling, type); });
  if (header.type == kNpyTypes.end()) {
    throw InputError("its element type '{}' is no real or integer type (save bf16 as float32)",
                     descr.text.substr(0, kLongestShown));
  }
}

Shape read_extents(const PythonLiteral& shape) {
  constexpr std::size_t kMostAxes = 64;  // NumPy's own limit.
  if (shape.items.size() > kMostAxes)
    throw InputError("its shape has {} axes: the limit is {}", shape.items.size(), kMostAxes);
  const bool is_sequence = shape.kind == LiteralKind::tuple || shape.kind == LiteralKind::list;
  Shape extents;
  for (const PythonLiteral& extent : is_sequence ? std::span(shape.items) : std::span(&shape, 1)) {
    if (extent.kind != LiteralKind::integer || extent.number < 0)
      throw InputError("the header is damaged: its shape must hold whole numbers from 0 up");
    extents.push_back(extent.number);
  }
  return extents;
}

PythonLiteral header_dictionary(std::string_view text) try {
  PythonLiteral dictionary = parse_python_literal(text);
  for (const char* key : {"descr", "fortran_order", "shape"}) {
    if (dictionary.find(key) == nullptr) throw InputError("it has no {}", key);
  }
  if (dictionary.find("fortran_order")->kind != LiteralKind::boolean)
    throw InputError("its fortran_order must be True or False");
  return dictionary;
} catch (const InputError& error) {
  throw InputError("the header is damaged: {}", error.what());
}

}  // namespace

NpyHeader parse_npy_header(std::string_view text) {
  const PythonLiteral dictionary = header_dictionary(text);
  NpyHeader header{.fortran_order = dictionary.find("fortran_order")->number != 0,
                   .shape = read_extents(*dictionary.find("shape"))};
  read_element_type(*dictionary.find("descr"), header);
  return header;
}

}  // namespace layercheck
