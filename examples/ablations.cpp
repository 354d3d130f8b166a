// The paper's four ablations are types: each holds no code or weights for the part that it drops.
#include <cdib/train.hpp>
#include <iostream>

namespace {

template <class Model>
void train_and_score(const char* name, const cdib::Split& data) {
  std::cout << name << ": " << cdib::evaluate(cdib::fit<Model>(data, {.epochs = 5}), data.test);
}

}  // namespace

int main() {
  using cdib::Cdib;
  const auto data = cdib::split(cdib::synthetic_shop({.users = 300}), cdib::PerUserRatio{});
  train_and_score<Cdib>("CDIB", data);
  train_and_score<Cdib::with_mask<cdib::FullMask>>("without the learned mask", data);
  train_and_score<Cdib::with_generator<cdib::Gaussian>>("without the diffusion generator", data);
  train_and_score<Cdib::with_objective<cdib::InfoNce>>("without the bottleneck", data);
  train_and_score<Cdib::with_mask<cdib::None>::with_generator<cdib::CropMaskReorder>>("with random views", data);
}
