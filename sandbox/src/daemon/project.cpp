#include "daemon/project.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/stored.hpp"
#include "base/text.hpp"
#include "cloud/nodes.hpp"
#include "cloud/project_faults.hpp"
#include "cloud/promql_api.hpp"
#include "cloud/reservations.hpp"
#include "daemon/chip_meter.hpp"
#include "daemon/in_cluster.hpp"
#include "daemon/log_archive.hpp"
#include "daemon/objects/fields.hpp"
#include "system/namespaces.hpp"

namespace slipway::sandbox {
namespace {

constexpr Duration longest_fault_wait = 45s;
constexpr Duration time_between_samples = 5s;

bool shows_fault(Cloud& cloud, const Observed& observed, const Cluster& target,
                 const FaultRequest& request, const FaultOutcome& outcome) {
  const Cluster* cluster = find_cluster(cloud, target.location, target.name);
  const auto found = observed.clusters.find(target.key());
  if (cluster == nullptr || found == observed.clusters.end() || is_flaw(request)) return true;
  const ClusterView& view = found->second;
  const auto is_untouched = [&](const std::string& node) {
    return view.ready_nodes.contains(node) &&
           (request.fault != "maintenance" || !view.marked_nodes.contains(node));
  };
  const auto is_repaired = [&](const Pool& pool) {
    return pool.phase != Phase::running || is_settled(pool, view);
  };
  return request.clear ? std::ranges::all_of(cluster->pools, is_repaired)
                       : std::ranges::none_of(outcome.nodes, is_untouched);
}

}  // namespace

Project::Project(State state, ClusterSetup common, Supervisor& supervisor,
                 MachineLoopback& loopback)
    : state_(std::move(state)),
      common_(std::move(common)),
      supervisor_(supervisor),
      loopback_(loopback),
      cloud_(cloud_from_json(read_stored(state_.cloud(), cloud_format))),
      volumes_(state_.volumes()),
      observed_{.since = now()},
      prometheus_(common_.parts.prometheus(), state_.root / "prometheus", supervisor_,
                  [this] { return take_samples(); }) {
  volumes_.follow(cloud_);
  sampler_ = std::jthread([this](const std::stop_token& stop) { keep_sampling(stop); });
}

void Project::save() {
  untold_ = true;
  changed_.notify_all();
  write_stored(state_.cloud(), cloud_to_json(cloud_), cloud_format);
  volumes_.follow(cloud_);
}

GoogleReply Project::answer_in_cloud(const GoogleCall& call) {
  GoogleReply reply = cloud_.flaky ? answer_flakily(cloud_, call, now(), delays_, ++flaky_calls_)
                                   : answer_google(cloud_, call, now(), delays_);
  if (call.method != "GET" && reply.status / 100 == 2 && !is_promql(call)) save();
  return reply;
}

GoogleReply Project::answer(const GoogleCall& call) {
  std::unique_lock lock(mutex_);
  GoogleReply reply = volumes_.answer(
      cloud_, call, [this](const GoogleCall& asked) { return answer_in_cloud(asked); });
  if (reply.status != 200) return reply;
  if (is_promql(call) && !reply.lost) {
    lock.unlock();
    return prometheus_.ask(last_part(call.path), reply.body);
  }
  if (call.service != "logging") return reply;
  try {
    log_reads_.count(cloud_, now());
  } catch (const Refusal& refusal) {
    return refusal_reply(call, refusal);
  }
  std::vector<ClusterSetup> clusters;
  clusters.reserve(cloud_.clusters.size());
  for (const Cluster& cluster : cloud_.clusters) clusters.push_back(setup_of(cluster));
  lock.unlock();
  try {
    reply.body = with_only(list_log_entries(clusters, call.body), value_of(call.query, "fields"));
  } catch (const Refusal& refusal) {
    return refusal_reply(call, refusal);
  }
  return reply;
}

BucketLook Project::look_at_bucket(const GoogleCall& call, const std::string& bucket) {
  const std::scoped_lock lock(mutex_);
  return volumes_.look(cloud_, call, bucket, std::bind_front(&Project::answer_in_cloud, this));
}

std::optional<RegistryRefusal> Project::check_image(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return refusal_of_image(cloud_, name, now());
}

Samples Project::take_samples() {
  const std::scoped_lock lock(mutex_);
  recorder_.follow_pools(cloud_, observed_, now());
  return recorder_.take();
}

void Project::keep_sampling(const std::stop_token& stop) {
  std::map<std::string, ChipMeter> meters;
  for (Stopwatch watch; !stop.stop_requested(); std::this_thread::sleep_for(250ms)) {
    if (watch.elapsed() < time_between_samples) continue;
    watch = {};
    try {
      std::unique_lock lock(mutex_);
      for (const Cluster& cluster : std::vector(cloud_.clusters)) {
        const auto view = observed_.clusters.find(cluster.key());
        if (view == observed_.clusters.end() || !view->second.answering) continue;
        const ClusterView seen = view->second;
        lock.unlock();
        const auto uses = meters[cluster.key()].read(setup_of(cluster));
        lock.lock();
        recorder_.sample_nodes(cluster, seen, uses, now());
      }
      lock.unlock();
      prometheus_.feed();
    } catch (const std::exception& exception) {
      console::report(as_error(exception));
    }
  }
}

Json Project::inject(const FaultRequest& request) {
  check_fault_request(request);
  std::unique_lock lock(mutex_);
  if (is_project_fault(request)) {
    Json result = inject_project_fault(cloud_, request);
    save();
    return result;
  }
  const Cluster target = fault_target(cloud_, request);
  lock.unlock();
  const auto busy = busy_nodes(setup_of(target));
  lock.lock();
  const FaultOutcome outcome = inject_fault(cloud_, request, busy, now());
  if (!is_flaw(request)) recorder_.count_interruptions(target, request, outcome.nodes, now());
  recorder_.follow_pools(cloud_, observed_, now());
  save();
  if (!changed_.wait_for(lock, longest_fault_wait, [&] {
        return shows_fault(cloud_, observed_, target, request, outcome);
      })) {
    throw Error(ErrorCode::unavailable, "the change is recorded, but Kubernetes does not show it",
                "the nodes did not follow within " + format_duration(longest_fault_wait),
                "see " + setup_of(target).log("slipway-node").string());
  }
  Json result = {{"fault", request.fault},
                 {"cluster", target.name},
                 {"cleared", request.clear},
                 {"nodes", outcome.nodes}};
  if (!outcome.node.empty()) result["node"] = outcome.node;
  for (const Operation& operation : cloud_.operations) {
    if (!operation.shortage.empty() && std::ranges::contains(outcome.nodes, operation.node))
      result["failure"] = operation.shortage;
  }
  return result;
}

Json Project::reserve(const Json& request) {
  const std::scoped_lock lock(mutex_);
  if (request.contains("delete")) {
    remove_reservation(cloud_, text_field(request, {"delete"}));
    save();
    return {{"name", request["delete"]}, {"deleted", true}};
  }
  add_reservation(cloud_, reservation_from_json(field(request, {"reservation"})));
  save();
  return describe_reservation(cloud_, cloud_.reservations.back());
}

void Project::set_delays(const Json& delays) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, delay] : {std::pair{"clusterMs", &delays_.cluster},
                                   {"poolMs", &delays_.pool},
                                   {"idleMs", &delays_.idle}}) {
    if (delays.contains(key)) *delay = Duration(integer_field(delays, {key}));
  }
}

