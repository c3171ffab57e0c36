#pragma once

namespace berth::cli {

/// Parses the command line, runs the command, and returns the exit code.
int run(int argc, const char* const* argv);

}  // namespace berth::cli
