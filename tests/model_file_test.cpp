#include <doctest/doctest.h>

#include <cmath>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "cdib/io/read_events.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

const std::filesystem::path fixtures = CDIB_FIXTURE_DIR;

// Files of each released format version are kept as they were written. Never regenerate them.
TEST_CASE("version 1 of the model file and of the checkpoint still opens, whole") {
  const TempDir folder;
  const Trained model = Trained::load(fixtures / "model-v1.safetensors");
  const Recommendations found = model.recommend({"tea", "cup"}, {.k = 2});
  const auto expected = nlohmann::json::parse(contents_of(fixtures / "model-v1.json")).at("items");
  for (std::size_t i = 0; i < 2; ++i) {
    CHECK(found[i].id == expected[i].at("id").get<std::string>());
    CHECK(found[i].score == doctest::Approx(expected[i].at("score").get<double>()));
  }
  CHECK(Recommender::load(fixtures / "popularity-v1.safetensors").recommend({}).size() == 8);

  // The checkpoint is from one epoch before the model.
  std::filesystem::copy(fixtures / "checkpoint-v1.safetensors", folder / "run");
  const Split data = split(read_events(fixtures / "teashop.csv"), NoSplit{});
  int epochs_run = 0;
  const auto count = [&](const Progress& progress) { epochs_run += progress.result != nullptr ? 1 : 0; };
  const Trained resumed =
      fit<Cdib>(data, model.info().settings, {.on_progress = count, .checkpoint = folder / "run", .resume = true});
  CHECK(epochs_run == 1);
  CHECK(relative_gap(resumed.item_vectors().values, model.item_vectors().values) < 1e-4);
}

TEST_CASE("an exported model has no user in it, and answers the same") {
  const TempDir folder;
  const std::string user = detail::concat(tiny_shop().log->user_ids[7], tiny_shop().log->user_ids[8]);
  tiny_cdib().save(folder / "whole");
  Trained::load(folder / "whole").save_for_serving(folder / "served");
  CHECK(contents_of(folder / "whole").find(user) != std::string::npos);
  CHECK(contents_of(folder / "served").find(user) == std::string::npos);
  CHECK(contents_of(folder / "served").find("training.") == std::string::npos);
  CHECK(evaluate(Recommender::load(folder / "served"), tiny_shop().test).ranks ==
        evaluate(tiny_cdib(), tiny_shop().test).ranks);
}

TEST_CASE("a file that is intact but wrong is refused with the reason") {
  const TempDir folder;
  const auto refused = [&](const char* reason, const std::function<void(detail::TensorFile&, nlohmann::json&)>& spoil) {
    detail::TensorFile file = detail::file_of(tiny_cdib());
    auto description = nlohmann::json::parse(file.metadata["description"]);
    spoil(file, description);
    file.metadata["description"] = description.dump();
    detail::write_tensor_file(folder / "spoiled", file);
    const std::string message = error_of<InputError>([&] { Recommender::load(folder / "spoiled"); });
    CAPTURE(message);
    CHECK(message.find(reason) != std::string::npos);
    CHECK(message.find("spoiled") != std::string::npos);
  };
  refused("needs a newer cdib", [](auto& file, auto&) { file.metadata["version"] = "3"; });
  refused("foreign", [](auto& file, auto&) { file.metadata["format"] = "pt"; });
  refused("is a cdib checkpoint, not a cdib model",
          [](auto& file, auto&) { file.metadata["format"] = "cdib checkpoint"; });
  refused("'items' is missing", [](auto& file, auto&) { file.tensors.erase("items"); });
  refused("'items' is not finite", [](auto& file, auto&) { values_of(file.tensors["items"])[5] = NAN; });
  refused("is not 53 x 4096", [](auto&, auto& description) { description["settings"]["width"] = 4096; });
  refused("layers", [](auto&, auto& description) { description["settings"]["layers"] = 1e12; });
  refused("last_time", [](auto&, auto& description) { description.erase("last_time"); });
  refused("the encoder 'gru'", [](auto&, auto& description) { description["encoder"] = "gru"; });
  refused("empty, cut or repeated",
          [](auto& file, auto&) { file.tensors["catalogue.ids.ends"].bytes.edit()[3] = std::byte{1}; });
}

struct RenamedEncoder : Transformer {
  using Transformer::Transformer;
  static constexpr std::string_view name = "renamed";
  static constexpr bool causal = false;
};

TEST_CASE("a model with its own encoder loads by its type; one that isn't causal trains on last positions") {
  const TempDir folder;
  const Trained model = fit<Plain<RenamedEncoder>>(tiny_shop(), tiny());
  CHECK(model.info().settings.positions == Positions::last);
  model.save(folder / "mine");
  CHECK(error_of<InputError>([&] { Recommender::load(folder / "mine"); }).find("load<ThatModel>") != std::string::npos);
  CHECK(Recommender::load<Plain<RenamedEncoder>>(folder / "mine").item_vectors().values == model.item_vectors().values);
}

TEST_CASE("settings survive JSON, and bad ones are refused by name") {
  Settings settings;
  set_from_json(settings, to_json(preset("paper")));
  CHECK(settings == preset("paper"));
  set(settings, "dropout", ".25");
  set(settings, "seen", "exclude");
  set(settings, "batch", "1e3");
  CHECK((settings.dropout == 0.25 && settings.seen == Seen::exclude && settings.batch == 1000));

  const auto refusal = [&](const char* name, const char* value) {
    return error_of<InputError>([&] { set(settings, name, value); });
  };
  CHECK(refusal("widht", "three").starts_with("unknown setting 'widht'; the settings are epochs, "));
  CHECK(refusal("width", "3.5") == "the setting width must be a whole number, not 3.5");
  CHECK(refusal("width", "1e30") == "the setting width is 1e+30, but must be from 2 to 4096");
  CHECK(refusal("dropout", "nan") == R"(the setting dropout must be a number, not "nan")");
  CHECK(refusal("order", "up") == R"(the setting order must be distance or absolute, not "up")");
  CHECK(refusal("repeat_bias", "2") == "the setting repeat_bias must be true or false, not 2");
}

}  // namespace
}  // namespace cdib::test
