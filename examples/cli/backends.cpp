#include "backends.hpp"

#include <dlfcn.h>

#include <string>

namespace cdib::cli {

Backend backend_named(std::string_view name) {
  if (name == "host") return backend_of<Host>();
#ifdef CDIB_WITH_CUDA
  void* module = dlopen("$ORIGIN/cdib-cuda.so", RTLD_NOW);
  const void* backend = module != nullptr ? dlsym(module, "cdib_cuda_backend") : nullptr;
  if (backend == nullptr) throw Error(std::string("cannot load the CUDA backend: ") + dlerror());
  return *static_cast<const Backend*>(backend);
#else
  throw Error("this cdib was built without CUDA; where nvcc is installed, build it with ./run build cuda");
#endif
}

}  // namespace cdib::cli
