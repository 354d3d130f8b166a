#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "cdib/io/safetensors.hpp"

/// Mends a mutated file, so that the fuzzer gets past its checksum.
inline std::string with_right_checksum(std::string bytes) {
  using cdib::detail::FileChecksum;
  constexpr std::size_t digits_at = 8 + FileChecksum::prefix.size();
  if (bytes.size() < digits_at + FileChecksum::digit_count) return bytes;
  std::uint64_t length = 0;
  bytes.copy(reinterpret_cast<char*>(&length), sizeof length);
  if (length > bytes.size() - 8) return bytes;
  FileChecksum checksum(std::string_view(bytes).substr(8, length));
  checksum.add(std::as_bytes(std::span(bytes).subspan(8 + length)));
  bytes.replace(digits_at, FileChecksum::digit_count, checksum.digits());
  return bytes;
}
