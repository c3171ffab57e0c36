#pragma once

#include <nlohmann/json.hpp>
#include <vector>

#include "report/json.h"
#include "report/page.h"

namespace berth::report {

/// An answer on its way to a web page or to Markdown. web/data.d.ts has the form of the two drawings.
struct Draft {
  std::vector<Block> blocks;
  Json map;
  Json charts;
};

}  // namespace berth::report
