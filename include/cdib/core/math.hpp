#pragma once

#include <cstdint>
#include <cstring>

#include "cdib/core/portable.hpp"

// Functions without branches or library calls: loops over them vectorise, and every backend gets the same values.
// Each is within a few units in the last place.
namespace cdib::detail::math {

template <class To, class From>
CDIB_SHARED To bits_as(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

/// `condition ? a : b`, in a form that compilers never turn into a jump.
CDIB_SHARED float select(bool condition, float a, float b) {
  const std::uint32_t mask = 0U - static_cast<std::uint32_t>(condition);
  return bits_as<float>((bits_as<std::uint32_t>(a) & mask) | (bits_as<std::uint32_t>(b) & ~mask));
}

CDIB_SHARED float abs(float x) { return bits_as<float>(bits_as<std::uint32_t>(x) & 0x7FFFFFFFU); }

CDIB_SHARED bool is_finite(float x) { return (bits_as<std::uint32_t>(x) & 0x7F800000U) != 0x7F800000U; }

/// e^x for x <= 88, exactly 0 from -88 down.
CDIB_SHARED float exp(float x) {
  // Among negative floats, the larger magnitude is the larger unsigned integer. Positive ones come before them all.
  constexpr std::uint32_t minus_88 = 0xC2B00000U;
  const auto bits = bits_as<std::uint32_t>(x);
  x = bits_as<float>(bits < minus_88 ? bits : minus_88);

  // Adding 1.5 * 2^23 leaves round(x / ln 2) in the low bits.
  const auto power = bits_as<std::int32_t>(x * 1.44269504F + 12582912.F) - 0x4B400000;
  const auto n = static_cast<float>(power);
  const float r = x - n * 0.693359375F + n * 2.12194440e-4F;
  const float series = 1 + r * (1 + r * (0.49999232F + r * (0.16667114F + r * (0.04189012F + r * 0.00831253F))));
  return series * bits_as<float>(static_cast<std::uint32_t>(power + 127) << 23);
}

/// e^x where x <= 0 is known, so that it can't overflow.
CDIB_SHARED float exp_negative(float x) { return exp(x); }

/// ln x for x > 0.
CDIB_SHARED float log(float x) {
  // x = m 2^e with m between sqrt(1/2) and sqrt(2), and ln m = 2 atanh((m - 1) / (m + 1)).
  const auto bits = bits_as<std::uint32_t>(x);
  const std::int32_t e = static_cast<std::int32_t>(bits - 0x3F3504F3U) >> 23;
  const auto m = bits_as<float>(bits - (static_cast<std::uint32_t>(e) << 23));
  const float s = (m - 1) / (m + 1);
  const float z = s * s;
  return static_cast<float>(e) * 0.693147181F + s * (2 + z * (2.F / 3 + z * (2.F / 5 + z * (2.F / 7 + z * (2.F / 9)))));
}

/// The square root of x >= 0, by Newton's method on its reciprocal.
CDIB_SHARED float sqrt(float x) {
  auto y = bits_as<float>(0x5F375A86U - (bits_as<std::uint32_t>(x) >> 1));
  y *= 1.5F - 0.5F * x * y * y;
  y *= 1.5F - 0.5F * x * y * y;
  y *= 1.5F - 0.5F * x * y * y;
  return x * y;
}

/// sin x for |x| <= pi / 2.
CDIB_SHARED float sin(float x) {
  const float z = x * x;
  return x * (1 + z * (-1.F / 6 + z * (1.F / 120 + z * (-1.F / 5040 + z * (1.F / 362880 - z * (1.F / 39916800))))));
}

CDIB_SHARED float sigmoid(float x) {
  const float e = exp_negative(-abs(x));
  return select(x < 0, e, 1) / (1 + e);
}

CDIB_SHARED float softplus(float x) {
  const float e = exp_negative(-abs(x));
  return select(x < 0, 0, x) + select(e < 0.01F, e * (1 - e * (0.5F - e / 3)), log(1 + e));
}

struct ValueAndDerivative {
  float value;
  float derivative;
};

/// x Phi(x). The normal tail is formula 26.2.17 of Abramowitz and Stegun, whose exponential also gives the derivative.
CDIB_SHARED ValueAndDerivative gelu(float x) {
  const float density = 0.398942280F * exp_negative(-0.5F * x * x);
  const float t = 1 / (1 + 0.2316419F * abs(x));
  const float tail =
      density * t * (0.319381530F + t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F))));
  const float below = select(x < 0, tail, 1 - tail);
  return {x * below, below + x * density};
}

}  // namespace cdib::detail::math
