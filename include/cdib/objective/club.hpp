#pragma once

#include <span>

#include "cdib/methods/cdib/conformity.hpp"
#include "cdib/methods/cdib/equations.hpp"
#include "cdib/objective/objective.hpp"

namespace cdib {
namespace detail {

/// -ln q(y), but for a constant. The tanh bounds the log variance.
struct GaussianSurprise {
  CDIB_SHARED auto operator()(auto y, auto mean, auto spread) const {
    const auto log_variance = nn::tanh(spread);
    return 0.5F * (nn::square(y - mean) * nn::exp(0.F - log_variance) + log_variance);
  }
};

/// ln q(y_i | x_i) less the mean over j of ln q(y_j | x_i), which needs only the mean and the variance of all y.
struct ClubTerm {
  CDIB_SHARED auto operator()(auto y, auto mean, auto spread, auto mean_of_all, auto variance_of_all) const {
    return 0.5F * (variance_of_all + nn::square(mean_of_all - mean) - nn::square(y - mean)) *
           nn::exp(0.F - nn::tanh(spread));
  }
};

}  // namespace detail

/// The conditional information bottleneck with CLUB (Cheng et al., 2020), an upper bound on the mutual information of
/// h and h~, in place of minus InfoNCE. A diagonal Gaussian q(h~ | h) is fitted by likelihood, and the encoder
/// minimises the bound with q held fixed.
class Club {
 public:
  using Declared = Declaration<Club>;

  explicit Club(const nn::Builder& builder)
      : equations_(builder),
        conformity_(builder),
        hidden_(builder / "q" / "hidden", builder.width(), builder.width(), nn::gelu()),
        mean_(builder / "q" / "mean", builder.width(), builder.width()),
        spread_(builder / "q" / "spread", builder.width(), builder.width()) {
    const double alpha2 = builder.read(&Settings::alpha2), beta = builder.read(&Settings::beta);
    weights_ = equations_.apply([&](auto form) { return form.bottleneck(alpha2, beta, 0); });
  }

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const nn::RowWeights rows = step.batch().window_weights;
    const Tensor users = conformity_(step);
    step.add_loss("user_nce", weights_.user_nce,
                  equations_.apply([&](auto form) { return form.nce(original.last, users, rows); }));
    for (const Encoded<Tensor>& view : views) {
      step.add_loss("view_prediction", weights_.view_prediction, step.prediction_loss(view));
      step.add_loss("club", -weights_.view_nce, bound(original.last, view.last, rows));
      step.add_loss("club_likelihood", 1, surprise(original.last, view.last, rows));
    }
  }

 private:
  template <class Tensor>
  Tensor bound(const Tensor& x, const Tensor& y, nn::RowWeights rows) const {
    const Tensor hidden = hidden_.frozen(x), mean = mean_.frozen(hidden), spread = spread_.frozen(hidden);
    const Tensor mean_of_all = nn::column_means(y, rows);
    const Tensor variance_of_all = nn::column_means(nn::squared_difference(y, mean_of_all), rows);
    return nn::mean(nn::row_sums(nn::map(detail::ClubTerm{}, y, mean, spread, mean_of_all, variance_of_all)), rows);
  }

  template <class Tensor>
  Tensor surprise(const Tensor& x, const Tensor& y, nn::RowWeights rows) const {
    const Tensor hidden = hidden_(nn::stop_gradient(x)), mean = mean_(hidden), spread = spread_(hidden);
    return nn::mean(nn::row_sums(nn::map(detail::GaussianSurprise{}, nn::stop_gradient(y), mean, spread)), rows);
  }

  detail::CdibEquations equations_;
  detail::Conformity conformity_;
  nn::Linear hidden_, mean_, spread_;
  detail::BottleneckWeights weights_{};
};

}  // namespace cdib
