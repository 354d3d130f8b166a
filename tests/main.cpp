#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "support/skipping.hpp"

int main(int argc, char** argv) {
  const int status = doctest::Context(argc, argv).run();
  return status == 0 && cdib::test::skipped_a_case ? 77 : status;  // CTest's code for a skipped test
}
