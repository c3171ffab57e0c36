#include "io/prometheus/range_query.h"

#include <algorithm>

#include "api/decode/answer.h"
#include "base/clock.h"
#include "base/text.h"

namespace berth {

std::string describe_query_failure(const HttpResponse& response) {
  Answer answer(response.body);
  const std::string_view said = answer["error"].text();
  return fmt::format("{:.1000}", said.empty() ? describe_failure(response) : printable(said));
}

Result<> query_range(ApiClient& client, const RangeQuery& query,
                     const std::function<Result<std::size_t>(const api::Document&)>& take) {
  constexpr std::int64_t samples_wanted = 100'000;
  constexpr std::int64_t most_steps = 10'000;  // Prometheus refuses more than 11,000.
  constexpr std::int64_t growth = 4;
  const std::int64_t step = query.step.count();
  std::int64_t end = time_of_day();
  api::JsonParser parser;
  api::Document document;
  for (std::int64_t left = (query.length / query.step) + 1, steps = 1; left > 0;) {
    const HttpResponse response =
        client.call({.path = fmt::format("/api/v1/query_range?query={}&start={}&end={}&step={}",
                                         url_escape(query.expression), end - ((steps - 1) * step), end, step),
                     .timeout = std::chrono::minutes(2)});
    if (!response.ok()) {
      return fail("{}", describe_query_failure(response));
    }
    if (const auto parsed = parser.parse(response.body, 1, document); !parsed) {
      return fail("the answer cannot be read: {}", parsed.error().cause);
    }
    const Result<std::size_t> samples = take(document);
    BERTH_TRY(samples);
    end -= steps * step;
    left -= steps;
    const std::int64_t suited = steps * samples_wanted / std::max<std::int64_t>(1, static_cast<std::int64_t>(*samples));
    steps = std::max<std::int64_t>(1, std::min({suited, growth * steps, most_steps, left}));
  }
  return {};
}

}  // namespace berth
