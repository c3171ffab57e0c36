#include "api/request.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <memory>

#include "api/decode/answer.h"
#include "base/text.h"

namespace berth {

std::string url_escape(std::string_view text) {
  if (text.empty()) {
    return "";
  }
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped.get();
}

std::string describe_failure(const HttpResponse& response) {
  if (!response.failure.empty()) {
    return printable(response.failure);
  }
  if (const std::string message = Answer(response.body)["message"].string(); !message.empty()) {
    return printable(fmt::format("{:.1000} (HTTP {})", message, response.status));
  }
  return fmt::format("HTTP {}", response.status);
}

}  // namespace berth
