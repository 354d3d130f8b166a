#include <doctest/doctest.h>

#include "backend/operations.hpp"
#include "cdib/backend/host.hpp"
#include "cdib/methods/prefergrow/exponentials_on_host.hpp"

namespace {

void check_host_operations(int threads) {
  cdib::Host::Device device({.threads = threads});
  cdib::detail::testing::check_operations(device);
}

}  // namespace

TEST_CASE("the host's operations on one thread") { check_host_operations(1); }
TEST_CASE("the host's operations on two threads") { check_host_operations(2); }
TEST_CASE("the host's operations on three threads") { check_host_operations(3); }
