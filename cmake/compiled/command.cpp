// The subcommands of cdib::compiled and cdib::cli.
#include "cdib/cli/run_command.hpp"
