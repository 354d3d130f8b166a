// Trains, evaluates and recommends on an NVIDIA GPU. Compile it with nvcc, and link cdib::cuda.

#include <cdib/train.hpp>
#include <iostream>

int main() try {
  using OnGpu = cdib::Cdib::on<cdib::Cuda>;

  const auto data = cdib::split(cdib::synthetic_shop({}), cdib::PerUserRatio{});
  const auto model = cdib::fit<OnGpu>(data, {.epochs = 10});
  std::cout << cdib::evaluate(model, data.test);
  model.save("shop.safetensors");  // the file is the same as the host's, so a server needs no GPU

  const auto shop = cdib::Recommender::load<OnGpu>("shop.safetensors");
  for (const auto& hit : shop.recommend({"tent-01", "kayak-02"}, {.k = 5})) {
    std::cout << hit.id << ' ' << hit.score << '\n';
  }
} catch (const cdib::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
