#pragma once

// The cdib command for your own variants. It needs CLI11, fmt and Boost.Math. With cdib::compiled or cdib::cli, its
// subcommands are compiled once, and not with each edit.

#include "cdib/cli/main.hpp"
#include "cdib/train.hpp"
