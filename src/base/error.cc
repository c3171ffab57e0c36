#include "base/error.h"

#include <cstdio>
#include <cstdlib>

namespace berth {

void abort_on_bug(std::string_view broken) {
  fmt::print(stderr, "berth: this is a bug, please report it: expected that {}\n", broken);
  std::abort();
}

}  // namespace berth
