#pragma once

#include <cstdint>
#include <string_view>

#include "cdib/core/math.hpp"
#include "cdib/core/portable.hpp"

// Random numbers are hashes of where they are used: (seed, step, site, row, column). There is no state to share
// between threads or to save, and every backend draws the same numbers.
namespace cdib::detail {

/// The key of one purpose within `key`.
CDIB_SHARED std::uint64_t subkey(std::uint64_t key, std::uint64_t purpose) {
  std::uint64_t x = key + (purpose + 1) * 0x9E3779B97F4A7C15U;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31);
}

inline std::uint64_t subkey(std::uint64_t key, std::string_view purpose) {
  for (const char letter : purpose) key = subkey(key, static_cast<unsigned char>(letter));
  return key;
}

/// The draws of one row, by column. It works in 32 bits, which vector units multiply quickly.
class RandomRow {
 public:
  CDIB_SHARED RandomRow(std::uint64_t key, std::uint64_t row) : key_(static_cast<std::uint32_t>(subkey(key, row))) {}

  /// 32 bits, of which the high ones are the best.
  CDIB_SHARED std::uint32_t bits(int column) const {
    std::uint32_t x = key_ + static_cast<std::uint32_t>(column) * 0x9E3779B9U;
    x = (x ^ (x >> 16)) * 0x21F0AAADU;
    return (x ^ (x >> 15)) * 0x735A2D97U;
  }

  CDIB_SHARED int below(int column, int bound) const {
    return static_cast<int>((std::uint64_t{bits(column)} * static_cast<std::uint32_t>(bound)) >> 32);
  }

  /// Strictly between 0 and 1.
  CDIB_SHARED float uniform(int column) const {
    return (static_cast<float>(static_cast<std::int32_t>(bits(column) >> 9)) + 0.5F) * 0x1p-23F;
  }

  /// Box and Muller's transform, over the half turn on which the sine takes every value once.
  CDIB_SHARED float normal(int column) const {
    return math::sqrt(-2 * math::log(uniform(2 * column))) * math::sin(3.14159265F * (uniform(2 * column + 1) - 0.5F));
  }

 private:
  std::uint32_t key_;
};

/// The draws of one site in a training step. The step's key is read from memory, so a recorded step can be replayed.
struct Draws {
  const std::uint64_t* step_key = nullptr;
  std::uint32_t site = 0;

  CDIB_SHARED RandomRow row(int r) const {
    return {*step_key, std::uint64_t{site} << 32 | static_cast<std::uint32_t>(r)};
  }
};

/// Inverted dropout: `row(r)(c)` is 0 or 1 / (1 - rate). Ask for rows only when it is `active`.
struct Dropout {
  struct Row {
    RandomRow draws;
    std::int32_t threshold;
    float scale;

    CDIB_SHARED float operator()(int c) const {
      return math::select(static_cast<std::int32_t>(draws.bits(c) >> 8) >= threshold, scale, 0);
    }
  };

  Draws draws;
  std::int32_t threshold = 0;
  float scale = 1;

  static Dropout at_rate(float rate, Draws draws) {
    return {draws, static_cast<std::int32_t>(rate * 0x1p24F), 1 / (1 - rate)};
  }

  CDIB_SHARED bool active() const { return threshold > 0; }
  CDIB_SHARED Row row(int r) const { return {draws.row(r), threshold, scale}; }
};

}  // namespace cdib::detail
