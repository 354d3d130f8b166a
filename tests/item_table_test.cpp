#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cdib/io/attribute_values.hpp"
#include "cdib/io/read_item_metadata.hpp"
#include "cdib/live/attribute_profile.hpp"
#include "cdib/live/state.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

using Cells = std::vector<std::vector<std::string>>;

/// Item i is of genre i % 6. Some have no brand, and most have two tags.
ItemMetadata genre_table(int items = 150) {
  Cells rows;
  rows.reserve(items);
  for (int i = 0; i < items; ++i) {
    const detail::RandomRow draws(3, i);
    rows.push_back({std::to_string(i), detail::concat("genre", i % 6),
                    i % 7 == 0 ? "" : detail::concat('b', draws.below(0, 9)),
                    detail::concat('t', draws.below(1, 12), "|t", draws.below(2, 12))});
  }
  return {{"id", "genre", "brand", "tags"}, rows};
}

/// Each user keeps to one genre. Only the users from 120 on meet the items from 120 on.
EventLog genre_log(int users) {
  EventLog log{.time_unit = TimeUnit::seconds};
  for (int user = 0; user < users; ++user) {
    log.user_ids.add(std::to_string(user));
    for (int e = 0; e < 8; ++e) {
      const int shelf = detail::RandomRow(2, user).below(e, user < 120 ? 20 : 25);
      log.items.push_back(log.item_ids.add(std::to_string(6 * shelf + user % 6)));
      log.times.push_back(600 * (8 * user + e));
    }
    log.offsets.push_back(log.event_count());
  }
  return log;
}

Settings quick_learner(int epochs = 6) {
  Settings settings = tiny({.learning_rate = 0.02, .averaging = 0.5, .dropout = 0});
  settings.epochs = epochs;
  return settings;
}

FitOptions with_genres(int items = 150) {
  return {.for_serving = false, .items = {genre_table(items), {"genre", "tags"}}};
}

const Trained& genre_model() {
  static const Trained model = fit<SasRec>(split(genre_log(120), NoSplit{}), quick_learner(), with_genres());
  return model;
}

bool says(const std::string& message, const char* words) { return message.find(words) != std::string::npos; }

TEST_CASE("an item table gives the same cells however it was saved") {
  const TempDir folder;
  for (const char* text :
       {"sku,title,tags\n7,\"Tea, \"\"green\"\"\",a|b\n8,Café,\n",
        "\xEF\xBB\xBFsep=;\r\nOur range;;\r\n\r\nSKU;Title;Tags\r\n7;\"Tea, \"\"green\"\"\";a|b;;\r\n;;\r\n8;Café\r\n",
        "title\tsku\ttags\nTea, \"green\"\t7\ta|b\ntitle\tsku\ttags\n Café \t8\tNA",
        ",code,title,tags\n0,7,\"Tea, \"\"green\"\"\",a|b\n1,8,Café,\n",
        "id,product,product_id,title,tags\n8,x,7,\"Tea, \"\"green\"\"\",a|b\n7,y,8,Café,\n",
        R"({"sku": 7, "title": "Tea, \"green\"", "tags": ["a", "b"]}
           {"tags": null, "sku": "8", "title": "Caf\u00e9"})"}) {
    INFO(std::string(text));
    const ItemMetadata table = read_item_metadata(folder.write("items", text));
    CHECK(table.ids().size() == 2);
    CHECK(table.at("7", "title") == "Tea, \"green\"");
    CHECK(table.at("8", "title") == "Café");
    CHECK(table.at("8", "tags").empty());
    CHECK(table.ids_where({{"tags", "b"}}) == std::vector<std::string>{"7"});
  }
}

