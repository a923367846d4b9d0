#include "app/cluster/provision.hpp"

#include <fmt/format.h>

#include "app/cluster/clusters.hpp"
#include "app/cluster/glance.hpp"
#include "app/cluster/own_controller.hpp"
#include "app/nodes/withholding.hpp"
#include "app/preflight/preflight.hpp"
#include "app/prices/plan_pricer.hpp"
#include "app/queues/queues.hpp"
#include "app/submit/queue_context.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "decide/cluster/capacity/fallback.hpp"
#include "decide/cluster/capacity/update_defaults.hpp"
#include "decide/cluster/create.hpp"
#include "io/gcp/operations.hpp"
#include "model/k8s/withheld.hpp"
#include "model/plan/preconditions.hpp"

namespace slipway::app {
namespace {

bool is_lack_of_capacity(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    return dynamic_cast<const gcp::NoCapacity*>(&error) != nullptr;
  }
}

// A refusal is not an error: the plan will wait for the controllers and try again.
bool accepts_trial(kube::Client& kube) {
  try {
    kube.create(cluster::trial_job_set(), kube::Mode::dry_run);
    return true;
  } catch (const http::StatusError&) {
    return false;
  }
}

// One attempt at a request. It takes one round for each source that it tries.
class Provisioner {
 public:
  Provisioner(Change& change, const cluster::Request& request, const ProvisionOptions& options)
      : change_(change),
        session_(change.session()),
        request_(request),
        options_(options),
        installer_(change, options.controller),
        pricer_(change) {
    installer_.materials().read_outcome = [this] { look_at_outcome(); };
  }

  Provisioned run() {
    Provisioned result{.name = request_.name};
    if (!request_.groups.empty()) result.device = request_.groups[0].device.name;
    const cluster::Draft draft = options_.checks_drift ? drafted(observe(), {}) : apply_in_rounds();
    result.drift = draft.drift;
    if (options_.checks_drift) {
      for (const std::string& line : draft.drift) warn_once(line);
      // No file states which build of the controller a cluster has, or that it has one yet.
      result.change = {ChangeStatus::previewed,
                       those_of(draft.steps, std::not_fn(&plan::Step::is_optional))};
      return result;
    }
    if (!change_.is_dry_run()) {
      // Another command may have changed the pools while these were drained.
      if (!draft.repair.drained.empty()) reconcile_quota(change_, {}, options_.target_flags);
      if (has_withheld_) mend_withholding(session_.kube());
      if (!draft.repair.drained.empty()) outcome_.reset();
      read_outcome(result);
    }
    installer_.conclude();
    result.change = change_.result();
    result.cost = pricer_.bill();
    return result;
  }

 private:
  bool has_context() const { return !session_.target().context.empty(); }

  cluster::Observed observe() {
    if (change_.is_offline()) return {.offline = true, .addons = {.offline = true}};
    std::vector<Task> reads = {[&] { installer_.observe(); }};
    if (options_.read_more) reads.push_back(options_.read_more);
    cluster::Observed observed =
        observe_for_create(session_, request_, [&] { run_together(reads); });
    for (const Json& queue : observed.list<Json>(k8s::kinds::cluster_queue))
      has_withheld_ |= !k8s::withheld_from(queue).empty();
    for (const std::string& name : options_.departing_queues)
      observed.objects.erase(k8s::Ref{k8s::kinds::cluster_queue, "", name}.path());
    return observed;
  }

  cluster::Draft drafted(const cluster::Observed& observed, const cluster::Fallback& fallback) {
    cluster::Draft draft = plan_create(request_, observed, fallback);
    if (draft.steps.empty() && observed.is_reachable && !accepts_trial(session_.kube())) {
      cluster::Observed refusing = observed;
      refusing.accepts_trial = false;
      draft = plan_create(request_, refusing, fallback);
    }
    const Readable readable = observed.offline        ? Readable::nothing
                              : observed.is_reachable ? Readable::all
                                                      : Readable::google;
    plan_declared(draft.steps, session_, {request_.queues, {{}, options_.new_buckets}},
                  observed.list<k8s::ClusterQueue>(k8s::kinds::cluster_queue), observed.cluster,
                  readable);
    if (options_.plan_more) options_.plan_more(draft.steps);
    installer_.plan(draft.steps, observed, request_);
    return draft;
  }

  void warn_once(const std::string& text) {
    if (warnings_.insert(text).second) console::warn(text);
  }

