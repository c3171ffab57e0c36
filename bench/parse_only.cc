// Prints the seconds that simdjson or libyaml takes to parse a file and do nothing with it: the peers of berth's
// reader.

#include <simdjson.h>

#include <chrono>
#include <iostream>
#include <span>

#include "io/files/yaml/libyaml_parser.h"

namespace {

bool parse_yaml(std::string_view text) {
  berth::yaml::LibyamlParser parser(text);
  while (parser.next()) {
  }
  return !parser.has_failed();
}

}  // namespace

int main(int count, char** arguments) {
  const std::string_view path = std::span(arguments, static_cast<std::size_t>(count)).back();
  const bool is_yaml = path.ends_with(".yaml");
  simdjson::padded_string text;
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  // simdjson's first pass allocates, so that the second is the bare rate.
  if (simdjson::padded_string::load(path).get(text) != simdjson::SUCCESS ||
      (!is_yaml && parser.parse(text).get(root) != simdjson::SUCCESS)) {
    std::cerr << "give a JSON or a YAML file\n";
    return 1;
  }
  const auto start = std::chrono::steady_clock::now();
  const bool is_parsed = is_yaml ? parse_yaml(text) : parser.parse(text).get(root) == simdjson::SUCCESS;
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n';
  return is_parsed ? 0 : 1;
}