TEST_CASE("a fault of an item table is named") {
  const TempDir folder;
  const auto fault = [&](const char* text) {
    return error_of<InputError>([&] { read_item_metadata(folder.write("t", text)); });
  };
  CHECK(says(fault("id,a\n7,x\n8,x\n7,y\n"), "line 4: the id '7' has a row already"));
  CHECK(says(fault("id,a\n7,x\n8,x,y\n9,x\n"), "line 3: expected 2 fields but found 3"));
  CHECK(says(fault("id,a\n7,x\n,x\n"), "line 3: the item id is empty"));
  CHECK(says(fault("id,a\n7,Caf\xE9\n"), "line 2: the text is not UTF-8"));
  CHECK(says(read_item_metadata(folder.write("t", "id,a\n7,\"x\n8,y\"\n9,z\n")).warnings().at(0), "line 2: a quoted"));
  CHECK(says(fault("id,a\n"), "holds no items"));
  CHECK(says(error_of([] { genre_table().at("1", "colour"); }), "no column 'colour'; it has 'id', 'genre'"));

  const Split data = split(genre_log(120), NoSplit{});
  const std::string warning = fit<SasRec>(data, quick_learner(1), with_genres(119)).report().warnings.back();
  CHECK_MESSAGE(says(warning, "no row for the item '119' (1 of the"), warning);
  const ItemMetadata headless({"0", "a"}, {{"1", "x"}, {"2", "x"}});
  CHECK(says(error_of([&] { fit<SasRec>(data, tiny(), {.items = {headless, {"2"}}}); }), "needs a header"));
  const ItemMetadata foreign({"id", "a"}, {{"x", "1"}, {"y", "1"}});
  CHECK(says(error_of([&] { fit<SasRec>(data, tiny(), {.items = {foreign, {"a"}}}); }), "start with 'x'"));
}

TEST_CASE("numbers are attributes by their value and their size, and text by its words") {
  const ItemMetadata table(
      {"id", "price", "title"},
      {{"a", "1.50", "Red mug"}, {"b", "1,5 €", "tea"}, {"c", "1.4", "MUG, blue"}, {"d", "90", ""}});
  const detail::AttributeValues cells(table.rows(), {.attribute_columns = {"price"}, .text_columns = {"title"}});
  Vocabulary values;
  cells.extend(values);
  detail::Lists lists;
  for (int row = 0; row < 4; ++row) cells.add_list(row, values, lists);
  CHECK(values.size() == 3);
  CHECK(lists.offsets == std::vector<std::int64_t>{0, 3, 5, 7, 7});
}

TEST_CASE("the gradient through attributes matches finite differences, and serving's table is training's") {
  const Split data = split(genre_log(120), NoSplit{});
  for (const Settings& settings : {quick_learner(1), tiny({.negatives = 9, .temperature = 0.5})}) {
    const Trained model = fit<SasRec>(data, settings, with_genres(120));
    TrainingEvents events = training_events(data);
    events.attributes = detail::served(model).catalogue->attributes;
    CHECK_NOTHROW(detail::check_gradients(method_of<SasRec>().anatomy, detail::shrunk(settings), events));

    const auto learner = learner_for<SasRec>(events, model.info().settings);
    learner->start_from(detail::file_of(model));
    detail::WeightLayout layout;
    layout.attributes = events.attributes.get();
    const ItemTable table({layout, settings, model.items().size(), 1});
    learner->with_batch(std::vector<detail::Window>{{0, 0, 2, 2}}, 1, [&](const auto& context) {
      CHECK(relative_gap(model.item_vectors().values, floats_of(table(context.tape, detail::AllRows{}))) < 1e-5);
    });
  }
}

TEST_CASE("attributes change what every variant learns") {
  const Split data = split(genre_log(30), NoSplit{});
  for_each_learned_variant([&]<class Model>(const Variant<Model>& variant) {
    if (sanitized && variant.name != "ddsr") return;
    INFO(variant.name);
    Settings settings = tiny_for<Model>();
    settings.epochs = 1;
    const auto scores = [&](const char* column) {
      const Trained model = fit<Model>(data, settings, {.for_serving = false, .items = {genre_table(), {column}}});
      const auto is_refusal = [](const std::string& warning) { return says(warning, "are left out"); };
      CHECK((model.items().size() > 120) != std::ranges::any_of(model.report().warnings, is_refusal));
      return model.score({"0", "6"}, {"12", "1", "2", "3", "4"});
    };
    CHECK(scores("genre") != scores("brand"));
  });
}

