#pragma once

// A released include path.
#include "cdib/methods/diffuasr/guidance.hpp"
