// Trains CDIB, scores it, saves it and recommends. Give it a log, or it makes a small shop up.
#include <cdib/cdib.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  const auto events = argc > 1 ? cdib::read_events(argv[1]) : cdib::synthetic_shop({.users = 500});
  const auto data = cdib::split(events, cdib::PerUserRatio{});

  const auto model = cdib::fit<cdib::Cdib>(data, {.epochs = 10});
  std::cout << cdib::evaluate(model, data.test);
  model.save("shop.safetensors");

  const auto shop = cdib::Recommender::load("shop.safetensors");
  for (const auto& hit : shop.recommend({events.item_ids[0], events.item_ids[1]}, {.k = 5})) {
    std::cout << hit.id << ' ' << hit.score << '\n';
  }
} catch (const cdib::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
