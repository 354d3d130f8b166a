#include <doctest/doctest.h>

#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "cdib/io/read_item_vectors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

constexpr int aisles = 6;

/// Each user keeps to one aisle, whose items have similar vectors. Items from 120 on arrive in the last quarter.
Split aisle_shop(const SplitRule& rule) {
  EventLog log{.time_unit = TimeUnit::seconds};
  std::vector<std::string> ids;
  Vectors vectors{aisles + 1};
  for (int item = 0; item < 150; ++item) {
    ids.push_back(std::to_string(item));
    for (int c = 0; c <= aisles; ++c)
      vectors.values.push_back(3 + (c == item % aisles ? 1.F : 0.F) + 0.1F * detail::RandomRow(1, item).normal(c));
  }
  for (int user = 0; user < 160; ++user) {
    log.user_ids.add(std::to_string(user));
    for (int e = 0; e < 8; ++e) {
      const int shelf = detail::RandomRow(2, user).below(e, user < 120 ? 20 : 25);
      log.items.push_back(log.item_ids.add(ids[shelf * aisles + user % aisles]));
      log.times.push_back(8 * user + e);
    }
    log.offsets.push_back(log.event_count());
  }
  return split(log, rule, {}, {ids, vectors});
}

Settings with_vectors(UseOfVectors use, double temperature = 0, int negatives = 0) {
  return tiny({.learning_rate = 0.02,
               .averaging = 0.5,
               .dropout = 0,
               .negatives = negatives,
               .item_vectors = use,
               .temperature = temperature});
}

}  // namespace

TEST_CASE("vectors are read as NumPy and PyTorch save them") {
  const TempDir folder;
  const auto read = [&](const std::string& name, const char* ids = "\xEF\xBB\xBFtea\r\ncup\r\n") {
    const auto path = folder.write(name, contents_of(std::filesystem::path(CDIB_FIXTURE_DIR) / "vectors" / name));
    folder.write(ids_path_of(name), ids);
    return read_item_vectors(path);
  };
  Vocabulary wanted;
  for (const char* id : {"cup", "tea"}) wanted.add(id);
  for (const char* name : {"half.npy", "by_column.npy", "version2.npy", "bfloat.safetensors"})
    CHECK(read(name).of(wanted).values == std::vector<float>{0x1p-20F, 0, 768, 1, -2.5, 0.5});

  const auto refused = [](const char* cause, const auto& action) {
    CHECK_MESSAGE(error_of<InputError>(action).find(cause) != std::string::npos, cause);
  };
  refused("the shape (3)", [&] { read("flat.npy"); });
  refused("holds '<i8'", [&] { read("whole.npy"); });
  refused("3 ids for 2 vectors", [&] { read("half.npy", "id\ntea\ncup\n"); });
  refused("'tea' is given twice", [&] { read("half.npy", "tea\ntea\n"); });
  refused("'cup' has no vector", [&] { read("half.npy", "tea\njam\n").of(wanted); });
  refused("value 2 of the item 'b'", [] { return ItemVectors(Ids{"a", "b"}, {2, {0, 1, 2, NAN}}); });
  const std::string whole = contents_of(folder / "half.npy");
  for (std::size_t size = 0; size < whole.size(); ++size)
    refused("truncated", [&] { read_item_vectors(folder.write("half.npy", whole.substr(0, size))); });
}

TEST_CASE("serving's item table is the one that training works out, with any of its parts") {
  const Split data = aisle_shop(PerUserRatio{});
  for (const Settings& settings : {with_vectors(UseOfVectors::added), with_vectors(UseOfVectors::alone, 0.1),
                                   with_vectors(UseOfVectors::none, 0.1), with_vectors(UseOfVectors::added, 0.1, 9)}) {
    const Trained model = fit<SasRec>(data, settings);
    const TrainingEvents events = detail::plan_job(data, model.info(), {}).events;
    const auto learner = learner_for<SasRec>(events, model.info().settings);
    learner->start_from(detail::file_of(model));
    detail::WeightLayout layout;
    const ItemTable table({layout, settings, model.items().size(), 1, model.info().vector_width});
    learner->with_batch(std::vector<detail::Window>{{0, 0, 2, 2}}, 1, [&](const auto& context) {
      const auto trained = floats_of(table(context.tape, [](const auto& all) { return all; }));
      CHECK(relative_gap(model.item_vectors().values, trained) < 1e-5);
    });
  }
}

