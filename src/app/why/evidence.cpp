#include "app/why/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "app/cluster/clusters.hpp"
#include "app/health/metrics.hpp"
#include "app/readiness/readiness.hpp"
#include "app/runs/hosts.hpp"
#include "app/runs/ledgers.hpp"
#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "app/runs/supervision.hpp"
#include "app/session/permission.hpp"
#include "app/why/worker_logs.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/sharing/shared_reads.hpp"
#include "decide/cluster/pool.hpp"
#include "decide/why/trials.hpp"
#include "decide/workload/runs/replicas.hpp"
#include "decide/workload/sweeps/objects.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/controller.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::app {
namespace {

using workload::Status;

constexpr Duration longest_notice = 5min;
constexpr int most_rounds_of_logs = 3;

why::Pool pool_evidence(const cluster::Pool& pool) {
  const Device* device = cluster::accelerator_of(pool);
  StringMap labels = device != nullptr ? node_labels(*device) : StringMap();
  labels[node_label::pool] = pool.name;
  labels[node_label::machine_type] = pool.machine_type;
  if (!pool.policy_name.empty()) labels[node_label::workload_policy] = pool.policy_name;
  if (pool.is_spot) labels[why::spot_label] = "true";
  return {pool.name, labels, pool.autoscaling.is_enabled ? pool.most_nodes() : 0, pool.conditions};
}

// One why::Pool stands for all of a holding's pools, unless they differ in their kind of capacity.
void add_pool_evidence(std::vector<why::Pool>& pools, const cluster::Holding& holding) {
  StringMap capacities = holding.pool_capacities;
  if (capacities.empty()) capacities["group " + holding.group] = holding.capacity;
  for (const auto& [name, capacity] : capacities) {
    StringMap labels = holding.labels;
    labels.merge(node_labels(holding.device));
    if (holding.device.needs_workload_policy)
      labels.emplace(node_label::workload_policy, workload_policy_name(holding.device));
    if (capacity == to_string(cluster::Capacity::spot)) labels[why::spot_label] = "true";
    pools.push_back({name, labels});
  }
}

// A node has no namespace, and its events go to the default one.
const k8s::Ref events_of_nodes{k8s::kinds::event, k8s::default_namespace};
const StringMap about_nodes = {{"fieldSelector", "involvedObject.kind=Node"}};

void expect_about(kube::Client& kube, const k8s::JobSet& job_set, Depth depth) {
  namespace kinds = k8s::kinds;
  const workload::Run run = workload::run_of(job_set);
  if (is_sweep_of_runs(run)) return;
  if (job_set.is_suspended && !is_finished(run.state.status)) {
    for (const k8s::Kind& kind :
         {kinds::kueue_workload, kinds::local_queue, kinds::cluster_queue, kinds::resource_flavor})
      kube.read_ahead({kind});
  }
  const bool has_no_story = run.state.status == Status::succeeded && run.restarts == 0;
  if (depth == Depth::answer && (job_set.is_suspended || has_no_story)) return;
  kube.read_ahead({kinds::event, run.name_space});
  kube.read_ahead(events_of_nodes, about_nodes);
  kube.read_ahead(k8s::ledger_ref(run.name_space, run.id));
}

// Whether telling it may take more nodes than those of the run's present pods.
bool may_involve_other_nodes(const why::Failure& failure, const why::Evidence& evidence) {
  const bool is_the_commands = failure.reason == why::Reason::command_failed ||
                               failure.reason == why::Reason::out_of_memory ||
                               failure.reason == why::Reason::stalled;
  return !is_the_commands ||
         (!failure.node.empty() && find_named<k8s::Node>(evidence.nodes, failure.node) == nullptr);
}

class Reader {
 public:
  Reader(Session& session, why::Evidence& evidence)
      : session_(session), kube_(session.kube()), evidence_(evidence) {}

  // Starts what will most likely be read. Much of it does not depend on what the run is.
  void expect(const std::string& name_space, const std::string& name, Depth depth) {
    expect_hosts(kube_, name_space, name);
    expect_ledger_if_gone(kube_, name_space, name);
    kube_.read_ahead({k8s::kinds::job, name_space}, of_job_set(name));
    kube_.read_ahead(k8s::controller_lease);
    kube_.read_ahead(readiness::standings_map);
    after_job_set(kube_, name_space, name,
                  [&kube = kube_, depth](const k8s::JobSet& it) { expect_about(kube, it, depth); });
  }

