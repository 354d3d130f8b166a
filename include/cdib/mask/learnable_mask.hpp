#pragma once

#include <optional>

#include "cdib/mask/mask.hpp"
#include "cdib/nn/batch.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
namespace detail {

struct Reciprocal {
  CDIB_SHARED auto operator()(auto x) const { return 1 / x; }
};

}  // namespace detail

/// CDIB's mask, which learns which items of a history owe more to their time than to the user's taste:
///   M_l = sigmoid(MLP(H_l | mean of H | e_u))
class LearnableMask {
 public:
  /// Where every position is a target, the mean is a running one.
  static constexpr bool causal = true;

  explicit LearnableMask(const nn::Builder& builder)
      : users_(builder.user_table()),
        from_user_(builder / "gate" / "user", builder.width(), builder.width()),
        from_mean_(builder / "gate" / "mean", builder.width(), builder.width()),
        from_token_(builder / "gate" / "token", builder.width(), builder.width(), nn::gelu(inner_dropout(builder))),
        out_(builder / "gate" / "out", builder.width(), 1) {
    if (builder.settings().equations != Equations::paper) towers_.emplace(builder);
  }

  template <class Step, class Tensor>
  Tensor operator()(Step& step, Tensor tokens) const {
    const nn::Windows& windows = step.batch().windows;
    const bool running = step.batch().outputs == nn::Outputs::every;
    Tensor means = running ? nn::running_means(tokens, windows) : nn::window_means(tokens, windows);
    Tensor users = nn::gather(step[users_], step.batch().users);
    if (towers_) {
      tokens = towers_->token(tokens);
      means = towers_->mean(towers_->mean_norm(means));
      users = towers_->user(towers_->user_norm(users));
    }
    const Tensor context = running ? from_mean_(means, nn::gather(from_user_(users), windows.window_of))
                                   : nn::gather(from_mean_(means, from_user_(users)), windows.window_of);
    const Tensor mask = nn::sigmoid(out_(from_token_(tokens, context)));
    add_loss(step, mask);
    step.show("mask", mask);
    return mask;
  }

 private:
  /// The authors' code passes each input of the gate through a network of its own.
  struct Towers {
    nn::LayerNorm mean_norm, user_norm;
    nn::Mlp token, mean, user;

    explicit Towers(const nn::Builder& b)
        : mean_norm(b / "mean_norm", b.dropout()),
          user_norm(b / "user_norm", b.dropout()),
          token(b / "token_tower", b.width(), b.width(), b.width(), inner_dropout(b)),
          mean(b / "mean_tower", b.width(), b.width(), b.width(), inner_dropout(b)),
          user(b / "user_tower", b.width(), b.width(), b.width(), inner_dropout(b)) {}
  };

  static float inner_dropout(const nn::Builder& builder) {
    return builder.settings().equations == Equations::paper ? 0 : builder.dropout();
  }

  /// Without this loss the mask would close, since an unchanged view is the easiest to predict from.
  template <class Step, class Tensor>
  static void add_loss(Step& step, const Tensor& mask) {
    const Settings& settings = step.settings();
    const nn::Batch& batch = step.batch();
    if (settings.equations == Equations::fast) {
      const Tensor miss = nn::mean(mask, batch.row_weights) - static_cast<float>(settings.mask_share);
      step.add_loss("mask", settings.alpha1, 10 * nn::square(miss));
      return;
    }
    const Tensor opened = nn::mean(nn::window_sums(mask, batch.windows), batch.window_weights);
    if (settings.equations == Equations::paper) {
      step.add_loss("mask", settings.alpha1, -1 * opened);
      return;
    }
    // The authors' code means to average each window, but a broadcast pairs every length with every window.
    const Tensor lengths = nn::window_sums(nn::filled_column(mask, 1), batch.windows);
    const Tensor per_length = nn::mean(nn::map(detail::Reciprocal{}, lengths), batch.window_weights);
    step.add_loss("mask", 0.5 * settings.alpha1, -1 / static_cast<float>(settings.max_length) * (per_length * opened));
  }

  nn::Weight users_;
  std::optional<Towers> towers_;
  nn::Linear from_user_;
  nn::LinearPart from_mean_;
  nn::LinearPart from_token_;
  nn::Linear out_;
};

}  // namespace cdib
