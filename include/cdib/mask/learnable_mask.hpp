#pragma once

#include <optional>

#include "cdib/mask/mask.hpp"
#include "cdib/methods/cdib/burst_gate.hpp"
#include "cdib/methods/cdib/equations.hpp"
#include "cdib/nn/nn.hpp"

namespace cdib {
/// CDIB's mask, which learns which items of a history owe more to their time than to the user's taste:
///   M_l = sigmoid(MLP(H_l | mean of H | e_u))
class LearnableMask {
 public:
  using Declared = Declaration<LearnableMask>;
  /// Where every position is a target, the mean is a running one.
  static constexpr bool causal = true;

  explicit LearnableMask(const nn::Builder& builder)
      : equations_(builder),
        loss_weight_(builder.read(&Settings::alpha1) *
                     builder.setting("mask_weight", 1.0, {0, 1e9}, "weight of the mask's own loss, times alpha1")),
        users_(builder.user_table()),
        from_user_(builder / "gate" / "user", builder.width(), builder.width()),
        from_mean_(builder / "gate" / "mean", builder.width(), builder.width()),
        from_token_(builder / "gate" / "token", builder.width(), builder.width(), nn::gelu(inner_dropout(builder))),
        out_(builder / "gate" / "out", builder.width(), 1) {
    if (equations_.architecture().has_mask_towers && builder.read(&Settings::mask_towers) == 1)
      towers_.emplace(builder, inner_dropout(builder));
    if (equations_.architecture().has_mask_target) target_ = static_cast<float>(builder.read(&Settings::mask_share));
    if (equations_.architecture().replaces_items) gate_.emplace(builder / "bursts");
  }

  template <class Step, class Tensor>
  Tensor operator()(Step& step, Tensor tokens) const {
    const nn::Windows& windows = step.batch().windows;
    if (gate_) tokens = nn::stop_gradient(tokens);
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
    const Tensor logits = out_(from_token_(tokens, context));
    if (gate_) return (*gate_)(step, logits, loss_weight_);
    const Tensor mask = nn::sigmoid(logits);

    // Without L_mask the mask would close, since an unchanged view is the easiest to predict from.
    const auto loss = equations_.apply([&](auto form) { return form.mask_loss(mask, step.batch(), target_); });
    step.add_loss("mask", loss.weight * loss_weight_, loss.value);
    step.show("mask", mask);
    return mask;
  }

 private:
  /// The authors' code passes each input of the gate through a network of its own.
  struct Towers {
    nn::LayerNorm mean_norm, user_norm;
    nn::Mlp token, mean, user;

    Towers(const nn::Builder& b, float dropout)
        : mean_norm(b / "mean_norm", b.dropout()),
          user_norm(b / "user_norm", b.dropout()),
          token(b / "token_tower", b.width(), b.width(), b.width(), dropout),
          mean(b / "mean_tower", b.width(), b.width(), b.width(), dropout),
          user(b / "user_tower", b.width(), b.width(), b.width(), dropout) {}
  };

  float inner_dropout(const nn::Builder& builder) const {
    return equations_.architecture().has_dropout ? builder.dropout() : 0;
  }

  detail::CdibEquations equations_;
  double loss_weight_;
  float target_ = 0;
  nn::Weight users_;
  std::optional<Towers> towers_;
  std::optional<detail::BurstGate> gate_;
  nn::Linear from_user_;
  nn::LinearPart from_mean_;
  nn::LinearPart from_token_;
  nn::Linear out_;
};

}  // namespace cdib
