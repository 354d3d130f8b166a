// A mask of your own: write its forward pass, and the gradient and both backends follow.
#include <cdib/train.hpp>
#include <iostream>

namespace nn = cdib::nn;

/// Opens the positions whose item differs from the user's taste so far.
class SurpriseMask {
 public:
  static constexpr bool causal = true;  // a running mean never sees a later item

  explicit SurpriseMask(const nn::Builder& builder) : gate_(builder / "gate", builder.width(), 1) {}

  template <class Step, class Tensor>
  Tensor operator()(Step& step, const Tensor& tokens) const {
    const Tensor surprise = nn::square(tokens - nn::running_means(tokens, step.batch().windows));
    const Tensor mask = nn::sigmoid(gate_(surprise));
    step.add_loss("mask", 10, nn::square(nn::mean(mask, step.batch().row_weights) - 0.2F));
    return mask;
  }

 private:
  nn::Linear gate_;
};

int main() {
  const auto data = cdib::split(cdib::synthetic_shop({.users = 300}), cdib::PerUserRatio{});
  const auto model = cdib::fit<cdib::Cdib::with_mask<SurpriseMask>>(data, {.epochs = 5});
  std::cout << cdib::evaluate(model, data.test);
}
