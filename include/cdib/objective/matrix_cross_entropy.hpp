#pragma once

#include <span>

#include "cdib/nn/nn.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {
namespace detail {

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

}  // namespace detail

/// NCL-SR's objective ties two views by their covariances, and needs no negatives. A generator's only view is paired
/// with the original. With unit rows P from a slow teacher, and Z from the encoder and a predictor:
///   L = uniformity (U(P1, Z2) + U(P2, Z1)) + alignment (Al(P1, Z2) + Al(P2, Z1))
class MatrixCrossEntropy {
 public:
  using Declared = Declaration<MatrixCrossEntropy, Hook::teacher, Hook::on_epoch, Hook::after_step>;

  explicit MatrixCrossEntropy(const nn::Builder& builder)
      : teacher_(builder / "teacher"),
        predictor_(builder / "predictor"),
        uniformity_(builder.setting("uniformity", 0.5, {0, 1e9}, "weight of the loss on the views' cross-covariance")),
        alignment_(
            builder.setting("alignment", 0.5, {0, 1e9}, "weight of the loss between the views' own covariances")),
        with_trace_(builder.setting("alignment_trace", 0, {0, 1}, "1: add the trace that the paper prints") == 1),
        momentum_(builder.setting("teacher_momentum", 0.996, {0, 1}, "EMA decay of the teacher's weights per step")) {}

  const nn::Teacher& teacher() const { return teacher_; }

  template <class Device, class Tensor>
  void on_epoch(const nn::HookContext<Device>& context, const nn::Epoch<Tensor>& epoch) const {
    if (epoch.number == 1) teacher_.follow(context, 1);
  }

  template <class Device>
  void after_step(const nn::HookContext<Device>& context) const {
    teacher_.follow(context, static_cast<float>(1 - momentum_));
  }

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const nn::RowWeights weights = step.batch().window_weights;
    const Encoded<Tensor>& other = views.size() > 1 ? views[1] : original;
    const Tensor p1 = nn::unit_rows(other.teacher_output()), z1 = nn::unit_rows(predictor_(other.last, weights));
    const Tensor p2 = nn::unit_rows(views[0].teacher_output()), z2 = nn::unit_rows(predictor_(views[0].last, weights));
    step.add_loss("uniformity", uniformity_, detail::uniformity(p1, z2, weights) + detail::uniformity(p2, z1, weights));
    step.add_loss("alignment", alignment_,
                  detail::alignment(p1, z2, weights, with_trace_) + detail::alignment(p2, z1, weights, with_trace_));
  }

 private:
  nn::Teacher teacher_;
  detail::ViewPredictor predictor_;
  double uniformity_, alignment_;
  bool with_trace_;
  double momentum_;
};

}  // namespace cdib
