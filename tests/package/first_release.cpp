// A program written against the first release, with the policies of its manual. Never change it to suit a later one.
#include <cdib/backend/backends.hpp>
#include <cdib/backend/operations.hpp>
#include <cdib/cdib.hpp>
#include <cdib/check.hpp>
#include <cdib/data/item_graphs.hpp>
#include <cdib/encoder/graph_fusion.hpp>
#include <cdib/generator/prefix_diffusion.hpp>
#include <cdib/head/fading.hpp>
#include <cdib/head/fading_kernel.hpp>
#include <cdib/head/prefer_grow.hpp>
#include <cdib/model/step.hpp>
#include <cdib/model/variants.hpp>
#include <cdib/nn/batch.hpp>
#include <cdib/nn/covariance.hpp>
#include <cdib/nn/lengthened.hpp>
#include <cdib/nn/losses.hpp>
#include <cdib/nn/nn.hpp>
#include <cdib/nn/recurrence.hpp>
#include <cdib/nn/teacher.hpp>
#include <cdib/nn/upkeep.hpp>
#include <cmath>
#include <iostream>

namespace first_release {

using namespace cdib;

struct MeanSoFar : WithoutPositions {
  static constexpr std::string_view name = "mean-so-far";
  static constexpr bool causal = true;
  nn::Linear out;

  explicit MeanSoFar(const nn::Builder& b) : out(b / "out", b.width(), b.width()) {}

  template <class Tensor>
  Tensor layers(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    const Tensor states = out(x + nn::running_means(x, windows));
    return outputs == nn::Outputs::last ? nn::gather(states, windows.last) : states;
  }
  template <class Tensor>
  Tensor operator()(const Tensor& x, const nn::Windows& windows, nn::Outputs outputs) const {
    return layers(x, windows, outputs);  // it has no input stage
  }
};

struct Gate {
  static constexpr bool causal = true;
  nn::Linear gate;

  explicit Gate(const nn::Builder& b) : gate(b / "gate", b.width(), 1) {}

  template <class Step, class Tensor>
  Tensor operator()(Step& step, Tensor tokens) const {
    const Tensor shares = nn::sigmoid(gate(tokens));
    step.add_loss("mask", 10, nn::square(nn::mean(shares, step.batch().row_weights) - 0.2F));  // or it would close
    return shares;
  }
};

struct Fade {
  static constexpr bool masked = true, aligned = true;

  explicit Fade(const nn::Builder&) {}

  template <class Step, class Mask, class Tensor = nn::TensorOf<Step>>
  std::array<View<Tensor>, 1> operator()(Step& step, const Mask& mask) const {
    const Tensor x = step.item_vectors();
    return {{{x - x * nn::per_row(mask(step, x)), step.batch().windows}}};
  }
};

struct StayClose {
  double weight;

  explicit StayClose(const nn::Builder& b) : weight(b.setting("closeness", 0.1, {0, 100}, "weighs the distance")) {}

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const Tensor distances = nn::row_sums(nn::squared_difference(original.last, views[0].last));
    step.add_loss("distance", weight, nn::mean(distances, step.batch().window_weights));
    step.add_loss("view_prediction", 1, step.prediction_loss(views[0]));
  }
};

struct ShortStates : Softmax {
  using Softmax::Softmax;

  template <class Step, class Tensor>
  auto loss(const Step& step, const Tensor& states, nn::Outputs outputs) const {
    step.add_loss("length", 0.01, nn::mean(nn::row_sums(nn::square(states)), step.batch().targets(outputs).weights));
    return Softmax::loss(step, states, outputs);
  }
};

using Mine = Model<MeanSoFar, Gate, Fade, StayClose, ShortStates>;

/// It has hooks, and reads the settings in a step.
struct FollowTeacher {
  nn::Teacher slow;
  explicit FollowTeacher(const nn::Builder& b) : slow(b / "teacher") {}

  const nn::Teacher& teacher() const { return slow; }

  template <class Device>
  void after_step(const nn::Upkeep<Device>& upkeep) const {
    slow.follow(upkeep, 0.1F);
  }

  template <class Step, class Tensor>
  void operator()(Step& step, const Encoded<Tensor>& original, std::span<const Encoded<Tensor>> views) const {
    const Tensor distances = nn::row_sums(nn::squared_difference(original.taught, views[0].last));
    step.add_loss("distance", step.settings().contrast, nn::mean(distances, step.batch().window_weights));
  }
};

static_assert(std::is_same_v<DiffuAsrCF, Augmented<SasRec, ClassifierFree>>);
static_assert(std::is_same_v<DiffuAsrCF::Inventor, ClassifierFree> && nn::Sight{3}.causal);

/// The figures are those that the first release gave.
template <class Variant>
bool trains_as_before(const Split& data, double last_loss) {
  Settings settings = preset("fast");
  set_from_json(settings, R"({"epochs": 2, "width": 8, "max_length": 6, "batch": 200, "threads": 1})");
  const Trained model = fit<Variant>(data, settings);
  model.save("mine.safetensors");
  const Recommender served = Recommender::load<Variant>("mine.safetensors");

  const double loss = model.report().epochs.back().losses.back().value;
  std::cout << "loss " << loss << '\n' << evaluate(served, data.test);
  return std::abs(loss - last_loss) < 1e-3 * last_loss && model.info().name == "custom" &&
         evaluate(served, data.test).ranks == evaluate(model, data.test).ranks;
}

}  // namespace first_release

int main() {
  using namespace first_release;
  check_variant<Mine>();
  const Split data = split(synthetic_shop({.users = 40, .items = 30, .mean_events = 12}), PerUserRatio{});
  const bool as_in_the_manual = trains_as_before<Mine>(data, 3.39718);
  const bool with_hooks = trains_as_before<Mine::with_objective<FollowTeacher>>(data, 7.37162e-05);
  return as_in_the_manual && with_hooks ? 0 : 1;
}
