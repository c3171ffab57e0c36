#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <spdlog/spdlog.h>

#include <iostream>
#include <mutex>
#include <sstream>
#include <thread>

#include "cli/followed_input.h"
#include "cli/interruption.h"
#include "cli/questions.h"
#include "report/web/web_page.h"
#include "serve/telemetry/logging.h"

namespace berth::cli {
namespace {

using Query = std::multimap<std::string, std::string>;

std::string value_in(const Query& query, const std::string& key) {
  const auto found = query.find(key);
  return found != query.end() ? found->second : "";
}

Reply json_reply(int status, const report::Json& body) {
  return {.status = status, .body = report::compact(body), .content_type = "application/json"};
}

/// Lets in only the page that was opened from the printed URL. Any other site that the user has open can send requests
/// to loopback too, and can have a name of its own resolve there.
class Doorkeeper {
 public:
  explicit Doorkeeper(std::string token) : token_(std::move(token)) {}

  [[nodiscard]] std::optional<Reply> refusal(const IncomingRequest& request) const {
    // The port may be another, where it is forwarded.
    const std::string name = request.host.substr(0, request.host.rfind(':'));
    if ((name != "127.0.0.1" && name != "localhost") ||
        (!request.origin.empty() && request.origin != "http://" + request.host)) {
      return Reply{.status = 403, .body = "berth ui answers only its own page, on 127.0.0.1 or localhost\n"};
    }
    const std::string given = request.path == "/" ? value_in(request.query, "token") : request.bearer_token;
    if (given.size() != token_.size() || CRYPTO_memcmp(given.data(), token_.data(), token_.size()) != 0) {
      return Reply{.status = 401, .body = "open the whole URL that berth ui has printed, with its token\n"};
    }
    return std::nullopt;
  }

 private:
  std::string token_;
};

class UiServer {
 public:
  UiServer(std::unique_ptr<FollowedInput> input, std::string token)
      : input_(std::move(input)), doorkeeper_(std::move(token)) {}

  Reply reply_to(const IncomingRequest& request) {
    const std::optional<Reply> refusal = doorkeeper_.refusal(request);
    Reply reply = refusal ? *refusal : route(request);
    reply.headers = {{"Cache-Control", "no-store"},
                     {"Referrer-Policy", "no-referrer"},
                     {"X-Content-Type-Options", "nosniff"},
                     {"X-Frame-Options", "DENY"}};
    return reply;
  }

 private:
  Reply route(const IncomingRequest& request) {
    if (request.path == "/") {
      std::ostringstream page;
      report::write_html(page, nullptr);
      return {.body = std::move(page).str(), .content_type = "text/html; charset=utf-8"};
    }
    if (request.path == "/version") {
      return json_reply(200, {{"version", input_->version()}});
    }
    if (request.path != "/answer") {
      return {.status = 404, .body = "not found\n"};
    }
    const std::scoped_lock lock(mutex_);
    const std::string version = input_->version();
    Result<report::Json> found = answer(request.query);
    report::Json body = found ? std::move(*found) : report::Json{{"error", found.error().message}};
    body["version"] = version;
    return json_reply(200, body);
  }

  Result<report::Json> answer(const Query& query) {
    const auto latest = input_->latest();
    BERTH_TRY(latest);
    OfflineOptions options = (*latest)->options;
    options.is_quiet = true;
    options.command = value_in(query, "command");
    for (const auto& [key, values] :
         {std::pair("lose", &options.what_if.lost), std::pair("drain", &options.what_if.drained),
          std::pair("scale", &options.what_if.scaled)}) {
      std::transform(query.lower_bound(key), query.upper_bound(key), std::back_inserter(*values),
                     [](const auto& entry) { return entry.second; });
    }
    const std::string name = value_in(query, "name");
    const std::string by = value_in(query, "by");
    struct Question {
      Needs needs;
      std::vector<std::string> words;
      std::function<Result<Outcome>(Workspace&)> ask;
    };
    const std::map<std::string, Question> questions{
        {"status", {status_needs, {"status"}, answer_status}},
        {"plan", {{}, {"plan"}, answer_plan}},
        {"explain",
         {needs_to_explain(name), {"explain", name}, [&](Workspace& one) { return answer_explain(one, name); }}},
        {"survive", {{}, {"survive", "--by", by}, [&](Workspace& one) { return answer_survive(one, by); }}},
    };
    const Question* question = find_in(questions, options.command);
    if (question == nullptr) {
      return fail("the command is status, plan, explain or survive");
    }
    report::Json served;
    const std::shared_ptr<CommandInput> command_input = (*latest)->copy(options);
    command_input->served = &served;
    const auto workspace = Workspace::open(command_input, question->needs);
    BERTH_TRY(workspace);
    BERTH_TRY(question->ask(**workspace));
    std::vector<std::string> words = question->words;
    std::erase(words, "");
    served["same"] = (*workspace)->scene().berth(words);
    return served;
  }

  std::mutex mutex_;
  std::unique_ptr<FollowedInput> input_;
  Doorkeeper doorkeeper_;
};

}  // namespace

Result<Outcome> run_ui(OfflineOptions options, int port) {
  start_logging(false, 0);
  spdlog::set_level(spdlog::level::warn);
  options.output = "html";
  auto input = FollowedInput::start(std::move(options));
  BERTH_TRY(input);
  // So that a mistake in the input ends the command, as it would any other.
  const std::shared_ptr<const CommandInput> first = (*input)->latest().value_or(nullptr);
  BERTH_TRY(first ? Workspace::open(first->copy(first->options)) : nullptr);

  std::array<unsigned char, 16> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) {
    return fail("cannot make a token: the system has no randomness");
  }
  const std::string token = fmt::format("{:02x}", fmt::join(bytes, ""));
  UiServer answers(std::move(*input), token);
  const Interruption interruption;
  const auto server = HttpServer::start(
      {.address = "127.0.0.1", .port = port, .port_flag = "--port", .port_zero = "any that is free", .is_plain = true},
      [&](const IncomingRequest& request) { return answers.reply_to(request); });
  BERTH_TRY(server);
  std::cout << fmt::format("Open http://127.0.0.1:{}/?token={}\nberth only reads. Ctrl-C stops it.\n",
                           (*server)->port(), token)
            << std::flush;
  while (!Interruption::has_come()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return Outcome::fine;
}

}  // namespace berth::cli
