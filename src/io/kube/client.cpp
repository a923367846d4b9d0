#include "io/kube/client.hpp"

#include <fmt/format.h>

#include <future>
#include <nlohmann/json.hpp>

#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"
#include "io/kube/observations.hpp"

namespace slipway::kube {
namespace {

constexpr const char* reply_name = "the cluster's reply";
const StringMap write_options = {{"fieldManager", "slipway"}, {"fieldValidation", "Strict"}};

http::Request with_body(const char* method, std::string url, const char* type, const Json& body) {
  return {.method = method,
          .url = std::move(url),
          .headers = {{"Content-Type", type}},
          .body = compact_json(body)};
}

std::string advice(int status, const std::string& message) {
  if (status == 401) return "log in again, or check the kubeconfig's credentials";
  if (status == 403 && message.contains(" cannot ")) {
    // A role in the whole project would take a team's member past every queue's limits.
    return "if you are in a queue, name it with --queue or --namespace (see `slipway queue list`); "
           "otherwise ask an admin to add you to one, or to do this for you";
  }
  if (message.contains("'slipway-approval'")) {
    return "`slipway queue describe` names the approvers; to change a run, submit it again";
  }
  if (message.contains("failed calling webhook")) {
    return "a controller is not answering; wait, or run `slipway cluster create` again";
  }
  return status >= 500 ? "run the command again" : "";
}

// The API server answers with a Status object; a proxy in front of it, with anything.
bool is_from_api_server(const http::Response& response) {
  return text_field(try_parse_json(response.body), {"kind"}) == "Status";
}

http::StatusError explain_refusal(const http::Response& response, const std::string& attempt) {
  const Json status = try_parse_json(response.body);
  std::string message = text_field(status, {"message"});
  if (message.empty()) message = trim(response.body.substr(0, 200));
  const std::string reason = text_field(status, {"reason"});
  const ErrorCode code =
      reason == "AlreadyExists" ? ErrorCode::already_exists : http::code_of_status(response.status);
  return {{code, fmt::format("the cluster refused to {} (HTTP {})", attempt, response.status),
           message, advice(response.status, message)},
          response.status,
          reason};
}

bool is_built_in(const k8s::Kind& kind) {
  const std::string group = kind.api_version.substr(0, kind.api_version.find('/'));
  return !group.contains('.') || group.ends_with(".k8s.io");
}

// A dry run and a review store nothing.
bool may_store(const http::Request& request) {
  const std::string path = request.url.substr(0, request.url.find('?'));
  return request.method != "GET" && !request.url.contains("dryRun=") &&
         !(request.method == "POST" && path.ends_with("reviews"));
}

}  // namespace

http::Response Client::send_to(std::size_t index, http::Request request, bool briefly) {
  const Endpoint& endpoint = connection_.endpoints.at(index);
  request.url = endpoint.url + request.url;
  request.route = endpoint.route;
  if (briefly) {
    request.route.connect_timeout = 3s;
    request.most_attempts = 1;
  }
  return http::send_authorized(client_, std::move(request), connection_.tokens);
}

http::Response Client::send_to_any(const http::Request& request) {
  std::size_t index = current_;
  // An endpoint that is not the last gets one brief try, to learn whether it is reachable.
  for (; !settled_ && index + 1 < connection_.endpoints.size(); ++index) {
    try {
      auto response = send_to(index, request, true);
      if (response.status == 403 && !is_from_api_server(response)) continue;
      settle_on(index);
      if (!http::should_retry(request, response)) return response;
      break;
    } catch (const http::TransportError& error) {
      if (error.stage() != http::TransportError::Stage::cut_off) continue;
      if (!http::should_retry(request, error)) throw;
      break;
    }
  }
  if (settled_) index = current_;
  auto response = send_to(index, request, false);
  settle_on(index);
  return response;
}

void Client::settle_on(std::size_t index) {
  current_ = index;
  settled_ = true;
}

Client::EarlyReply Client::send_early(const ReadAhead* owner, const std::string& url) {
  const std::scoped_lock lock(early_mutex_);
  if (const auto found = early_replies_.find(url); found != early_replies_.end())
    return found->second.second;
  const auto fetch = [this, url] { return send_to_any({.url = url}); };
  EarlyReply reply = std::async(std::launch::async, fetch);
  early_replies_[url] = {owner, reply};
  return reply;
}

Client::EarlyReply Client::early_reply(const std::string& url) const {
  const std::scoped_lock lock(early_mutex_);
  const auto found = early_replies_.find(url);
  return found == early_replies_.end() ? EarlyReply() : found->second.second;
}

void Client::forget_early_replies(const ReadAhead* owner) {
  const std::scoped_lock lock(early_mutex_);
  std::erase_if(early_replies_,
                [&](const auto& it) { return owner == nullptr || it.second.first == owner; });
}

http::Response Client::send_or_share(const http::Request& request) {
  const bool is_read = request.method == "GET" || request.url.contains("/selfsubjectreviews?");
  if (may_store(request)) {
    // Even a write that failed may have taken effect.
    const auto forget = [](Client*) { SharedReads::forget(); };
    const std::unique_ptr<Client, decltype(forget)> afterwards(this);
    return send_to_any(request);
  }
  if (!is_read || request.on_data || request.on_socket || SharedReads::manner().replies == nullptr)
    return send_to_any(request);
  const auto is_bulky = [](const std::any& reply) {
    return std::any_cast<const http::Response&>(reply).body.size() > std::size_t{1} << 20;
  };
  const auto form = request.headers.find("Accept");
  const std::string key =
      fmt::format("{} {} {} {}", fmt::ptr(this), request.url,
                  form == request.headers.end() ? "" : form->second, request.most_attempts);
  return std::any_cast<http::Response>(
      SharedReads::share(key, [&]() -> std::any { return send_to_any(request); }, is_bulky));
}

void Client::record_in(Observations* observations) {
  if (observations_ != nullptr) SharedReads::forget();
  observations_ = observations;
}

// No plan rests on a guess, unless a real read takes it up.
bool Client::is_recording() const {
  return !SharedReads::manner().is_ahead && observations_ != nullptr;
}

void Client::read_ahead(const k8s::Ref& ref, const StringMap& selectors) {
  StringMap query = selectors;
  if (ref.name.empty()) query["limit"] = std::to_string(ListVisitor().page_size);
  slipway::read_ahead(
      [this, url = http::with_query(ref.path(), query)] { send_or_share({.url = url}); });
}

http::Response Client::send(const http::Request& request, const std::string& attempt) {
  if (may_store(request)) forget_early_replies();
  const bool is_plain = request.method == "GET" && request.headers.empty() && !request.on_data;
  const EarlyReply early = is_plain ? early_reply(request.url) : EarlyReply();
  auto response = early.valid() ? early.get() : send_or_share(request);
  if (!response.ok()) throw explain_refusal(response, attempt);
  return response;
}

std::unique_ptr<http::Stream> Client::open(http::Request request, std::string attempt,
                                           http::Stream::Wake wake) {
  request.url = endpoint().url + request.url;
  request.route = endpoint().route;
  auto explain = [attempt = std::move(attempt)](const http::Response& response) {
    return explain_refusal(response, attempt);
  };
  return std::make_unique<http::Stream>(client_, std::move(request), connection_.tokens,
                                        std::move(explain), std::move(wake));
}

Json Client::get_if_present(const k8s::Ref& ref) {
  Json object;
  try {
    object = http::object_in(send({.url = ref.path()}, "read " + ref.label()).body, reply_name);
  } catch (const http::StatusError& error) {
    if (error.status() != 404) throw;
  }
  if (is_recording()) observations_->record(ref, object);
  return object;
}

std::string Client::read_pages(const k8s::Ref& ref, StringMap query, const JsonView::Use& use) {
  const auto fetch = [&] {
    return send({.url = http::with_query(ref.path(), query)}, "list " + ref.label()).body;
  };
  std::string version;
  for (std::string text = fetch();;) {
    std::future<std::string> next;
    try {
      JsonPage page(std::move(text), reply_name);
      page.view("metadata", [&](JsonView metadata) {
        version = metadata["resourceVersion"].text();
        query["continue"] = metadata["continue"].text();
        // The server works on the next page while this one is read.
        if (!query["continue"].empty()) next = std::async(std::launch::async, fetch);
      });
      page.view_items("items", use);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_input) throw;
      throw http::garbled(error);
    }
    if (!next.valid()) return version;
    text = next.get();
  }
}

