// It must not compile, since the formula lacks CDIB_SHARED and its kernel would store nothing.
#include <cdib/backend/cuda/loops.hpp>
#include <cdib/nn/autograd/map.hpp>

struct Twice {
  auto operator()(auto x) const { return 2 * x; }
};

void use(const cdib::nn::Tensor<cdib::detail::Inference<cdib::Cuda::Device>>& x) { cdib::nn::map(Twice{}, x); }
