#include "advice/explain/amounts.h"

#include <fmt/format.h>

#include <array>

#include "api/resources.h"

namespace berth {
namespace {

constexpr std::string_view usual_gpu = "nvidia.com/gpu";

/// `amount / unit`, in whole `parts` of one.
double in_parts(Wide amount, Wide unit, int parts, Rounding rounding) {
  const Wide carry = (unit - 1) * std::to_underlying(rounding) / 2;
  const Wide whole = ((amount * parts) + carry) / unit;
  return static_cast<double>(whole) / parts;
}

}  // namespace

std::string spoken_number(std::string_view resource, Wide amount, Rounding rounding) {
  if (resource == api::cpu) {
    const int parts = rounding == Rounding::up || amount < 1000 ? 1000 : 10;
    return fmt::to_string(in_parts(amount, 1000, parts, rounding));
  }
  if (!api::is_in_bytes(resource) || amount == 0) {
    return fmt::to_string(amount);
  }
  static constexpr auto units = std::to_array<std::string_view>({"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"});
  std::size_t power = 0;
  while (power + 1 < units.size() && amount >> (10 * (power + 1)) > 0) {
    ++power;
  }
  return fmt::format("{} {}", in_parts(amount, Wide{1} << (10 * power), 10, rounding), units.at(power));
}

std::string_view spoken_name(std::string_view resource) {
  if (resource == api::cpu || resource == usual_gpu) {
    return resource == api::cpu ? "CPU" : "GPU";
  }
  return resource == api::pods ? "pod slot" : resource;
}

std::string spoken_need(std::string_view resource, Wide amount) {
  const std::string number = spoken_number(resource, amount, Rounding::up);
  const bool is_plural = spoken_name(resource) != resource && number != "1";
  return fmt::format("{} {}{}{}", number, api::is_in_bytes(resource) ? "of " : "", spoken_name(resource),
                     is_plural ? "s" : "");
}

}  // namespace berth
