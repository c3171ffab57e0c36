#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <string>
#include <string_view>

#include "api/decode/document.h"

namespace berth::api {

struct SyntaxError {
  std::uint32_t line;
  std::string cause;
};

/// Reads JSON objects into Documents, and keeps its buffers from one to the next.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();
  JsonParser(const JsonParser&) = delete;
  JsonParser& operator=(const JsonParser&) = delete;

  /// Replaces the content of `out` with the object in `json`, whose first line has the number `first_line`.
  /// `managedFields`, often half of a stored object, is left out.
  std::expected<void, SyntaxError> parse(std::string_view json, std::uint32_t first_line, Document& out);
  /// The string at a JSON pointer, or nothing, for much less than parsing takes. It does not tell that `json` is valid.
  std::string peek(std::string_view json, std::string_view pointer);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace berth::api
