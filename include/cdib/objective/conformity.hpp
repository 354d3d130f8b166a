#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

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
      : users_(builder.user_table()),
        popularity_(builder.state("popularity", builder.items(), 1, target_shares(printed(builder) ? 1 : 0.05))) {
    if (printed(builder)) {
      guess_.emplace(builder / "guess", builder.width(), builder.width(), 1);
    } else {
      released_.emplace(builder);
    }
  }

  /// Adds the loss, and returns the vectors of the batch's users as the objective should read them.
  template <class Step, class Tensor = nn::TensorOf<Step>>
  Tensor operator()(Step& step) const {
    const Settings& settings = step.settings();
    const nn::Batch& batch = step.batch();
    const nn::Targets& targets = batch.targets(batch.outputs);
    const auto for_targets = [&](const Tensor& of_windows) {
      return batch.outputs == nn::Outputs::every ? nn::gather(of_windows, batch.windows.window_of) : of_windows;
    };
    const Tensor popularity = nn::gather(step[popularity_], targets.items);
    Tensor users = nn::gather(step[users_], batch.users);

    if (guess_) {
      const Tensor errors = nn::squared_difference(for_targets((*guess_)(users)), popularity);
      step.add_loss("conformity", settings.alpha1, 0.5F * nn::mean(errors, targets.weights));
    } else if (released_) {
      users = released_->norm(users);
      const Tensor means = for_targets(released_->mean(users));
      const Tensor divergences =
          nn::map(GaussianDivergence{}, means, for_targets(released_->variance(users)), popularity);
      // The authors' code sums over its 512 rows. As a mean, the weight doesn't change with the batch.
      const bool sums = settings.equations == Equations::released;
      step.add_loss("conformity", 0.01 * (sums ? 1 : 512) * settings.alpha1,
                    sums ? (batch.share > 0 ? 1 / batch.share : 0) * nn::sum(divergences, targets.weights)
                         : nn::mean(divergences, targets.weights));
    }
    return users;
  }

 private:
  struct Released {
    nn::LayerNorm norm;
    nn::Linear mean, variance;

    explicit Released(const nn::Builder& b)
        : norm(b / "user_norm", b.dropout()), mean(b / "mean", b.width(), 1), variance(b / "variance", b.width(), 1) {}
  };

  static bool printed(const nn::Builder& builder) { return builder.settings().equations == Equations::paper; }

  nn::Weight users_;
  nn::Weight popularity_;
  std::optional<nn::Mlp> guess_;  // the paper's form, with unit variance
  std::optional<Released> released_;
};

}  // namespace cdib::detail
