#include "api/decode/json_parser.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cstring>

namespace berth::api {

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;
using Type = Document::Type;

class JsonParser::Implementation {
 public:
  std::expected<void, SyntaxError> parse(std::string_view json, std::uint32_t first_line, Document& out) {
    pad(json);
    end_ = padded_.data() + json.size();
    line_ = first_line;
    line_end_ = find_newline(padded_.data());
    out_ = &out;
    out.truncate(0);

    ondemand::document document;
    error_code error = parser_.iterate(padded_).get(document);
    if (error != simdjson::SUCCESS) {
      return std::unexpected(describe(error));
    }
    ondemand::value root;
    error = document.get_value().get(root);
    if (error == simdjson::SUCCESS) {
      error = read(root, {}, 1);
    }
    const char* position = nullptr;
    const bool text_remains = document.current_location().get(position) == simdjson::SUCCESS;
    if (error == simdjson::SUCCESS && !text_remains) {
      return {};
    }
    if (text_remains) {
      advance_to(position);
    }
    return std::unexpected(describe(error == simdjson::SUCCESS ? simdjson::TAPE_ERROR : error));
  }

  std::string peek(std::string_view json, std::string_view pointer) {
    pad(json);
    ondemand::document document;
    std::string_view text;
    const bool is_found = parser_.iterate(padded_).get(document) == simdjson::SUCCESS &&
                          document.at_pointer(pointer).get_string().get(text) == simdjson::SUCCESS;
    return is_found ? std::string(text) : "";
  }

 private:
  void pad(std::string_view json) {
    padded_.reserve(json.size() + simdjson::SIMDJSON_PADDING);
    padded_.assign(json);
  }

  [[nodiscard]] SyntaxError describe(error_code error) const {
    switch (error) {
      case simdjson::DEPTH_ERROR:
        return {line_, fmt::format("nested more than {} levels deep, which is the limit", limits::nesting)};
      case simdjson::CAPACITY:
        return {line_, fmt::format("an object holds more than {} values, which is the limit", limits::object_values)};
      case simdjson::TAPE_ERROR:
      case simdjson::INCORRECT_TYPE:
        return {line_, "invalid JSON: look for a missing or extra comma, quote or bracket, or for a comment"};
      default:
        return {line_, fmt::format("invalid JSON: {}", simdjson::error_message(error))};
    }
  }

  [[nodiscard]] const char* find_newline(const char* from) const {
    const void* found = std::memchr(from, '\n', static_cast<std::size_t>(end_ - from));
    return found != nullptr ? static_cast<const char*>(found) : end_;
  }

  void advance_to(const char* position) {
    for (; line_end_ < std::min(position, end_); ++line_) {
      line_end_ = find_newline(line_end_ + 1);
    }
  }

  error_code read(ondemand::value value, std::string_view key, std::size_t depth) {
    if (depth > limits::nesting) {
      return simdjson::DEPTH_ERROR;
    }
    if (out_->size() >= limits::object_values) {
      return simdjson::CAPACITY;
    }
    std::string_view text = value.raw_json_token();
    advance_to(text.begin());
    ondemand::json_type type{};
    SIMDJSON_TRY(value.type().get(type));
    switch (type) {
      case ondemand::json_type::object:
        return read_object(value, key, depth);
      case ondemand::json_type::array:
        return read_array(value, key, depth);
      case ondemand::json_type::string:
        SIMDJSON_TRY(value.get_string().get(text));
        out_->add(Type::string, key, text, line_);
        return simdjson::SUCCESS;
      case ondemand::json_type::number:
        out_->add(Type::number, key, text.substr(0, text.find_first_of(" \t\r\n")), line_);
        return value.get_double().error();
      case ondemand::json_type::boolean:
        out_->add(Type::boolean, key, text.starts_with('t') ? "true" : "false", line_);
        return value.get_bool().error();
      case ondemand::json_type::null:
        break;
    }
    out_->add(Type::null, key, {}, line_);
    bool is_null = false;
    SIMDJSON_TRY(value.is_null().get(is_null));
    return is_null ? simdjson::SUCCESS : simdjson::TAPE_ERROR;
  }

  error_code read_object(ondemand::value value, std::string_view key, std::size_t depth) {
    const Document::Index added = out_->add(Type::object, key, {}, line_);
    ondemand::object object;
    SIMDJSON_TRY(value.get_object().get(object));
    for (auto member : object) {
      std::string_view name;
      ondemand::value child;
      SIMDJSON_TRY(member.unescaped_key().get(name));
      SIMDJSON_TRY(member.value().get(child));
      if (name != "managedFields" || key != "metadata") {
        SIMDJSON_TRY(read(child, name, depth + 1));
      }
    }
    out_->close(added);
    return simdjson::SUCCESS;
  }

  error_code read_array(ondemand::value value, std::string_view key, std::size_t depth) {
    const Document::Index added = out_->add(Type::array, key, {}, line_);
    ondemand::array array;
    SIMDJSON_TRY(value.get_array().get(array));
    for (auto element : array) {
      ondemand::value child;
      SIMDJSON_TRY(element.get(child));
      SIMDJSON_TRY(read(child, {}, depth + 1));
    }
    out_->close(added);
    return simdjson::SUCCESS;
  }

  ondemand::parser parser_;
  std::string padded_;
  const char* end_ = nullptr;
  const char* line_end_ = nullptr;
  std::uint32_t line_ = 0;
  Document* out_ = nullptr;
};

JsonParser::JsonParser() : implementation_(std::make_unique<Implementation>()) {}
JsonParser::~JsonParser() = default;

std::expected<void, SyntaxError> JsonParser::parse(std::string_view json, std::uint32_t first_line, Document& out) {
  return implementation_->parse(json, first_line, out);
}

std::string JsonParser::peek(std::string_view json, std::string_view pointer) {
  return implementation_->peek(json, pointer);
}

}  // namespace berth::api
