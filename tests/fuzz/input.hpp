#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// The path of a file in memory that holds the bytes.
inline std::string as_file(const std::uint8_t* bytes, std::size_t size) {
  static const int file = memfd_create("log", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, bytes, size, 0) == static_cast<ssize_t>(size));
  return "/proc/self/fd/" + std::to_string(file);
}
