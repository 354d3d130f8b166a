#pragma once

// A released include path.
#include "cdib/nn/ops/candidates.hpp"
