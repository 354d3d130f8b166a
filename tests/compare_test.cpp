// Comparisons keep their runs, go on where they stopped, and survive a failure.
#include "cdib/compare.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <stop_token>
#include <string>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

/// Counts what is trained.
struct ComparisonRig {
  TempDir folder;
  int fits = 0, steps = 0;
  CompareOptions options{.methods = {method_of<Cdib>(), method_of<SasRec>()},
                         .out = folder / "out",
                         .settings = tiny(),
                         .seeds = 1,
                         .build = "first"};

  ComparisonRig() {
    options.settings.threads = 1;
    options.on_note = [this](const std::string& note) { fits += note.find("failed") == std::string::npos ? 1 : 0; };
    options.fit.on_progress = [this](const Progress& progress) { steps += progress.result == nullptr ? 1 : 0; };
  }

  nlohmann::json results(const Split& data = tiny_shop()) {
    fits = steps = 0;
    return nlohmann::json::parse(compare({{"shop", data}}, options).json);
  }
};

TEST_CASE("a comparison gives what fit and evaluate give, and trains only what it lacks") {
  ComparisonRig rig;
  const nlohmann::json first = rig.results();
  const nlohmann::json& cdib = first["data"][0]["models"][0];
  const Trained alone = fit<Cdib>(tiny_shop(), rig.options.settings);
  CHECK(cdib["test"]["ndcg@10"]["mean"] == evaluate(alone, tiny_shop().test).ndcg(10));
  CHECK(Recommender::load(cdib["file"].get<std::string>()).item_vectors().values == alone.item_vectors().values);
  CHECK(cdib["parameters"]["serving"] == first["data"][0]["models"][1]["parameters"]["serving"]);
  CHECK(cdib["parameters"]["training"] > cdib["parameters"]["serving"]);
  CHECK(cdib["mask"]["users"][0]["kept"].size() == rig.options.settings.max_length);
  const auto mean_popularity = [&](int user) {
    return detail::mean_of(cdib["mask"]["users"][user]["popularity"].template get<std::vector<double>>());
  };
  CHECK(cdib["mask"]["users"][0]["group"] == "niche");
  CHECK(mean_popularity(0) < mean_popularity(2));
  CHECK(cdib["views"]["original"] != cdib["views"]["generated"]);

  CHECK(rig.results() == first);
  CHECK(rig.fits == 0);
  rig.options.grid = {{"beta", {"10", "1000"}}};  // SASRec has no beta, and 1000 is the default
  CHECK(rig.results()["runs"].size() == 3);
  CHECK(rig.fits == 1);

  rig.options.grid = {};
  rig.options.seeds = 2;
  rig.options.train = false;
  CHECK(rig.results()["runs"][2]["status"] == "missing");
  CHECK(rig.fits == 0);
  rig.options.seeds = 1;
  CHECK(rig.results(split(*tiny_shop().log, LeaveOneOut{}))["runs"][0]["status"] == "missing");
}

TEST_CASE("a grid over settings that only rank trains once, and gives what a fit with them gives") {
  ComparisonRig rig;
  rig.options.methods = {method_of<PreferGrowHybrid>()};
  rig.options.settings.epochs = 1;
  rig.options.grid = {{"guidance", {"4", "9"}}, {"reverse_steps", {"2"}}};
  const nlohmann::json runs = rig.results()["runs"];
  CHECK(rig.fits == 1);

  Settings settings = rig.options.settings;
  settings.own = {{"guidance", 9}, {"reverse_steps", 2}};
  const auto ranks_of = [](const nlohmann::json& run) {
    return evaluate(Recommender::load<PreferGrowHybrid>(run["file"].get<std::string>()), tiny_shop().test).ranks;
  };
  CHECK(ranks_of(runs[1]) == evaluate(fit<PreferGrowHybrid>(tiny_shop(), settings), tiny_shop().test).ranks);
  CHECK(ranks_of(runs[0]) != ranks_of(runs[1]));
}

TEST_CASE("one training serves with and without trends") {
  ComparisonRig rig;
  const Split data = split(*tiny_shop().log, AtTime{});
  rig.options.methods = {method_of<SasRec>(), method_of<Popularity>()};
  const auto accuracy = [&] {
    const nlohmann::json models = rig.results(data)["data"][0]["models"];
    return nlohmann::json::array({models[0]["test"], models[1]["test"]});
  };
  const nlohmann::json with_all = accuracy();
  rig.options.settings.pair_weight = 0;
  const nlohmann::json without_pairs = accuracy();
  CHECK((rig.fits == 0 && without_pairs != with_all));
  rig.options.settings.trend_weight = 0;
  const nlohmann::json without_any = accuracy();
  CHECK((rig.fits == 0 && without_any != without_pairs));
  rig.options.settings.pair_weight.reset();
  CHECK(accuracy() == without_any);
  CHECK(rig.fits == 2);
}

