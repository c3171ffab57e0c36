// libFuzzer's way in, to the target that BERTH_FUZZ_TARGET names.

#include <cstdint>
#include <cstdlib>
#include <map>

#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace berth::fuzz;
  static const auto target =
      std::map<std::string_view, bool (*)(std::string_view)>{{"quantity", quantity},     {"selector", selector},
                                                             {"expression", expression}, {"yaml", yaml},
                                                             {"blocks", yaml_blocks},    {"protobuf", protobuf_list}}
          .at(secure_getenv("BERTH_FUZZ_TARGET"));
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
