#pragma once

// The backend that this compiler builds.
#ifdef __CUDACC__
#include "cdib/backend/cuda.hpp"
#else
#include "cdib/backend/host.hpp"
#endif
