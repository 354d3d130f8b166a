#pragma once

// A released include path.
#include "cdib/nn/optim/losses.hpp"
