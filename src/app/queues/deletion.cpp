// Deletes teams' queues. However many go, they are read together and have one plan.
#include <fmt/format.h>

#include <algorithm>

#include "app/cluster/glance.hpp"
#include "app/queues/queue_admin.hpp"
#include "app/queues/queues.hpp"
#include "app/queues/sharing.hpp"
#include "app/runs/runs.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/queues/limits.hpp"
#include "decide/queues/shares.hpp"

namespace slipway::app {
namespace {

using queues::Queue;

// Beyond this, the runs of all namespaces are listed at once.
constexpr std::size_t most_namespaces_listed_singly = 16;

plan::Step cluster_queue_removal(const std::string& name, const std::string& uid, plan::Ids after) {
  const k8s::Ref ref{k8s::kinds::cluster_queue, "", name};
  return {ref.label(), "delete " + ref.label(), "its quota goes back to " + k8s::local_queue_name,
          plan::DeleteObject{ref, uid, true}, std::move(after)};
}

bool deletes_local_queue(const plan::Step& step) {
  const auto* removal = std::get_if<plan::DeleteObject>(&step.action);
  return removal != nullptr && removal->ref.kind.name == k8s::kinds::local_queue.name;
}

// One attempt.
class QueueRemover {
 public:
  QueueRemover(Change& change, std::map<std::string, Error>& refusals)
      : change_(change), session_(change.session()), refusals_(refusals) {}

  void run(const std::set<std::string>& names) {
    observe(names);
    const plan::Plan steps = planned();
    if (steps.empty() && change_.result().steps.empty()) {
      for (const std::string& name : names) require(lists_.queues, name);
    }
    if (change_.is_dry_run() || std::ranges::none_of(steps, deletes_local_queue)) {
      change_.carry_out(steps);
    } else if (change_.has_consent(steps)) {
      close_and_remove(steps);
    }
  }

 private:
  void observe(const std::set<std::string>& names) {
    Glance glance(session_);
    glance.at_queues();
    lists_ = read_queues(session_.kube());
    going_ = those_of(lists_.queues, [&](const Queue& it) {
      return names.contains(it.name) && !refusals_.contains(it.name);
    });
    if (going_.empty()) return;
    std::vector<TeamAndStorage> seen;
    run_together({[&] { refuse_those_with_runs(); },
                  [&] { seen = observe_departing(session_, going_); },
                  [&] { limits_ = read_limits(session_.kube(), lists_.queues); }});
    for (std::size_t i = 0; i < going_.size(); ++i) seen_[going_[i].name] = std::move(seen[i]);
    take_refused();
  }

  void refuse_those_with_runs() {
    const auto teams = queues::teams_by_namespace(going_);
    auto spaces = std::ranges::to<std::vector<std::string>>(std::views::keys(teams));
    if (spaces.size() > most_namespaces_listed_singly) spaces = {""};
    // By namespace and queue.
    std::map<std::pair<std::string, std::string>, queues::Names> unfinished;
    const auto read = [&](const std::string& it) { return list_runs(session_.kube(), it); };
    for (const std::vector<workload::Run>& runs : gather(spaces, read)) {
      for (const workload::Run& run : runs) {
        if (!is_finished(run.state.status))
          unfinished[{run.name_space, run.queue}].push_back(run.name);
      }
    }
    for (const Queue& queue : going_) {
      const queues::Names& runs = unfinished[{queue.name_space, queue.name}];
      if (runs.empty()) continue;
      refusals_.emplace(
          queue.name,
          Error(ErrorCode::failed_precondition, "cannot delete queue \"" + queue.name + "\"",
                fmt::format("it has {}, such as \"{}\"",
                            count_of(std::ssize(runs), "unfinished run"), runs.front()),
                "let them end, or stop them with `slipway ops stop`"));
    }
  }

  // Those that no longer go.
  std::vector<Queue> take_refused() {
    const auto is_refused = [&](const Queue& it) { return refusals_.contains(it.name); };
    std::vector<Queue> refused = those_of(going_, is_refused);
    std::erase_if(going_, is_refused);
    return refused;
  }

