#pragma once

#include <concepts>

#include "cdib/core/math.hpp"
#include "cdib/core/portable.hpp"

// A formula that is written for any number type gives its own derivative when one argument is a Dual.
namespace cdib::nn {

struct Dual {
  float value;
  float slope;  ///< The derivative.
};

CDIB_SHARED Dual operator-(Dual a) { return {-a.value, -a.slope}; }
CDIB_SHARED Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
CDIB_SHARED Dual operator+(Dual a, float b) { return {a.value + b, a.slope}; }
CDIB_SHARED Dual operator+(float a, Dual b) { return b + a; }
CDIB_SHARED Dual operator-(Dual a, Dual b) { return a + -b; }
CDIB_SHARED Dual operator-(Dual a, float b) { return a + -b; }
CDIB_SHARED Dual operator-(float a, Dual b) { return a + -b; }
CDIB_SHARED Dual operator*(Dual a, Dual b) { return {a.value * b.value, a.slope * b.value + a.value * b.slope}; }
CDIB_SHARED Dual operator*(Dual a, float b) { return {a.value * b, a.slope * b}; }
CDIB_SHARED Dual operator*(float a, Dual b) { return b * a; }
CDIB_SHARED Dual operator/(Dual a, Dual b) {
  return {a.value / b.value, (a.slope - a.value / b.value * b.slope) / b.value};
}
CDIB_SHARED Dual operator/(Dual a, float b) { return {a.value / b, a.slope / b}; }
CDIB_SHARED Dual operator/(float a, Dual b) { return Dual{a, 0} / b; }

CDIB_SHARED float relu(float x) { return detail::math::select(x > 0, x, 0); }
CDIB_SHARED Dual relu(Dual x) { return {relu(x.value), detail::math::select(x.value > 0, x.slope, 0)}; }

/// 1 above zero, and otherwise 0. It has no gradient.
CDIB_SHARED float is_positive(float x) { return detail::math::select(x > 0, 1, 0); }
CDIB_SHARED float is_positive(Dual x) { return is_positive(x.value); }

CDIB_SHARED float root(float x) { return detail::math::sqrt(x); }
CDIB_SHARED Dual root(Dual x) { return {root(x.value), 0.5F * x.slope / root(x.value)}; }

/// e^x for x <= 0.
CDIB_SHARED float exp_negative(float x) { return detail::math::exp_negative(x); }
CDIB_SHARED Dual exp_negative(Dual x) { return {exp_negative(x.value), x.slope * exp_negative(x.value)}; }

CDIB_SHARED float square(float x) { return x * x; }
CDIB_SHARED Dual square(Dual x) { return x * x; }

CDIB_SHARED float ln(float x) { return detail::math::log(x); }
CDIB_SHARED Dual ln(Dual x) { return {ln(x.value), x.slope / x.value}; }

CDIB_SHARED float sigmoid(float x) { return detail::math::sigmoid(x); }
CDIB_SHARED Dual sigmoid(Dual x) { return {sigmoid(x.value), x.slope * sigmoid(x.value) * sigmoid(-x.value)}; }

CDIB_SHARED float softplus(float x) { return detail::math::softplus(x); }
CDIB_SHARED Dual softplus(Dual x) { return {softplus(x.value), x.slope * sigmoid(x.value)}; }

// Templates, so that a function of the same name that a program has for these types is preferred.

template <std::same_as<float> Float>
CDIB_SHARED float exp(Float x) {
  return detail::math::select(x < 88, detail::math::exp(x), x * 1e38F);  // which is infinite, or NaN if x is
}

template <std::same_as<float> Float>
CDIB_SHARED float log(Float x) {
  const auto infinity = detail::math::bits_as<float>(0x7F800000U), nan = detail::math::bits_as<float>(0x7FC00000U);
  const float positive = detail::math::select(x < infinity, detail::math::log(x), x);
  return detail::math::select(x > 0, positive, detail::math::select(x == 0, -infinity, nan));
}

template <std::same_as<float> Float>
CDIB_SHARED float tanh(Float x) {
  const float z = x * x;  // near 0 the difference below would cancel
  return detail::math::select(z >= 0.0625F, 2 * sigmoid(2 * x) - 1,
                              x * (1 - z * (1.F / 3 - z * (2.F / 15 - z * (17.F / 315)))));
}

template <std::same_as<Dual> Number>
CDIB_SHARED Dual exp(Number x) {
  return {nn::exp(x.value), x.slope * nn::exp(x.value)};
}

template <std::same_as<Dual> Number>
CDIB_SHARED Dual log(Number x) {
  return {nn::log(x.value), x.slope / x.value};
}

template <std::same_as<Dual> Number>
CDIB_SHARED Dual tanh(Number x) {
  return {nn::tanh(x.value), x.slope * (1 - square(nn::tanh(x.value)))};
}

}  // namespace cdib::nn
