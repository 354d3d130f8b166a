#include "backends.hpp"

extern "C" const cdib::cli::Backend cdib_cuda_backend = cdib::cli::backend_of<cdib::Cuda>();