TEST_CASE("runs that train at once give what they give in turn") {
  ComparisonRig in_turn, at_once;
  in_turn.options.seeds = at_once.options.seeds = 2;
  at_once.options.jobs = 3;
  at_once.options.fit.on_progress = nullptr;
  const nlohmann::json expected = in_turn.results(), found = at_once.results();
  CHECK(at_once.fits == 4);
  for (const int model : {0, 1})
    CHECK(found["data"][0]["models"][model]["test"] == expected["data"][0]["models"][model]["test"]);
}

TEST_CASE("another build's runs are reused only on request, and never replaced") {
  ComparisonRig rig;
  rig.options.methods = {method_of<Popularity>()};
  rig.results();
  rig.options.build = "second";
  rig.options.reuse_other_builds = true;
  CHECK(rig.results()["runs"][0]["build"] == "first");
  rig.options.reuse_other_builds = false;
  CHECK(rig.results()["runs"][0]["build"] == "second");
  rig.options.build = "first";
  CHECK(rig.results()["runs"][0]["build"] == "first");
  CHECK(rig.fits == 0);
}

TEST_CASE("a run is found under the name that the first release gave it") {
  ComparisonRig rig;
  rig.options.methods = {method_of<Gru4Rec>()};
  // That release took every setting but CDIB's five weights for one that GRU4Rec reads.
  const auto layout = rig.options.methods[0].anatomy.layout;
  rig.options.settings.alpha2 = 1;
  // It lacked these, which are open by default now.
  const Settings open = rig.options.settings;
  set_from_json(rig.options.settings,
                R"({"anneal_epochs": 0, "gradient_samples": 0, "transition_window": 0, "mask_towers": 1})");
  rig.options.methods[0].anatomy.layout = [](const Settings& settings, int items, int users, int width) {
    detail::WeightLayout all_read = detail::layout_of<Gru4Rec>(settings, items, users, width);
    all_read.settings_read.add_all();
    return all_read;
  };
  rig.results();

  rig.options.settings = open;
  rig.options.methods[0].anatomy.layout = layout;
  rig.options.build = "second";
  rig.options.reuse_other_builds = true;
  CHECK(rig.results()["runs"][0]["build"] == "first");
  CHECK(detail::comparing::as_in_the_first_release(method_of<Cdib>(), {}).own ==
        decltype(Settings::own){{"push_limit", 20}});
}

TEST_CASE("an interrupted comparison goes on from its last step to the same results") {
  ComparisonRig whole, broken;
  const nlohmann::json expected = whole.results();
  const int stop_at = whole.steps * 3 / 4 + 1;
  std::stop_source stop;
  CompareOptions stopping = broken.options;
  stopping.fit = {.on_progress =
                      [&](const Progress& progress) {
                        broken.options.fit.on_progress(progress);
                        if (broken.steps == stop_at) stop.request_stop();
                      },
                  .stop = stop.get_token()};
  CHECK(compare({{"shop", tiny_shop()}}, stopping).stopped);
  CHECK_FALSE(std::filesystem::exists(broken.options.out / "results.json"));

  const nlohmann::json resumed = broken.results();
  CHECK(broken.steps == whole.steps - stop_at);
  for (const int model : {0, 1})
    CHECK(resumed["data"][0]["models"][model]["test"] == expected["data"][0]["models"][model]["test"]);
}

TEST_CASE("a failed run and a damaged record are reported, and end nothing else") {
  ComparisonRig rig;
  rig.options.methods = {method_of<SasRec>()};
  rig.options.grid = {{"learning_rate", {"1e30", "0.01"}}};
  const nlohmann::json results = rig.results();
  CHECK(results["runs"][0]["error"].get<std::string>().find("no longer finite") != std::string::npos);
  CHECK(results["data"][0]["models"][0]["chosen"]["learning_rate"] == "0.01");

  const auto record = std::filesystem::path(results["runs"][1]["file"].get<std::string>()).replace_extension(".run");
  std::filesystem::resize_file(record, 100);
  const Comparison damaged = compare({{"shop", tiny_shop()}}, rig.options);
  CHECK(damaged.failures == 2);
  CHECK(damaged.summary.find(record.string()) != std::string::npos);
}

TEST_CASE("a policy's own setting goes to the models that have it") {
  ComparisonRig rig;
  rig.options.methods[0].anatomy.layout = [](const Settings& settings, int items, int users, int /*vector_width*/) {
    detail::WeightLayout layout;
    nn::Builder(layout, settings, items, users).setting("depth", 2, {1, 5}, "");
    return layout;
  };
  rig.options.settings.own["depth"] = 3;
  const auto runs = detail::comparing::planned_runs(rig.options);
  CHECK(runs[0].settings.own.at("depth") == 3);
  CHECK(runs[1].settings.own.empty());

  rig.options.grid = {{"depth", {"4", "6"}}};
  CHECK(error_of<InputError>([&] { rig.results(); }) == "the setting depth is 6, but must be from 1 to 5");
  rig.options.grid = {{"depht", {"4"}}};
  CHECK(error_of<InputError>([&] { rig.results(); }).ends_with("; cdib adds depth"));
  CHECK(rig.fits == 0);
}

}  // namespace
}  // namespace cdib::test
