// `cdib serve`, which is there where SQLite is found.
#include "cdib/cli/serve.hpp"
