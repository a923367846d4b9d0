#include "dashboard/mirror.hpp"

#include <algorithm>
#include <utility>

#include "app/submit/services.hpp"
#include "base/error.hpp"
#include "decide/readiness/record.hpp"
#include "decide/workload/runs/replicas.hpp"

namespace slipway::dashboard {
namespace {

// One step of a workload changes several objects, which are best shown together.
constexpr Duration debounce = 150ms;
constexpr Duration version_poll_interval = 20s;

// Trims each object as it is decoded, so that a long list is never held in full.
template <class T>
struct Trimmed {
  T object;

  static Trimmed decode(JsonView json) {
    Trimmed result{slipway::decode<T>(json)};
    if constexpr (requires { trim(result.object); }) trim(result.object);
    return result;
  }
};

// Nodes and pods often change in ways that the board does not show, and standings may be polled.
bool has_changed(const k8s::Node& before, const k8s::Node& after) { return before != after; }
bool has_changed(const k8s::Pod& before, const k8s::Pod& after) {
  return before.spec.node_name != after.spec.node_name || before.labels != after.labels ||
         before.phase != after.phase || before.spec.chips() != after.spec.chips();
}
bool has_changed(const readiness::Standings& before, const readiness::Standings& after) {
  return before.entries != after.entries;
}
bool has_changed(const auto& /*before*/, const auto& /*after*/) { return true; }

// Several namespaces' watches share a store, each under its `prefix`. True if it changed.
template <class T>
bool update_store(kube::ByName<T>& store, const std::string& prefix,
                  kube::Changes<Trimmed<T>> changes, bool are_whole) {
  if (are_whole) std::erase_if(store, [&](const auto& it) { return it.first.starts_with(prefix); });
  bool is_different = are_whole;
  while (!changes.empty()) {
    const auto change = changes.extract(changes.begin());
    const std::string key = prefix + change.key();
    auto& next = change.mapped();
    if constexpr (std::same_as<T, k8s::Pod>) {
      if (next && next->object.has_ended()) next.reset();
    }
    if (!next) {
      is_different |= store.erase(key) > 0;
      continue;
    }
    is_different = is_different || !store.contains(key) || has_changed(store.at(key), next->object);
    store.insert_or_assign(key, std::move(next->object));
  }
  return is_different;
}

std::vector<workload::Run> ended_runs_in(const kube::Changes<Trimmed<k8s::JobSet>>& changes) {
  std::vector<workload::Run> runs;
  for (const auto& [name, change] : changes) {
    if (!change || !k8s::is_supervised(change->object)) continue;
    workload::Run run = workload::run_of(change->object);
    if (is_finished(run.state.status)) runs.push_back(std::move(run));
  }
  return runs;
}

// The deciders take vectors. Moving the objects into one, and back afterwards, saves a copy.
template <class T>
class Loan {
 public:
  Loan(kube::ByName<T>& store, std::vector<T>& list) : store_(store), list_(list) {
    list_.reserve(store_.size());
    for (auto& [key, object] : store_) list_.push_back(std::move(object));
  }
  ~Loan() {
    auto lent = list_.begin();
    for (auto& [key, object] : store_) object = std::move(*lent++);
    list_ = std::vector<T>();
  }

