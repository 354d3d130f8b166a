// The first release wrote these files and gave these scores. Never regenerate them.
#include <doctest/doctest.h>

#include <filesystem>
#include <string>

#include "cdib/io/read_events.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

TEST_CASE("the first release's model of each variant opens whole, and gives its scores") {
  const std::filesystem::path folder = CDIB_FIXTURE_DIR "/first-release";
  const auto all_scores = nlohmann::json::parse(contents_of(folder / "scores.json"));
  const Split data = split(read_events(CDIB_FIXTURE_DIR "/teashop.csv"), NoSplit{});
  std::size_t checked = 0;
  for_each_variant([&]<class Model>(const Variant<Model>& variant) {
    const std::string name(variant.name);
    if (!all_scores.contains(name)) return;  // it came later
    ++checked;
    INFO(name);
    const Trained model = Trained::load<Model>(folder / (name + ".safetensors"));
    const Recommendations found = model.recommend({"tea", "cup"}, {.k = 8, .seen = Seen::keep});
    CHECK(found.size() == 8);
    for (const Hit& hit : found)
      CHECK(hit.score == doctest::Approx(all_scores[name][hit.id].get<double>()).epsilon(1e-4));

    // Every weight that training needs is there, under its name.
    const auto learner = method_of<Model>().anatomy.learner(training_events(data), model.info().settings, nullptr);
    CHECK_NOTHROW(learner->start_from(detail::file_of(model)));
  });
  CHECK(checked == all_scores.size());
}

}  // namespace
}  // namespace cdib::test
