#include "report/gpu_report.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "plugins/gpus/gpu_ledger.h"

namespace berth::report {
namespace {

double to_hundredths(double amount) { return std::round(100 * amount) / 100; }

}  // namespace

void write_gpus(const Page& page, const std::vector<GpuStock>& stocks, std::string_view for_whom) {
  constexpr std::size_t most_rows = 10;
  std::vector<std::vector<Cell>> rows;
  rows.reserve(stocks.size());
  const auto spelt = [](double amount) { return fmt::format("{}", to_hundredths(amount)); };
  for (const GpuStock& stock : stocks) {
    rows.push_back({{.text = stock.model},
                    {.text = std::to_string(stock.nodes)},
                    {.text = fmt::format("{} {}{}", spelt(stock.total), stock.unit, stock.total == 1 ? "" : "s")},
                    {.text = spelt(stock.free)},
                    {.text = spelt(stock.stranded), .tone = stock.stranded > 0 ? Tone::warning : Tone::plain}});
  }
  write_rows(page, {"GPU MODEL", "NODES", "TOTAL", "FREE", "STRANDED"}, std::move(rows), most_rows, "model");
  if (std::ranges::any_of(stocks, [](const GpuStock& stock) { return stock.stranded > 0; })) {
    page.line(fmt::format("STRANDED is free capacity that is of no use to {}.", for_whom), Tone::faint);
  }
}

void add_gpus(const std::vector<GpuStock>& stocks, Json& report) {
  for (const GpuStock& stock : stocks) {
    report["gpus"].push_back({{"model", stock.model},
                              {"unit", stock.unit},
                              {"nodes", stock.nodes},
                              {"total", stock.total},
                              {"free", to_hundredths(stock.free)},
                              {"stranded", to_hundredths(stock.stranded)}});
  }
}

std::vector<std::size_t> gpus_of(const ClusterState& cluster, PodId pod) {
  const auto* ledger = cluster.find_extension<gpus::GpuLedger>();
  if (ledger != nullptr && !cluster.pod(pod).shape->spec->handling->claims.empty() && ledger->seats_of(pod).empty()) {
    return ledger->claimed().devices_of(cluster.pod(pod));
  }
  std::set<std::size_t> devices;
  for (const gpus::Seat& seat :
       ledger != nullptr && ledger->is_in_use() ? ledger->seats_of(pod) : std::span<const gpus::Seat>()) {
    devices.insert(seat.device);
  }
  return {devices.begin(), devices.end()};
}

}  // namespace berth::report
