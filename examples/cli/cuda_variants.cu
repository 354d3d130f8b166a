#include "backends.hpp"

cdib::cli::Backend cdib::cli::cuda_backend() { return backend_of<Cuda>(); }
