// Any bytes are refused with an InputError, or list members that unpack within the limits.
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "cdib/io/log/byte_source.hpp"
#include "input.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const std::filesystem::path file = as_file(bytes, size);
  try {
    std::vector<std::filesystem::path> paths = cdib::detail::members_below(file);
    for (std::filesystem::path& member : paths) {
      require(member.is_relative() && *member.begin() != "..");
      member = file / member;
    }
    paths.push_back(file);
    for (const std::filesystem::path& path : paths) {
      const auto stream = cdib::detail::open_bytes(path);
      for (std::size_t total = 0; !stream->peek().empty();) require((total += stream->take().size()) < 1U << 30U);
    }
  } catch (const cdib::InputError&) {
    return 0;
  }
  return 0;
}
