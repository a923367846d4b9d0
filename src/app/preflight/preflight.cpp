#include "app/preflight/preflight.hpp"

#include <fmt/format.h>

#include "base/parallel.hpp"
#include "decide/preflight/check.hpp"
#include "io/gcp/api.hpp"
#include "io/http/url.hpp"
#include "model/gke/refusals.hpp"
#include "model/gke/resource_kinds.hpp"

namespace slipway::app {
namespace {

using preflight::Answer;
using preflight::Question;

Json fetch(gcp::Api& google, const Question& question) {
  const std::string path = http::with_query(question.path, question.query);
  if (!question.body.empty()) return google.ask(path, try_parse_json(question.body));
  if (question.list.empty()) return google.get(path);
  if (!question.path.contains("/aggregated/")) return google.list(path, question.list);
  Json entries = Json::array();
  for (const Json& scope : google.list(path)) {
    for (const Json& entry : field(scope, {question.list})) entries.push_back(entry);
  }
  return entries;
}

// Google's messages go on with links and advice.
std::string first_sentence(const std::string& text) {
  const std::string sentence = text.substr(0, std::min(text.find(". "), text.find('\n')));
  return sentence.ends_with('.') ? sentence.substr(0, sentence.size() - 1) : sentence;
}

Answer answer_to(Session& session, const Question& question) {
  const std::string service = question.service();
  try {
    return {.status = 200, .value = fetch(session.google(), question)};
  } catch (const http::StatusError& error) {
    Answer answer{.status = error.status(),
                  .failure = fmt::format("{} answered {}: {}", service, error.status(),
                                         first_sentence(error.cause())),
                  .code = error.code(),
                  .reason = error.reason()};
    answer.remedy = gke::remedy_for_reason(error.reason());
    answer.is_denied = error.code() == ErrorCode::permission_denied && answer.remedy.empty();
    const gke::ResourceKind* kind = gke::kind_at(question.path);
    if (gcp::is_api_disabled(error.reason())) {
      answer.remedy = fmt::format("enable {}.googleapis.com", service);
    } else if (answer.is_denied && kind != nullptr && question.body.empty()) {
      answer.remedy = "ask for " + gke::role_for_denial(question.path, true, "");
    } else if (error.status() == 401) {
      answer.remedy = error.next();
    }
    return answer;
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    return {.failure = fmt::format("{}: {}", error.what(), first_sentence(error.cause())),
            .remedy = error.next(),
            .code = error.code()};
  }
}

}  // namespace

bool answer_questions(Session& session, preflight::Facts& facts) {
  const auto questions = facts.open_questions();
  constexpr std::size_t most_at_once = 64;
  const auto settle = [&](const Question& it) { facts.settle(it, answer_to(session, it)); };
  for_all(questions, settle, most_at_once);
  return !questions.empty();
}

preflight::Findings check_plan(Session& session, const plan::Plan& plan, const Json& cluster,
                               bool offline) {
  preflight::Caller caller{.project = session.target().project, .offline = offline};
  preflight::Facts facts(now());
  auto findings = preflight::check(plan, cluster, caller, facts);
  // With nothing to read, no credentials are needed either.
  while (!offline && answer_questions(session, facts)) {
    caller.identity = session.credentials().login().identity;
    findings = preflight::check(plan, cluster, caller, facts);
  }
  return findings;
}

}  // namespace slipway::app