  // The status comes from the same objects as the evidence, so that the two agree.
  void read_run(const std::string& name_space, const std::string& name) {
    const Json job_set = kube_.get_if_present({k8s::kinds::job_set, name_space, name});
    if (job_set.is_null()) return read_other_run(name_space, name);
    evidence_.job_set = decode<k8s::JobSet>(job_set);
    evidence_.secrets = k8s::secrets_in(field(job_set, {"spec"}));
    evidence_.run = workload::run_of(evidence_.job_set);
    has_read_pods_ = !evidence_.job_set.is_suspended && !is_finished(evidence_.run.state.status) &&
                     !is_sweep_of_runs(evidence_.run);
    KueueWorkloads workloads;
    run_together({[&] { workloads = kueue_workloads_of_job_set(kube_, evidence_.job_set); },
                  [&] {
                    if (has_read_pods_) read_pods();
                  }});
    evidence_.run = run_with(evidence_.job_set, workloads);
    if (workloads) evidence_.kueue_workload = why::named(*workloads, evidence_.run.kueue_workload);
  }

  void read_related_objects(Depth depth) {
    const workload::State& state = evidence_.run.state;
    if (evidence_.run.is_gone) return;
    // Only its leader's termination message may know that a run has restarted in place.
    const bool may_have_restarted =
        evidence_.run.restarts > 0 ||
        (evidence_.run.may_restart_in_place() && !evidence_.run.supervision.is_final);
    const bool needs_workers = depth == Depth::description || state.status == Status::starting ||
                               state.status == Status::running || state.status == Status::failed ||
                               (state.status == Status::succeeded && may_have_restarted);
    if (is_sweep_of_runs(evidence_.run)) return;
    std::vector<Task> tasks;
    if (why::waits_in_queue(evidence_)) add_queue(tasks);
    if (needs_workers) {
      add_workers(tasks);
    } else if (has_read_pods_) {
      evidence_.pods.clear();
      evidence_.report.reset();
    }
    if (needs_workers || state.reason == "Evicted")
      tasks.emplace_back(
          [&] { evidence_.events = list<k8s::Event>({k8s::kinds::event, name_space()}); });
    run_together(tasks);
    mark_failed_hosts(evidence_.nodes, standings_);
    if (evidence_.report) workload::take_report(evidence_.run, *evidence_.report);

    std::erase_if(evidence_.events, [&](const why::Event& it) { return !concerns(it, evidence_); });
    sort_by_time(evidence_.events);
    if (std::ranges::any_of(evidence_.pods, &k8s::Pod::is_unschedulable))
      run_together(
          {[&] { evidence_.all_pods = list<k8s::Pod>({k8s::kinds::pod}, unfinished_pods); },
           [&] { read_pools(); }});
  }

  void read_all_nodes() {
    if (!std::exchange(has_only_hosts_, false)) return;
    evidence_.nodes = list<k8s::Node>({k8s::kinds::node});
    mark_failed_hosts(evidence_.nodes, standings_);
  }

  // A sweep of runs has no pods, and one of its trials may explain it.
  void read_sweep() {
    const workload::Run& run = evidence_.run;
    const auto trials = workload::progress_of_sweep(run.annotations, run.id).trials;
    const std::string id = why::telling_trial(evidence_);
    const auto* trial = id.empty() ? nullptr : find_by(trials, id, &k8s::TrialState::id);
    const Task read_trial = [&] {
      if (trial == nullptr) return;
      const std::string name = workload::trial_name(run.name, trial - trials.data());
      try {
        Inquiry inner = inquire(session_, name_space(), name, evidence_.flags, Depth::answer);
        if (inner.evidence.run.id != id) return;
        evidence_.secrets.merge(inner.evidence.secrets);
        evidence_.trial.push_back(std::move(inner.evidence));
      } catch (const Error& error) {
        if (error.code() != ErrorCode::not_found) throw;
      }
    };
    run_together({read_trial, [&] { evidence_.has_controller = has_controller(); }});
  }

  // The workers that failed come first, as their logs usually make the others' needless.
  void read_logs_of_attempt() {
    const auto attempt = why::last_attempt(evidence_);
    for (int round = 0; attempt && round < most_rounds_of_logs; ++round) {
      const auto wanted = why::logs_wanted(evidence_, *attempt);
      if (wanted.empty()) return;
      const auto likely = those_of(wanted, &why::WantedLog::is_likely);
      read_worker_logs(session_, likely.empty() ? wanted : likely, evidence_);
    }
  }

