// A variant of your own: write a forward pass, and get its gradient, a check of it, and the whole command.
//   own_variant                                                        checks it
//   own_variant compare log.csv --models surprise,sasrec --grid openness=0.1,0.3 --out report
#include <cdib/check.hpp>
#include <cdib/cli.hpp>
#include <iostream>
#include <string_view>

namespace nn = cdib::nn;

/// Opens the positions whose item differs from the user's taste so far.
class SurpriseMask {
 public:
  using Declared = cdib::Declaration<SurpriseMask>;
  static constexpr bool causal = true;  // a running mean never sees a later item

  explicit SurpriseMask(const nn::Builder& builder)
      : gate_(builder / "gate", builder.width(), 1),
        openness_(builder.setting("openness", 0.2, {0, 1}, "the mean that the mask is drawn towards")) {}

  template <class Step, class Tensor>
  Tensor operator()(Step& step, const Tensor& tokens) const {
    const Tensor surprise = nn::square(tokens - nn::running_means(tokens, step.batch().windows));
    const Tensor mask = nn::sigmoid(gate_(surprise));
    step.add_loss("mask", 10, nn::square(nn::mean(mask, step.batch().row_weights) - openness_));
    step.show("mask", mask);  // for the report
    return mask;
  }

 private:
  nn::Linear gate_;
  double openness_;
};

struct Surprise : cdib::WithoutDG::with_mask<SurpriseMask> {
  static constexpr std::string_view name = "surprise";
  static constexpr std::string_view summary = "noise in place of the surprising items";
};

int main(int argc, char** argv) {
  if (argc > 1) return cdib::cli_main<Surprise, cdib::SasRec>(argc, argv);
  cdib::check_variant<Surprise>();
  std::cout << "Its gradients are right, and it leaks no target.\n";
}
