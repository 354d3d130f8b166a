#define DOCTEST_CONFIG_IMPLEMENT
#include <cuda_runtime.h>
#include <doctest/doctest.h>

#include <iostream>

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  if (const cudaError_t status = cudaDeviceSynchronize(); status != cudaSuccess) {
    std::cout << "Skipped: there is no GPU to use (" << cudaGetErrorString(status) << ")\n";
    return skipped;
  }
  return doctest::Context(argc, argv).run();
}
