#include "datasets/npy.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "core/error.hpp"
#include "core/file.hpp"
#include "datasets/npy_header.hpp"

namespace layercheck {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::size_t kLongestNpyHeader = 1 << 16;

std::string read_exactly(std::istream& file, std::size_t bytes) {
  std::string text(bytes, '\0');
  if (!file.read(text.data(), static_cast<std::streamsize>(bytes)))
    throw InputError("the file is cut short in its header");
  return text;
}

NpyHeader read_npy_header(std::istream& file) {
  const std::string start = read_exactly(file, kNpyMagic.size() + 2);
  if (start.starts_with("PK"))
    throw InputError("this is an archive, such as an .npz file; save one array with numpy.save");
  if (!start.starts_with(kNpyMagic)) throw InputError("this is not a .npy file");
  const int version = static_cast<unsigned char>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3) throw InputError(".npy version {} is not known", version);
  uint32_t length = 0;
  const std::string length_bytes = read_exactly(file, version == 1 ? 2 : 4);
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kLongestNpyHeader)
    throw InputError("the header claims {} bytes: the limit is {}", length, kLongestNpyHeader);
  return parse_npy_header(read_exactly(file, length));
}

std::vector<double> decode_npy_data(const NpyHeader& header, std::span<std::byte> data) {
  const int64_t size = header.type->bytes;
  std::vector<double> values(data.size() / size);
  if (values.empty()) return values;  // Beside a 0, the other extents may be too large to multiply.
  const Shape strides = row_major_strides(header.shape);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    int64_t position = header.fortran_order ? 0 : i;
    for (int64_t axis = 0, rest = i; header.fortran_order && rest > 0; rest /= header.shape[axis++]) {
      position += rest % header.shape[axis] * strides[axis];
    }
    const std::span<std::byte> element = data.subspan(i * size, size);
    if (header.big_endian) std::reverse(element.begin(), element.end());
    values[position] = header.type->load(element.data());
  }
  return values;
}

NpyArray read_npy_stream(std::istream& file, int64_t file_bytes, const Shape& expected) {
  const NpyHeader header = read_npy_header(file);
  if (!expected.empty() && header.shape != expected) {
    throw InputError("its shape is {}, but {} is needed (in logical order, outermost first)",
                     header.shape.empty() ? "that of a scalar" : to_string(header.shape), to_string(expected));
  }
  const int64_t needed = element_count(header.shape) * header.type->bytes;
  const int64_t present = file_bytes - file.tellg();
  if (present < needed) throw InputError("the file is cut short: it has {} of {} data bytes", present, needed);
  if (present > needed) throw InputError("{} more bytes follow the array; save one array per file", present - needed);
  std::vector<std::byte> data(needed);
  if (!file.read(reinterpret_cast<char*>(data.data()), needed))
    throw InputError("cannot read: {}", std::strerror(errno));
  return {header.shape, std::string(header.type->name), decode_npy_data(header, data)};
}

void write_npy_bytes(const std::filesystem::path& path, std::string_view code, const Shape& shape,
                     std::span<const std::byte> data) {
  std::string extents;
  for (const int64_t extent : shape) extents += fmt::format("{}, ", extent);
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}), }}", code, extents);
  constexpr int64_t kPreambleBytes = 10;
  header.resize(round_up(kPreambleBytes + std::ssize(header) + 1, 64) - kPreambleBytes - 1, ' ');
  header += '\n';
  FileReplacement file(path);
  file.write(std::string(kNpyMagic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
             static_cast<char>(header.size() / 256) + header);
  file.write({reinterpret_cast<const char*>(data.data()), data.size()});
  file.commit();
}

}  // namespace

NpyArray read_npy(const std::filesystem::path& path, const Shape& expected) {
  try {
    std::error_code error;
    const auto bytes = static_cast<int64_t>(std::filesystem::file_size(path, error));
    if (error) throw InputError("cannot read: {}", error.message());
    std::ifstream file(path, std::ios::binary);
    if (!file) throw InputError("cannot read: {}", std::strerror(errno));
    return read_npy_stream(file, bytes, expected);
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const DType dtype = tensor.desc().dtype;
  if (dtype != DType::f32 && dtype != DType::f16 && !is_plain_integer(dtype)) return write_npy(path, tensor.decoded());
  const char kind = is_float(dtype) ? 'f' : dtype == DType::boolean ? 'b' : traits(dtype).lowest < 0 ? 'i' : 'u';
  write_npy_bytes(path, fmt::format("{}{}", kind, size_of(dtype)), tensor.shape(), tensor.bytes());
}

void write_npy(const std::filesystem::path& path, const Shape& shape, std::span<const double> values) {
  write_npy_bytes(path, "f8", shape, std::as_bytes(values));
}

}  // namespace layercheck
