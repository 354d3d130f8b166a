// Any bytes are refused with an InputError, or give trends that go on counting.
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "cdib/serve.hpp"
#include "checksum.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto path = std::filesystem::temp_directory_path() / ("cdib-fuzz-" + std::to_string(getpid()));
  std::ofstream(path, std::ios::binary) << with_right_checksum({data, data + size});
  try {
    cdib::Trends trends = cdib::Trends::load(path);
    trends.add("jam", trends.now().value_or(0), {"tea", "bread"});
    if (!(trends.count("jam") > 0.99)) std::abort();
  } catch (const cdib::InputError&) {
    // refused
  }
  std::filesystem::remove(path);
  return 0;
}