  // `kept` are the namespace's other queues.
  plan::Plan plan_namespace(const std::vector<Queue>& going, const std::vector<Queue>& kept,
                            const StringMap& uids) const {
    JoinedPlan departures;
    for (const Queue& queue : going) {
      const TeamAndStorage& seen = seen_.at(queue.name);
      plan::Plan own;
      plan_team_removal(own, queue, seen, plan_withdrawals(own, session_, queue, kept, seen));
      departures.add_all(std::move(own));
    }
    plan::Plan steps = departures.take();
    const plan::Ids departed = all_ids(steps);
    plan_limits(steps, kept, limits_, departed);
    plan_limits_removal(steps, going.front().name_space, kept, limits_, departed);
    plan::Ids before = all_ids(steps);
    for (const Queue& queue : going) {
      const std::string id =
          add(steps, cluster_queue_removal(queue.name, uids.at(queue.cluster_queue()), before));
      // The rest wait for the first, and so for the same steps, without each listing them all.
      if (&queue == &going.front()) before = {id};
    }
    return steps;
  }

  plan::Plan planned() const {
    const auto names = std::ranges::to<std::set>(list_of(going_, &Queue::name));
    const auto rest =
        those_of(lists_.queues, [&](const Queue& it) { return !names.contains(it.name); });
    if (going_.empty() && !refusals_.empty()) return {};
    const auto going = queues::teams_by_namespace(going_);
    const auto kept = queues::teams_by_namespace(rest);
    StringMap uids;
    for (const k8s::ClusterQueue& it : lists_.cluster_queues) uids[it.name] = it.uid;
    const auto plan_one = [&](const std::string& it) {
      return plan_namespace(going.at(it), value_of(kept, it), uids);
    };
    JoinedPlan whole;
    const auto spaces = std::ranges::to<std::vector<std::string>>(std::views::keys(going));
    for (plan::Plan& part : gather(spaces, plan_one)) whole.add_all(std::move(part));
    if (!going.empty()) {
      const auto is_elsewhere = [&](const Queue& it) { return !going.contains(it.name_space); };
      plan::Plan others;
      plan_limits(others, those_of(rest, is_elsewhere), limits_, {});
      whole.add_all(std::move(others));
    }
    plan::Plan steps = whole.take();
    const plan::Ids removed =
        list_of(going_, [](const Queue& it) { return cluster_queue_removal(it.name, "", {}).id; });
    // An interrupted run may have left only this to do.
    plan_division(steps, divide(lists_.whole, lists_.flavors, rest), lists_.stored, removed);
    plan_sharing(steps, session_, lists_.queues, rest);
    return steps;
  }

  // A submission looks for its LocalQueue after it has made its run. So a queue is known to be
  // empty only if it is checked after the LocalQueue has gone.
  void close_and_remove(plan::Plan steps) {
    plan::Plan closing = those_of(steps, deletes_local_queue);
    for (plan::Step& step : closing) step.after.clear();
    // These get their LocalQueues back, whatever happens.
    std::vector<Queue> staying = going_;
    const auto reopen = [&] {
      plan::Plan reopening;
      for (const Queue& queue : staying) update_team(change_, queue.name, reopening);
    };
    try {
      Materials materials;
      materials.read_outcome = [&] { refuse_those_with_runs(); };
      change_.carry_out(closing, materials);
      staying = take_refused();
      if (!staying.empty()) steps = planned();
      change_.carry_out(without_steps(std::move(steps), closing));
    } catch (const Error&) {
      reopen();
      throw;
    }
    reopen();
  }

  Change& change_;
  Session& session_;
  std::map<std::string, Error>& refusals_;
  QueueLists lists_;
  std::vector<Queue> going_;
  // By name.
  std::map<std::string, TeamAndStorage> seen_;
  queues::Present limits_;
};

}  // namespace

ChangeResult delete_queues(Session& session, const std::set<std::string>& names,
                           const ChangeOptions& options, std::map<std::string, Error>& refusals) {
  Change change(session, options);
  if (change.is_offline()) {
    change.carry_out(
        list_of(names, [](const std::string& it) { return cluster_queue_removal(it, "", {}); }));
  } else {
    change.until_current([&] { QueueRemover(change, refusals).run(names); });
  }
  return change.result();
}

ChangeResult delete_queue(Session& session, const std::string& name, const ChangeOptions& options) {
  std::map<std::string, Error> refusals;
  ChangeResult result = delete_queues(session, {name}, options, refusals);
  if (!refusals.empty()) throw Error(refusals.begin()->second);
  return result;
}

}  // namespace slipway::app
