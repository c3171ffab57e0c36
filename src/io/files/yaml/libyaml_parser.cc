#include "io/files/yaml/libyaml_parser.h"

#include "base/error.h"

namespace berth::yaml {
namespace {

std::string_view view(const yaml_char_t* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

Event scalar_of(const yaml_event_t& event, std::uint32_t line) {
  const auto& scalar = event.data.scalar;
  const std::string_view tag = view(scalar.tag);
  return {.kind = Event::Kind::scalar,
          .line = line,
          .text = {reinterpret_cast<const char*>(scalar.value), scalar.length},
          .is_plain = tag.empty() ? scalar.style == YAML_PLAIN_SCALAR_STYLE
                                  : tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG || tag == YAML_BOOL_TAG ||
                                        tag == YAML_NULL_TAG,
          .anchor = view(scalar.anchor)};
}

}  // namespace

LibyamlParser::LibyamlParser() { invariant(yaml_parser_initialize(&parser_) == 1, "there is memory for a parser"); }

LibyamlParser::LibyamlParser(std::string_view text) : LibyamlParser() {
  yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
}

LibyamlParser::LibyamlParser(yaml_read_handler_t* read, void* context) : LibyamlParser() {
  yaml_parser_set_input(&parser_, read, context);
}

LibyamlParser::~LibyamlParser() {
  yaml_event_delete(&event_);
  yaml_parser_delete(&parser_);
}

std::optional<Event> LibyamlParser::next() {
  using enum Event::Kind;
  for (yaml_event_delete(&event_); yaml_parser_parse(&parser_, &event_) == 1; yaml_event_delete(&event_)) {
    const auto line = static_cast<std::uint32_t>(event_.start_mark.line);
    switch (event_.type) {
      case YAML_SCALAR_EVENT:
        return scalar_of(event_, line);
      case YAML_ALIAS_EVENT:
        return Event{.kind = alias, .line = line, .text = view(event_.data.alias.anchor)};
      case YAML_SEQUENCE_START_EVENT:
        return Event{.kind = sequence_start, .line = line, .anchor = view(event_.data.sequence_start.anchor)};
      case YAML_MAPPING_START_EVENT:
        return Event{.kind = mapping_start, .line = line, .anchor = view(event_.data.mapping_start.anchor)};
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        return Event{.kind = collection_end, .line = line};
      case YAML_DOCUMENT_END_EVENT:
        return Event{.kind = document_end, .line = line};
      case YAML_STREAM_START_EVENT:
      case YAML_DOCUMENT_START_EVENT:
        continue;
      case YAML_STREAM_END_EVENT:
      case YAML_NO_EVENT:
        return std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace berth::yaml
