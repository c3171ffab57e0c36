#include "daemon/claim_writer.h"

#include "daemon/claim_requests.h"
#include "kube/answer.h"

namespace berth {

void ClaimWriter::submit(command::ChangeClaim change) {
  const std::string key = change.claim.key();
  std::deque<Task>& queue = queues_[key];
  queue.push_back({.news = {.change = std::move(change)}});
  if (queue.size() == 1) {
    read(key);
  }
}

void ClaimWriter::send(HttpRequest request, HttpClient::Callback done) {
  dispatcher_.submit(Dispatcher::Urgency::urgent,
                     {.request = [request = std::move(request)] { return request; }, .done = std::move(done)});
}

void ClaimWriter::read(const std::string& key) {
  Task& task = queues_.at(key).front();
  const command::ChangeClaim& change = task.news.change;
  const bool is_class = task.classes.size() < change.configured_classes.size();
  send(is_class ? get_device_class(change.configured_classes[task.classes.size()]) : get_claim(change.claim),
       [this, key, &task, is_class](const HttpResponse& response) {
         if (is_transient(response) || response.status == 401) {
           client_.retry(response, task.failures++, [this, key] { read(key); });
         } else if (!response.ok()) {
           end(key, describe_failure(response));
         } else if (is_class) {
           task.classes.push_back(response.body);
           read(key);
         } else {
           write(key, response.body);
         }
       });
}

void ClaimWriter::write(const std::string& key, const std::string& claim) {
  Task& task = queues_.at(key).front();
  task.news.version = Answer(claim)["metadata"]["resourceVersion"].string();
  const auto next = next_write(task.news.change, claim, task.classes);
  const std::optional<ClaimWrite> wanted = next.value_or(std::nullopt);
  const auto done = [this, key](const HttpResponse& response) { after_write(key, response); };
  if (!wanted || task.gives_up) {
    const std::string failure = wanted ? task.news.failure : "";
    end(key, next ? failure : next.error().message);
  } else if (wanted->addition.empty()) {
    send(wanted->request, done);
  } else {
    send(get_claim_as_protobuf(task.news.change.claim), [this, done, write = *wanted](const HttpResponse& response) {
      HttpRequest request = write.request;
      request.body = with_addition(response.body, write.addition);
      response.ok() ? send(std::move(request), done) : done(response);
    });
  }
}

void ClaimWriter::after_write(const std::string& key, const HttpResponse& response) {
  constexpr unsigned most_failures = 5;
  Task& task = queues_.at(key).front();
  if (response.ok()) {
    // A mutating webhook could undo each write, for ever.
    task.gives_up = Answer(response.body)["metadata"]["resourceVersion"].text() == task.news.version;
    task.news.failure = "the write had no effect";
    write(key, response.body);
    return;
  }
  const bool is_unanswered = !response.failure.empty() || response.status == 504;
  task.news.failure = fmt::format("{:.500}", describe_failure(response));
  task.gives_up =
      !is_unanswered && (task.failures >= most_failures || (!is_transient(response) && response.status != 409));
  client_.retry(response, task.failures++, [this, key] { read(key); });
}

void ClaimWriter::end(const std::string& key, std::string failure) {
  std::deque<Task>& queue = queues_.at(key);
  queue.front().news.failure = std::move(failure);
  tell_(std::move(queue.front().news));
  queue.pop_front();
  if (queue.empty()) {
    queues_.erase(key);
  } else {
    read(key);
  }
}

}  // namespace berth
