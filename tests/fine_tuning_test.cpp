// The variants that fine-tune a text model, on the tiny made-up BERT.
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "support/models.hpp"
#include "support/text_models.hpp"

namespace cdib::test {
namespace {

std::string made_up_title(int item) { return (item % 2 == 0 ? "green tea " : "teapot ") + std::to_string(item); }

const TextEncoder& made_up_bert() {
  static const TextEncoder encoder = TextEncoder::load(CDIB_FIXTURE_DIR "/text-model");
  return encoder;
}

const Split& titled_shop() {
  static const Split data = [] {
    const EventLog log = synthetic_shop({.users = 30, .items = 23, .mean_events = 7});
    std::vector<std::vector<std::string>> rows;
    for (int i = 1; i < log.item_count(); ++i) rows.push_back({std::string(log.item_ids[i]), made_up_title(i)});
    const ItemMetadata table({"id", "title"}, rows);
    return split(log, LeaveOneOut{}, {}, encode_items(made_up_bert(), table, log.item_ids, {{"title"}, "passage: "}));
  }();
  return data;
}

Settings brief_tuning(int epochs, double learning_rate) {
  return {.epochs = epochs,
          .threads = 1,
          .batch = 16,
          .learning_rate = learning_rate,
          .negatives = 9,
          .trend_weight = 0,
          .temperature = 0.3};
}

TEST_CASE("before it has learned, a score is the cosine of a history's text and an item's, over the temperature") {
  if (!has_utf8proc()) return;
  const TempDir folder;
  fit<E5Rec>(titled_shop(), brief_tuning(1, 1e-12)).save_for_serving(folder / "model");
  const Recommender model = Recommender::load<E5Rec>(folder / "model");
  const Vocabulary& ids = model.items();
  const Vectors units = detail::normalised(made_up_bert().encode(
      std::vector{"query: " + made_up_title(2) + ". " + made_up_title(5), "passage: " + made_up_title(7)}));
  const auto item = units.values.begin() + units.width;
  CHECK(model.score({ids[2], ids[5]}, {ids[7]})[0] ==
        doctest::Approx(std::inner_product(units.values.begin(), item, item, 0.0) / 0.3).epsilon(1e-4));

  // The text of a long history loses its beginning.
  std::vector<std::string_view> history(30, ids[4]);
  const std::vector<float> before = model.score(history, {ids[7]});
  history.front() = ids[9];
  CHECK(model.score(history, {ids[7]}) == before);
  history.back() = ids[9];
  CHECK(model.score(history, {ids[7]}) != before);
}

TEST_CASE("the one text model gets the gradients of items, histories and views") {
  if (!has_utf8proc()) return;
  const detail::Introspection model = detail::introspection_of<NclSrE5>();
  Settings settings = brief_tuning(1, 0.01);
  settings.batch = 4;
  settings.positions = Positions::last;
  const detail::Job job = detail::plan_job(titled_shop(), {.encoder = "any", .settings = settings}, {}, model.recipe);
  const detail::TensorFile weights = model.learner(job.events, job.info.settings, nullptr)->weights();
  CHECK(std::ranges::count_if(weights.tensors, [](const auto& one) { return one.first.ends_with(".words"); }) ==
        2);  // and the teacher's
  if (!sanitized) CHECK_NOTHROW(detail::check_gradients(model, job.info.settings, job.events));
}

TEST_CASE("NCL-SR's warm-up is the plain encoder's training, and it resumes exactly") {
  if (!has_utf8proc() || sanitized) return;
  const TempDir folder;
  const auto warming_up = [](int epochs) {
    Settings settings = brief_tuning(epochs, 0.01);
    settings.own["warm_up"] = 2;
    return settings;
  };
  const Trained whole = fit<NclSrE5>(titled_shop(), warming_up(4));
  const std::vector<EpochResult>& epochs = whole.report().epochs;
  CHECK(epochs[1].losses[0].value ==
        fit<E5Rec>(titled_shop(), brief_tuning(2, 0.01)).report().epochs[1].losses[0].value);
  CHECK((epochs[1].losses.size() == 1 && epochs[3].losses.size() == 3));
  CHECK(epochs[3].losses[0].value < epochs[0].losses[0].value);

  whole.save(folder / "whole");
  fit<NclSrE5>(titled_shop(), warming_up(3), {.checkpoint = folder / "run"});
  fit<NclSrE5>(titled_shop(), warming_up(4), {.checkpoint = folder / "run", .resume = true}).save(folder / "resumed");
  CHECK(contents_of(folder / "resumed") == contents_of(folder / "whole"));
}

TEST_CASE("fine-tuning says what it lacks, and refuses tokens that are none") {
  if (!has_utf8proc()) return;
  CHECK(error_of<InputError>([] { fit<E5Rec>(tiny_shop()); }).ends_with("--items, --text and --text-model"));
  CHECK(error_of<InputError>([] { fit<E5Rec>(titled_shop(), preset("fast")); }).find("negatives can't be 0") !=
        std::string::npos);
  detail::TensorFile file = detail::file_of(fit<E5Rec>(titled_shop(), brief_tuning(1, 0.01)));
  std::ranges::fill(values_of(file.tensors.at("text.tokens")), 111.F);
  CHECK(error_of<InputError>([&] { detail::serve<E5Rec>(file); }).starts_with("an item's tokens are damaged"));
}

}  // namespace
}  // namespace cdib::test
