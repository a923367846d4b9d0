// Brings the teams' claims and roles in line with the cluster's storage, after that has changed.
#include <fmt/format.h>

#include <algorithm>

#include "app/changes/conditional.hpp"
#include "app/queues/queue_admin.hpp"
#include "app/queues/queues.hpp"
#include "base/console.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/queues/limits.hpp"
#include "decide/storage/team_access.hpp"

namespace slipway::app {
namespace {

using queues::Queue;

class StorageFollowers {
 public:
  StorageFollowers(Change& change, const std::optional<storage::Record>& narrowed,
                   const storage::Inventory& earlier)
      : change_(change), narrowed_(narrowed), earlier_(earlier) {}

  void run() {
    teams_ =
        those_of(read_visible_queues(change_.session().kube()), std::not_fn(&Queue::is_default));
    is_settled_.resize(teams_.size());
    if (teams_.size() > 1) follow_together();
    // One at a time, a failure can be put down to its team, and does not hold up the others.
    for (std::size_t i = 0; i < teams_.size(); ++i) {
      if (is_settled_[i]) continue;
      plan::Plan steps;
      try {
        update_team(change_, teams_[i].name, steps, earlier_);
      } catch (const Error& error) {
        report(teams_[i], steps, error);
      }
    }
    if (!first_ || change_.is_dry_run()) return;
    // A Storage that has gone cannot be detached again, but each queue still notes its bucket.
    throw Error(first_->code(), "the storage has changed, but a team may still have its old access",
                first_->sentence(), "finish with " + joined(commands_, " and "));
  }

 private:
  // Each team's plan, from one read of all. It is nothing if it cannot be made.
  std::vector<std::optional<plan::Plan>> plan_all() {
    Session& session = change_.session();
    PendingStorage pending;
    if (change_.is_dry_run()) pending.steps = change_.result().steps;
    std::vector<TeamAndStorage> seen;
    queues::Present limits;
    // The writes rest on the queues' settings, so those must hold until the end.
    rely_on(session.kube(), {k8s::kinds::cluster_queue});
    run_together({[&] { seen = observe_teams(session, teams_, Readable::all, pending); },
                  [&] { limits = read_limits(session.kube(), teams_); }});
    const auto neighbours = queues::teams_by_namespace(teams_);
    std::vector<std::optional<plan::Plan>> plans(teams_.size());
    for_all(std::views::iota(std::size_t{0}, teams_.size()), [&](std::size_t i) {
      const Queue& team = teams_[i];
      const std::vector<Queue>& own = neighbours.at(team.name_space);
      append_all(seen[i].noted_buckets, buckets_needed(team, earlier_));
      plan::Plan steps;
      try {
        const plan::Ids ready = plan_withdrawals(steps, session, team, own, seen[i]);
        plan_limits(steps, own, limits, ready);
        plan_team(steps, session, team, seen[i], ready);
        plans[i] = std::move(steps);
      } catch (const Error&) {
        plans[i].reset();
      }
    });
    return plans;
  }

  // Whatever goes wrong leaves the teams that it concerns unsettled.
  void follow_together() try {
    const auto plans = plan_all();
    // A team that loses nothing follows even if the user declines the losses of others.
    for (const bool loses : {false, true}) {
      JoinedPlan whole;
      std::map<std::size_t, plan::Plan> parts;
      for (std::size_t i = 0; i < plans.size(); ++i) {
        const std::optional<plan::Plan>& part = plans[i];
        if (!part || std::ranges::any_of(*part, &plan::Step::needs_consent) != loses) continue;
        whole.add_all(parts[i] = *part);
      }
      plan::Plan steps = whole.take();
      if (change_.is_dry_run()) steps = without_steps(std::move(steps), change_.result().steps);
      try {
        if (!steps.empty()) change_.carry_out(steps);
        require_consent(change_.result());
      } catch (const Error& error) {
        if (error.code() != ErrorCode::declined) throw;
        for (const auto& [i, part] : parts) report(teams_[i], part, error);
      }
      for (const auto& part : parts) is_settled_[part.first] = true;
    }
  } catch (const Error&) {
    change_.session().forget_early_reads();
    if (!change_.is_dry_run()) change_.session().record_reads();
  }

  void report(const Queue& team, const plan::Plan& steps, const Error& error) {
    const auto takes_away = [](const plan::Step& step) {
      return step.needs_consent || step.id.starts_with("revoke/");
    };
    const std::string command = fmt::format("`slipway queue update {}`", team.name);
    console::warn(fmt::format("queue \"{}\" {} this change: {}; run {}", team.name,
                              change_.is_dry_run() ? "would not follow" : "has not followed",
                              error.sentence(), command));
    if (!(narrowed_ && may_mount(team, *narrowed_)) && std::ranges::none_of(steps, takes_away))
      return;
    if (!first_) first_ = error;
    commands_.push_back(command);
  }

  Change& change_;
  const std::optional<storage::Record>& narrowed_;
  const storage::Inventory& earlier_;
  std::vector<Queue> teams_;
  std::vector<bool> is_settled_;
  // Of the teams that may have kept access.
  std::optional<Error> first_;
  queues::Names commands_;
};

}  // namespace

ChangeResult with_teams_updated(Change& change, const std::optional<storage::Record>& narrowed,
                                const storage::Inventory& earlier) {
  const ChangeStatus status = change.result().status;
  if (status == ChangeStatus::declined || change.is_offline()) return change.result();
  StorageFollowers(change, narrowed, earlier).run();
  return {status, change.result().steps};
}

}  // namespace slipway::app