std::optional<std::string> Client::visit_list(const k8s::Ref& ref, const StringMap& selectors,
                                              const ListVisitor& visitor) {
  const bool is_recorded = is_recording() && !is_too_busy(ref.kind);
  const bool is_partial = !visitor.is_whole && is_bulky(ref.kind);
  const auto read = [&](const std::string& limit) {
    StringMap query = selectors;
    query["limit"] = limit;
    std::vector<Json> seen;
    visitor.begin();
    std::string version = read_pages(ref, query, [&](JsonView item) {
      visitor.item(item);
      if (is_recorded) seen.push_back(is_partial ? metadata_of(item) : decode_item<Json>(item));
    });
    if (is_recorded) observations_->record_list(ref, seen, !selectors.empty(), is_partial);
    return version;
  };
  try {
    return read(std::to_string(visitor.page_size));
  } catch (const http::StatusError& error) {
    if (error.status() == 404) return std::nullopt;
    // A server forgets a paged list after some minutes, or when it restarts. The list is then read
    // again in one piece, as client-go does.
    if (error.status() != 410) throw;
    return read("");
  }
}

Json Client::record_write(const k8s::Ref& ref, const http::Response& response) {
  Json object = http::object_in(response.body, reply_name);
  if (observations_ != nullptr) observations_->record_write(ref, object);
  return object;
}

