// Going on from a trained model with newer events.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/replay.hpp"

namespace cdib::test {
namespace {

struct ShopDiary {
  std::vector<std::string> users, items;
  std::vector<std::int64_t> times;

  ShopDiary& add(const std::string& user, const std::vector<std::string>& chosen, std::int64_t time) {
    for (const std::string& item : chosen) {
      users.push_back(user);
      items.push_back(item);
      times.push_back(time++);
    }
    return *this;
  }

  Split whole(TimeUnit unit = TimeUnit::seconds) const {
    return split(events_from_columns(users, items, times, unit), NoSplit{});
  }
};

ShopDiary yesterday() {
  return ShopDiary().add("ann", {"tea", "cup", "pot"}, 10).add("bob", {"jam", "bun", "tea"}, 20);
}

TEST_CASE("an update learns only newer events, and appends new items and users") {
  const Trained old = fit<Cdib>(yesterday().whole(), tiny());
  CHECK(old.info().last_time == 22);
  // Today's log lacks bob and his items, and lists its ids in another order.
  const Split today =
      ShopDiary().add("cat", {"urn", "pot"}, 30).add("ann", {"tea", "cup", "pot"}, 10).add("ann", {"urn"}, 40).whole();

  const Trained unmoved = fit<Cdib>(today, tiny({.learning_rate = 1e-12}), {.from = old});
  CHECK(unmoved.report().targets == 2);
  CHECK(unmoved.info().last_time == 40);
  CHECK(unmoved.info().updated_after == 22);
  CHECK(unmoved.items().size() == 6);
  CHECK((unmoved.report().update.value().new_items == 1 && unmoved.report().update.value().new_users == 1));
  CHECK(unmoved.items()[5] == "urn");
  const Ids old_items{"tea", "cup", "pot", "jam", "bun"};
  CHECK(relative_gap(unmoved.score({"jam", "bun"}, old_items), old.score({"jam", "bun"}, old_items)) < 1e-5);
  const Vocabulary users = detail::ids_in(detail::file_of(unmoved), detail::user_ids_name);
  CHECK((users.size() == 3 && users[0] == "ann" && users[1] == "bob" && users[2] == "cat"));
  CHECK(unmoved.recommend({}, {.k = 3}).hits == std::vector<Hit>{{"pot", 2}, {"tea", 2}, {"urn", 2}});

  Settings settings = tiny({.learning_rate = 0.02, .dropout = 0});
  settings.epochs = 40;
  CHECK(fit<Cdib>(today, settings, {.from = old}).recommend({"tea", "cup", "pot"})[0].id == "urn");
}

/// 100 users who walk along a shelf of 40 items, an item a day.
Split walkers(int days) {
  std::vector<int> users, items;
  std::vector<std::int64_t> times;
  for (int e = 0; e < 100 * days; ++e) {
    users.push_back(e % 100);
    items.push_back((7 * (e % 100) + e / 100) % 40);
    times.push_back(864 * e);
  }
  return split(events_from_columns(users, items, times), NoSplit{});
}

const Trained& walkers_model() {
  static const Trained model = fit<SasRec>(
      walkers(8), {.epochs = 12, .threads = 1, .batch = 100, .width = 16, .max_length = 6}, {.for_serving = false});
  return model;
}

Settings update_of(const Trained& model) {
  Settings settings = model.info().settings;
  settings.epochs.reset();
  return settings;
}

TEST_CASE(
    "an update that validates worse than its start keeps the old weights, and a sound one learns all new events") {
  const Trained& old = walkers_model();
  Settings settings = update_of(old);
  const Trained sound = fit<SasRec>(walkers(11), settings, {.from = old});
  const UpdateReport report = sound.report().update.value();
  CHECK((report.valid_cases == 60 && report.start_ndcg > 0.8 && !report.kept_old_weights));
  CHECK((sound.report().targets == 300 && report.replayed_targets > 0));
  CHECK((sound.info().last_time == 864 * 1099 && sound.info().updated_after == old.info().last_time));
  CHECK(sound.item_vectors().values != old.item_vectors().values);

  settings.learning_rate = 1;
  const Trained spoilt = fit<SasRec>(walkers(11), settings, {.from = old});
  CHECK(spoilt.report().update.value().kept_old_weights);
  CHECK(spoilt.recommend({"3", "4"}) == old.recommend({"3", "4"}));
  CHECK(spoilt.info().last_time == sound.info().last_time);
}

TEST_CASE("an update that is stopped and resumed ends as an uninterrupted one") {
  const TempDir folder;
  const Trained& old = walkers_model();
  int stops = 0;
  for (;; ++stops) {
    std::stop_source stop;
    int calls = 0;
    const auto stop_soon = [&](const Progress& /*progress*/) {
      if (++calls > 2 * stops) stop.request_stop();
    };
    const Trained model = fit<SasRec>(walkers(11), update_of(old),
                                      {.on_progress = stop_soon,
                                       .stop = stop.get_token(),
                                       .checkpoint = folder / "run",
                                       .resume = true,
                                       .from = old});
    if (model.report().stopped) continue;
    CHECK(tensors_of(model) == tensors_of(fit<SasRec>(walkers(11), update_of(old), {.from = old})));
    break;
  }
  CHECK(stops > 2);
}

TEST_CASE("replay takes an older event with the probability of its age") {
  const Split data = walkers(30);
  std::vector<double> taken(29);
  for (int key = 0; key < 40; ++key) {
    TrainingEvents events{data.log, data.train_end, data.train_end};
    for (std::int32_t& first : events.first_target) --first;
    detail::add_replay(events, 864 * 2899, key);
    for (int user = 0; user < 100; ++user) {
      for (int back = 1; back < events.end[user] - events.first_target[user]; ++back) taken[back] += 1 / 4000.0;
    }
  }
  for (const int back : {1, 2, 5, 20})  // that day's events are the (100 back - 99)-th to the (100 back)-th newest
    CHECK(std::abs(taken[back] - std::log((1 + 4.0 * back) / (4.0 * back - 3)) / 4) < 0.015);
}

TEST_CASE("a new item starts near the states that preceded it") {
  const Trained& old = walkers_model();
  const Split today =
      ShopDiary().add("ann", {"3", "4", "urn"}, 700'000).add("bob", {"23", "24", "jug"}, 700'000).whole();
  Settings settings = update_of(old);
  settings.learning_rate = 1e-12;
  const Trained unmoved = fit<SasRec>(today, settings, {.from = old});
  const auto after_four = unmoved.score({"3", "4"}, {"urn", "jug"}),
             after_others = unmoved.score({"23", "24"}, {"urn", "jug"});
  CHECK((after_four[0] > after_four[1] + 0.5 && after_others[1] > after_others[0] + 0.5));
}

TEST_CASE("every variant can be updated, or says that it counts a whole log") {
  if (sanitized) return;
  const Split all = split(news_log(), NoSplit{});
  for_each_variant([&]<class Model>(const Variant<Model>& variant) {
    CAPTURE(variant.name);
    const Trained old = fit<Model>(news_split(), tiny_for<Model>());
    const std::string refusal = error_of<InputError>([&] {
      const Trained updated = fit<Model>(all, tiny_for<Model>(), {.from = old});
      CHECK(updated.report().update.value().new_items == all.log->item_count() - old.items().size());
      CHECK(std::ssize(updated.recommend({"130"}, {.k = 999, .seen = Seen::keep})) == all.log->item_count());
    });
    CHECK(refusal == (method_of<Model>().anatomy.counting.count == nullptr
                          ? ""
                          : old.info().name + " counts a whole log, and so can't go on from a model"));
  });
}

TEST_CASE("an update converts the model's time to the log's unit") {
  const Trained old = fit<SasRec>(yesterday().whole(), tiny());
  const Split today =
      ShopDiary().add("ann", {"tea", "cup", "pot"}, 21'999).add("ann", {"jam"}, 23'000).whole(TimeUnit::milliseconds);
  CHECK(fit<SasRec>(today, tiny(), {.from = old}).report().targets == 2);
}

TEST_CASE("an update that can't work says why") {
  const TempDir folder;
  const Trained old = fit<Cdib>(yesterday().whole(), tiny());
  const Split today = yesterday().add("ann", {"jam"}, 50).whole();
  const auto says = [](const std::string& message, const char* cause) {
    return message.find(cause) != std::string::npos;
  };
  CHECK(says(error_of<InputError>([&] { fit<Cdib>(yesterday().whole(), tiny(), {.from = old}); }), "nothing new"));
  CHECK(
      says(error_of<InputError>([&] { fit<SasRec>(today, tiny(), {.from = old}); }), "its model is cdib, not sasrec"));
  CHECK(says(error_of<InputError>([&] { fit<Cdib>(today, {.width = 64}, {.from = old}); }), "its width is 12, not 64"));
  CHECK(says(error_of<InputError>([&] { fit<Cdib>(yesterday().whole(TimeUnit::order), tiny(), {.from = old}); }),
             "without times"));
  old.save_for_serving(folder / "served");
  CHECK(says(error_of<InputError>([&] { fit<Cdib>(today, tiny(), {.from = Trained::load(folder / "served")}); }),
             "exported"));
}

}  // namespace
}  // namespace cdib::test
