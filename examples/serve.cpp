// Serves a model file: serve MODEL [ITEM...]. It holds no training code and links no OpenMP.
#include <cdib/serve.hpp>
#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  if (argc < 2) throw cdib::InputError("usage: serve MODEL [ITEM...]");

  // A service keeps one of these, and calls replace() when a new model arrives.
  cdib::LiveRecommender live(cdib::Recommender::load(argv[1]));
  const cdib::ItemSet sold_out({"B0012", "B0481"});

  // Any thread may do the rest, for each request.
  const cdib::Recommender shop = live.current();
  const std::vector<const char*> history(argv + 2, argv + argc);
  const cdib::Recommendations result = shop.recommend(history, {.k = 5, .deny = sold_out});
  if (result.fell_back) std::cout << "No known history, so the most popular items:\n";
  for (const cdib::Hit& hit : result) std::cout << hit.id << ' ' << hit.score << '\n';
} catch (const cdib::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
