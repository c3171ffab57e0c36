#pragma once

#include <string_view>

/// Each aborts if berth breaks one of its promises on this input, and says whether the input was accepted.
/// `make fuzz` gives them to libFuzzer, and the tests give them seeded mutations.
namespace berth::fuzz {

bool quantity(std::string_view text);
bool selector(std::string_view text);
bool expression(std::string_view text);
/// A file of manifests, through the readers and the decoders.
bool yaml(std::string_view text);
/// Any YAML gives the documents and the lines that libyaml alone gives, or the same error.
bool yaml_blocks(std::string_view text);
/// The message of a PodList, through the reader and the decoder.
bool protobuf_list(std::string_view message);

}  // namespace berth::fuzz
