// What a policy declares, and the mistakes that used to pass in silence.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "cdib/model/unread_settings.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

std::map<std::string, int> hook_calls;

/// Without a declaration of its own, as in the first release.
template <class Base, char Slot>
struct Hooked : Base {
  using Base::Base;

  template <class Device, class Tensor>
  void on_epoch(const nn::HookContext<Device>& /*context*/, const nn::Epoch<Tensor>& /*epoch*/) const {
    ++hook_calls[detail::concat("epoch ", Slot)];
  }

  template <class Device>
  void after_step(const nn::HookContext<Device>& /*context*/) const {
    hook_calls[detail::concat("step ", Slot)] = 1;
  }
};

struct PenalisedObjective : ViewContrast {
  using Declared = Declaration<PenalisedObjective, Hook::warm_up, Hook::add_losses>;
  using ViewContrast::ViewContrast;

  static int warm_up() { return 1; }

  template <class Step>
  void add_losses(Step& step) const {
    step.add_loss("penalty", 0.5, nn::sum_of_squares(step.item_table()));
  }
};

TEST_CASE("a hook runs in any slot") {
  using Everywhere = Model<Hooked<Transformer, 'e'>, Hooked<FullMask, 'm'>, Hooked<Gaussian, 'g'>, PenalisedObjective,
                           Hooked<Softmax, 'h'>>;
  Settings settings = tiny();
  settings.epochs = 3;
  const Trained model = fit<Everywhere>(tiny_shop(), settings);
  for (const char slot : {'e', 'm', 'g', 'h'}) {
    CHECK(hook_calls[detail::concat("epoch ", slot)] == 2);  // after the objective's warm-up
    CHECK(hook_calls[detail::concat("step ", slot)] == 1);
  }
  CHECK(std::ranges::count(model.report().epochs.back().losses, "penalty", &LossTerm::name) == 1);
}

/// It keeps its base's name.
struct Squashed : Transformer {
  using Declared = Declaration<Squashed>;
  using Transformer::Transformer;

  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    return nn::tanh(Transformer::operator()(x, windows, outputs));
  }
};

TEST_CASE("a derived encoder is never served as its base, nor its base as it") {
  const TempDir folder;
  const auto answer = [](const Recommender& model) { return model.recommend({model.items()[3], model.items()[5]}); };
  const Trained derived = fit<Plain<Squashed>>(tiny_shop(), tiny());
  derived.save_for_serving(folder / "derived");
  const std::string refusal = error_of<InputError>([&] { Recommender::load(folder / "derived"); });
  CHECK(refusal.find("Squashed Softmax', and 'Transformer Softmax' doesn't give its scores") != std::string::npos);
  CHECK(answer(Recommender::load<SasRec, Plain<Squashed>>(folder / "derived")) == answer(derived));

  using Sampling = PreferGrowHybrid::with_encoder<Squashed>;
  fit<Sampling>(tiny_shop(), tiny({.learning_rate = 0.05})).save(folder / "sampling");
  CHECK_THROWS_AS(Recommender::load<PreferGrowHybrid>(folder / "sampling"), InputError);

  tiny_cdib().save(folder / "base");
  CHECK(answer(Recommender::load<Plain<Squashed>>(folder / "base")) == answer(tiny_cdib()));
}

TEST_CASE("a checkpoint is not resumed as another variant, though both are unnamed and have the same weights") {
  const TempDir folder;
  using Contrasted = Model<Transformer, None, SecondPass, ViewContrast>;
  const FitOptions resuming{.checkpoint = folder / "run", .resume = true};
  fit<Contrasted>(tiny_shop(), tiny(), resuming);
  CHECK_NOTHROW(fit<Contrasted>(tiny_shop(), tiny(), resuming));
  CHECK(error_of<InputError>([&] {
          fit<Contrasted::with_objective<PenalisedObjective>>(tiny_shop(), tiny(), resuming);
        }).find("its policies is \"Transformer None SecondPass ViewContrast Softmax\"") != std::string::npos);
}

/// Vectors of a lower rank.
struct LowRankItems {
  using Declared = Declaration<LowRankItems>;
  nn::Weight codes, basis;

  explicit LowRankItems(const nn::Builder& b)
      : codes(b.item_table("codes", 3)), basis(b.weight("basis", 3, b.width(), nn::normal_with(1))) {}

  template <class Pass, class Rows>
  nn::Tensor<Pass> operator()(Pass& pass, const Rows& rows) const {
    return nn::matmul(rows(pass[codes]), pass[basis]);
  }
};

/// Puts the catalogue's first item in front of every history.
struct FirstItemFirst {
  using Declared = Declaration<FirstItemFirst>;
  int count;

  explicit FirstItemFirst(const nn::Builder& b) : count(b.setting("copies", 2, {0, 9}, "of the first item")) {}

