// Prints the seconds that simdjson takes to parse a file and do nothing with it: the peer of berth's reader.

#include <simdjson.h>

#include <chrono>
#include <iostream>
#include <span>

int main(int count, char** arguments) {
  simdjson::padded_string text;
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  // The first pass allocates, so that the second is the bare rate.
  if (simdjson::padded_string::load(std::span(arguments, static_cast<std::size_t>(count)).back()).get(text) !=
          simdjson::SUCCESS ||
      parser.parse(text).get(root) != simdjson::SUCCESS) {
    std::cerr << "give a JSON file\n";
    return 1;
  }
  const auto start = std::chrono::steady_clock::now();
  const bool is_parsed = parser.parse(text).get(root) == simdjson::SUCCESS;
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n';
  return is_parsed ? 0 : 1;
}
