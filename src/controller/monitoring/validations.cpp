#include <fmt/format.h>

#include <ranges>

#include "app/readiness/readiness.hpp"
#include "app/readiness/validate.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "controller/monitoring/duties.hpp"
#include "controller/monitoring/following.hpp"
#include "decide/readiness/gate.hpp"
#include "decide/readiness/schedule.hpp"
#include "decide/workload/barrier.hpp"
#include "io/http/retry.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::controller {
namespace {

using readiness::Class;

constexpr std::size_t most_scheduled_records = 200;
constexpr int probe_patience_seconds = 900;

std::string server_version(kube::Client& kube) {
  const std::string reply = kube.send({.url = "/version"}, "read the cluster's version").body;
  return text_field(http::object_in(reply, "the cluster's reply"), {"gitVersion"});
}

// Ids sort by time.
void prune_scheduled_records(kube::Client& kube) {
  const k8s::Ref all = readiness::standings_map.collection();
  auto maps = kube.list<k8s::Object>(all, {{"labelSelector", readiness::scheduled_label}});
  std::ranges::sort(maps, std::greater(), &k8s::Object::name);
  for (const k8s::Object& map : maps | std::views::drop(most_scheduled_records))
    kube.remove({all.kind, all.name_space, map.name}, map.uid, false);
}

// Validates one class in one queue at a time, and only while no other work wants that class.
class Validating : public Duty {
 public:
  explicit Validating(Means means) : means_(std::move(means)) {}

  void on_glance(const Glance& glance) override {
    const RunObjects& run = glance.run;
    const bool is_probe = run.job_set && run.job_set->labels.contains(workload::probe_label) &&
                          run.job_set->labels.contains(readiness::scheduled_label);
    const k8s::Pod* waiting = first_passing(run.pods, [](const k8s::Pod& pod) {
      return pod.spec.node_name.empty() && !pod.is_leaving();
    });
    std::unique_lock lock(mutex_);
    if (is_probe && !run.is_gone) {
      probes_.insert(run.id);
      // It is of a validation that has given way, or that an earlier controller began.
      const bool is_left_over = capacity_ == nullptr || giving_way_.stop_requested();
      lock.unlock();
      const k8s::Ref ref{k8s::kinds::job_set, run.job_set->name_space, run.job_set->name};
      if (is_left_over && !run.job_set->is_being_deleted) glance.kube.remove(ref, run.id, false);
      return;
    }
    probes_.erase(run.id);
    // The pods of a run that has gone may outlast its last turn.
    if (waiting == nullptr || run.is_gone) {
      waiting_pods_.erase(run.id);
      return;
    }
    waiting_pods_.insert_or_assign(run.id, waiting->spec);
    if (capacity_ != nullptr && could_land(waiting->spec, *capacity_)) give_way(glance.world);
  }

  [[noreturn]] void serve(kube::Client& kube, World& world) override {
    cluster_queues_.follow(kube, {k8s::kinds::cluster_queue});
    for (Pacing pacing;; std::this_thread::sleep_for(pacing_tick)) {
      const auto all = std::ranges::to<std::vector>(cluster_queues_.objects() | std::views::values);
      std::string cue;
      for (const k8s::ClusterQueue& queue : all) {
        cue += fmt::format("{} {} {}", queue.annotation(k8s::annotation::settings),
                           queue.admitted_workloads, queue.pending_workloads);
      }
      if (!cue.contains("\"validate_every\"") || !means_.tenure.is_held()) continue;
      pacing.run_if_due("validation", std::hash<std::string>()(cue) + cue_of_nodes(world), 1min,
                        [&] { look(kube, world, all); });
    }
  }

 private:
  void look(kube::Client& kube, World& world, const std::vector<k8s::ClusterQueue>& kueue) {
    const std::vector<queues::Queue> all = queues::queues_in(kueue);
    const std::string version = server_version(kube);
    const auto rounds = decode<k8s::ConfigMap>(read_once(kube, readiness::rounds_map));
    const auto flavors = kube.list<k8s::ResourceFlavor>({k8s::kinds::resource_flavor});
    // Only listing every pod shows which hosts are idle, so that waits until any host is due.
    std::vector<Class> classes = app::read_readiness(kube).classes;
    std::optional<std::vector<Class>> occupied;
    for (const queues::Queue& queue : all) {
      const auto period = parse_duration(queue.validate_every);
      const k8s::ClusterQueue* own = find_named(kueue, queue.cluster_queue());
      if (!period || own == nullptr) continue;
      for (const Class& any : classes) {
        const std::string key = any.name + "_" + queue.name;
        readiness::Round round = readiness::current_round(
            readiness::round_in(value_of(rounds.data, key)), any, version, *period, now());
        if (!reaches(queue, any, all) || !is_due(round, any, version, now()) ||
            may_buy_nodes(*own, flavors, any) ||
            !reason_not_to_probe(queue, any, all, kueue).empty())
          continue;
        if (!occupied) occupied = app::read_readiness(kube, true).classes;
        const Class* capacity = find_named(*occupied, any.name);
        if (capacity == nullptr || !is_due(round, *capacity, version, now())) continue;
        const auto store = [&](const readiness::Round& next) {
          round = next;
          write_entries(kube, readiness::rounds_map, {{key, to_text(round)}});
        };
        const auto record = validate(kube, world, queue, *capacity, version,
                                     [&] { store(with_pause(round, now())); });
        if (!record) continue;
        store(with_validation(round, *capacity, version, *record));
        prune_scheduled_records(kube);
        occupied.reset();
      }
    }
  }

