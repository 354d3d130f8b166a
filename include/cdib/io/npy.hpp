#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <ostream>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/core/error.hpp"
#include "cdib/data/vocabulary.hpp"
#include "cdib/io/float_matrix.hpp"
#include "cdib/io/ids_path.hpp"
#include "cdib/io/safetensors.hpp"
#include "cdib/io/whole_file.hpp"

namespace cdib::detail {

/// A row-major matrix in NumPy's format, version 1.0.
inline void add_npy(PendingFiles& files, const std::filesystem::path& path, std::span<const float> values,
                    std::size_t rows, std::size_t cols) {
  if (rows * cols != values.size()) {
    throw Error(concat("cannot write ", path.string(), ": ", values.size(), " values are not ", rows, " x ", cols));
  }
  // The data must start at a multiple of 64 bytes. Every shape fits in 128.
  constexpr std::string_view magic("\x93NUMPY\x01\x00", 8);
  constexpr std::size_t header_size = 128 - magic.size() - sizeof(std::uint16_t);
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + std::to_string(rows) + ", " +
                       std::to_string(cols) + "), }";
  header.resize(header_size - 1, ' ');

  files.add(path, [&](std::ostream& out) {
    out << magic << static_cast<char>(header_size) << '\0' << header << '\n';
    out.write(reinterpret_cast<const char*>(values.data()), static_cast<std::streamsize>(values.size_bytes()));
  });
}

/// NAME.npy and NAME.ids.txt.
inline void add_vectors(PendingFiles& files, const std::filesystem::path& path, const Vectors& vectors,
                        const Vocabulary& ids) {
  for (std::int32_t i = 0; i < ids.size(); ++i) {
    if (ids[i].find_first_of("\r\n") == std::string_view::npos) continue;
    throw InputError(concat("cannot write ", path.string(), ": id number ", i + 1, " holds a line break"));
  }
  files.add(ids_path_of(path), [&](std::ostream& out) {
    for (std::int32_t i = 0; i < ids.size(); ++i) out << ids[i] << '\n';
  });
  add_npy(files, path, vectors.values, ids.size(), vectors.width);
}

/// The text between a key of a header and the first of `ends` after it, without spaces, quotes or an opening bracket.
inline std::string npy_entry(std::string_view header, std::string_view key, const char* ends) {
  const std::size_t first = header.find(':', header.find(key));
  if (first == std::string_view::npos) return "";
  std::string entry(header.substr(first + 1, header.find_first_of(ends, first) - first - 1));
  std::erase_if(entry, [](char c) { return std::string_view(" '\"(").find(c) != std::string_view::npos; });
  return entry;
}

/// Reads a matrix of little-endian floating-point numbers, in any version of the format and in either order.
inline Vectors read_npy(const std::filesystem::path& path) {
  const std::string source = path.string();
  std::ifstream in = opened(path);
  TensorStream stream(in, source);
  std::string start(8, ' ');
  stream.read(start.data(), start.size());
  if (!start.starts_with("\x93NUMPY")) throw InputError(source + " is not a NumPy .npy file");
  std::uint32_t length = 0;
  stream.read(&length, start[6] == 1 ? 2 : 4);
  stream.require(length);
  std::string header(length, ' ');
  stream.read(header.data(), length);

  const std::string type = npy_entry(header, "descr", ",}");
  StoredTensor tensor{type == "<f2" ? "F16" : type == "<f4" ? "F32" : type == "<f8" ? "F64" : "", {}, {}};
  if (tensor.dtype.empty())
    throw InputError(
        concat(source, " holds '", type.substr(0, 20), "', but must hold little-endian float16, float32 or float64"));
  std::istringstream extents(npy_entry(header, "shape", ")"));
  for (std::int64_t extent = 0; extents >> extent; extents.ignore()) tensor.shape.push_back(extent);
  const auto size = tensor_size(tensor.dtype, tensor.shape);
  if (!size) throw InputError(source + " is damaged: its shape makes no sense");
  stream.require_exactly(*size);
  tensor.bytes = Bytes(*size);
  stream.read(tensor.bytes.edit().data(), *size);

  Vectors vectors = float_matrix(tensor, source);
  if (npy_entry(header, "fortran_order", ",}") != "True") return vectors;
  const std::vector<float> by_column = vectors.values;
  const std::size_t rows = tensor.shape[0], cols = vectors.width;
  for (std::size_t i = 0; i < by_column.size(); ++i) vectors.values[i % rows * cols + i / rows] = by_column[i];
  return vectors;
}

}  // namespace cdib::detail
