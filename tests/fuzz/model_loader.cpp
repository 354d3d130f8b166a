// Any bytes are refused with an InputError, or give a model that answers.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>

#include "cdib/serve.hpp"

namespace {

/// Writes the right checksum into a mutated file, so that the fuzzer gets past it.
void mend_checksum(std::string& bytes) {
  using cdib::detail::FileChecksum;
  constexpr std::size_t digits_at = 8 + FileChecksum::prefix.size();
  if (bytes.size() < digits_at + FileChecksum::digit_count) return;
  std::uint64_t length = 0;
  bytes.copy(reinterpret_cast<char*>(&length), sizeof length);
  if (length > bytes.size() - 8) return;
  FileChecksum checksum(std::string_view(bytes).substr(8, length));
  checksum.add(std::as_bytes(std::span(bytes).subspan(8 + length)));
  bytes.replace(digits_at, FileChecksum::digit_count, checksum.digits());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes(data, data + size);
  mend_checksum(bytes);
  std::istringstream in(bytes);
  try {
    const cdib::Recommender model(cdib::detail::serve(cdib::detail::read_model_file(false, "input", in, "input")));
    const std::string_view item = model.items()[0];
    if (model.recommend({item, item}, {.k = 1, .seen = cdib::Seen::keep}).size() != 1) std::abort();
    if (model.recommend({}, {.k = 1}).size() != 1) std::abort();
    model.similar(item);
  } catch (const cdib::InputError&) {
    return 0;
  }
  return 0;
}
