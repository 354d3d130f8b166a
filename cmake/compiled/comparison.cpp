// Those that write a report, whose code runs for a second and would take a minute to optimise.
#include "cdib/cli/backtest.hpp"
#include "cdib/cli/compare.hpp"
#include "cdib/cli/demo.hpp"
