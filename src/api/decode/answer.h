#pragma once

#include <string_view>

#include "api/decode/field.h"
#include "api/decode/json_parser.h"

namespace berth {

/// A response's JSON body, for reading a few fields. One that is not JSON has none.
class Answer {
 public:
  explicit Answer(std::string_view body) : is_json_(api::JsonParser().parse(body, 1, document_).has_value()) {
    if (!is_json_) {
      document_.truncate(0);
      document_.add(api::Document::Type::object, {}, {}, 1);
    }
  }
  Answer(const Answer&) = delete;
  Answer& operator=(const Answer&) = delete;

  api::Field root() { return reading_.object(); }
  api::Field operator[](std::string_view name) { return root()[name]; }
  /// Whether it is JSON, and all that was read so far had the expected type.
  [[nodiscard]] bool is_sound() const { return is_json_ && !reading_.error; }

 private:
  api::Document document_;
  bool is_json_;
  api::DecodeContext reading_{.document = document_};
};

}  // namespace berth
