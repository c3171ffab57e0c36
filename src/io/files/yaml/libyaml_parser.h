#pragma once

#include <yaml.h>

#include <optional>

#include "io/files/yaml/event.h"

namespace berth::yaml {

/// Owns libyaml's parser, and the event that it gave last.
class LibyamlParser {
 public:
  explicit LibyamlParser(std::string_view text);
  LibyamlParser(yaml_read_handler_t* read, void* context);
  LibyamlParser(const LibyamlParser&) = delete;
  LibyamlParser& operator=(const LibyamlParser&) = delete;
  ~LibyamlParser();

  /// Nothing at the end of the text, or after an error. Lines count from zero.
  std::optional<Event> next();

  [[nodiscard]] bool has_failed() const { return parser_.error != YAML_NO_ERROR; }
  [[nodiscard]] const yaml_parser_t& state() const { return parser_; }

 private:
  LibyamlParser();

  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

}  // namespace berth::yaml
