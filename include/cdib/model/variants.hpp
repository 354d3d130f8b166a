#pragma once

// A released include path.
#include "cdib/methods/all.hpp"
