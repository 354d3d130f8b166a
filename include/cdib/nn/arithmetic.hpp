#pragma once

#include "cdib/nn/map.hpp"

// Everyday formulas. Each is a kernel of its own: in a hot path, write the whole expression as one `map`.
namespace cdib::detail::formula {

struct Affine {
  float scale, shift;
  CDIB_SHARED auto operator()(auto x) const { return scale * x + shift; }
};

struct Mix {
  float of_x, of_y;
  CDIB_SHARED auto operator()(auto x, auto y) const { return of_x * x + of_y * y; }
};

struct Product {
  CDIB_SHARED auto operator()(auto x, auto y) const { return x * y; }
};

struct Quotient {
  CDIB_SHARED auto operator()(auto x, auto y) const { return x / y; }
};

struct Relu {
  CDIB_SHARED auto operator()(auto x) const { return nn::relu(x); }
};

struct Square {
  CDIB_SHARED auto operator()(auto x) const { return nn::square(x); }
};

struct SquaredDifference {
  CDIB_SHARED auto operator()(auto x, auto y) const { return nn::square(x - y); }
};

struct Sigmoid {
  CDIB_SHARED auto operator()(auto x) const { return nn::sigmoid(x); }
};

struct Blend {
  CDIB_SHARED auto operator()(auto x, auto y, auto share) const { return (1 - share) * x + share * y; }
};

}  // namespace cdib::detail::formula

namespace cdib::nn {

/// a x + b y
template <class Pass>
Tensor<Pass> mix(float a, const Tensor<Pass>& x, float b, const Tensor<Pass>& y) {
  return map(detail::formula::Mix{a, b}, x, y);
}

/// Each row of x, moved towards that of y by its share.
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
Tensor<Pass> operator+(const Tensor<Pass>& x, float shift) {
  return map(detail::formula::Affine{1, shift}, x);
}

template <class Pass>
Tensor<Pass> operator-(const Tensor<Pass>& x, float shift) {
  return x + -shift;
}

template <class Pass>
Tensor<Pass> operator*(float scale, const Tensor<Pass>& x) {
  return map(detail::formula::Affine{scale, 0}, x);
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

}  // namespace cdib::nn
