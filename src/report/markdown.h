#pragma once

#include <ostream>
#include <span>

#include "report/page.h"

namespace berth::report {

/// As GitHub and GitLab read it in a comment. No name or message can become markup, a mention or a quick action.
void write_markdown(std::ostream& out, std::span<const Block> blocks);

}  // namespace berth::report
