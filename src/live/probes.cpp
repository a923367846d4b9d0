#include "live/probes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "live/evidence.hpp"
#include "live/perform.hpp"
#include "live/permission.hpp"
#include "objects/conventions.hpp"
#include "support/console.hpp"
#include "support/parallel.hpp"
#include "support/poll.hpp"
#include "workload/gpu.hpp"

namespace slipway::live {
namespace {

using readiness::Outcome;
using readiness::Probe;

class Round {
 public:
  Round(Session& session, const std::vector<Probe>& probes)
      : session_(session),
        kube_(session.kube()),
        probes_(probes),
        outcomes_(probes.size()),
        uids_(probes.size()) {
    const workload::Spec& spec = probes.front().spec;
    name_space_ = spec.name_space;
    selector_ = {
        {"labelSelector", readiness::probe_label + "=" + spec.labels.at(readiness::probe_label)}};
    for (std::size_t i = 0; i < probes.size(); ++i) open_[probes[i].spec.name] = i;
  }

  void submit() {
    // An upgrade, after which a validation is due, restarts the controllers.
    Materials none;
    perform(session_, plan::TryObject{probes_.front().job_set, true}, none);
    for_each_probe([&](std::size_t i) {
      const Json created = kube_.create(probes_[i].job_set);
      uids_[i] = objects::uid_of(created);
      for (const Json& object : companions(probes_[i].spec, created)) kube_.apply(object);
    });
  }

  void await(Duration patience) {
    while (!open_.empty() && poll_until(patience, [&] { return collect(); })) {
      console::set_status_line(
          fmt::format("{} of {} probes have ended", probes_.size() - open_.size(), probes_.size()));
    }
    console::set_status_line("");
    if (!open_.empty()) read_endings(open_);
    for_each_probe([&](std::size_t i) {
      const workload::Spec& spec = probes_[i].spec;
      if (std::ssize(outcomes_[i].endings) < std::int64_t{spec.slices} * spec.device.hosts)
        explain(i);
    });
  }

  // Their pods go first, so that the next round finds the hosts idle.
  void remove() {
    for_each_probe([&](std::size_t i) {
      if (!uids_[i].empty()) kube_.remove(objects::ref_of(probes_[i].job_set), uids_[i], false);
    });
    const auto has_ended = [](const Outcome& it) { return it.trouble.empty(); };
    if (open_.empty() && std::ranges::all_of(outcomes_, has_ended)) return;
    poll_until(60s,
               [&] { return field(list(objects::pod, {"metadata name"}), {"items"}).empty(); });
  }

  const std::vector<Outcome>& outcomes() const { return outcomes_; }

 private:
  using Numbers = std::map<std::string, std::size_t>;

  void for_each_probe(const std::function<void(std::size_t)>& each) {
    std::vector<Task> tasks;
    tasks.reserve(probes_.size());
    for (std::size_t i = 0; i < probes_.size(); ++i) tasks.emplace_back([&each, i] { each(i); });
    run_together(tasks);
  }

  Json list(const objects::Kind& kind, const std::vector<std::string>& fields) {
    return kube_.list({kind, name_space_}, selector_, fields);
  }

  // Whether any more have ended. One that was deleted has.
  bool collect() {
    Numbers ended = open_;
    const Json job_sets = list(objects::job_set, {"metadata name", "status terminalState"});
    for (const Json& job_set : field(job_sets, {"items"})) {
      if (text_field(job_set, {"status", "terminalState"}).empty()) {
        ended.erase(objects::name_of(job_set));
      }
    }
    if (ended.empty()) return false;
    read_endings(ended);
    for (const auto& [name, number] : ended) open_.erase(name);
    return true;
  }

  void read_endings(const Numbers& numbers) {
    const Json pods = list(objects::pod, {"metadata labels", "metadata deletionTimestamp",
                                          "spec nodeName", "status containerStatuses"});
    for (const Json& pod : field(pods, {"items"})) {
      const auto number = numbers.find(objects::label_of(pod, objects::label::job_set));
      // One that is being deleted was stopped, and did not end by itself.
      if (number == numbers.end() || field(pod, {"metadata"}).contains("deletionTimestamp"))
        continue;
      for (const Json& status : field(pod, {"status", "containerStatuses"})) {
        const Json& end = field(status, {"state", "terminated"});
        if (end.is_null() || field(status, {"name"}) != probes_[number->second].spec.container)
          continue;
        outcomes_[number->second].endings[text_field(pod, {"spec", "nodeName"})] = {
            integer_field(end, {"exitCode"}), text_field(end, {"message"}),
            text_field(status, {"imageID"})};
      }
    }
  }

  void explain(std::size_t i) {
    try {
      const Inquiry inquiry =
          inquire(session_, name_space_, probes_[i].spec.name, "", Depth::answer);
      const why::Answer& answer = inquiry.answer;
      outcomes_[i].trouble =
          answer.summary + (answer.evidence.empty() ? "" : ": " + answer.evidence.front());
      outcomes_[i].lacks_volume = answer.reason == why::Reason::volume_unavailable;
      // Other advice is to read a log, which goes with the probe.
      if (answer.reason == why::Reason::image_pull_failed) outcomes_[i].cure = answer.next;
      // A probe is pinned to idle hosts that fit it, so other work has taken one if it has no node.
      const auto lacks_node = [](const Json& pod) {
        return text_field(pod, {"spec", "nodeName"}).empty();
      };
      outcomes_[i].waited =
          inquiry.evidence.run.state.status == workload::Status::queued ||
          (!outcomes_[i].lacks_volume && std::ranges::any_of(inquiry.evidence.pods, lacks_node));
    } catch (const Error& error) {
      outcomes_[i].trouble = error.what();
      outcomes_[i].waited = true;
    }
  }

  Session& session_;
  kube::Client& kube_;
  const std::vector<Probe>& probes_;
  std::vector<Outcome> outcomes_;
  std::vector<std::string> uids_;
  std::string name_space_;
  StringMap selector_;
  Numbers open_;
};

}  // namespace

readiness::Identity read_identity(kube::Client& kube, const workload::Spec& spec, bool has_roles,
                                  const Json& gke) {
  const auto account = if_allowed([&] {
    return kube.get_if_present(
        {objects::service_account, spec.name_space, readiness::account_of(spec)});
  });
  const auto policies = if_allowed(
      [&] { return kube.list({{"networking.k8s.io/v1", "NetworkPolicy"}, spec.name_space}); });
  return readiness::identity_of(spec, has_roles, gke, account.value_or(Json()), policies);
}

std::vector<Outcome> run_probes(Session& session, const std::vector<Probe>& probes,
                                Duration patience) {
  if (probes.empty()) return {};
  Round round(session, probes);
  try {
    round.submit();
    round.await(patience);
  } catch (const Error&) {
    round.remove();
    throw;
  }
  round.remove();
  return round.outcomes();
}

}  // namespace slipway::live