  // Nothing if other work is in the way. `begin` is called unless that was so from the start.
  std::optional<readiness::Record> validate(kube::Client& kube, World& world,
                                            const queues::Queue& queue, const Class& capacity,
                                            const std::string& version, const Task& begin) {
    const std::string start = format_time(now());
    const auto is_wanted = [&](const k8s::KueueWorkload& workload) {
      return is_in_the_way(workload, capacity, start);
    };
    const k8s::Ref workloads{k8s::kinds::kueue_workload};
    if (std::ranges::any_of(kube.list<k8s::KueueWorkload>(workloads), is_wanted) ||
        !claim(capacity))
      return std::nullopt;
    std::jthread lookout([&](const std::stop_token& stop) {
      const auto has_come = [&](const kube::Changes<k8s::KueueWorkload>& changes, bool) {
        return std::ranges::any_of(changes | std::views::values,
                                   [&](const auto& it) { return it && is_wanted(*it); });
      };
      try {
        kube::watch_changes<k8s::KueueWorkload>(kube, workloads, "", 24h, has_come, stop);
      } catch (const std::exception& exception) {
        complain("validation", exception);
      }
      const std::scoped_lock lock(mutex_);
      if (!stop.stop_requested()) give_way(world);
    });
    const std::string what = fmt::format("{} in queue \"{}\"", capacity.name, queue.name);
    std::optional<readiness::Record> record;
    try {
      begin();
      app::Session session(means_.target, false);
      const auto records =
          app::validate_cluster(session, options_for(queue, capacity, version)).records;
      record = records.at(0);
      console::note(fmt::format("{}: validated: {}", what, to_string(record->verdict)));
    } catch (const std::exception& exception) {
      if (giving_way_.stop_requested()) {
        console::note(what + ": the validation gave way to other work");
      } else {
        console::warn(fmt::format("cannot validate {}: {}", what, as_error(exception).sentence()));
      }
    }
    lookout = {};
    const std::scoped_lock lock(mutex_);
    give_way(world);
    capacity_ = nullptr;
    return record;
  }

  app::ValidateOptions options_for(const queues::Queue& queue, const Class& capacity,
                                   const std::string& version) {
    app::ValidateOptions options;
    options.probes.timeout_seconds = probe_patience_seconds;
    options.probes.pins_hosts = true;
    options.queue = queue.name;
    if (!queue.validation_image.empty()) options.image = queue.validation_image;
    // GKE's API gives the same version without the "v".
    options.unattended = {capacity.name, version.contains("-gke.") ? version.substr(1) : "",
                          giving_way_.get_token()};
    return options;
  }

  // False if a run's pod waits for a host of the class.
  bool claim(const Class& capacity) {
    const std::scoped_lock lock(mutex_);
    const auto may_land = [&](const k8s::PodSpec& pod) { return could_land(pod, capacity); };
    if (std::ranges::any_of(waiting_pods_ | std::views::values, may_land)) return false;
    capacity_ = &capacity;
    giving_way_ = std::stop_source();
    return true;
  }

  // The probes' own turns delete them at once, wherever the validation is. The caller has the lock.
  void give_way(World& world) {
    giving_way_.request_stop();
    for (const std::string& id : probes_) world.wake(id);
  }

  Means means_;
  Followed<k8s::ClusterQueue> cluster_queues_;
  std::mutex mutex_;
  // The class that is being validated, or null.
  const Class* capacity_ = nullptr;
  std::stop_source giving_way_;
  // These are by the run's id.
  std::set<std::string> probes_;
  std::map<std::string, k8s::PodSpec> waiting_pods_;
};

}  // namespace

std::unique_ptr<Duty> validating(const Means& means) { return std::make_unique<Validating>(means); }

}  // namespace slipway::controller
