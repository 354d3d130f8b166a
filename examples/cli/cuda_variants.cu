#include "built_in.hpp"

extern "C" const cdib::detail::Repertoire cdib_cuda_variants = cdib::cli::built_in_variants<cdib::Cuda>();
