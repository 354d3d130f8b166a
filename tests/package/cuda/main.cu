// Runs a kernel and a cuBLAS matmul. It trains nothing, since nvcc takes minutes over a model.
#include <cdib/backend/cuda.hpp>
#include <iostream>

struct Twos {
  float* values;

  CDIB_SHARED void operator()(int r, int c) const { values[2 * r + c] = 2; }
};

int main() try {
  cdib::Cuda::Device device(cdib::detail::DeviceOptions{});
  const cdib::detail::Matrix twos{device.take<float>(4), 2, 2}, out{device.take<float>(4), 2, 2};
  for_each(device, 2, 2, Twos{twos.data});
  linear(device, cdib::detail::LinearOp{twos, twos, twos, false, {}}, out, nullptr);
  float first = 0;
  device.download(out.data, 1, &first);
  return first == 10 ? 0 : 1;
} catch (const cdib::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
