#include "plugins/registry.h"

#include <algorithm>

#include "plugins/load/node_load.h"
#include "plugins/trust/decode_policy.h"

namespace berth::plugins {

void Registry::add(const Registration& plugin) {
  plugins_.push_back(plugin);
  kinds_.add(plugin.kinds);
}

const Registration* Registry::find(std::string_view name) const {
  const auto found = std::ranges::find(plugins_, name, &Registration::name);
  return found == plugins_.end() ? nullptr : &*found;
}

const Registry& registry() {
  static const Registry built_in = [] {
    Registry made;
    made.add(api::load_kinds());
    made.add(api::trust_kinds());
#define BERTH_PLUGIN(name) made.add(name##_plugin());
#include "plugins/registry.def"
#undef BERTH_PLUGIN
    return made;
  }();
  return built_in;
}

}  // namespace berth::plugins