TEST_CASE("items without events are recommended by their attributes, also when they join a loaded model") {
  const auto share_of_genre = [](const Recommender& model, int first, int end) {
    Ids eventless;
    for (int item = first; item < end; ++item) eventless.push_back(std::to_string(item));
    int right = 0;
    for (int genre = 0; genre < 6; ++genre) {
      const Ids history{std::to_string(genre), std::to_string(genre + 6)};
      for (const Hit& hit : model.recommend(history, {.k = 5, .allow = ItemSet(eventless)}))
        right += std::stoi(hit.id) % 6 == genre ? 1 : 0;
    }
    return right / 30.0;
  };
  CHECK(share_of_genre(genre_model(), 120, 150) > 0.9);

  const TempDir folder;
  genre_model().save_for_serving(folder / "model");
  const Recommender loaded = Recommender::load(folder / "model");
  const Recommender larger = loaded.with_listed_items(genre_table(180));
  CHECK(share_of_genre(larger, 150, 180) > 0.9);
  CHECK(larger.score({"0", "149"}, {"12", "140"}) == genre_model().score({"0", "149"}, {"12", "140"}));
  const ItemMetadata footer({"id", "genre", "tags"}, {{"Total", "", "t99"}});
  CHECK_FALSE(loaded.with_listed_items(footer).items().find("Total"));
  CHECK(error_of([] { tiny_cdib().with_listed_items(genre_table()); }).starts_with("only a model"));
}

TEST_CASE("under a split by time, the network alone is scored on the targets that only their attributes gave it") {
  const Split data = split(genre_log(160), AtTime{});
  const Metrics metrics = evaluate(fit<SasRec>(data, quick_learner(), with_genres()), data.test, {.trends = false});
  CHECK(metrics.cases() > std::ssize(data.test.warm) + 40);
  CHECK(metrics.all().cases() == std::ssize(data.test.warm) + std::ssize(data.test.cold));
  CHECK(metrics.hr(25) > 0.9);
}

TEST_CASE("an update follows the new table, and a resumed run needs the same attributes") {
  const Split later = split(genre_log(125), NoSplit{});
  FitOptions options{.from = genre_model(), .items = {genre_table(160)}};
  const Trained updated = fit<SasRec>(later, quick_learner(1), options);
  CHECK(updated.items().size() == 160);
  CHECK(updated.report().update.value().new_items == later.log->item_count() - 120);
  CHECK(detail::file_of(updated).at(ItemTable::learned_name).shape[0] == later.log->item_count());
  options.items.columns = {"brand"};
  CHECK(says(error_of([&] { fit<SasRec>(later, quick_learner(1), options); }), "with other attributes"));
  CHECK(says(error_of([&] { fit<SasRec>(later, quick_learner(1), {.from = genre_model()}); }), "give their table"));

  const TempDir folder;
  options = with_genres();
  options.checkpoint = folder / "checkpoint";
  options.resume = true;
  const Split data = split(genre_log(120), NoSplit{});
  fit<SasRec>(data, quick_learner(5), options);
  CHECK(detail::file_of(fit<SasRec>(data, quick_learner(), options)).tensors == detail::file_of(genre_model()).tensors);
  options.items.columns = {"genre"};
  CHECK(says(error_of([&] { fit<SasRec>(data, quick_learner(), options); }), "data.attributes"));
}

