#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "cdib/service/json_fields.hpp"

namespace cdib::detail::service {

/// Its text lasts until it has been answered.
struct HttpRequest {
  std::string_view method, target, body, authorization, origin;
};

struct HttpResponse {
  unsigned status = 200;
  std::string body{};
  const char* type = "application/json";
  std::pair<const char*, const char*> header{};  // one more, if it has a name
};

inline HttpResponse refusal(unsigned status, const std::string& cause) { return {status, dumped({{"error", cause}})}; }

/// To be called once, on any thread.
using Respond = std::function<void(HttpResponse)>;
using HttpHandler = std::function<void(const HttpRequest&, const Respond&)>;

}  // namespace cdib::detail::service