ClusterSetup Project::setup_of(const Cluster& cluster) const {
  ClusterSetup setup = common_;
  setup.name = cluster.name;
  setup.location = cluster.location;
  setup.slot = cluster.slot;
  setup.folder = state_.cluster(cluster.key());
  setup.storage_file = volumes_.index();
  return setup;
}

void Project::run_control_plane(const Cluster& cluster) {
  if (cluster.phase == Phase::stopping) {
    planes_.erase(cluster.key());
    unmount_under(state_.cluster(cluster.key()));
    remove_tree(state_.cluster(cluster.key()));
    return;
  }
  if (const auto plane = planes_.find(cluster.key()); plane != planes_.end()) {
    plane->second->follow(cluster);
    return;
  }
  const auto autoscaler = std::bind_front(&Project::scale, this, cluster.key());
  planes_.emplace(cluster.key(), std::make_unique<ControlPlane>(setup_of(cluster), supervisor_,
                                                                loopback_.listen(cluster.port),
                                                                cluster, autoscaler));
}

Scaling Project::scale(const std::string& key, const Demand& demand) {
  const std::scoped_lock lock(mutex_);
  const auto cluster = std::ranges::find(cloud_.clusters, key, &Cluster::key);
  const auto view = observed_.clusters.find(key);
  if (cluster == cloud_.clusters.end() || view == observed_.clusters.end()) return {};
  Scaling scaling =
      autoscale(cloud_, *cluster, demand, view->second.ready_nodes, now(), delays_.idle);
  if (scaling.changed) save();
  return scaling;
}

void Project::reconcile() {
  std::unique_lock lock(mutex_);
  const auto clusters = std::exchange(untold_, false) ? cloud_.clusters : std::vector<Cluster>{};
  // Starting and stopping programs must not hold up the API.
  lock.unlock();
  for (const auto& cluster : clusters) run_control_plane(cluster);
  std::map<std::string, ClusterView> views;
  for (const auto& [key, plane] : planes_) views[key] = plane->observe();

  lock.lock();
  observed_.clusters = std::move(views);
  if (advance(cloud_, observed_, now())) save();
  recorder_.follow_pools(cloud_, observed_, now());
  changed_.notify_all();
}

void Project::rest() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, is_busy(cloud_) ? 20ms : 100ms, [this] { return untold_; });
}

bool Project::has_started() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(observed_.clusters, [](const auto& entry) {
    return entry.second.answering || !entry.second.failure.empty();
  });
}

std::vector<std::string> Project::problems() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> problems;
  for (const auto& [key, view] : observed_.clusters) {
    for (const auto& problem : {view.failure, planes_.at(key)->warning()}) {
      if (!problem.empty()) problems.push_back(fmt::format("cluster {}: {}", key, problem));
    }
  }
  return problems;
}

}  // namespace slipway::sandbox
