// The properties of the baselines that change the encoder.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

template <class Model>
std::int64_t parameters_besides_tables(const Settings& settings) {
  std::int64_t count = 0;
  const detail::WeightLayout layout = detail::layout_of<Model>(settings, 0, 0);
  for (const auto& entry : layout.entries())
    count += entry.learning == detail::Learning::dense ? entry.weight.size() : 0;
  return count;
}

TEST_CASE("GRU4Rec and Caser have RecBole's numbers of parameters") {
  CHECK(parameters_besides_tables<Gru4Rec>({.repeat_bias = false}) == 81'984);
  CHECK(parameters_besides_tables<CaserRec>({.repeat_bias = false, .own = {{"caser_height", 50}}}) == 703'708);
}

TEST_CASE("without inputs, the GRU's state is its bias") {
  const auto learner = learner_for<Gru4Rec>(events_of({{0, 1, 2, 3}}), tiny());
  detail::TensorFile weights = learner->weights();
  std::ranges::fill(values_of(weights.tensors.at("items")), 0.F);
  learner->start_from(weights);
  const std::vector<float> states = shown_as(*learner, {{0, 0, 3, 3}}, "scored");
  CHECK(std::vector(states.end() - 12, states.end()) == floats_of(weights, "encoder.out.bias"));
}

TEST_CASE("a history scores alike alone and among others, with every encoder") {
  const auto check = [](const Recommender& model) {
    CAPTURE(model.info().name);
    std::vector<Ids> histories;
    for (const Case& one : tiny_shop().test.warm) histories.push_back(raw_history(tiny_shop().test, one));
    const std::vector<Recommendations> together = model.recommend_many(histories, {.k = 53});
    const std::vector<int> ranks = evaluate(model, tiny_shop().test).ranks;
    for (std::size_t i = 0; i < histories.size(); i += 7) {
      CHECK(model.recommend(histories[i], {.k = 53}) == together[i]);
      const auto target = tiny_shop().log->item_ids[tiny_shop().log->items[tiny_shop().test.warm[i].target]];
      if (ranks[i] != Ranks::unranked) CHECK(together[i][ranks[i] - 1].id == target);
    }
  };
  check(fit<Gru4Rec>(tiny_shop(), tiny()));
  check(fit<CaserRec>(tiny_shop(), tiny()));
  check(fit<DcRec>(tiny_shop(), tiny()));
  check(fit<Bert4Rec>(tiny_shop(), tiny()));
  check(fit<NarmRec>(tiny_shop(), tiny()));
  check(fit<LruRec>(tiny_shop(), tiny()));
}

TEST_CASE("NARM and LRURec give a window's last position the same state alone as among all") {
  const auto check = []<class Model>(Model /*type*/) {
    const auto states = [](Positions positions) {
      const Settings settings = tiny({.positions = positions, .dropout = 0});
      return shown_as(*learner_for<Model>(events_of({{0, 1, 2, 3, 4}}), settings), {{0, 0, 4, 1}}, "scored");
    };
    CHECK(relative_gap(states(Positions::last), std::span<const float>(states(Positions::all)).last(12)) < 1e-5);
  };
  check(NarmRec{});
  check(LruRec{});
}

/// A cloze over the window of a history's first nine events, of which the last six are targets.
struct ClozeStep {
  std::vector<float> weights, states;

  ClozeStep(const std::vector<int>& history, int number) {
    const Settings settings = tiny({.dropout = 0, .own = {{"cloze_share", 0.4}}});
    detail::WeightLayout layout;
    const nn::Builder builder(layout, settings, 11, 2);
    const detail::Backbone<Bert, Softmax> backbone(builder);
    learner_for<Bert4Rec>(events_of({history, {10}}), settings)
        ->with_batch(std::vector<detail::Window>{{0, 0, 9, 6}}, number, [&](const auto& context) {
          Step step(context, backbone);
          states = floats_of(Cloze(builder)(step).states);
          weights.assign(step.batch().every.weights.data, step.batch().every.weights.data + 9);
        });
  }
};

TEST_CASE("a cloze predicts its share of the targets, from everything but themselves") {
  const std::vector history{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  int blanks = 0;
  for (int number = 1; number <= 60; ++number) {
    const ClozeStep cloze(history, number);
    CHECK(std::accumulate(cloze.weights.begin(), cloze.weights.end(), 0.0) == doctest::Approx(1));
    CHECK(cloze.weights[0] + cloze.weights[1] + cloze.weights[2] == 0);
    for (int r = 0; r < 9; ++r) blanks += cloze.weights[r] > 0 ? 1 : 0;
    for (int r = 0; r < 9 && number <= 4; ++r) {
      std::vector changed = history;
      changed[r + 1] = 10;
      const std::vector<float> states = ClozeStep(changed, number).states;
      CHECK(std::equal(states.begin(), states.begin() + 12, cloze.states.begin()) == (cloze.weights[r] > 0));
    }
  }
  CHECK(blanks / 60.0 == doctest::Approx(0.1 + 0.9 * (6 * 0.4 + std::pow(0.6, 6))).epsilon(0.12));
}

TEST_CASE("Caser reads the user, also once exported, and takes the mean for a stranger") {
  const TempDir folder;
  const Trained trained = fit<CaserRec>(tiny_shop(), tiny());
  trained.save_for_serving(folder / "served");
  CHECK(error_of<InputError>([&] { Recommender::load(folder / "served"); }).find("the encoder 'caser'") !=
        std::string::npos);
  const Recommender model = Recommender::load<CaserRec>(folder / "served");
  const auto state = [](const Recommender& of, std::string_view user) {
    return of.query_vectors(std::vector{Ids{of.items()[0], of.items()[1]}.of_user(user)}).values;
  };
  const std::vector<float> known = state(model, "customer-1");
  CHECK(known == state(trained, "customer-1"));
  CHECK(known != state(model, "customer-2"));
  CHECK(*std::min_element(known.begin(), known.end()) >= 0);

  detail::TensorFile file = detail::file_of(trained);
  const std::span<float> users = values_of(file.tensors.at("encoder.users"));
  std::vector<float> mean(12);
  for (std::size_t i = 0; i < users.size(); ++i) mean[i % 12] += users[i] / 60;
  std::copy(mean.begin(), mean.end(), users.begin());
  CHECK(error_of<InputError>([&] { detail::serve<CaserRec>(file); }).ends_with("'Caser Softmax', have changed"));
  auto description = nlohmann::json::parse(file.metadata["description"]);
  description.erase("probe");
  file.metadata["description"] = description.dump();
  const Recommender averaged(detail::serve<CaserRec>(file));
  CHECK(relative_gap(state(model, "stranger"), state(averaged, tiny_shop().log->user_ids[0])) < 1e-5);
}

TEST_CASE("an update of Caser keeps the users that it doesn't meet, and refuses to drop filters") {
  const auto log_of = [](const std::vector<int>& users, std::int64_t first_time) {
    std::vector<int> items(users.size());
    std::iota(items.begin(), items.end(), 0);
    EventLog log = events_from_columns(users, items);
    std::iota(log.times.begin(), log.times.end(), first_time);
    log.time_unit = TimeUnit::seconds;
    return split(std::move(log), NoSplit{});
  };
  const Trained first = fit<CaserRec>(log_of({1, 1, 2, 2}, 0), tiny());
  const Trained updated = fit<CaserRec>(log_of({2, 2}, 100), tiny(), {.from = first});
  CHECK(floats_of(detail::file_of(updated), "encoder.trained_users") == std::vector{0.5F, 0.5F});
  CHECK(error_of<InputError>([&] {
          fit<CaserRec>(log_of({2, 2}, 100), tiny({.own = {{"caser_height", 2}}}), {.from = first});
        }).ends_with("no place for its 'encoder.horizontal.3.bias'"));
}

TEST_CASE("a filter's largest response is that of sliding it down the padded window") {
  constexpr int longest = 5, width = 2;
  const std::vector<float> x{1, -2, -3, 4, -5, -6}, filter{1, -1, 2, 3};  // two taps of one filter
  Host::Device device;
  detail::Inference pass(device, nullptr, nullptr);
  const auto response = [&](const std::vector<float>& rows, int height, int room) {
    const int count = static_cast<int>(rows.size()) / width;
    const auto filters = pass.constant({filter.data(), width, height});
    return *nn::largest_responses(pass.constant({rows.data(), count, width}),
                                  detail::even_windows(device, 1, count, room), filters, height)
                .data;
  };
  CHECK(response(x, 2, longest) == (1 - 4) + (3 + 12));
  CHECK(response({-5, -6}, 2, longest) == 0);  // the padding's
  CHECK(response({-5, -6}, 2, 2) == -17);
  CHECK(response(x, 1, 3) == response({-5, -6, 1, -2, -3, 4}, 1, 3));
}

std::vector<std::vector<float>> dense_graph(const std::vector<int>& list, int items) {
  REQUIRE(detail::is_packed_graph(list, items));
  Host::Device device;
  detail::Inference pass(device, nullptr, nullptr);
  const detail::Graph graph = detail::unpack_graph(pass, {list.data(), static_cast<int>(list.size())}, items);
  std::vector dense(items, std::vector<float>(items));
  for (int i = 0; i < items * items; ++i) {
    if (const int edge = graph.find(i / items, i % items); edge < graph.edges)
      dense[i / items][i % items] = graph.weights[edge];
  }
  return dense;
}

TEST_CASE("DCRec's graphs count transitions both ways, and share out cosines") {
  const TrainingEvents events = events_of({{0, 1, 1, 0, 2}, {2, 0}, {3}});
  using Rows = std::vector<std::vector<float>>;
  CHECK(dense_graph(detail::transition_graph(events), 4) ==
        Rows{{1, 4, 4, 0}, {4, 1, 0, 0}, {4, 0, 1, 0}, {0, 0, 0, 1}});
  const Rows similar = dense_graph(detail::similarity_graph(events), 4);
  CHECK(similar[0][1] == doctest::Approx(std::sqrt(0.5) / (2 + std::sqrt(0.5))));
  CHECK(similar[3][3] == 1);

  const TrainingEvents shop = training_events(tiny_shop());
  const int items = shop.log->item_count();
  const Rows forward = dense_graph(detail::similarity_graph(shop), items);
  const Rows backward = dense_graph(detail::reversed_similarity_graph(shop), items);
  for (int i = 0; i < items; ++i) {
    CHECK(std::accumulate(forward[i].begin(), forward[i].end(), 0.0) == doctest::Approx(1));
    CHECK(std::count(forward[i].begin(), forward[i].end(), 0.F) >= items - 5);
    CHECK(forward[i][7] == backward[7][i]);
  }
}

TEST_CASE("DCRec's conformity has a mean of a half, and a damaged graph is refused") {
  const TrainingEvents events = training_events(tiny_shop());
  std::vector<detail::Window> windows(9);
  for (int user = 0; user < 9; ++user) windows[user] = {user, events.log->offsets[user], 2, 2};
  const std::vector<float> w = shown_as(*learner_for<DcRec>(events, tiny()), windows, "conformity");
  CHECK(std::accumulate(w.begin(), w.end(), 0.0) / 18 == doctest::Approx(0.5));
  CHECK(*std::min_element(w.begin(), w.end()) == doctest::Approx(0));

  detail::TensorFile file = detail::file_of(fit<DcRec>(tiny_shop(), tiny()));
  file.tensors.at("encoder.similar").bytes.edit<int>()[60] = 1000;
  CHECK(error_of<InputError>([&] { detail::serve<DcRec>(file); }).ends_with("'encoder.similar' makes no sense"));
}

TEST_CASE("over a graph without edges between items, DCRec's propagation is a layer norm") {
  const Settings settings = tiny({.dropout = 0, .own = {{"edge_dropout", 0}}});
  const TrainingEvents events = events_of({{0, 0}, {1, 1}, {2, 2}});
  const auto learner = learner_for<DcRec>(events, settings);
  detail::WeightLayout layout;
  const detail::Backbone<GraphFusion, Softmax> backbone(nn::Builder(layout, settings, 3, 3));
  learner->with_batch(std::vector<detail::Window>{{0, 0, 1, 1}}, 1, [&](const auto& context) {
    const auto table = context.tape[backbone.items];
    const auto found = backbone.encoder.over_transitions(table, backbone.encoder.transitions(table));
    const std::span<const float> row(table.data, 12);
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / 12;
    const double deviation = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / 12 - mean * mean);
    for (int c = 0; c < 12; ++c) CHECK(found.data[c] == doctest::Approx((row[c] - mean) / deviation).epsilon(1e-4));
  });
}

}  // namespace
}  // namespace cdib::test
