#pragma once

#include <cstdint>
#include <ostream>
#include <string>

#include "report/draft.h"

/// The one front end, for `-o html` and for `berth ui`. data.d.ts describes what it is given.
namespace berth::report {

/// What a page is the answer to.
struct Occasion {
  std::string command;
  std::string source;         ///< The cluster and the files.
  std::string_view currency;  ///< The sign before a price. Empty where it is not known.
  std::int64_t time = 0;
  int exit_code = 0;
};

Json describe(const Draft& draft, const Occasion& occasion);

/// One file that needs no network. Without an answer, it asks the server that it came from.
void write_html(std::ostream& out, const Json& answer);

}  // namespace berth::report