TEST_CASE("the gradient through item vectors and cosine scores matches finite differences") {
  const TrainingEvents events = detail::plan_job(aisle_shop(NoSplit{}), {.encoder = "transformer"}, {}).events;
  for (const Settings& settings : {with_vectors(UseOfVectors::added, 0.5), with_vectors(UseOfVectors::alone)})
    CHECK_NOTHROW(detail::check_gradients(method_of<SasRec>().anatomy, detail::shrunk(settings), events));
}

TEST_CASE("an item whose vector is all zeros does no harm, also where nothing lifts it off zero") {
  const Split data = split(events_from_columns(std::vector{1, 1, 1, 2, 2, 2}, std::vector{7, 8, 9, 7, 9, 8}), NoSplit{},
                           {}, {Ids{"7", "8", "9"}, {2, {0, 0, 1, 2, 2, 1}}});
  CHECK(fit<LruRec>(data, with_vectors(UseOfVectors::alone)).report().epochs.size() == 2);
}

TEST_CASE("items that training never met are recommended by their vectors") {
  const Split data = aisle_shop(AtTime{});
  REQUIRE(data.new_items.warm.size() > 40);
  Settings settings = with_vectors(UseOfVectors::alone);
  settings.epochs = 6;
  const Trained model = fit<SasRec>(data, settings);
  // An aisle has 25 of the 150 items.
  CHECK(evaluate_new_items(model, data).hr(25) > 0.9);
  CHECK(evaluate_new_items(fit<SasRec>(data, with_vectors(UseOfVectors::none)), data).hr(150) == 0);

  const TempDir folder;
  model.save_for_serving(folder / "model");
  const Recommender loaded = Recommender::load(folder / "model");
  const Recommender larger = loaded.with_items(data.item_vectors);
  CHECK(larger.items().size() == 150);
  CHECK_FALSE(loaded.items().find("149"));
  CHECK(larger.score({"0", "6"}, {"12", "1"}) == loaded.score({"0", "6"}, {"12", "1"}));
  for (const Hit& hit : larger.recommend({"149", "143"})) CHECK(std::stoi(hit.id) % aisles == 5);

  model.with_items(data.item_vectors).save(folder / "larger");
  CHECK(Recommender::load(folder / "larger").recommend({"149"}) == larger.recommend({"149"}));
  CHECK(error_of([&] { loaded.with_items({Ids{"a"}, {2, {1, 1}}}); }).ends_with("trained with 7"));
  CHECK(error_of([&] { tiny_cdib().with_items(data.item_vectors); }).starts_with("only a model"));
}

TEST_CASE("a run with item vectors resumes exactly, and only with the same vectors") {
  Split data = aisle_shop(PerUserRatio{});
  const TempDir folder;
  const FitOptions options{.checkpoint = folder / "checkpoint", .resume = true};
  Settings settings = with_vectors(UseOfVectors::added);
  const Trained whole = fit<Cdib>(data, settings);
  settings.epochs = 1;
  fit<Cdib>(data, settings, options);
  settings.epochs = 2;
  CHECK(detail::file_of(fit<Cdib>(data, settings, options)).tensors == detail::file_of(whole).tensors);

  Ids ids;
  for (int item = 0; item < 150; ++item) ids.push_back(std::to_string(item));
  data.item_vectors = {ids, {1, std::vector<float>(150, 1)}};
  CHECK(error_of([&] { fit<Cdib>(data, settings, options); }).find("item_vectors") != std::string::npos);
}

TEST_CASE("last_targets leaves each user's earlier events as history") {
  Settings settings = tiny();
  settings.last_targets = 1;
  CHECK(fit<SasRec>(aisle_shop(PerUserRatio{}), settings).report().targets == 160);
}

}  // namespace cdib::test