  template <class Model>
  TrainingEvents operator()(const AugmenterContext& context, Model /*model*/) const {
    return with_invented_items(context.events, std::vector<int>(context.events.log->user_count() * count), count);
  }
};

template <class M>
constexpr bool keeps_both =
    std::is_same_v<typename M::Augmenter, ClassifierFree>&& std::is_same_v<typename M::Items, LowRankItems>;

TEST_CASE("changing one slot keeps the augmenter and the item source") {
  using Both = DiffuAsrCF::with_items<LowRankItems>;
  static_assert(std::is_same_v<Both, SasRec::with_items<LowRankItems>::with_augmenter<ClassifierFree>>);
  static_assert(keeps_both<Both::with_head<Ips<>>> && keeps_both<Both::with_encoder<Gru>> &&
                keeps_both<Both::on<Cuda>>);
  static_assert(keeps_both<Both::with_mask<FullMask>::with_generator<Gaussian>::with_objective<InfoNce>>);
  static_assert(std::is_same_v<Both::with_items<ItemTable>::with_augmenter<None>, SasRec>);

  using Prefixed = SasRec::with_augmenter<FirstItemFirst>::with_head<Ips<>>;
  const auto vectors = [](double copies) {
    return fit<Prefixed>(tiny_shop(), tiny({.own = {{"copies", copies}}})).item_vectors().values;
  };
  const std::vector<float> plain = fit<IpsRec>(tiny_shop(), tiny()).item_vectors().values;
  CHECK(vectors(0) == plain);
  CHECK(vectors(2) != plain);
}

TEST_CASE("an item source trains, also by rows, and its vectors are served without it") {
  using LowRank = SasRec::with_items<LowRankItems>;
  CHECK_NOTHROW(check_variant<LowRank>());
  const TempDir folder;
  for (const int negatives : {0, 7}) {
    const Trained model = fit<LowRank>(tiny_shop(), tiny({.negatives = negatives}));
    const auto codes = floats_of(detail::file_of(model), "training.items.codes"),
               basis = floats_of(detail::file_of(model), "training.items.basis");
    std::vector<float> expected(codes.size() / 3 * 12);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      for (std::size_t k = 0; k < 3; ++k) expected[i] += codes[i / 12 * 3 + k] * basis[k * 12 + i % 12];
    }
    model.save_for_serving(folder / "model");
    CHECK(relative_gap(Recommender::load(folder / "model").item_vectors().values, expected) < 1e-5);
  }
}

/// A state is its event's gap to the one before, in days, or -1 without times.
struct GapAlone : WithoutPositions {
  using Declared = Declaration<GapAlone>;
  static constexpr std::string_view name = "gap";
  static constexpr bool causal = true;
  nn::Column gap;

  static float days_since_last(const nn::EventsSoFar& events) {
    if (events.times.size() < 2) return -1;
    return static_cast<float>(static_cast<double>(events.times.back() - events.times.rbegin()[1]) /
                              events.ticks_per_day);
  }

  explicit GapAlone(const nn::Builder& b) : gap(b.column(days_since_last)) {}

  template <class Tensor>
  Tensor layers(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    const Tensor states = x * 0 + nn::per_row(nn::column(x, windows, gap));
    return outputs == nn::Outputs::last ? nn::gather(states, windows.last) : states;
  }

  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    return layers(x, windows, outputs);
  }
};

