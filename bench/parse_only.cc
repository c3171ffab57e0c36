// Prints the seconds that simdjson takes to load and parse a file, and do nothing with it: the peer of berth's reader.

#include <simdjson.h>

#include <chrono>
#include <iostream>
#include <span>

int main(int count, char** arguments) {
  const auto start = std::chrono::steady_clock::now();
  simdjson::dom::parser parser;
  if (const simdjson::error_code error =
          parser.load(std::span(arguments, static_cast<std::size_t>(count)).back()).error()) {
    std::cerr << simdjson::error_message(error) << '\n';
    return 1;
  }
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n';
}
