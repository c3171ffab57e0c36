#include "io/prices/price_list.h"

#include <cstring>
#include <filesystem>

#include "api/decode/json_parser.h"
#include "base/text.h"
#include "io/files/byte_stream.h"
#include "io/prices/aws.h"
#include "io/prices/metrics.h"
#include "io/prices/type_table.h"
#include "io/prometheus/range_query.h"

namespace berth {
namespace {

using TypeList = Result<std::vector<api::InstanceType>>;

/// An error begins with its line, as do those of the other formats.
TypeList read_json(std::string_view text) {
  api::Document document;
  if (const auto parsed = api::JsonParser().parse(text, 1, document); !parsed) {
    return fail("{}: {}", parsed.error().line, parsed.error().cause);
  }
  api::DecodeContext reading{.document = document};
  const api::Field answer = reading.object();
  const auto types = answer["data"]["result"] ? types_from(decode_samples(answer)) : decode_aws_answer(answer);
  if (reading.error) {
    return fail("{}: {}", reading.error->line, reading.error->to_string());
  }
  return types ? TypeList(*types)
               : fail(
                     "1: this JSON is no answer of Prometheus, and none of aws ec2 describe-instance-types, "
                     "describe-instance-type-offerings, describe-spot-price-history or aws pricing get-products");
}

/// Windows writes UTF-16, with a byte order mark. Of the standard library, only a path converts that.
Result<std::string> as_utf8(std::string bytes) {
  if (!bytes.starts_with("\xFF\xFE")) {
    return bytes;
  }
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  try {
    return std::filesystem::path(units).string();
  } catch (const std::system_error&) {
    return fail("1: this is not valid UTF-16");
  }
}

TypeList read_text(std::string_view text, std::vector<std::string>& warnings) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  if (text.contains('\0')) {
    return fail("1: this is no text, but a workbook or the like; save it as \"CSV UTF-8\"");
  }
  if (trimmed(text).starts_with('{')) {
    return read_json(text);
  }
  if (!is_price_scrape(text)) {
    return read_type_table(text, warnings);
  }
  const Result<std::vector<PriceSample>> samples = parse_scrape(text);
  BERTH_TRY(samples);
  return types_from(*samples);
}

Result<std::string> ask_for_prices(const PriceSource& source) {
  ApiClient client({.endpoint = {.url = source.place}, .token_file = source.token_file});
  BERTH_TRY(client.authenticate());
  HttpResponse response =
      client.call({.path = "/api/v1/query?query=" + url_escape(price_query()), .timeout = std::chrono::minutes(2)});
  return response.ok()
             ? Result<std::string>(std::move(response.body))
             : fail("cannot get prices from Prometheus at {}: {}", client.server(), describe_query_failure(response));
}

}  // namespace

Result<std::vector<api::InstanceType>> read_price_list(const PriceSource& source, std::vector<std::string>& warnings) {
  const bool is_url = source.place.starts_with("http://") || source.place.starts_with("https://");
  const std::string name = is_url ? without_password(source.place) : source.place;
  const Result<std::string> text = is_url ? ask_for_prices(source) : read_file(source.place, api::limits::object_bytes);
  BERTH_TRY(text);
  std::vector<std::string> own;
  const Result<std::string> decoded = as_utf8(*text);
  TypeList types = decoded ? read_text(*decoded, own) : std::unexpected(decoded.error());
  std::ranges::transform(own, std::back_inserter(warnings),
                         [&](const std::string& one) { return fmt::format("{}:{}", name, one); });
  if (!types) {
    return fail("{}:{}", name, types.error().message);
  }
  if (types->empty() && !source.may_be_empty) {
    return fail("{}: there is no price and no instance type in it, of Karpenter's metrics, OpenCost's or any other",
                name);
  }
  return types;
}

}  // namespace berth