 private:
  kube::ByName<T>& store_;
  std::vector<T>& list_;
};

}  // namespace

template <class T>
void Mirror::follow(kube::ByName<T>& store, const k8s::Ref& ref, std::string subject,
                    const std::string& label_selector) {
  if (subject.empty())
    subject = ref.kind.name + "s" + (ref.name_space.empty() ? "" : " of " + ref.name_space);
  const auto changed = [this, &store, ref, subject](kube::Changes<Trimmed<T>> changes,
                                                    bool are_whole) {
    // The page must not show one reason for a failure, and then another.
    if constexpr (std::same_as<T, k8s::JobSet>) supervision_.read(ended_runs_in(changes));
    const std::scoped_lock lock(mutex_);
    if (update_store(store, ref.name_space + "/", std::move(changes), are_whole)) mark_stale();
    note(subject, "");
    return false;
  };
  repeat(subject, [this, ref, label_selector, changed](const std::stop_token& stop) {
    try {
      kube::watch_changes<Trimmed<T>>(kube_, ref, label_selector, 24h, changed, stop);
    } catch (const http::StatusError& error) {
      if (error.status() != 403 || ref.name.empty()) throw;
      // A team's role may get the object that it names, but not watch it.
      changed({{ref.name, kube_.get<Trimmed<T>>(ref)}}, false);
    }
  });
}

Mirror::Mirror(app::Session& session, const std::set<std::string>& name_spaces)
    : kube_(session.kube()), supervision_(kube_) {
  const std::scoped_lock lock(mutex_);
  world_.complete = [this](workload::Run& run) { supervision_.add_to(run); };
  follow(nodes_, {k8s::kinds::node});
  follow(cluster_queues_, {k8s::kinds::cluster_queue});
  follow(standings_, readiness::standings_map, "standings");
  follow(validations_, {k8s::kinds::config_map, readiness::standings_map.name_space}, "validations",
         readiness::record_label);
  for (const std::string& space : name_spaces) {
    follow(pods_, {k8s::kinds::pod, space});
    follow(job_sets_, {k8s::kinds::job_set, space});
    follow(kueue_workloads_, {k8s::kinds::kueue_workload, space});
  }
  repeat("services", [this, name_spaces](const std::stop_token&) { poll_services(name_spaces); });
  repeat("supervisors", [this](const std::stop_token&) { poll_supervisors(); }, 1s);
  if (session.target().context.empty()) {
    repeat(
        "version", [this, &session](const std::stop_token&) { poll_version(session); },
        version_poll_interval);
  }
  // A watch retries silently during an outage, so this tells the page when its data is out of date.
  repeat("connection", [this](const std::stop_token&) {
    kube_.send({.url = "/version", .timeout = 20s, .most_attempts = 1}, "reach the cluster");
    const std::scoped_lock inner(mutex_);
    note("connection", "");
  });
}

Json Mirror::news(std::int64_t version, Duration patience) {
  const Stopwatch clock;
  std::unique_lock lock(mutex_);
  for (refresh(); feed_.version() == version && clock.elapsed() < patience; refresh()) {
    changed_.wait_for(lock, patience - clock.elapsed());
    changed_.wait_for(lock, debounce, [] { return false; });
  }
  return feed_.since(version);
}

Json Mirror::row(const std::string& section, const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (feed_.version() == 0) refresh();
  return field(feed_.board(), {section, key});
}

void Mirror::mark_stale() {
  is_stale_ = true;
  changed_.notify_all();
}

void Mirror::refresh() {
  // Until every list has arrived, runs could show a wrong status for a moment.
  if (!is_stale_ || (!awaited_.empty() && !world_.problems.contains("connection"))) return;
  const Loan nodes(nodes_, world_.nodes);
  const Loan pods(pods_, world_.pods);
  const Loan job_sets(job_sets_, world_.job_sets);
  const Loan kueue_workloads(kueue_workloads_, world_.kueue_workloads);
  const Loan cluster_queues(cluster_queues_, world_.cluster_queues);
  const Loan standings(standings_, world_.standings);
  const Loan validations(validations_, world_.validations);
  feed_.publish(board_of(world_));
  is_stale_ = false;
}

void Mirror::note(const std::string& subject, const std::string& problem) {
  const bool is_first = awaited_.erase(subject) > 0;
  if (!is_first && problem == value_of(world_.problems, subject)) return;
  world_.problems.erase(subject);
  if (!problem.empty()) world_.problems[subject] = problem;
  mark_stale();
}

void Mirror::repeat(const std::string& subject, std::function<void(const std::stop_token&)> read,
                    Duration pause) {
  awaited_.insert(subject);
  threads_.emplace_back(
      [this, subject, pause, task = std::move(read)](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          std::string problem;
          try {
            task(stop);
          } catch (const std::exception& exception) {
            problem = as_error(exception).sentence();
          }
          std::unique_lock lock(mutex_);
          if (!problem.empty()) note(subject, problem);
          changed_.wait_for(lock, stop, pause, [] { return false; });
        }
      });
}

// GKE upgrades the control plane by itself, which makes a class stale, and no watch tells of it.
void Mirror::poll_version(app::Session& session) {
  const std::string version = session.existing_cluster().master_version;
  const std::scoped_lock lock(mutex_);
  note("version", "");
  if (std::exchange(world_.gke_version, version) != version) mark_stale();
}

// The reader asks only while the controller is down, and keeps its own pace.
void Mirror::poll_supervisors() {
  std::unique_lock lock(mutex_);
  note("supervisors", "");
  std::vector<workload::Run> runs;
  for (const auto& [key, job_set] : job_sets_) {
    if (k8s::is_supervised(job_set)) runs.push_back(workload::run_of(job_set));
  }
  lock.unlock();
  if (!supervision_.read(runs)) return;
  lock.lock();
  mark_stale();
}

// A service's status comes from whole objects of three kinds, and few clusters have any.
void Mirror::poll_services(const std::set<std::string>& name_spaces) {
  std::set<std::string> serving = name_spaces;
  if (serving.erase("") > 0) {
    for (const auto& deployment : kube_.list<k8s::Object>(
             {k8s::kinds::deployment}, {{"labelSelector", workload::service_label}}))
      serving.insert(deployment.name_space);
  }
  std::vector<workload::Run> services;
  for (const std::string& space : serving) append_all(services, app::list_services(kube_, space));
  const std::scoped_lock lock(mutex_);
  note("services", "");
  if (services.empty() && world_.services.empty()) return;
  world_.services = std::move(services);
  mark_stale();
}

}  // namespace slipway::dashboard
