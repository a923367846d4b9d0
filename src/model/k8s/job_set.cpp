#include "model/k8s/job_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace slipway::k8s {
namespace {

const std::string payments_type = "RestartedInPlace";

Json condition_json(const Condition& it) {
  return {{"type", it.type},
          {"status", it.status},
          {"reason", it.reason},
          {"message", it.message},
          {"lastTransitionTime", it.last_transition_time}};
}

// A merge patch replaces the whole list.
Json conditions_but(const JobSet& job_set, const std::string& type) {
  Json conditions = Json::array();
  for (const Condition& it : job_set.conditions) {
    if (it.type != type) conditions.push_back(condition_json(it));
  }
  return conditions;
}

Json new_condition(const std::string& type, const std::string& reason, const std::string& message,
                   Time time) {
  Condition condition;
  condition.type = type;
  condition.status = "True";
  condition.reason = reason;
  condition.message = message;
  condition.last_transition_time = format_time(time);
  return condition_json(condition);
}

}  // namespace

Payments JobSet::payments() const {
  const std::string& message = condition(payments_type).message;
  if (message.empty()) return {};
  // As `payment_for` words it.
  const std::vector<std::string> words = split(message, ' ');
  if (words.size() != 11) return {};
  const std::int64_t count = parse_integer(words[0]).value_or(0);
  return {std::max<std::int64_t>(0, std::min(count, restarts_count_towards_max)),
          parse_integer(words[7]).value_or(0), words[10]};
}

Json payment_for(const JobSet& job_set, const std::string& pod, std::int64_t number, Time time) {
  const std::string message = fmt::format("{} counted in place, the last being {} of pod {}",
                                          job_set.payments().count + 1, number, pod);
  Json conditions = conditions_but(job_set, payments_type);
  // xpk takes the last condition for the verdict.
  conditions.insert(conditions.begin(), new_condition(payments_type, "Granted", message, time));
  Json patch;
  patch["status"] = {{"restartsCountTowardsMax", job_set.restarts_count_towards_max + 1},
                     {"conditions", std::move(conditions)}};
  return patch;
}

Json verdict_for(const JobSet& job_set, bool has_succeeded, const std::string& reason,
                 const std::string& message, Time time) {
  const std::string end = has_succeeded ? "Completed" : "Failed";
  Json patch;
  patch["status"] = {{"terminalState", end}, {"conditions", conditions_but(job_set, end)}};
  patch["status"]["conditions"].push_back(new_condition(end, reason, message, time));
  return patch;
}

Json revival_of(const JobSet& job_set) {
  Json patch;
  patch["status"] = {{"terminalState", nullptr},
                     {"restarts", job_set.restarts + 1},
                     {"conditions", conditions_but(job_set, "Failed")}};
  return patch;
}

bool is_under_review(const JobSet& job_set, Time time, Duration window) {
  const Condition& failure = job_set.condition("Failed");
  if (!failure.holds() || job_set.is_being_deleted || job_set.uid.empty() ||
      job_set.annotation(annotation::review) != job_set.uid)
    return false;
  return time - parse_time(failure.last_transition_time).value_or(Time()) < window;
}

}  // namespace slipway::k8s
