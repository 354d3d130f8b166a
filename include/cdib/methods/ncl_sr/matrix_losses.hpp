#pragma once

#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// mu - 1. The covariance of unit rows has eigenvalues from 0 to 1, so with mu I added the series converges.
inline constexpr float spectrum_shift = -0.005F;

/// U(P, Z) = -tr tlog(C(P, Z) + mu I) / 2. With fewer rows than columns, the rows' products have the same eigenvalues
/// in a smaller matrix, but for some zeros.
template <class Tensor>
Tensor uniformity(const Tensor& p, const Tensor& z, nn::RowWeights weights) {
  constexpr float s = spectrum_shift, log_of_mu = s - s * s / 2 + s * s * s / 3 - s * s * s * s / 4;
  const Tensor columns = nn::transposed(nn::weighed(nn::centred(p, weights), weights)), rows = nn::centred(z, weights);
  const Tensor c = z.rows < z.cols ? nn::matmul(rows, columns) : nn::matmul(columns, rows);
  return -0.5F * (nn::trace(nn::taylor_log1p(nn::shifted(c, s))) + static_cast<float>(z.cols - c.cols) * log_of_mu);
}

/// Al(P, Z) = -tr((C(P, P) + mu I) tlog(C(Z, Z) + mu I)), and in the paper also + tr C(Z, Z).
template <class Tensor>
Tensor alignment(const Tensor& p, const Tensor& z, nn::RowWeights weights, bool with_trace) {
  const Tensor of_p = nn::covariance(p, p, weights), of_z = nn::covariance(z, z, weights);
  const Tensor cross =
      nn::matmul(nn::shifted(of_p, 1 + spectrum_shift), nn::taylor_log1p(nn::shifted(of_z, spectrum_shift)));
  return nn::trace(nn::mix(-1, cross, with_trace ? 1 : 0, of_z));
}

struct NormalisedTanh {
  CDIB_SHARED auto operator()(auto centred, auto variance, auto gain, auto bias) const {
    return 2 * nn::sigmoid(2 * (gain * centred / nn::root(variance + 1e-5F) + bias)) - 1;
  }
};

/// Linear, batch norm, tanh, linear. Only training runs it, so the norm keeps no running statistics.
class ViewPredictor {
 public:
  explicit ViewPredictor(const nn::Builder& builder)
      : in_(builder.weight("in.weight", builder.width(), builder.width())),
        gain_(builder.weight("norm.weight", 1, builder.width(), nn::filled_with(1))),
        bias_(builder.weight("norm.bias", 1, builder.width(), nn::filled_with(0))),
        out_(builder / "out", builder.width(), builder.width()) {}

  template <class Tensor>
  Tensor operator()(const Tensor& x, nn::RowWeights weights) const {
    auto& pass = *x.pass;
    const Tensor hidden = nn::centred(nn::matmul(x, pass[in_]), weights);
    const Tensor variance = nn::column_means(nn::square(hidden), weights);
    const Tensor gain = nn::repeated(pass[gain_], x.rows), bias = nn::repeated(pass[bias_], x.rows);
    return out_(nn::map(NormalisedTanh{}, hidden, variance, gain, bias));
  }

 private:
  nn::Weight in_, gain_, bias_;
  nn::Linear out_;
};

}  // namespace cdib::detail