TEST_CASE("an event column has the same values in training, in serving and in evaluation") {
  const EventLog& log = *tiny_shop().log;
  const auto gap_at = [&](int e) { return static_cast<double>(log.times[e] - log.times[e - 1]) / 86'400; };
  const auto learner = learner_for<Plain<GapAlone>>(training_events(tiny_shop()), tiny());
  const std::vector<float> states = shown_as(*learner, {{1, log.offsets[1] + 1, 2, 2}, {0, 0, 1, 1}}, "scored");
  CHECK(states[0] == doctest::Approx(gap_at(log.offsets[1] + 1)));
  CHECK(states[12] == doctest::Approx(gap_at(log.offsets[1] + 2)));
  CHECK(states[24] == -1);

  const Trained model = fit<Plain<GapAlone>>(tiny_shop(), tiny({.seen = Seen::keep, .trend_weight = 0}));
  const Ids untimed{log.item_ids[0], "unknown", log.item_ids[1]};
  const std::vector<Ids> histories{Ids(untimed).at_times({0, 86'400, 3 * 86'400}), untimed};
  CHECK(model.query_vectors(histories).values[0] == 3);
  CHECK(model.query_vectors(histories).values[12] == -1);
  CHECK(error_of<InputError>([&] { model.recommend(Ids(untimed).at_times({1})); }) ==
        "a history of 3 items has 1 times");

  const Metrics metrics = evaluate(model, tiny_shop().test);
  for (std::size_t i = 0; i < 20; ++i) {
    const Case one = tiny_shop().test.warm[i];
    Ids history = raw_history(tiny_shop().test, one);
    history.at_times({log.times.begin() + log.offsets[one.user], log.times.begin() + one.target});
    CHECK(model.recommend(history, {.k = 100})[metrics.ranks[i] - 1].id == log.item_ids[log.items[one.target]]);
  }
}

template <class Model>
std::vector<std::string> warnings_for(Settings settings) {
  settings.epochs = 1;
  settings.width = 12;
  std::vector<std::string> early;
  const Trained model =
      fit<Model>(tiny_shop(), settings, {.on_warning = [&](const auto& one) { early.push_back(one); }});
  CHECK(model.report().warnings == early);
  return early;
}

TEST_CASE("a setting that a model ignores gets a warning, unless a preset or an earlier model set it") {
  using Warnings = std::vector<std::string>;
  CHECK(warnings_for<SasRec>({.beta = 5}) == Warnings{"the setting beta has no effect, since sasrec doesn't read it"});
  CHECK(warnings_for<SasRec>({.equations = Equations::released}).size() == 1);
  CHECK(warnings_for<Gru4Rec>({.dropout = 0.1, .lookback = 0, .heads = 4}).size() == 2);
  CHECK(warnings_for<WithoutLM>({.beta = 5, .mask_share = 0.5}).size() == 1);
  CHECK(warnings_for<Cdib>({.beta = 5, .mask_share = 0.5}).empty());
  CHECK(warnings_for<SasRec>(preset("paper")).empty());
  CHECK(warnings_for<SasRec>(fit<SasRec>(tiny_shop(), {.epochs = 1, .width = 12}).info().settings).empty());
  CHECK(warnings_for<Plain<Hooked<Transformer, 'e'>>>({.beta = 5}).empty());  // an undeclared policy may read anything
}

TEST_CASE("no variant's gradient depends on a setting that it is said to ignore") {
  const Settings usual = detail::settled(tiny(), {});
  const auto others = nlohmann::json::parse(R"({"repeat_bias": false, "dropout": 0.1, "lookahead": 0.4, "layers": 1,
    "heads": 3, "feed_forward": 7, "order": "absolute", "smoothing": 0.4, "equations": "paper", "alpha1": 3,
    "alpha2": 3, "beta": 3, "mask_share": 0.7, "denoiser_width": 5, "diffusion_steps": 3, "first_noise": 0.1,
    "last_noise": 0.3, "contrast": 3, "gradient_samples": 4, "mask_towers": 0})");
  const TrainingEvents events = training_events(tiny_shop());
  const std::vector<detail::Window> batch{{0, 0, 3, 1}, {1, events.log->offsets[1], 2, 1}};
  for_each_learned_variant([&]<class Model>(const Variant<Model>& variant) {
    INFO(variant.name);
    const detail::Introspection model = method_of<Model>().anatomy;
    Settings settings = usual;
    if (!model.trains_at_every_position) settings.positions = Positions::last;
    const auto gradients = [&] { return model.learner(events, settings, nullptr)->gradients(batch, 1).tensors; };
    const auto before = gradients();
    for (const std::string& name : detail::unread_settings(model.declarations(settings), true)) {
      if (name != "positions") detail::assign_setting(settings, name, others.at(name));
    }
    CHECK(gradients() == before);
  });
}

/// With `mistake`, it forgets `per_row`, or reads a setting too late.
struct CarelessMask {
  using Declared = Declaration<CarelessMask>;
  static constexpr bool causal = true;
  int mistake;

  explicit CarelessMask(const nn::Builder& b) : mistake(b.setting("mistake", 0, {0, 2}, "which")) {}

  template <class Step, class Tensor>
  Tensor operator()(Step& step, const Tensor& tokens) const {
    if (mistake == 1) return tokens * nn::row_sums(tokens);
    return mistake == 2 ? nn::filled_column(tokens, 1) * step.settings().beta : nn::sigmoid(tokens);
  }
};

TEST_CASE("a shape error names the operation and the policy, and a declared policy can't read a setting unseen") {
  const auto refusal = [](double mistake) {
    return error_of([&] {
      fit<WithoutDG::with_mask<CarelessMask>>(tiny_shop(), tiny({.own = {{"mistake", mistake}}}));
    });
  };
  CHECK(refusal(0).starts_with("the generator Gaussian: nn::blend: got "));
  CHECK(refusal(1).starts_with("the mask test::CarelessMask: x * y: got "));
  CHECK(refusal(1).find(" x 1 where ") != std::string::npos);
  CHECK(refusal(2).starts_with("a declared policy reads settings in its constructor"));
}

}  // namespace
}  // namespace cdib::test
