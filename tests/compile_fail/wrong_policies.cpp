// expect: the Encoder slot needs an EncoderPolicy
// expect: the Mask slot needs None or a MaskPolicy
// expect: the Generator slot needs a GeneratorPolicy
// expect: the Objective slot needs an ObjectivePolicy
// expect: the Head slot needs a HeadPolicy
// expect: the Backend slot needs Host or Cuda
// expect: the Mask slot is None, but this generator needs a mask
// expect: the Mask slot must be None, since this generator uses no mask
// expect: the Generator slot is None, so the Mask and Objective slots must be None too
#include "cdib/methods/cdib.hpp"
#include "cdib/train/fit.hpp"

void train_each(const cdib::Split& data) {
  using namespace cdib;
  fit<Cdib::with_encoder<Softmax>>(data);
  fit<Cdib::with_mask<Diffusion>>(data);
  fit<Cdib::with_generator<LearnableMask>>(data);
  fit<Cdib::with_objective<Gaussian>>(data);
  fit<Cdib::with_head<Transformer>>(data);
  fit<Cdib::on<int>>(data);
  fit<Cdib::with_mask<None>>(data);
  fit<Cdib::with_generator<CropMaskReorder>>(data);
  fit<Cdib::with_generator<None>>(data);
}
