#pragma once

#include <string>
#include <string_view>

/// What people give in place of manifests. Each function says what its input is and what to do, or else nothing.
namespace berth {

/// From the first bytes of a file or of one of its documents.
std::string diagnose_start(std::string_view bytes);

/// For a folder that a tool has yet to render.
std::string diagnose_folder(const std::string& path);

}  // namespace berth
