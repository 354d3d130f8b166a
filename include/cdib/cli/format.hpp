#pragma once

// The command uses {fmt} without linking it.
#ifndef FMT_HEADER_ONLY
#define FMT_HEADER_ONLY
#endif

#include <fmt/core.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