  void read_about(const why::Failure& failure) {
    if (failure.pod.empty() || evidence_.run.is_gone) return;
    if (failure.reason == why::Reason::command_failed ||
        failure.reason == why::Reason::out_of_memory) {
      // The log of a command that has started again is not that of its failure.
      if (!failure.is_previous && !evidence_.logs.contains(failure.pod))
        read_worker_logs(session_, {{failure.pod, failure.container}}, evidence_);
      return;
    }
    if (failure.reason == why::Reason::stalled) return;
    // GKE gives a new node its predecessor's name, so only a short window is about this failure.
    const auto time = parse_time(failure.time);
    if (!failure.node.empty() && time && now() - *time < 1h)
      evidence_.interruption = interruption_of(session_, failure.node, *time - longest_notice);
    // Cloud Monitoring is minutes late, and the node may be gone. Its pool tells if it was Spot.
    if (failure.reason != why::Reason::node_shutdown || !evidence_.interruption.empty()) return;
    if (session_.target().context.empty()) return read_pools();
    for (const cluster::Holding& holding : read_visible_holdings(session_, gke::Cluster()))
      add_pool_evidence(evidence_.pools, holding);
  }

  // This reads only the few JobSets that are shown, since listing all would double the cost.
  void name_submitters(why::QueuePosition& place) {
    const auto name = [&](why::Competitor& it) { it.submitter = submitter_of(it); };
    run_together({[&] { for_all(place.holders, name); }, [&] { for_all(place.ahead, name); }});
  }

 private:
  const std::string& name_space() const { return evidence_.run.name_space; }

  // The list stays unknown if the user may not read it.
  template <class T>
  why::Listed<T> list(const k8s::Ref& ref, const StringMap& selectors = {}) {
    if (auto items = if_allowed([&] { return kube_.list<T>(ref, selectors); }))
      return {std::move(*items), true};
    const std::scoped_lock lock(mutex_);
    const std::string scope =
        ref.name_space.empty() ? "the whole cluster" : "namespace " + ref.name_space;
    evidence_.unread.push_back(fmt::format("you may not list {} in {}", ref.label(), scope));
    std::ranges::sort(evidence_.unread);
    return {};
  }

  // The run's pods or Jobs, without those of an earlier run of the same name.
  template <class T>
  std::vector<T> list_own(const k8s::Kind& kind) {
    const std::string selector = fmt::format(
        "{}={}", evidence_.has_job_set() ? k8s::label::job_set : workload::service_label,
        evidence_.run.name);
    std::vector<T> items = list<T>({kind, name_space()}, {{"labelSelector", selector}});
    std::erase_if(items, [&](const T& item) {
      const std::string& owner = item.label(k8s::label::job_set_uid);
      return !owner.empty() && owner != evidence_.run.id;
    });
    return items;
  }

  // A service, a run that is named by its id, or one of which only the ledger is left.
  void read_other_run(const std::string& name_space, const std::string& name) {
    if (auto run = find_run(kube_, name_space, name)) {
      evidence_.run = std::move(*run);
      return read_waiting_replica();
    }
    evidence_.ledger = find_ledger(kube_, name_space, name);
    if (evidence_.ledger) {
      evidence_.run = workload::run_of(*evidence_.ledger);
      return;
    }
    const auto runs = list_runs(kube_, name_space);
    const workload::Run* run = find_by(runs, name, &workload::Run::id);
    if (run != nullptr && run->name != name) return read_run(name_space, run->name);
    const Error absent = workload_not_found(kube_, name_space, name);
    const char* caveat =
        has_controller() == false
            ? "; slipway's controller, which remembers those that have gone, is not running"
            : "";
    throw Error(absent.code(), absent.what(), absent.cause() + caveat, absent.next());
  }

  std::optional<bool> has_controller() {
    return if_allowed([&] {
      const auto lease = kube_.get<k8s::Lease>(k8s::controller_lease);
      return lease && is_up(*lease, now());
    });
  }

  void read_waiting_replica() {
    evidence_.pods = list_own<k8s::Pod>(k8s::kinds::pod);
    for (const k8s::Pod& pod : evidence_.pods) {
      if (pod.spec.scheduling_gates.empty()) continue;
      const auto workloads = kueue_workloads_of(kube_, pod);
      if (!workloads || workloads->empty() || workloads->front().condition("Admitted").holds())
        continue;
      evidence_.kueue_workload = workloads->front();
      return;
    }
  }

  void add_queue(std::vector<Task>& tasks) {
    namespace kinds = k8s::kinds;
    tasks.emplace_back([&] {
      evidence_.kueue_workloads = list<k8s::KueueWorkload>({kinds::kueue_workload});
      if (evidence_.kueue_workloads.is_known) return;
      evidence_.sees_all_namespaces = false;
      evidence_.kueue_workloads = list<k8s::KueueWorkload>({kinds::kueue_workload, name_space()});
    });
    tasks.emplace_back([&] {
      evidence_.local_queues = list<k8s::LocalQueue>({kinds::local_queue});
      if (!evidence_.local_queues.is_known)
        evidence_.local_queues = list<k8s::LocalQueue>({kinds::local_queue, name_space()});
    });
    tasks.emplace_back(
        [&] { evidence_.cluster_queues = list<k8s::ClusterQueue>({kinds::cluster_queue}); });
    tasks.emplace_back(
        [&] { evidence_.flavors = list<k8s::ResourceFlavor>({kinds::resource_flavor}); });
    if (evidence_.kueue_workload.admission_checks.empty()) return;
    tasks.emplace_back(
        [&] { evidence_.admission_checks = list<k8s::AdmissionCheck>({kinds::admission_check}); });
  }

