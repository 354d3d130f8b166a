#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "cdib/backend/host/device.hpp"
#include "cdib/backend/host/lanes.hpp"
#include "cdib/core/compiled.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

// Upper bounds of dot products from an 8-bit copy of the items, which is a quarter of the memory to read.
//
// With an item e = s c + r and a query q = t u + p, for integers c and u,
//   q . e  =  t s (u . c) + p . (s c) + q . r  <=  t s (u . c) + |p| (|e| + |r|) + |q| |r|.
// An item's radius m is at least |e| + |r| and 128 |r|, so the last two terms are at most m (|p| + |q| / 128).
// Rounding, here and in the full product of n terms, adds less than m |q| (n + 16) / 2^23. A further 1% covers the
// rounding of the norms, and the radius's floor covers all underflow.
namespace cdib::detail::host::inline CDIB_HOST_BUILD {

#ifdef __AVX2__

namespace quantised {

/// A block has its items' codes, four coordinates of each at a time; then their scales, and their radii.
constexpr int block = 32, vectors = block / 8;
constexpr float smallest = 0x1p-40F, largest = 0x1p40F;  // of a vector's largest coordinate
constexpr int widest = 16384, most_parts = 4;

inline std::size_t block_bytes(int width) { return block * (round_up(width, 4) + 2 * sizeof(float)); }

struct Rounded {
  float scale, length, residual;
};

/// Writes `offset` plus integers within `levels`. A vector that is all but zero gets zeros. False for a huge one.
inline bool round_vector(const float* x, int width, float levels, int offset, std::uint8_t* codes, Rounded& result) {
  std::uint32_t top_bits = 0;  // magnitudes order as their bits do, with NaN last
  for (int c = 0; c < width; ++c) top_bits = std::max(top_bits, math::bits_as<std::uint32_t>(x[c]) & 0x7FFFFFFFU);
  const auto top = math::bits_as<float>(top_bits);
  if (!(top <= largest)) return false;
  const float scale = top >= smallest ? top / levels : 0, inverse = top >= smallest ? levels / top : 0;
  const auto code = [=](int c) { return static_cast<int>(x[c] * inverse + 128.5F) - 128; };
  CDIB_SIMD
  for (int c = 0; c < width; ++c) codes[c] = static_cast<std::uint8_t>(code(c) + offset);
  const auto lost = [=](int c) {
    const float error = x[c] - scale * static_cast<float>(static_cast<std::int8_t>(codes[c] - offset));
    return error * error;
  };
  result = {scale, std::sqrt(sum_over(width, [=](int c) { return x[c] * x[c]; })), std::sqrt(sum_over(width, lost))};
  return true;
}

/// Adds the products of unsigned and signed bytes, four to a lane. The query has 7 bits, so no pair's sum saturates.
CDIB_INLINE __m256i add_products(__m256i sums, __m256i items, __m256i query) {
#if defined(__AVX512VNNI__) && defined(__AVX512VL__)
  return _mm256_dpbusd_epi32(sums, items, query);
#elif defined(__AVXVNNI__)
  return _mm256_dpbusd_avx_epi32(sums, items, query);
#else
  return _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(items, query), _mm256_set1_epi16(1)));
#endif
}

/// `tail` has the block's scales and radii.
CDIB_INLINE void put_bounds(const __m256i* sums, const float* tail, float scale, float slack, int first,
                            std::vector<float>& bounds) {
  const int left = static_cast<int>(bounds.size()) - first;
  float edge[block];
  float* out = left >= block ? &bounds[first] : edge;
  CDIB_UNROLL
  for (int v = 0; v < vectors; ++v) {
    _mm256_storeu_ps(out + 8 * v, _mm256_cvtepi32_ps(sums[v]) * (_mm256_load_ps(tail + 8 * v) * scale) +
                                      _mm256_load_ps(tail + block + 8 * v) * slack);
  }
  if (out == edge && left > 0) std::copy_n(edge, left, &bounds[first]);
}

