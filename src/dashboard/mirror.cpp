#include "dashboard/mirror.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "app/cluster/description.hpp"
#include "app/health/findings.hpp"
#include "app/submit/services.hpp"
#include "base/error.hpp"
#include "decide/readiness/record.hpp"
#include "decide/workload/runs/replicas.hpp"

namespace slipway::dashboard {
namespace {

// One step of a workload changes several objects, which are best shown together.
constexpr Duration debounce = 150ms;
constexpr Duration gke_poll_interval = 20s;
constexpr Duration whole_scope_interval = 1min;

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

template <class T>
void forget(kube::ByName<T>& store, const std::string& prefix) {
  std::erase_if(store, [&](const auto& it) { return it.first.starts_with(prefix); });
}

// Several namespaces' watches share a store, each under its `prefix`. True if it changed.
template <class T>
bool update_store(kube::ByName<T>& store, const std::string& prefix,
                  kube::Changes<Trimmed<T>> changes, bool are_whole) {
  if (are_whole) forget(store, prefix);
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

// The marks of the last time are still on the nodes that have not changed since.
void mark_again(std::vector<k8s::Node>& nodes, const std::vector<readiness::Standings>& standings) {
  for (k8s::Node& node : nodes) {
    std::erase_if(node.conditions,
                  [](const k8s::Condition& it) { return it.type == "FailedValidation"; });
  }
  for (const readiness::Standings& it : standings) readiness::add_failure_conditions(nodes, it);
}

}  // namespace

template <class T>
std::jthread Mirror::follow(kube::ByName<T>& store, const k8s::Ref& ref, std::string subject,
                            const std::string& label_selector) {
  if (subject.empty()) subject = subject_of(ref.kind, ref.name_space);
  return repeat(subject, [this, &store, ref, subject, label_selector](const std::stop_token& stop) {
    const std::string prefix = ref.name_space + "/";
    const auto changed = [&](kube::Changes<Trimmed<T>> changes, bool are_whole) {
      // The page must not show one reason for a failure, and then another.
      if constexpr (std::same_as<T, k8s::JobSet>) supervision_.read(ended_runs_in(changes));
      const std::scoped_lock lock(mutex_);
      if (stop.stop_requested()) return true;
      const std::size_t count = store.size();
      if (update_store(store, prefix, std::move(changes), are_whole)) mark_stale();
      // No watch tells of GKE's pools, but their nodes come and go with them.
      if (std::same_as<T, k8s::Node> && store.size() != count) {
        hurry(subject::gke);
        hurry(subject::groups);
      }
      note(subject);
      return false;
    };
    const auto failed = [&](const Error& error) {
      const std::scoped_lock lock(mutex_);
      if (!stop.stop_requested()) note(subject, error);
    };
    try {
      kube::watch_changes<Trimmed<T>>(kube_, ref, label_selector, 24h, changed, stop, {}, failed);
    } catch (const http::StatusError& error) {
      if (error.status() != 403) throw;
      // A team's role may get the object that it names, but not watch it.
      if (!ref.name.empty()) {
        changed({{ref.name, kube_.get<Trimmed<T>>(ref)}}, false);
        return;
      }
      const std::scoped_lock lock(mutex_);
      if (stop.stop_requested()) return;
      forget(store, prefix);
      mark_stale();
      note(subject, error);
    }
  });
}

Mirror::Mirror(app::Session& session)
    : session_(session), kube_(session.kube()), supervision_(kube_) {
  Scope scope = first_scope(session);
  const std::scoped_lock lock(mutex_);
  world_.complete = [this](workload::Run& run) { supervision_.add_to(run); };
  take_scope(std::move(scope));
  threads_.push_back(follow(nodes_, {k8s::kinds::node}));
  threads_.push_back(follow(cluster_queues_, {k8s::kinds::cluster_queue}));
  threads_.push_back(follow(flavors_, {k8s::kinds::resource_flavor}));
  threads_.push_back(follow(standings_, readiness::standings_map, subject::standings));
  threads_.push_back(follow(validations_,
                            {k8s::kinds::config_map, readiness::standings_map.name_space},
                            subject::validations, readiness::record_label));
  const auto poll = [this](const std::string& subject, void (Mirror::*read)(), Duration pause) {
    threads_.push_back(
        repeat(subject, [this, read](const std::stop_token&) { (this->*read)(); }, pause));
  };
  poll(subject::access, &Mirror::poll_scope, usual_pause);
  poll(subject::gke, &Mirror::poll_gke, gke_poll_interval);
  poll(subject::strikes, &Mirror::poll_strikes, usual_pause);
  poll(subject::services, &Mirror::poll_services, usual_pause);
  poll(subject::supervisors, &Mirror::poll_supervisors, 1s);
  threads_.push_back(
      repeat(subject::groups, std::bind_front(&Mirror::poll_groups, this), gke_poll_interval));
  // A watch retries silently during an outage, so this tells the page when its data is out of date.
  threads_.push_back(repeat(subject::connection, [this](const std::stop_token&) {
    kube_.send({.url = "/version", .timeout = 20s, .most_attempts = 1}, "reach the cluster");
    const std::scoped_lock inner(mutex_);
    note(subject::connection);
  }));
  // The first board is true without these.
  awaited_.erase(subject::access);
  awaited_.erase(subject::groups);
}

std::vector<std::jthread> Mirror::take_scope(Scope scope) {
  std::vector<std::jthread> stopped;
  const auto cover = [&](auto& store, const k8s::Kind& kind, NameSpaces Scope::* spaces) {
    for (const std::string& space : world_.scope.*spaces) {
      if ((scope.*spaces).contains(space)) continue;
      const std::string subject = subject_of(kind, space);
      stopped.push_back(std::move(scoped_threads_.extract(subject).mapped()));
      stopped.back().request_stop();
      forget(store, space + "/");
      note(subject);
    }
    for (const std::string& space : scope.*spaces) {
      if (!(world_.scope.*spaces).contains(space))
        scoped_threads_[subject_of(kind, space)] = follow(store, {kind, space});
    }
  };
  cover(job_sets_, k8s::kinds::job_set, &Scope::runs);
  cover(pods_, k8s::kinds::pod, &Scope::pods);
  cover(kueue_workloads_, k8s::kinds::kueue_workload, &Scope::kueue_workloads);
  cover(local_queues_, k8s::kinds::local_queue, &Scope::local_queues);
  world_.scope = std::move(scope);
  mark_stale();
  return stopped;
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

NameSpaces Mirror::name_spaces() {
  const std::scoped_lock lock(mutex_);
  return world_.scope.runs;
}

void Mirror::mark_stale() {
  is_stale_ = true;
  changed_.notify_all();
}

void Mirror::refresh() {
  // Until every list has arrived, runs could show a wrong status for a moment.
  const auto outage = problems_.find(subject::connection);
  if (!is_stale_ || (!awaited_.empty() && outage == problems_.end())) return;
  world_.problems = problems_;
  for (const std::string& subject : awaited_) world_.problems.emplace(subject, outage->second);
  std::vector<k8s::Node>& lent_nodes = world_.snapshot.nodes.emplace();
  const Loan nodes(nodes_, lent_nodes);
  const Loan pods(pods_, world_.snapshot.pods.emplace());
  const Loan job_sets(job_sets_, world_.job_sets);
  const Loan kueue_workloads(kueue_workloads_, world_.kueue_workloads);
  const Loan local_queues(local_queues_, world_.local_queues);
  const Loan cluster_queues(cluster_queues_, world_.cluster_queues);
  const Loan flavors(flavors_, world_.flavors);
  const Loan standings(standings_, world_.standings);
  const Loan validations(validations_, world_.validations);
  try {
    mark_again(lent_nodes, world_.standings);
  } catch (const std::exception& exception) {
    world_.problems.emplace(subject::standings, as_error(exception));
  }
  feed_.publish(board_of(world_, now()));
  is_stale_ = false;
}

void Mirror::note(const std::string& subject, const std::optional<Error>& problem) {
  const bool is_first = awaited_.erase(subject) > 0;
  const auto before = problems_.find(subject);
  const std::string said = before == problems_.end() ? "" : before->second.sentence();
  if (!is_first && said == (problem ? problem->sentence() : "")) return;
  problems_.erase(subject);
  if (problem) problems_.emplace(subject, *problem);
  mark_stale();
}

void Mirror::hurry(const std::string& subject) {
  hurried_.insert(subject);
  changed_.notify_all();
}

std::jthread Mirror::repeat(const std::string& subject, Read read, Duration pause) {
  awaited_.insert(subject);
  return std::jthread([this, subject, pause, task = std::move(read)](const std::stop_token& stop) {
    const Duration least = std::min(pause, usual_pause);
    while (!stop.stop_requested()) {
      std::optional<Error> problem;
      try {
        task(stop);
      } catch (const std::exception& exception) {
        problem = as_error(exception);
      }
      std::unique_lock lock(mutex_);
      if (problem && !stop.stop_requested()) note(subject, problem);
      changed_.wait_for(lock, stop, least, [] { return false; });
      changed_.wait_for(lock, stop, pause - least,
                        [&] { return problem.has_value() || hurried_.contains(subject); });
      hurried_.erase(subject);
    }
  });
}

// The user may be added to a queue, or taken out of one. Rights that a queue does not name, such as
// a Google group's, take a request for each queue to find, and so are looked for less often.
void Mirror::poll_scope() {
  // Only this thread changes the scope, once the constructor has let go of the lock.
  std::unique_lock lock(mutex_);
  const Scope earlier = world_.scope;
  lock.unlock();
  const bool is_whole = since_whole_scope_.elapsed() > whole_scope_interval;
  if (!is_whole && (earlier.runs.contains("") || since_whole_scope_.elapsed() < usual_pause))
    return;
  Scope scope = read_scope(session_, is_whole ? nullptr : &earlier);
  if (is_whole) since_whole_scope_ = Stopwatch();
  std::vector<std::jthread> stopped;
  lock.lock();
  note(subject::access);
  if (scope != earlier) stopped = take_scope(std::move(scope));
  lock.unlock();
}

// Only GKE knows of a pool that has lost all its nodes, and of an upgrade that makes a class stale.
void Mirror::poll_gke() {
  gke::Cluster cluster = app::sized_cluster(session_);
  const std::scoped_lock lock(mutex_);
  note(subject::gke);
  if (cluster.whole == world_.cluster.whole) return;
  world_.cluster = std::move(cluster);
  hurry(subject::gke);
  hurry(subject::groups);
  mark_stale();
}

void Mirror::poll_groups(const std::stop_token& stop) {
  const std::string of_nodes = subject_of(k8s::kinds::node);
  std::unique_lock lock(mutex_);
  const auto are_read = [&] {
    return !awaited_.contains(of_nodes) && !awaited_.contains(subject::gke);
  };
  if (!changed_.wait(lock, stop, are_read)) return;
  health::Findings findings;
  if (!problems_.contains(of_nodes) && !problems_.contains(subject::gke)) {
    const gke::Cluster cluster = world_.cluster;
    const auto nodes = std::ranges::to<std::vector>(nodes_ | std::views::values);
    lock.unlock();
    findings = app::read_group_findings(session_, cluster, nodes);
    lock.lock();
  }
  note(subject::groups);
  if (Json(findings) == Json(world_.group_findings)) return;
  world_.group_findings = std::move(findings);
  hurry(subject::groups);
  mark_stale();
}

void Mirror::poll_strikes() {
  app::Strikes strikes = app::read_strikes(kube_);
  std::optional<StringMap> data;
  std::optional<Error> problem;
  if (strikes.missing) {
    problem.emplace(strikes.is_refused ? ErrorCode::permission_denied : ErrorCode::unavailable,
                    "the hosts' strikes are not shown", strikes.missing->message,
                    "`slipway cluster describe` says whether the controller is up");
  } else {
    data = std::move(strikes.data);
  }
  const std::scoped_lock lock(mutex_);
  note(subject::strikes, problem);
  // Strikes lapse with no change to what is stored.
  if (data != world_.strikes || (data && !data->empty())) mark_stale();
  world_.strikes = std::move(data);
}

// The reader asks only while the controller is down, and keeps its own pace.
void Mirror::poll_supervisors() {
  std::unique_lock lock(mutex_);
  note(subject::supervisors);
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
void Mirror::poll_services() {
  NameSpaces serving = name_spaces();
  if (serving.erase("") > 0) {
    for (const auto& deployment : kube_.list<k8s::Object>(
             {k8s::kinds::deployment}, {{"labelSelector", workload::service_label}}))
      serving.insert(deployment.name_space);
  }
  std::vector<workload::Run> services;
  for (const std::string& space : serving) append_all(services, app::list_services(kube_, space));
  const std::scoped_lock lock(mutex_);
  note(subject::services);
  if (services.empty() && world_.services.empty()) return;
  world_.services = std::move(services);
  mark_stale();
}

}  // namespace slipway::dashboard
