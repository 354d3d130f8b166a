#include <doctest/doctest.h>

#include <string>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

/// Draws each state towards zero.
class Shrinking {
 public:
  explicit Shrinking(const nn::Builder& builder)
      : weight_(builder.setting("shrink", 0.5, {0, 10}, "weighs it") * builder.setting("times", 2, {1, 5}, "again")) {}

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> /*views*/) const {
    step.add_loss("shrink", weight_, nn::mean(nn::row_sums(nn::square(original.last)), step.batch().window_weights));
  }

 private:
  double weight_;
};

using Shrunk = RandomViews::with_objective<Shrinking>;

TEST_CASE("a policy's own settings are used, completed, saved and part of a checkpoint") {
  const TempDir folder;
  Settings settings = tiny();
  set(settings, "times", "3");
  const Trained model = fit<Shrunk>(tiny_shop(), settings, {.checkpoint = folder / "run"});
  CHECK(model.report().epochs.back().losses.back().weight == 1.5);

  model.save_for_serving(folder / "model");
  const Settings saved = Recommender::load(folder / "model").info().settings;
  CHECK(saved.own == decltype(saved.own){{"shrink", 0.5}, {"times", 3}});
  Settings again;
  set_from_json(again, to_json(saved));
  CHECK(again == saved);

  CHECK(error_of<InputError>([&] {
          fit<Shrunk>(tiny_shop(), tiny(), {.checkpoint = folder / "run", .resume = true});
        }).ends_with("its settings.times is 3, but this run's is 2"));
}

TEST_CASE("a policy's own settings are checked") {
  const auto refusal = [](const std::string& name, double value) {
    return error_of<InputError>([&] { fit<Shrunk>(tiny_shop(), tiny({.own = {{name, value}}})); });
  };
  CHECK(refusal("shrink", 11) == "the setting shrink is 11, but must be from 0 to 10");
  CHECK(refusal("times", 1.5) == "the setting times must be a whole number, not 1.5");
  CHECK(refusal("shrnk", 1).starts_with("unknown setting 'shrnk'; the settings are epochs, "));
  CHECK(refusal("shrnk", 1).ends_with("this model adds shrink, times"));
}

}  // namespace
}  // namespace cdib::test
