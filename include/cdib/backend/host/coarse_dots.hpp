#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/lanes.hpp"

#ifdef __SSSE3__
#include <immintrin.h>
#endif

// Dot products of vectors that are rounded to bytes, at four times the rate of floats. Each vector is scaled to a norm
// of at most 181, so that a dot product fits 16 bits; sums may wrap around on the way, and are never widened. At any
// width, the error's standard deviation is then about |a| |b| / 430.
namespace cdib::detail::host::inline CDIB_HOST_BUILD {
namespace coarse {

using Shorts [[gnu::vector_size(sizeof(Packet))]] = std::uint16_t;
using Words [[gnu::vector_size(sizeof(Packet))]] = std::uint32_t;

constexpr int shorts = 2 * packet_size, panel = 2 * shorts;  // items in a vector, and in a tile
constexpr int tile_rows = 6;
constexpr int item_offset = 128;

/// Each lane's two unsigned bytes of `items` times its two signed ones of `state`. Those have 7 bits, so none
/// saturates.
CDIB_INLINE Shorts pair_products(Shorts items, Shorts state) {
#if defined(EIGEN_VECTORIZE_AVX512) && defined(__AVX512BW__)
  return Shorts(_mm512_maddubs_epi16(__m512i(items), __m512i(state)));
#elif defined(__AVX2__) && !defined(EIGEN_VECTORIZE_AVX512)
  return Shorts(_mm256_maddubs_epi16(__m256i(items), __m256i(state)));
#elif defined(__SSSE3__) && !defined(__AVX__)
  return Shorts(_mm_maddubs_epi16(__m128i(items), __m128i(state)));
#else
  using Signed [[gnu::vector_size(sizeof(Packet))]] = std::int16_t;
  return (items & 0xFF) * Shorts(Signed(state << 8) >> 8) + (items >> 8) * Shorts(Signed(state) >> 8);
#endif
}

/// Writes `offset` plus integers within `levels`, and returns their unit. That is NaN if the vector isn't finite.
inline float round_to_bytes(const float* x, int width, float levels, int offset, std::uint8_t* codes) {
  std::int32_t top_bits = 0;  // magnitudes order as their bits do
  for (int c = 0; c < width; ++c) top_bits = std::max(top_bits, math::bits_as<std::int32_t>(x[c]) & 0x7FFFFFFF);
  const float norm = std::sqrt(sum_over(width, [=](int c) { return x[c] * x[c]; }));
  if (!math::is_finite(norm) || norm < 1e-15F) {
    std::fill_n(codes, width, offset);
    return norm * 0;
  }
  const float longest = 181 - std::sqrt(static_cast<float>(width)) / 2;  // since rounding may lengthen it
  const float unit = std::max(norm / longest, math::bits_as<float>(top_bits) / levels), inverse = 1 / unit;
  CDIB_SIMD
  for (int c = 0; c < width; ++c)
    codes[c] = static_cast<std::uint8_t>(static_cast<int>(x[c] * inverse + 128.5F) - 128 + offset);
  return unit;
}

}  // namespace coarse

/// state . item  is about  dots(state, item) * the state's unit * the item's.
class CoarseDots {
 public:
  static constexpr int block = 4 * coarse::tile_rows;  // states that are multiplied at once
  static constexpr int item_multiple = 64;             // whole panels, at any vector width

  CoarseDots(Device& device, int team, ConstMatrix table)
      : table_(table),
        pairs_((table.cols + 1) / 2),
        items_(round_up(table.rows, item_multiple)),
        panels_(device.take<std::uint16_t>(static_cast<std::size_t>(items_) * pairs_)),
        item_units_(device.take<float>(items_)),
        bytes_(device.take<std::uint8_t>(static_cast<std::size_t>(team) * byte_stride())),
        states_(device.take<std::uint32_t>(static_cast<std::size_t>(team) * block * pairs_)),
        dots_(device.take<std::int16_t>(static_cast<std::size_t>(team) * block * items_)) {}

  /// The table's rows, filled up with vectors of zeros.
  int items() const { return items_; }
  const float* item_units() const { return item_units_; }

