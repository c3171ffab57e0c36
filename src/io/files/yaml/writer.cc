#include "io/files/yaml/writer.h"

#include <yaml.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "io/files/yaml/scalar.h"

namespace berth {
namespace {

/// A reader must not take a string for a number, a time, a boolean or a merge.
yaml_scalar_style_t style_for(const std::string& text) {
  if (text.contains('\n')) {
    return YAML_LITERAL_SCALAR_STYLE;
  }
  const bool is_word = !resolve_plain_scalar(text) && text != "<<" && text != "=" &&
                       text.find_first_not_of("0123456789:+-._ TZ") != std::string::npos;
  return is_word ? YAML_ANY_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

int add_scalar(yaml_document_t& document, const std::string& text, yaml_scalar_style_t style) {
  return yaml_document_add_scalar(&document, nullptr, reinterpret_cast<const yaml_char_t*>(text.data()),
                                  static_cast<int>(text.size()), style);
}

int add(yaml_document_t& document, const nlohmann::json& value) {
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    return add_scalar(document, text, style_for(text));
  }
  if (!value.is_structured()) {
    return add_scalar(document, value.dump(), YAML_PLAIN_SCALAR_STYLE);
  }
  const int node = value.is_object() ? yaml_document_add_mapping(&document, nullptr, YAML_BLOCK_MAPPING_STYLE)
                                     : yaml_document_add_sequence(&document, nullptr, YAML_BLOCK_SEQUENCE_STYLE);
  for (const auto& child : value.items()) {
    if (value.is_object()) {
      const int key = add_scalar(document, child.key(), style_for(child.key()));
      yaml_document_append_mapping_pair(&document, node, key, add(document, child.value()));
    } else {
      yaml_document_append_sequence_item(&document, node, add(document, child.value()));
    }
  }
  return node;
}

int append(void* target, unsigned char* bytes, std::size_t size) {
  static_cast<std::string*>(target)->append(reinterpret_cast<const char*>(bytes), size);
  return 1;
}

}  // namespace

std::string to_yaml(const nlohmann::json& value) {
  std::string text;
  yaml_emitter_t emitter;
  yaml_document_t document;
  invariant(yaml_emitter_initialize(&emitter) == 1 &&
                yaml_document_initialize(&document, nullptr, nullptr, nullptr, 1, 1) == 1,
            "there is memory for an emitter");
  yaml_emitter_set_output(&emitter, &append, &text);
  yaml_emitter_set_unicode(&emitter, 1);
  yaml_emitter_set_width(&emitter, -1);
  add(document, value);
  invariant(yaml_emitter_dump(&emitter, &document) == 1, "JSON can be written as YAML");  // It frees the document.
  yaml_emitter_delete(&emitter);
  return text;
}

}  // namespace berth
