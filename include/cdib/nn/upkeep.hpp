#pragma once

// A released include path.
#include "cdib/nn/hook_context.hpp"
