#include "cdib/nn/ops/repack.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "cdib/backend/host.hpp"

namespace cdib::test {
namespace {

TEST_CASE("repacked histories follow one another, under the largest cap that fits the budget") {
  Host::Device device({.threads = 1});
  std::mt19937 random(5);
  constexpr int longest = 9;
  const std::vector<int> items(longest, 3);
  for (const int count : {1, 7, 64, 200}) {
    const std::vector<int> ends(count, longest);
    const std::vector<float> weights(count, 1);
    std::vector<int> lengths(count);
    for (int& length : lengths) length = 1 + static_cast<int>(random() % longest);
    nn::Batch batch{.windows = {count, longest}, .window_weights = {weights.data(), count}};

    for (const int budget : {count, 4 * count, longest * count}) {
      std::vector<int> expected = lengths;
      for (int cap = longest; std::reduce(expected.begin(), expected.end()) > budget; --cap) {
        for (int& length : expected) length = std::min(length, cap);
      }
      const nn::Windows made = nn::repacked(device, batch, {items.data(), ends.data(), lengths.data()}, budget).windows;
      std::vector<int> found(made.count);
      for (int w = 0; w < made.count; ++w) found[w] = made.length(w);
      CHECK(std::ranges::equal(expected, std::vector(found.begin(), found.begin() + count)));
      CHECK((made.offsets[0] == 0 && made.offsets[made.count] == made.rows()));
      CHECK((std::ranges::min(found) >= 1 && std::ranges::max(found) <= longest));
    }
  }
}

}  // namespace
}  // namespace cdib::test