/// Goes through so many parts of the copy side by side. `total` is the sum of the query's codes.
template <int Parts>
void scan(const std::uint8_t* copy, const std::uint8_t* codes, int depth, int total, float scale, float slack,
          std::vector<float>& bounds) {
  const int in_part = round_up(static_cast<int>(bounds.size()), Parts * block) / Parts;
  const std::size_t stride = in_part / block * block_bytes(depth) / sizeof(__m256i);
  for (int first = 0; first < in_part; first += block, copy += block_bytes(depth)) {
    __m256i sums[Parts][vectors];
    CDIB_UNROLL
    for (int i = 0; i < Parts * vectors; ++i)
      sums[i / vectors][i % vectors] = _mm256_set1_epi32(-128 * total);  // for the items' offset
    const auto* next = reinterpret_cast<const __m256i*>(copy);
    for (int c = 0; c < depth; c += 4, next += vectors) {
      int four = 0;
      std::memcpy(&four, codes + c, 4);
      CDIB_UNROLL
      for (int part = 0; part < Parts; ++part) {
        const __m256i* own = next + part * stride;
        prefetch(reinterpret_cast<const float*>(own), 512 / Parts, 2 * line_size);
        CDIB_UNROLL
        for (int v = 0; v < vectors; ++v)
          sums[part][v] = add_products(sums[part][v], _mm256_load_si256(own + v), _mm256_set1_epi32(four));
      }
    }
    CDIB_UNROLL
    for (int part = 0; part < Parts; ++part)
      put_bounds(sums[part], reinterpret_cast<const float*>(next + part * stride), scale, slack, part * in_part + first,
                 bounds);
  }
}

}  // namespace quantised

CDIB_ENGINE Buffer<std::uint8_t, HostMemory> quantise_items(Device& /*device*/, ConstMatrix table) {
  using namespace quantised;
  if (table.cols > widest) return {};
  const int depth = round_up(table.cols, 4);
  Buffer<std::uint8_t, HostMemory> copy(round_up(table.rows, most_parts * block) / block * block_bytes(table.cols));
  std::fill_n(copy.data(), copy.size(), 0);
  std::vector<std::uint8_t> codes(depth);
  for (int item = 0; item < table.rows; ++item) {
    Rounded rounded{};
    if (!round_vector(table.row(item), table.cols, 127, 128, codes.data(), rounded)) return {};
    const float radius = std::max(rounded.length + rounded.residual, 128 * rounded.residual) + 0x1p-25F;
    std::uint8_t* own = copy.data() + item / block * block_bytes(table.cols) + item % block * 4;
    for (int c = 0; c < depth; c += 4) std::memcpy(own + c * block, &codes[c], 4);
    std::memcpy(own + depth * block, &rounded.scale, 4);
    std::memcpy(own + (depth + 4) * block, &radius, 4);
  }
  return copy;
}

[[gnu::noinline]] CDIB_ENGINE bool bound_dots(Device& device, const std::uint8_t* copy, ConstMatrix query,
                                              std::vector<float>& bounds) {
  using namespace quantised;
  const int depth = round_up(query.cols, 4);
  auto* codes = device.take<std::uint8_t>(depth);
  std::fill_n(codes, depth, 0);
  Rounded rounded{};
  if (!round_vector(query.data, query.cols, 63, 0, codes, rounded) || rounded.scale == 0) return false;
  int total = 0;
  for (int c = 0; c < depth; ++c) total += static_cast<std::int8_t>(codes[c]);
  const float slack =
      1.01F * (rounded.residual + rounded.length * (0x1p-7F + static_cast<float>(depth + 16) * 0x1p-23F));

  // A core reads the memory faster at several places at once, and its cache at one.
  const bool is_cached = bounds.size() * depth < (8U << 20);
  (is_cached ? scan<1> : scan<most_parts>)(copy, codes, depth, total, rounded.scale, slack, bounds);
  return true;
}

#else

CDIB_ENGINE Buffer<std::uint8_t, HostMemory> quantise_items(Device& /*device*/, ConstMatrix /*table*/) { return {}; }
CDIB_ENGINE bool bound_dots(Device& /*device*/, const std::uint8_t* /*copy*/, ConstMatrix /*query*/,
                            std::vector<float>& /*bounds*/) {
  return false;
}

#endif

}  // namespace cdib::detail::host::inline CDIB_HOST_BUILD