  // The first draft that preflight lets through. Throws if there is none.
  cluster::Draft checked_draft(const cluster::Observed& observed) {
    const auto drafter = [&](const cluster::Fallback& fallback) {
      cluster::Draft draft = drafted(observed, fallback);
      pricer_.consider(draft.steps, observed);
      if (options_.skips_preflight || has_context()) return draft;
      append_all(draft.findings,
                 check_plan(session_, draft.steps, observed.cluster.whole, observed.offline));
      return draft;
    };
    cluster::Choice choice;
    while (true) {
      choice = choose_draft(request_, retry_.fallback, drafter, choice.blockers);
      retry_.fallback = choice.fallback;
      for (const std::string& note : choice.notes) console::note(note);
      if (choice.is_blocked && stockout_ && !retry_.fallback.has_given_up) {
        give_up(choice, *stockout_);
        continue;
      }
      for (const preflight::Finding& finding : choice.draft.findings) {
        if (!finding.blocks) warn_once(finding.as_warning());
      }
      for (const std::string& line : choice.draft.drift) warn_once(line);
      if (choice.is_blocked) throw preflight::refusal(choice.blockers);
      return std::move(choice.draft);
    }
  }

  // No source is left after a stock-out. Throws, unless fewer slices will do.
  void give_up(const cluster::Choice& choice, const Error& stockout) {
    for (const preflight::Finding& it : choice.blockers) warn_once(it.as_warning());
    if (options_.ignores_pool_errors) {
      warn_once("going on with fewer slices: " + stockout.sentence());
      retry_.fallback.has_given_up = true;
      return;
    }
    // A failed pool may hold some machines, which cost money and run nothing.
    plan::Plan deletions;
    for (plan::Step step : choice.draft.steps) {
      if (!retry_.deletions.contains(step.id) || step.needs_consent) continue;
      step.after = if_planned(deletions, step.after);
      add(deletions, std::move(step));
    }
    change_.carry_out(deletions);
    throw Error(stockout.code(), stockout.what(), stockout.cause(),
                stockout.next() + retry_.what_is_kept);
  }

  // Returns false if another round cannot mend the failure.
  bool prepare_next_round(const cluster::Draft& draft, const plan::Failure& failure) {
    cluster::Faults faults;
    for (const auto& [id, thrown] : failure.by_step()) {
      if (!plan::is_stale(thrown)) faults[id] = is_lack_of_capacity(thrown);
    }
    change_.carry_out(plan_undoing(draft, faults));
    auto retry = fall_back(request_, retry_.fallback, draft, faults, failure.cause(),
                           options_.ignores_pool_errors);
    if (!retry) return false;
    retry_ = std::move(*retry);
    for (const std::string& note : retry_.notes) console::note(note);
    stockout_.emplace(failure.code(), failure.what(), failure.cause(), failure.next());
    return true;
  }

  // Returns the draft that succeeded.
  cluster::Draft apply_in_rounds() {
    cluster::QuotaRepair repair;
    try {
      while (true) {
        cluster::Draft draft = checked_draft(observe());
        pricer_.announce(draft.steps);
        try {
          change_.carry_out(draft.steps, installer_.materials());
          require_consent(change_.result());
          return draft;
        } catch (const plan::Failure& failure) {
          carry_over(repair, draft, failure);
          if (is_stale(failure) || !prepare_next_round(draft, failure)) throw;
        }
      }
    } catch (const Error&) {
      if (!repair.steps.empty()) reconcile_quota(change_, repair, options_.target_flags);
      throw;
    }
  }

  struct Outcome {
    gke::Cluster cluster;
    cluster::Holdings holdings;
  };

  Outcome outcome_now() {
    Outcome outcome;
    if (has_context()) {
      outcome.holdings = read_holdings(session_, outcome.cluster);
      return outcome;
    }
    std::vector<k8s::ConfigMap> maps;
    run_together({[&] { outcome.cluster = session_.existing_cluster(); },
                  [&] { maps = read_maps(session_, holdings_maps(request_.name)); }});
    outcome.holdings =
        cluster::recorded_holdings(maps, request_.name, cluster::pools_of(outcome.cluster));
    return outcome;
  }

  // This must not fail the plan. It is read again later, and then says what is wrong.
  void look_at_outcome() try { outcome_ = outcome_now(); } catch (const Error&) {
    outcome_.reset();
  }

