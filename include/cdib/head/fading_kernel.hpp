#pragma once

// A released include path.
#include "cdib/methods/prefergrow/fading_kernel.hpp"
