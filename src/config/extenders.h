#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "api/decode/field.h"
#include "framework/extender.h"

namespace berth {

/// PEM material, given as a file or as base64.
struct PemSource {
  std::string file;
  std::string base64;
};

struct ExtenderSettings {
  Extender role;
  std::vector<std::string> ignored_resources;  ///< Those that NodeResourcesFit leaves to it.
  std::chrono::milliseconds timeout{5000};
  bool has_node_cache = false;  ///< It is sent names rather than whole objects.
  bool skip_verification = false;
  std::string server_name;
  PemSource authority;
  PemSource certificate;
  PemSource key;
};

/// A configuration's `extenders`, with the ignorable ones last, as they are called. Errors go to the field's
/// DecodeContext.
std::vector<ExtenderSettings> decode_extenders(const api::Field& field);

}  // namespace berth
