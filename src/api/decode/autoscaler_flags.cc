#include "api/decode/autoscaler_flags.h"

#include <algorithm>
#include <array>

namespace berth::api {
namespace {

constexpr auto played_flags = std::to_array<std::string_view>(
    {"--max-nodes-total", "--cores-total", "--memory-total", "--expendable-pods-priority-cutoff",
     "--scale-down-utilization-threshold", "--ok-total-unready-count", "--max-total-unready-percentage"});

void read_played_flags(const Field& arguments, Labels& flags) {
  const Document& document = arguments.document();
  Document::Index index = arguments.index() + 1;
  std::string awaiting;
  // NOLINTNEXTLINE(modernize-loop-convert): a snapshot keeps each item that is looked at, and others may be secret.
  for (Field::Iterator item = arguments.items().begin(); item != arguments.items().end(); ++item) {
    const std::string_view word = document.text(std::exchange(index, document.end(index)));
    const std::string_view name = word.substr(0, word.find('='));
    if (!awaiting.empty()) {
      flags[std::exchange(awaiting, "")] = (*item).scalar();
    } else if (std::ranges::count(played_flags, name) > 0) {
      flags[name] = (*item).text().substr(std::min(word.size(), name.size() + 1));
      awaiting = name == word ? name : "";
    }
  }
}

}  // namespace

Labels decode_autoscaler_flags(const Field& pod) {
  Labels flags;
  for (const Field container : pod["spec"]["containers"].items()) {
    if (container["image"].text().contains("cluster-autoscaler")) {
      read_played_flags(container["command"], flags);
      read_played_flags(container["args"], flags);
    }
  }
  return flags;
}

}  // namespace berth::api
