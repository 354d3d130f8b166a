// Published models against transformers. Each is a folder in CDIB_TEXT_MODELS, or else in ../shared/models.
#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "support/text_models.hpp"

namespace cdib::test {

TEST_CASE("E5 and MiniLM give the tokens and the vectors of transformers") {
  if (!has_utf8proc()) return;
  const char* given = std::getenv("CDIB_TEXT_MODELS");
  const nlohmann::json expected = json_fixture("text-models.json");
  const auto texts = expected["texts"].get<std::vector<std::string>>();
  for (const std::string name : {"e5-small-v2", "all-MiniLM-L6-v2"}) {
    CAPTURE(name);
    const auto folder = shared_file((given != nullptr ? std::filesystem::absolute(given) : "models") / name);
    if (!folder) continue;
    const TextEncoder encoder = TextEncoder::load(*folder);
    const Vectors vectors = encoder.encode(texts);
    std::vector<float> starts;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      CHECK(encoder.tokens(texts[i]) == expected[name]["tokens"][i].get<std::vector<int>>());
      starts.insert(starts.end(), &vectors.values[i * vectors.width], &vectors.values[i * vectors.width + 8]);
    }
    CHECK(are_within(1e-5F, starts, expected[name]["starts"]));
  }
}

}  // namespace cdib::test
