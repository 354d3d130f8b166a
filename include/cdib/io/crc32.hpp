#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace cdib::detail {

/// The CRC-32 of zlib and PNG, sixteen bytes at a time. It is here so that a program that only serves links nothing.
class Crc32 {
 public:
  void add(std::span<const std::byte> bytes) {
    static const Tables tables = make_tables();
    std::uint32_t state = state_;
    for (; bytes.size() >= stride; bytes = bytes.subspan(stride)) {
      std::uint32_t next = 0;
      for (std::size_t i = 0; i < stride; ++i) {
        const std::uint32_t carried = i < sizeof state ? state >> (8 * i) : 0;
        next ^= tables[stride - 1 - i][(carried ^ static_cast<std::uint32_t>(bytes[i])) & 0xFF];
      }
      state = next;
    }
    for (const std::byte byte : bytes) {
      state = (state >> 8) ^ tables[0][(state ^ static_cast<std::uint32_t>(byte)) & 0xFF];
    }
    state_ = state;
  }

  std::uint32_t value() const { return ~state_; }

 private:
  static constexpr std::size_t stride = 16;
  using Tables = std::array<std::array<std::uint32_t, 256>, stride>;

  /// Entry [k][b] is the remainder of the byte b followed by k zero bytes.
  static Tables make_tables() {
    constexpr std::uint32_t polynomial = 0xEDB88320;
    Tables tables{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t remainder = byte;
      for (auto& table : tables) {
        for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ ((remainder & 1) * polynomial);
        table[byte] = remainder;
      }
    }
    return tables;
  }

  std::uint32_t state_ = 0xFFFFFFFF;
};

}  // namespace cdib::detail
