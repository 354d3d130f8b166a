#pragma once

#include "cdib/nn/layers/linear.hpp"
#include "cdib/nn/ops/arithmetic.hpp"
#include "cdib/nn/ops/shapes.hpp"

namespace cdib::detail {

struct Happens {
  Draws draws;
  float probability;

  CDIB_SHARED float operator()(int r, int /*c*/) const { return draws.row(r).uniform(0) < probability ? 1 : 0; }
};

/// The network of a guided diffusion, f(x, u, time) = Linear(x | u | time), and a learned user phi who has no
/// preferences. As f is linear, guidance needs no second pass:
///   (1 + w) f(u) - w f(phi) = f((1 + w) u - w phi)
class GuidedLinear {
 public:
  GuidedLinear(const nn::Builder& builder, double guidance, const nn::Init& init)
      : guidance_(static_cast<float>(
            builder.ranking_setting("guidance", guidance, {-1, 1e3}, "strength of classifier-free guidance; 0: none"))),
        user_dropout_(static_cast<float>(builder.setting(
            "user_dropout", 0.1, {0, 1}, "probability of dropping the history in training, for guidance"))),
        nobody_(builder.weight("nobody", 1, builder.width(), nn::normal_with(1))),
        of_state_(builder.weight("of_state", builder.width(), builder.width(), init)),
        of_user_(builder.weight("of_user", builder.width(), builder.width(), init)),
        of_time_(builder.weight("of_time", builder.width(), builder.width(), init)),
        bias_(builder.weight("bias", 1, builder.width(), nn::filled_with(0))) {}

  /// For training: phi in place of some.
  template <class Tensor>
  Tensor with_dropouts(const Tensor& users) const {
    const Tensor dropped = nn::tabulated(*users.pass, users.rows, 1, Happens{users.pass->draws(), user_dropout_});
    return nn::blend(users, nobody_for(users), dropped);
  }

  /// For ranking.
  template <class Tensor>
  Tensor guided(const Tensor& users) const {
    return nn::mix(1 + guidance_, users, -guidance_, nobody_for(users));
  }

  /// `time` has one row for all, or one for each.
  template <class Tensor>
  Tensor operator()(const Tensor& x, const Tensor& users, const Tensor& time) const {
    auto& pass = *x.pass;
    const Tensor timed = nn::affine(time, pass[of_time_], pass[bias_], {});
    return nn::affine(x, pass[of_state_], nn::affine(users, pass[of_user_], timed, {}), {});
  }

 private:
  template <class Tensor>
  Tensor nobody_for(const Tensor& users) const {
    return nn::repeated((*users.pass)[nobody_], users.rows);
  }

  float guidance_, user_dropout_;
  nn::Weight nobody_, of_state_, of_user_, of_time_, bias_;
};

}  // namespace cdib::detail

namespace cdib::nn {
using detail::GuidedLinear;
}  // namespace cdib::nn
