// Any bytes are refused with an InputError, or give a model that answers.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string_view>

#include "cdib/serve.hpp"
#include "checksum.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::istringstream in(with_right_checksum({data, data + size}));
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