TEST_CASE("the ranker's likeness is the cosine of IDF weights, and a ranker without a network learns from it") {
  const detail::Attributes& attributes = *detail::served(genre_model()).catalogue->attributes;
  const auto cosine = [&](int a, int b) {
    const auto dot = [&](int x, int y) {
      double sum = 0;
      for (const int value : attributes.of_items[x])
        sum +=
            static_cast<double>(std::ranges::count(attributes.of_items[y], value)) * std::pow(attributes.idf[value], 2);
      return sum;
    };
    return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
  };
  for (int item = 0; item < 40; ++item) {
    const std::vector history{item + 1, -1, 77};
    const auto [last, recent] = detail::live::AttributeProfile(attributes, history, 0.5).likeness(item);
    CHECK(last == doctest::Approx(cosine(item, 77)).epsilon(1e-4));
    CHECK(recent == doctest::Approx((cosine(item, 77) + 0.25 * cosine(item, item + 1)) / 1.75).epsilon(1e-4));
  }

  const Split data = split(genre_log(200), AtTime{.valid = 0.5, .test = 0.25});
  const auto weight = [&](const FitOptions& options) {
    const Trained model = fit<Counts>(data, {}, options);
    return detail::served(model).live->ranker.value().average[detail::live::mlp::skip +
                                                              detail::live::feature::like_recent];
  };
  CHECK(weight(with_genres()) > 0.1);
  CHECK(weight({}) == 0);
}

TEST_CASE("each rule gives what brute force does, alone and together, with and without the ranker") {
  const ItemMetadata table = genre_table(170);
  const auto values_of = [&](const std::string& id, const char* column) {
    std::set<std::string> values;
    detail::for_each_value(table.at(id, column), '|', [&](std::string_view value) { values.emplace(value); });
    return values;
  };
  Trends trends = genre_model().trends();
  for (int item = 150; item < 200; ++item) trends.add(std::to_string(item), genre_model().info().last_time, {"3"});

  for (int trial = 0; trial < 192; trial += sanitized ? 7 : 1) {
    INFO(trial);
    const detail::RandomRow draws(5, trial);
    const auto has = [&](int bit) { return (trial >> bit & 1) != 0; };
    Ids history, own;
    for (int e = 0; e < trial % 5; ++e) history.push_back(std::to_string(draws.below(e, 160)));
    for (int i = 0; i < trial % 61; ++i) own.push_back(std::to_string(draws.below(10 + i, 220)));
    RecommendOptions options{.k = has(0) ? 10 : 300, .seen = has(1) ? Seen::exclude : Seen::keep};
    if (has(2)) options.trends = trends;
    if (has(3)) options.allow = ItemSet(table.ids_where({{"genre", "genre1|genre2"}, {"genre", "genre4"}}));
    if (has(4)) history.among(own);
    std::map<std::string, int> quotas;
    if (trial % 3 > 0) quotas["brand"] = 1 + draws.below(9, 3);
    if (trial % 3 > 1) quotas["tags"] = 1 + draws.below(8, 2);

    Ids all;
    for (int item = 0; item < 220; ++item) all.push_back(std::to_string(item));
    const std::vector<float> scores = genre_model().score(history, all, options);
    std::vector<Hit> sorted, expected;
    for (int item = 0; item < 220; ++item) {
      const std::string id = std::to_string(item);
      const bool is_of_genres = item < 170 && (item % 6 == 1 || item % 6 == 2 || item % 6 == 4);
      if (!std::isnan(scores[item]) && (!has(1) || std::ranges::count(history, id) == 0) && (!has(3) || is_of_genres) &&
          (!has(4) || std::ranges::count(own, id) > 0))
        sorted.push_back({id, scores[item]});
    }
    std::ranges::sort(sorted, {}, [](const Hit& hit) { return std::pair(-hit.score, hit.id); });
    for (const Hit& hit : sorted) {
      bool fits = std::ssize(expected) < options.k;
      for (const auto& quota : quotas) {
        const char* column = quota.first.c_str();
        for (const std::string& value : values_of(hit.id, column)) {
          const auto shares = [&](const Hit& earlier) { return values_of(earlier.id, column).contains(value); };
          fits = fits && std::ranges::count_if(expected, shares) < quota.second;
        }
      }
      if (fits) expected.push_back(hit);
    }

    for (const auto& [column, most] : quotas) options.at_most.emplace_back(table, column, most);
    CHECK(genre_model().recommend(history, options).hits == expected);
    CHECK(genre_model().recommend_many(std::vector{Ids{}, Ids{"5"}, history}, options)[2].hits == expected);
  }
}

}  // namespace
}  // namespace cdib::test
