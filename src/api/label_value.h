#pragma once

#include <string>

namespace berth::api {

/// Any text, made into a valid label value. One that is too long keeps a hash of the whole, so that two do not become
/// one.
std::string label_value(std::string text);

}  // namespace berth::api
