#pragma once

#include <optional>

#include "cdib/methods/cdib/equations.hpp"
#include "cdib/nn/batch.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib::detail {

/// KL(N(mean, softplus(spread)) || N(popularity, 1))
struct GaussianDivergence {
  CDIB_SHARED auto operator()(auto mean, auto spread, auto popularity) const {
    const auto variance = nn::softplus(spread);
    return 0.5F * (variance + nn::square(mean - popularity) - 1 - nn::ln(variance));
  }
};

/// L_con, which makes a user's vector tell how popular that user's choices are.
class Conformity {
 public:
  explicit Conformity(const nn::Builder& builder)
      : equations_(builder),
        alpha1_(builder.read(&Settings::alpha1)),
        users_(builder.user_table()),
        popularity_(builder.state("popularity", builder.items(), 1,
                                  nn::target_shares(equations_.architecture().popularity_power))) {
    if (equations_.architecture().learns_variance) {
      gaussian_.emplace(builder);
    } else {
      mean_.emplace(builder / "guess", builder.width(), builder.width(), 1);
    }
  }

  /// Adds the loss, and returns the vectors of the batch's users as the objective should read them.
  template <class Step, class Tensor = nn::TensorOf<Step>>
  Tensor operator()(Step& step) const {
    const nn::Batch& batch = step.batch();
    const auto for_targets = [&](const Tensor& of_windows) {
      return batch.outputs == nn::Outputs::every ? nn::gather(of_windows, batch.windows.window_of) : of_windows;
    };
    const Tensor popularity = nn::gather(step[popularity_], batch.targets(batch.outputs).items);
    Tensor users = nn::gather(step[users_], batch.users);

    Tensor errors;
    if (gaussian_) {
      users = gaussian_->norm(users);
      const Tensor means = for_targets(gaussian_->mean(users));
      errors = nn::map(GaussianDivergence{}, means, for_targets(gaussian_->variance(users)), popularity);
    } else {
      errors = nn::squared_difference(for_targets(mean_.value()(users)), popularity);
    }
    const auto loss = equations_.apply([&](auto form) { return form.conformity_loss(errors, batch); });
    step.add_loss("conformity", loss.weight * alpha1_, loss.value);
    return users;
  }

 private:
  struct LearnedGaussian {
    nn::LayerNorm norm;
    nn::Linear mean, variance;

    explicit LearnedGaussian(const nn::Builder& b)
        : norm(b / "user_norm", b.dropout()), mean(b / "mean", b.width(), 1), variance(b / "variance", b.width(), 1) {}
  };

  CdibEquations equations_;
  double alpha1_;
  nn::Weight users_;
  nn::Weight popularity_;
  std::optional<nn::Mlp> mean_;  // of a Gaussian with unit variance
  std::optional<LearnedGaussian> gaussian_;
};

}  // namespace cdib::detail