  void read_outcome(Provisioned& result) {
    Outcome outcome = outcome_ ? std::move(*outcome_) : outcome_now();
    result.cluster = std::move(outcome.cluster);
    result.holdings = std::move(outcome.holdings);
    for (const cluster::Pool& pool : cluster::pools_of(result.cluster)) {
      if (pool.holds_capacity() && pool.status == "RUNNING_WITH_ERROR") {
        console::warn("GKE reports errors in " + pool.name + "; see `slipway cluster describe`");
      }
    }
    if (has_context() || !options_.writes_kubeconfig) return;
    try {
      result.kubeconfig_context =
          write_kubeconfig(session_, result.cluster, options_.resets_namespace);
    } catch (const std::exception& exception) {
      // The cluster is ready all the same.
      console::warn("the kubeconfig is unchanged: " + as_error(exception).sentence());
    }
  }

  Change& change_;
  Session& session_;
  const cluster::Request& request_;
  const ProvisionOptions& options_;
  ControllerInstaller installer_;
  PlanPricer pricer_;
  cluster::Retry retry_;
  std::optional<Outcome> outcome_;
  // The latest one, which is the error to report if no source is left.
  std::optional<Error> stockout_;
  std::set<std::string> warnings_;
  // The nodes whose chips are out of the quota may be among those that go.
  bool has_withheld_ = false;
};

// `make_request` may read the cluster, so it is called again for each attempt.
Provisioned provision_until_current(Session& session, const ProvisionOptions& options,
                                    const std::function<cluster::Request()>& make_request) {
  Change change(session, options.change);
  Provisioned result;
  change.until_current([&] {
    std::optional<Glance> glance;
    if (!change.is_offline()) glance.emplace(session).at_all_of_a_cluster();
    result = Provisioner(change, make_request(), options).run();
  });
  return result;
}

cluster::Request request_for_update(Session& session, const UpdateOptions& update) {
  const Target& target = session.target();
  const gke::Cluster found = connect_to_cluster(session);
  const cluster::Holdings holdings = read_holdings(session, found);
  const cluster::Holding* holding =
      group_to_update(holdings, target.cluster, update.group, update.option_for_pools);
  cluster::Request request{target.project,
                           zone_for_update(update.zone, holding, found, update.option_for_zone),
                           target.cluster};
  if (!update.option_for_pools.empty()) {
    request.groups.push_back(
        with_recorded_defaults(update.group_for(request, holding->device), *holding, found));
  }
  update.complete(request);
  if (update.resizes_without_ray && found.has_addon("rayOperatorConfig")) {
    console::warn("a RayCluster keeps its number of workers unless you add --ray-version");
  }
  return request;
}

}  // namespace

Provisioned provision(Session& session, cluster::Request request, const ProvisionOptions& options) {
  return provision_until_current(session, options, [&] {
    if (!session.target().context.empty()) {
      request.name = request.addons.cluster = name_in_context(session);
      validate(request);
    }
    return request;
  });
}

Provisioned update_cluster(Session& session, const UpdateOptions& update,
                           const ProvisionOptions& options) {
  return provision_until_current(session, options,
                                 [&] { return request_for_update(session, update); });
}

ChangeResult release_slices(Session& session, const cluster::Release& release,
                            const ChangeOptions& options, const std::string& target_flags) {
  Change change(session, options);
  change.until_current([&] {
    const cluster::Draft draft = plan_release(release, observe_for_release(session));
    for (const preflight::Finding& finding : draft.findings) console::warn(finding.problem);
    try {
      if (change.carry_out(draft.steps) == ChangeStatus::previewed) return;
    } catch (const plan::Failure& failure) {
      cluster::QuotaRepair repair;
      carry_over(repair, draft, failure);
      if (!repair.steps.empty()) reconcile_quota(change, repair, target_flags);
      throw;
    } catch (const plan::Stale&) {
      // Once every step has succeeded, a second plan would only find the slices gone.
      if (change.result().steps.empty()) throw;
    }
    // Another command may have changed the pools or the queues while these were drained.
    if (change.result().steps.empty()) return;
    reconcile_quota(change, {}, target_flags);
    mend_withholding(session.kube());
  });
  return change.result();
}

void reconcile_quota(Change& change, const cluster::QuotaRepair& repair,
                     const std::string& target_flags) {
  constexpr int most_attempts = 5;
  for (int attempt = 1;; ++attempt) {
    try {
      change.carry_out(plan_quota_repair(repair, observe_for_release(change.session())));
      return;
    } catch (const std::exception& exception) {
      if (plan::is_stale(exception) && attempt < most_attempts) continue;
      return console::warn(fmt::format(
          "the quota may not match the pools: {}; run the command again, or `slipway cluster "
          "update{}` to keep what is there",
          as_error(exception).sentence(), target_flags));
    }
  }
}

}  // namespace slipway::app
