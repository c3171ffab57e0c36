#pragma once

#include <cstddef>
#include <cstdint>

/// Aborts if the parser breaks one of its promises on this input.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