  /// The whole team must have done this before anyone multiplies.
  void round_items(Member member) const {
    std::uint8_t* bytes = bytes_of(member);
    const Range mine = member.share(items_, item_multiple);
    for (int item = mine.begin; item < mine.end; ++item) {
      std::fill_n(bytes, 2 * pairs_, coarse::item_offset);
      item_units_[item] = item < table_.rows
                              ? coarse::round_to_bytes(table_.row(item), table_.cols, 127, coarse::item_offset, bytes)
                              : 0;
      std::uint16_t* column = panel_at(item - item % coarse::panel) + item % coarse::panel;
      for (int pair = 0; pair < pairs_; ++pair) std::memcpy(column + pair * coarse::panel, bytes + 2 * pair, 2);
    }
  }

  /// For at most `block` states. It gives their units, and a row of `items()` dots for each, until the member's next
  /// call.
  const std::int16_t* multiply(Member member, ConstMatrix states, float* units) const {
    std::uint8_t* bytes = bytes_of(member);
    std::uint32_t* codes = states_ + std::ptrdiff_t{member.index} * block * pairs_;
    std::int16_t* dots = dots_ + std::ptrdiff_t{member.index} * block * items_;
    std::uint16_t starts[block];
    const int rows = round_up(states.rows, coarse::tile_rows);
    for (int r = 0; r < rows; ++r) {
      std::fill_n(bytes, 2 * pairs_, 0);
      if (r < states.rows) units[r] = coarse::round_to_bytes(states.row(r), states.cols, 63, 0, bytes);
      int total = 0;
      for (int c = 0; c < 2 * pairs_; ++c) total += static_cast<std::int8_t>(bytes[c]);
      starts[r] = static_cast<std::uint16_t>(-coarse::item_offset * total);
      // Each pair twice, since a load can broadcast 32 bits and not 16.
      for (int pair = 0; pair < pairs_; ++pair) {
        std::uint16_t two = 0;
        std::memcpy(&two, bytes + 2 * pair, 2);
        codes[r * pairs_ + pair] = two * 0x10001U;
      }
    }
    for (int first = 0; first < items_; first += coarse::panel) {
      for (int r = 0; r < rows; r += coarse::tile_rows)
        multiply_tile(panel_at(first), codes + r * pairs_, starts + r, dots + std::ptrdiff_t{r} * items_ + first);
    }
    return dots;
  }

 private:
  int byte_stride() const { return round_up(2 * pairs_, 64); }
  std::uint8_t* bytes_of(Member member) const { return bytes_ + member.index * byte_stride(); }
  std::uint16_t* panel_at(int first_item) const { return panels_ + std::ptrdiff_t{first_item} * pairs_; }

  CDIB_INLINE void multiply_tile(const std::uint16_t* panel, const std::uint32_t* codes, const std::uint16_t* starts,
                                 std::int16_t* dots) const {
    using namespace coarse;
    const int pairs = pairs_;
    Shorts low[coarse::tile_rows], high[coarse::tile_rows];
    CDIB_UNROLL
    for (int r = 0; r < coarse::tile_rows; ++r) low[r] = high[r] = Shorts{} + starts[r];
    for (int pair = 0; pair < pairs; ++pair, panel += coarse::panel) {
      Shorts low_items, high_items;
      std::memcpy(&low_items, panel, sizeof(Shorts));
      std::memcpy(&high_items, panel + shorts, sizeof(Shorts));
      CDIB_UNROLL
      for (int r = 0; r < coarse::tile_rows; ++r) {
        const auto state = Shorts(Words{} + codes[r * pairs + pair]);
        low[r] += pair_products(low_items, state);
        high[r] += pair_products(high_items, state);
      }
    }
    CDIB_UNROLL
    for (int r = 0; r < coarse::tile_rows; ++r) {
      std::memcpy(dots + std::ptrdiff_t{r} * items_, &low[r], sizeof(Shorts));
      std::memcpy(dots + std::ptrdiff_t{r} * items_ + shorts, &high[r], sizeof(Shorts));
    }
  }

  ConstMatrix table_;
  int pairs_, items_;
  std::uint16_t* panels_;
  float* item_units_;
  std::uint8_t* bytes_;
  std::uint32_t* states_;
  std::int16_t* dots_;
};

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