Json Client::create(const Json& object, Mode mode) {
  const auto ref = k8s::ref_of(object);
  StringMap query = write_options;
  if (mode == Mode::dry_run) query["dryRun"] = "All";
  const std::string url = http::with_query(ref.collection().path(), query);
  auto request = with_body("POST", url, "application/json", object);
  // A review is a question, and stores nothing.
  request.repeatable = ref.kind.name.ends_with("Review");
  const auto attempt = [&] {
    const http::Response response = send(request, "create " + ref.label());
    if (mode == Mode::for_real && !request.repeatable) return record_write(ref, response);
    return http::object_in(response.body, reply_name);
  };
  try {
    return attempt();
  } catch (const http::TransportError& error) {
    // Only a lost reply is retried. A dry run's 500 means that a webhook is down, which the caller
    // wants to know.
    if (mode != Mode::dry_run || error.stage() != http::TransportError::Stage::cut_off) throw;
    return attempt();
  }
}

void Client::apply(const Json& object) {
  const auto ref = k8s::ref_of(object);
  StringMap query = write_options;
  query["force"] = "true";
  auto request = with_body("PATCH", http::with_query(ref.path(), query),
                           "application/apply-patch+yaml", object);
  request.repeatable = true;
  record_write(ref, send(request, "apply " + ref.label()));
}

void Client::patch(const k8s::Ref& ref, const Json& changes) {
  const char* type = is_built_in(ref.kind) ? "application/strategic-merge-patch+json"
                                           : "application/merge-patch+json";
  auto request = with_body("PATCH", http::with_query(ref.path(), write_options), type, changes);
  request.repeatable = true;
  record_write(ref, send(request, "change " + ref.label()));
}

std::string Client::remove(const k8s::Ref& ref, const std::string& uid, bool dependents_first,
                           const std::string& version) {
  Json options = {{"propagationPolicy", dependents_first ? "Foreground" : "Background"},
                  {"preconditions", {{"uid", uid}}}};
  if (!version.empty()) options["preconditions"]["resourceVersion"] = version;
  Json left;
  try {
    const auto request = with_body("DELETE", ref.path(), "application/json", options);
    left = field(try_parse_json(send(request, "delete " + ref.label()).body), {"metadata"});
  } catch (const http::StatusError& error) {
    if (error.status() != 404 && (error.status() != 409 || !version.empty())) throw;
  }
  if (observations_ != nullptr) observations_->record_write(ref, nullptr);
  const bool is_going =
      !field(left, {"deletionTimestamp"}).is_null() && !field(left, {"finalizers"}).empty();
  return is_going ? text_field(left, {"resourceVersion"}) : "";
}

}  // namespace slipway::kube
