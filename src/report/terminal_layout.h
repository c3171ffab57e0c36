#pragma once

#include "report/page.h"

namespace berth::report {

/// Writes it to `page.out`, wrapped to the page's width. No word is broken, so that any name can be copied.
void print_block(const Page& page, const Block& block);

}  // namespace berth::report
