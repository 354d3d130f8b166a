#include <dlfcn.h>

#include <string>

#include "cdib/cli/main.hpp"
#include "variants.hpp"

namespace {

cdib::detail::Registry from_cuda_module() {
#ifdef CDIB_WITH_CUDA
  void* module = dlopen("$ORIGIN/cdib-cuda.so", RTLD_NOW);
  const void* variants = module != nullptr ? dlsym(module, "cdib_cuda_variants") : nullptr;
  if (variants == nullptr) throw cdib::Error(std::string("cannot load the CUDA backend: ") + dlerror());
  return *static_cast<const cdib::detail::Registry*>(variants);
#else
  throw cdib::Error("this cdib was built without CUDA; where nvcc is installed, build it with ./run build cuda");
#endif
}

}  // namespace

int main(int argc, char** argv) { return cdib::detail::run_command(argc, argv, host_variants(), &from_cuda_module); }
