#include "backends.hpp"

cdib::cli::Backend cdib::cli::host_backend() { return backend_of<Host>(); }