  void read_pods() {
    evidence_.pods = list_own<k8s::Pod>(k8s::kinds::pod);
    evidence_.report = read_report(kube_, evidence_.run, evidence_.pods);
  }

  // Where a pod has no node, any might have taken it.
  void read_nodes() {
    const auto is_placed = [](const k8s::Pod& it) { return !it.spec.node_name.empty(); };
    if (std::ranges::all_of(evidence_.pods, is_placed)) {
      has_only_hosts_ = is_permitted(
          [&] { evidence_.nodes = {read_hosts(kube_, evidence_.pods), !evidence_.pods.empty()}; });
    }
    if (!has_only_hosts_) evidence_.nodes = list<k8s::Node>({k8s::kinds::node});
  }

  void add_workers(std::vector<Task>& tasks) {
    tasks.emplace_back([&] {
      if (evidence_.has_job_set() && !has_read_pods_) read_pods();
      read_nodes();
    });
    tasks.emplace_back([&] { standings_ = read_standings_if_allowed(kube_); });
    tasks.emplace_back([&] {
      evidence_.node_events = list<k8s::Event>(events_of_nodes, about_nodes);
      sort_by_time(evidence_.node_events);
    });
    if (!evidence_.has_job_set()) return;
    tasks.emplace_back([&] { evidence_.ledger = ledger_of(kube_, evidence_.run); });
    tasks.emplace_back([&] { evidence_.has_controller = has_controller(); });
    tasks.emplace_back([&] { evidence_.jobs = list_own<k8s::Job>(k8s::kinds::job); });
  }

  void read_pools() {
    if (!session_.target().context.empty() || !evidence_.pools.empty()) return;
    evidence_.pools = list_of(cluster::pools_of(session_.cluster()), pool_evidence);
  }

  std::string submitter_of(const why::Competitor& competitor) {
    const k8s::Ref ref{k8s::kinds::job_set, competitor.name_space, competitor.name};
    std::optional<k8s::Object> job_set;
    is_permitted([&] { job_set = kube_.get<k8s::Object>(ref); });
    if (!job_set || job_set->uid != competitor.id) return "";
    return job_set->annotation(k8s::annotation::submitter);
  }

  Session& session_;
  kube::Client& kube_;
  why::Evidence& evidence_;
  readiness::Standings standings_;
  bool has_read_pods_ = false;
  // `nodes` has those of the pods, and not all.
  bool has_only_hosts_ = false;
  std::mutex mutex_;
};

}  // namespace

Inquiry inquire(Session& session, const std::string& name_space, const std::string& name,
                const std::string& flags, Depth depth) {
  const SharedReads sharing;
  Inquiry inquiry;
  why::Evidence& evidence = inquiry.evidence;
  evidence.flags = flags;
  Reader reader(session, evidence);
  const auto read_run = [&](const std::string& place) {
    reader.read_run(place, name);
    return true;
  };
  const auto expect = [&](const std::string& place) { reader.expect(place, name, depth); };
  if (name_space.empty()) {
    locate_run(session, name, workload::Purpose::read, read_run, expect);
  } else {
    expect_run(session.kube(), name_space, name);
    expect(name_space);
    read_run(name_space);
  }
  reader.read_related_objects(depth);
  evidence.now = now();
  if (is_sweep_of_runs(evidence.run)) {
    reader.read_sweep();
    inquiry.answer = why::explain(evidence);
    if (inquiry.answer.queue_position) reader.name_submitters(*inquiry.answer.queue_position);
    return inquiry;
  }
  // After a restart in place, the failure that ended the earlier pods is old news.
  if (!evidence.report || evidence.report->restarts == 0 || !evidence.report->end.empty())
    reader.read_logs_of_attempt();
  inquiry.answer = why::explain(evidence);
  if (inquiry.answer.failure && may_involve_other_nodes(*inquiry.answer.failure, evidence)) {
    reader.read_all_nodes();
    inquiry.answer = why::explain(evidence);
  }
  if (inquiry.answer.failure) {
    reader.read_about(*inquiry.answer.failure);
    inquiry.answer = why::explain(evidence);
  }
  if (inquiry.answer.queue_position) reader.name_submitters(*inquiry.answer.queue_position);
  return inquiry;
}

}  // namespace slipway::app
