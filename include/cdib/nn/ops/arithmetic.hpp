#pragma once

#include "cdib/nn/autograd/map.hpp"

// Everyday formulas. Each is a kernel of its own: in a hot path, write the whole expression as one `map`.
namespace cdib::detail::formula {

struct Affine {
  float scale, shift;
  CDIB_SHARED auto operator()(auto x) const { return scale * x + shift; }
  std::array<FormulaTerm, 2> terms() const { return {{{scale, 0}, {shift}}}; }
};

struct Mix {
  float of_x, of_y;
  const char* operation() const {
    return of_x != 1 ? "nn::mix" : of_y == 1 ? "x + y" : of_y == -1 ? "x - y" : "nn::mix";
  }
  CDIB_SHARED auto operator()(auto x, auto y) const { return of_x * x + of_y * y; }
  std::array<FormulaTerm, 2> terms() const { return {{{of_x, 0}, {of_y, 1}}}; }
};

struct Product {
  static const char* operation() { return "x * y"; }
  CDIB_SHARED auto operator()(auto x, auto y) const { return x * y; }
  static std::array<FormulaTerm, 1> terms() { return {{{1, 0, 1}}}; }
};

struct Quotient {
  static const char* operation() { return "x / y"; }
  CDIB_SHARED auto operator()(auto x, auto y) const { return x / y; }
};

struct OverElement {
  float numerator;
  CDIB_SHARED auto operator()(auto x) const { return numerator / x; }
};

struct Exp {
  CDIB_SHARED auto operator()(auto x) const { return nn::exp(x); }
};

struct Log {
  CDIB_SHARED auto operator()(auto x) const { return nn::log(x); }
};

struct Tanh {
  CDIB_SHARED auto operator()(auto x) const { return nn::tanh(x); }
};

struct Silu {
  CDIB_SHARED auto operator()(auto x) const { return x * nn::sigmoid(x); }
};

struct Relu {
  CDIB_SHARED auto operator()(auto x) const { return nn::relu(x); }
};

struct Square {
  CDIB_SHARED auto operator()(auto x) const { return nn::square(x); }
  static std::array<FormulaTerm, 1> terms() { return {{{1, 0, 0}}}; }
};

struct SquaredDifference {
  static const char* operation() { return "nn::squared_difference"; }
  CDIB_SHARED auto operator()(auto x, auto y) const { return nn::square(x - y); }
  static std::array<FormulaTerm, 3> terms() { return {{{1, 0, 0}, {-2, 0, 1}, {1, 1, 1}}}; }
  static constexpr bool terms_cancel = true;  // too much for the value, so they serve only the gradient
};

struct Sigmoid {
  CDIB_SHARED auto operator()(auto x) const { return nn::sigmoid(x); }
};

struct Blend {
  static const char* operation() { return "nn::blend"; }
  CDIB_SHARED auto operator()(auto x, auto y, auto share) const { return (1 - share) * x + share * y; }
};

}  // namespace cdib::detail::formula

namespace cdib::nn {

/// a x + b y
template <class Pass>
Tensor<Pass> mix(float a, const Tensor<Pass>& x, float b, const Tensor<Pass>& y) {
  return map(detail::formula::Mix{a, b}, x, y);
}

/// Each row of x, interpolated towards that of y by its entry in `shares`.
template <class Pass>
Tensor<Pass> blend(const Tensor<Pass>& x, const Tensor<Pass>& y, const Tensor<Pass>& shares) {
  return map(detail::formula::Blend{}, x, y, per_row(shares));
}

template <class Pass>
Tensor<Pass> operator+(const Tensor<Pass>& x, const Tensor<Pass>& y) {
  return mix(1, x, 1, y);
}

template <class Pass>
Tensor<Pass> operator-(const Tensor<Pass>& x, const Tensor<Pass>& y) {
  return mix(1, x, -1, y);
}

template <class Pass>
Tensor<Pass> operator+(const Tensor<Pass>& x, double shift) {
  return map(detail::formula::Affine{1, static_cast<float>(shift)}, x);
}

template <class Pass>
Tensor<Pass> operator+(double shift, const Tensor<Pass>& x) {
  return x + shift;
}

template <class Pass>
Tensor<Pass> operator-(const Tensor<Pass>& x, double shift) {
  return x + -shift;
}

template <class Pass>
Tensor<Pass> operator-(double shift, const Tensor<Pass>& x) {
  return map(detail::formula::Affine{-1, static_cast<float>(shift)}, x);
}

template <class Pass>
Tensor<Pass> operator*(double scale, const Tensor<Pass>& x) {
  return map(detail::formula::Affine{static_cast<float>(scale), 0}, x);
}

template <class Pass>
Tensor<Pass> operator*(const Tensor<Pass>& x, double scale) {
  return scale * x;
}

template <class Pass>
Tensor<Pass> operator-(const Tensor<Pass>& x) {
  return -1 * x;
}

template <class Pass>
Tensor<Pass> operator/(const Tensor<Pass>& x, double divisor) {
  return (1 / divisor) * x;
}

template <class Pass>
Tensor<Pass> operator/(double numerator, const Tensor<Pass>& x) {
  return map(detail::formula::OverElement{static_cast<float>(numerator)}, x);
}

template <class Pass>
Tensor<Pass> operator-(const Tensor<Pass>& x, const PerRow<Pass>& y) {
  return map(detail::formula::Mix{1, -1}, x, y);
}

template <class Pass>
Tensor<Pass> operator*(const Tensor<Pass>& x, const Tensor<Pass>& y) {
  return map(detail::formula::Product{}, x, y);
}

template <class Pass>
Tensor<Pass> operator*(const Tensor<Pass>& x, const PerRow<Pass>& y) {
  return map(detail::formula::Product{}, x, y);
}

template <class Pass>
Tensor<Pass> operator+(const Tensor<Pass>& x, const PerRow<Pass>& y) {
  return map(detail::formula::Mix{1, 1}, x, y);
}

template <class Pass>
Tensor<Pass> operator/(const Tensor<Pass>& x, const Tensor<Pass>& y) {
  return map(detail::formula::Quotient{}, x, y);
}

template <class Pass>
Tensor<Pass> operator/(const Tensor<Pass>& x, const PerRow<Pass>& y) {
  return map(detail::formula::Quotient{}, x, y);
}

template <class Pass>
Tensor<Pass> relu(const Tensor<Pass>& x) {
  return map(detail::formula::Relu{}, x);
}

template <class Pass>
Tensor<Pass> square(const Tensor<Pass>& x) {
  return map(detail::formula::Square{}, x);
}

template <class Pass>
Tensor<Pass> squared_difference(const Tensor<Pass>& x, const Tensor<Pass>& y) {
  return map(detail::formula::SquaredDifference{}, x, y);
}

template <class Pass>
Tensor<Pass> sigmoid(const Tensor<Pass>& x) {
  return map(detail::formula::Sigmoid{}, x);
}

template <class Pass>
Tensor<Pass> exp(const Tensor<Pass>& x) {
  return map(detail::formula::Exp{}, x);
}

template <class Pass>
Tensor<Pass> log(const Tensor<Pass>& x) {
  return map(detail::formula::Log{}, x);
}

template <class Pass>
Tensor<Pass> tanh(const Tensor<Pass>& x) {
  return map(detail::formula::Tanh{}, x);
}

}  // namespace cdib::nn
