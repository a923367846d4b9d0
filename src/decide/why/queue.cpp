// Why Kueue has not admitted a run: its queue, its quota, or a check.

#include <fmt/format.h>

#include "decide/why/answer.hpp"

namespace slipway::why {
namespace {

// Kueue creates the Workload within a second.
constexpr Duration longest_workload_creation = 1min;

Answer submitted(const Evidence& evidence) {
  return {Reason::submitted, "the queue has not reached it yet",
          "follow it with " + command(evidence, "logs", " --follow")};
}

Answer without_kueue_workload(const Evidence& evidence) {
  const workload::Run& run = evidence.run;
  if (run.is_service() && run.state.reason == "Inadmissible")
    return pods_refused(run.state.message);
  const Duration age = since(run.created, evidence);
  if (age < longest_workload_creation) return submitted(evidence);
  return {Reason::unknown, "Kueue has not created its Workload after " + format_duration(age),
          "see whether Kueue is running, with `slipway inspector`"};
}

std::optional<Answer> queue_trouble(const Evidence& evidence) {
  const std::string& name = evidence.kueue_workload.local_queue;
  const k8s::LocalQueue* local = own_local_queue(evidence);
  if (local == nullptr) {
    if (!evidence.local_queues.is_known) return std::nullopt;
    return Answer{Reason::queue_missing,
                  fmt::format("namespace {} has no queue \"{}\"", evidence.run.name_space, name),
                  "submit it again with a --queue that exists, or have that queue made"};
  }
  const k8s::ClusterQueue& cluster_queue = named(evidence.cluster_queues, local->cluster_queue);
  if (cluster_queue.name.empty() && evidence.cluster_queues.is_known) {
    return Answer{Reason::queue_missing,
                  fmt::format("queue \"{}\" uses ClusterQueue \"{}\", which does not exist", name,
                              local->cluster_queue),
                  "ask the cluster's owner; `slipway cluster create` makes what is missing"};
  }
  for (const std::string& policy : {local->stop_policy, cluster_queue.stop_policy}) {
    if (!policy.starts_with("Hold")) continue;
    return Answer{Reason::queue_held,
                  fmt::format("queue \"{}\" is {}, and admits nothing", name,
                              policy == "Hold" ? "held" : "drained"),
                  fmt::format("ask its owner to run `slipway queue update {} --state open`", name)};
  }
  if (const k8s::Condition& active = cluster_queue.condition("Active"); active.status == "False") {
    // The names end at a comma and a space, or at the message's full stop.
    std::string checks = between(active.message, "inactive AdmissionCheck(s): ", ", ");
    if (checks.ends_with('.')) checks.pop_back();
    const std::string cause =
        checks.empty() ? "" : ", as no controller has made admission check " + checks + " active";
    return Answer{
        Reason::queue_inactive,
        fmt::format("Kueue cannot use ClusterQueue \"{}\"{}", local->cluster_queue, cause),
        "ask the cluster's owner; `slipway cluster create` makes what is missing",
        {active.message}};
  }
  return std::nullopt;
}

std::string position_text(const QueuePosition& place) {
  std::string text =
      place.shortfall > 0
          ? fmt::format("it needs {} and is {} short", amount_of(place.needed, place.resource),
                        amount_of(place.shortfall, place.resource))
          : fmt::format("{} would fit", amount_of(place.needed, place.resource));
  text += fmt::format("; it is at position {} of {} in the queue{}", place.position, place.waiting,
                      place.is_complete ? "" : " within its own namespace");
  if (!place.latest_start.empty())
    text += ", and is admitted by " + place.latest_start + " unless other work overtakes it";
  return text;
}

std::string preemptor(const Evidence& evidence, const std::string& eviction) {
  const std::string uid = between(eviction, "(UID: ", ",");
  for (const k8s::KueueWorkload& workload : evidence.kueue_workloads) {
    if (workload.uid == uid && !workload.owners.empty())
      return fmt::format("\"{}\"", workload.owners.front().name);
  }
  return "other work";
}

Answer waiting(const Evidence& evidence, const std::optional<QueuePosition>& place) {
  Answer answer{.reason = Reason::waiting_for_quota,
                .summary = place ? position_text(*place) : "others hold the quota that it needs",
                .next = "wait, or submit it with fewer slices or a higher --priority",
                .queue_position = place};
  if (!place) answer.evidence = {evidence.kueue_workload.condition("QuotaReserved").message};
  if (place && place->withheld > 0 && place->shortfall > 0) {
    answer.summary += fmt::format("; the quota lacks {} on nodes that cannot run work",
                                  amount_of(place->withheld, place->resource));
    answer.next = "wait for those nodes; `slipway node list --troubled` says what is wrong";
  }
  if (evidence.run.state.reason != "Preempted") return answer;
  const std::string& eviction = evidence.kueue_workload.condition("Evicted").message;
  const char* cause = eviction.contains("due to prioritization in the ClusterQueue")
                          ? "has a higher priority"
                          : "reclaimed quota for its own queue";
  answer.reason = Reason::preempted;
  answer.summary = fmt::format("it was preempted by {}, which {}; {}",
                               preemptor(evidence, eviction), cause, answer.summary);
  answer.next = "wait: it starts again by itself, and no restart is used";
  return answer;
}

// Kueue gives a reason for each flavor. The one that is closest to admission is reported. Newer
// releases put that in the condition's reason, and may leave it out of the message.
Answer explain_quota(const Evidence& evidence, const std::optional<QueuePosition>& place) {
  const std::string& code = evidence.kueue_workload.condition("QuotaReserved").reason;
  const std::string& message = evidence.kueue_workload.condition("QuotaReserved").message;
  if (message.contains("in PodsReady condition")) {
    return {Reason::admission_blocked,
            "Kueue admits nothing until all the workers of what it has admitted are up",
            "wait, or look for a workload that is stuck in Starting with `slipway workload list`",
            {message}};
  }
  if (code == "WaitingForPreemptedWorkloads" || message.contains("Pending the preemption")) {
    return {.reason = Reason::preempting,
            .summary = "lower-priority work is being stopped to make room for it",
            .next = "wait: that takes no longer than their grace period",
            .queue_position = place};
  }
  if (evidence.run.state.reason == "Preempted" || code == "WaitingForQuota" ||
      message.contains("insufficient unused quota") ||
      (place && place->withheld > 0 && place->shortfall > 0 && place->needed <= place->quota))
    return waiting(evidence, place);
  if (code == "ExceedsMaxQuota" || message.contains("maximum capacity")) {
    return {Reason::exceeds_quota,
            place && place->needed > place->quota
                ? fmt::format("it needs {}, and its queue can never give more than {}",
                              amount_of(place->needed, place->resource),
                              amount_of(place->quota, place->resource))
                : "it needs more than its queue can ever give",
            "submit it with less, or ask for the queue's quota to be raised",
            {message}};
  }
  if (code == "TopologyPlacementFailed" || message.contains("to fit")) {
    return {Reason::no_room_in_topology,
            "there is quota, but no free nodes in the topology that it needs",
            "wait for other work to end, or look for missing hosts with `slipway cluster describe`",
            {message},
            place};
  }
  if (code == "NoMatchingFlavor" || message.starts_with("couldn't assign flavors")) {
    return {Reason::no_matching_quota,
            "its queue has no quota for the hardware or a resource that it asks for",
            "compare its request with `slipway info`, and submit it again",
            {message}};
  }
  if (evidence.run.state.reason == "Evicted" &&
      evidence.kueue_workload.condition("Evicted").reason == "PodsReadyTimeout") {
    return not_up_in_time(evidence, "Kueue stopped it",
                          "it starts again by itself after a pause, and no restart is used");
  }
  // A StrictFIFO queue writes no message for those behind its head, and a message may be outdated.
  const bool is_old = message.contains("inactive") || message.contains("is stopped") ||
                      message.contains("doesn't exist");
  if (evidence.run.state.reason == "Submitted" || message.empty() ||
      (is_old && evidence.cluster_queues.is_known)) {
    const bool must_wait = place && (place->shortfall > 0 || place->position > 1);
    return must_wait ? waiting(evidence, place) : submitted(evidence);
  }
  if (evidence.run.state.reason == "Evicted") {
    return {Reason::evicted,
            "Kueue stopped it, and will try it again",
            "see what led to that with " + command(evidence, "describe"),
            {evidence.run.state.message}};
  }
  return {Reason::inadmissible,
          "Kueue cannot admit it as it is",
          "fix what Kueue names, and submit it again",
          {message}};
}

bool provides_capacity(const Evidence& evidence, const std::string& check) {
  const auto* definition = find_named(evidence.admission_checks, check);
  // Without its definition, xpk's and slipway's name for it will do.
  if (definition == nullptr) return check == "dws-prov";
  return definition->controller_name.ends_with("/provisioning-request");
}

// Kueue wipes a check's message when it queues the run again, so the event is read instead.
std::string provisioning_failure(const Evidence& evidence, const k8s::AdmissionCheckState& check) {
  if (check.message.starts_with("Retrying after")) return check.message;
  if (evidence.kueue_workload.condition("QuotaReserved").holds()) return "";
  const Event* last =
      last_event(evidence.events, evidence.kueue_workload.name, "AdmissionCheckUpdated");
  if (last == nullptr || !last->message.contains("to Retry")) return "";
  return between(last->message, "with message: ", "\n");
}

std::optional<Answer> explain_checks(const Evidence& evidence) {
  for (const auto& check : evidence.kueue_workload.admission_checks) {
    if (check.state == "Ready") continue;
    if (const auto failure = provisioning_failure(evidence, check); !failure.empty()) {
      return Answer{Reason::provisioning_failed,
                    "its request for nodes failed, and is tried again",
                    "check that a flex-start pool suits it, with `slipway cluster describe`",
                    {failure}};
    }
    if (!evidence.kueue_workload.condition("QuotaReserved").holds()) continue;
    const std::string waited = "it has quota, and has waited " +
                               format_duration(since(evidence.run.state.since, evidence));
    if (provides_capacity(evidence, check.name)) {
      return Answer{Reason::waiting_for_capacity,
                    waited + " for flex-start to provide all its nodes at once",
                    "wait: Google gives no date. Fewer slices, or another zone, may come sooner",
                    {check.message}};
    }
    return Answer{Reason::waiting_for_check,
                  waited + " for admission check " + check.name,
                  "wait, or ask the cluster's owner whether that check's controller is running",
                  {check.message}};
  }
  return std::nullopt;
}

}  // namespace

Answer explain_queue(const Evidence& evidence, const std::optional<QueuePosition>& place) {
  if (!evidence.has_kueue_workload()) return without_kueue_workload(evidence);
  if (evidence.run.state.is_abandoned) {
    return {Reason::abandoned,
            "Kueue marked its Workload finished by mistake, so it will never be admitted",
            fmt::format("run {}, or submit it again; `slipway cluster upgrade --controllers` keeps "
                        "it from happening again",
                        command(evidence, "resume")),
            {evidence.kueue_workload.condition("Finished").message}};
  }
  if (evidence.run.state.status != workload::Status::provisioning) {
    if (auto trouble = queue_trouble(evidence)) return *trouble;
  }
  if (auto check = explain_checks(evidence)) return *check;
  return explain_quota(evidence, place);
}

}  // namespace slipway::why
