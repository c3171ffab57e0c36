#include "serve/telemetry/logging.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/json_text.h"

namespace berth {
namespace {

class JsonFormatter final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const auto level = spdlog::level::to_string_view(entry.level);
    out.append(text_of({{"ts", std::chrono::duration<double, std::milli>(entry.time.time_since_epoch()).count()},
                        {"level", std::string(level.begin(), level.end())},
                        {"v", entry.level == spdlog::level::debug ? 2 : 0},
                        {"msg", std::string(entry.payload.begin(), entry.payload.end())}}) +
               "\n");
  }

  [[nodiscard]] std::unique_ptr<formatter> clone() const override { return std::make_unique<JsonFormatter>(); }
};

}  // namespace

void start_logging(bool as_json, int verbosity) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("berth"));
  if (as_json) {
    spdlog::set_formatter(std::make_unique<JsonFormatter>());
  } else {
    spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
  }
  spdlog::set_level(verbosity >= 2 ? spdlog::level::debug : spdlog::level::info);
}

}  // namespace berth
