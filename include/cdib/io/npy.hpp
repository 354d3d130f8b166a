#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

#include "cdib/core/error.hpp"
#include "cdib/io/whole_file.hpp"

namespace cdib::detail {

/// Writes a row-major matrix in NumPy's format, version 1.0, whole or not at all.
inline void write_npy(const std::filesystem::path& path, std::span<const float> values, std::size_t rows,
                      std::size_t cols) {
  if (rows * cols != values.size()) {
    throw Error(concat("cannot write ", path.string(), ": ", values.size(), " values are not ", rows, " x ", cols));
  }
  // The data must start at a multiple of 64 bytes. Every shape fits in 128.
  constexpr std::string_view magic("\x93NUMPY\x01\x00", 8);
  constexpr std::size_t header_size = 128 - magic.size() - sizeof(std::uint16_t);
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + std::to_string(rows) + ", " +
                       std::to_string(cols) + "), }";
  header.resize(header_size - 1, ' ');

  write_whole(path, [&](std::ostream& out) {
    out << magic << static_cast<char>(header_size) << '\0' << header << '\n';
    out.write(reinterpret_cast<const char*>(values.data()), static_cast<std::streamsize>(values.size_bytes()));
  });
}

}  // namespace cdib::detail
