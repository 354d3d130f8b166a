// Every variant passes check_variant, and the faults that it looks for don't.
#include <doctest/doctest.h>

#include <string>

#include "support/files.hpp"
#include "support/models.hpp"

namespace cdib::test {
namespace {

TEST_CASE("every variant's gradient matches finite differences, and no target leaks, under every preset") {
  for_each_learned_variant([]<class Model>(const Variant<Model>& variant) {
    for (const std::string name : {"fast", "sampled", "released", "paper"}) {
      // The sanitizers' build has narrower vectors, and the adaptive fading's loss is the most sensitive to rounding.
      if (sanitized && name != "sampled" && variant.name != "cdib" && variant.name != "prefergrow-adaptive") continue;
      INFO(variant.name, " ", name);
      Settings settings = name == "sampled"
                              ? Settings{.negatives = 5, .lookahead = 0.3, .lookback = 0.3, .smoothing = 0.5}
                              : preset(name);
      CHECK_NOTHROW(check_variant<Model>(settings));
      if (!Model::Encoder::causal) continue;
      settings.positions = settings.positions == Positions::all ? Positions::last : Positions::all;
      CHECK_NOTHROW(detail::check_leakage(method_of<Model>().anatomy, detail::shrunk(settings)));
    }
  });
}

/// Reads the whole window. With the setting `detach`, it also hides that from the gradient.
template <bool ClaimsToBeCausal>
struct PeekingMask {
  static constexpr bool causal = ClaimsToBeCausal;
  int detach;

  explicit PeekingMask(const nn::Builder& builder) : detach(builder.setting("detach", 0, {0, 1}, "")) {}

  template <class Step, class Tensor>
  Tensor operator()(Step& step, Tensor tokens) const {
    const nn::Windows& windows = step.batch().windows;
    if (detach == 1) tokens = tokens.pass->constant(tokens.view());
    return nn::sigmoid(nn::gather(nn::window_means(nn::row_sums(tokens), windows), windows.window_of));
  }
};

TEST_CASE("a mask that reads the whole window leaks, unless it says so") {
  CHECK(error_of([] {
          check_variant<WithoutDG::with_mask<PeekingMask<true>>>();
        }).starts_with("a target leaks: the state at position 1 of the view"));
  CHECK_NOTHROW(check_variant<WithoutDG::with_mask<PeekingMask<false>>>());
}

TEST_CASE("a wrong gradient is found, and its weight named") {
  CHECK(error_of([] {
          check_variant<WithoutDG::with_mask<PeekingMask<false>>>({.own = {{"detach", 1}}});
        }).starts_with("the gradient of '"));
}

struct ShortStates : Softmax {
  using Softmax::Softmax;

  template <class Step, class Tensor>
  auto loss(const Step& step, const Tensor& states, nn::Outputs outputs) const {
    step.add_loss("length", 1, nn::mean(nn::row_sums(nn::square(states)), step.batch().targets(outputs).weights));
    return Softmax::loss(step, states, outputs);
  }
};

TEST_CASE("a term that a head adds for each view counts as their sum") {
  CHECK_NOTHROW(check_variant<WithoutDG::with_head<ShortStates>>());
}

}  // namespace
}  // namespace cdib::test
