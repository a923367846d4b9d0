#include "dashboard/mirror.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kube/watch.hpp"
#include "live/services.hpp"
#include "workload/replicas.hpp"

namespace slipway::dashboard {
namespace {

// One step of a workload changes several objects, which are best shown together.
constexpr Duration burst = 150ms;
constexpr Duration interval = 5s;

std::string subject_of(const objects::Ref& ref) {
  return ref.kind.name + "s" + (ref.name_space.empty() ? "" : " of " + ref.name_space);
}

bool is_ended_pod(const Json& object) {
  const std::string phase = text_field(object, {"status", "phase"});
  return phase == "Succeeded" || phase == "Failed";
}

}  // namespace

Mirror::Mirror(kube::Client& kube, const std::set<std::string>& name_spaces) : kube_(kube) {
  const std::scoped_lock lock(mutex_);
  follow(world_.nodes, {objects::node}, node_fields());
  follow(world_.cluster_queues, {objects::cluster_queue}, {});
  for (const std::string& space : name_spaces) {
    follow(world_.pods, {objects::pod, space}, pod_fields());
    follow(world_.job_sets, {objects::job_set, space}, workload::job_set_fields());
    follow(world_.entries, {objects::kueue_workload, space}, entry_fields());
  }
  repeat("services", [this, name_spaces](const std::stop_token&) { poll_services(name_spaces); });
  // A watch sits out an outage in silence, and the page must not call old news live.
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
    changed_.wait_for(lock, burst, [] { return false; });
  }
  return feed_.since(version);
}

Json Mirror::run(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  if (feed_.version() == 0) refresh();
  return field(feed_.board(), {"runs", id});
}

void Mirror::refresh() {
  // With half of the lists, runs would show a wrong status for a moment.
  if (!is_behind_ || (!awaited_.empty() && !world_.problems.contains("connection"))) return;
  feed_.publish(board_of(world_));
  is_behind_ = false;
}

void Mirror::note(const std::string& subject, const std::string& problem) {
  const bool is_first = awaited_.erase(subject) > 0;
  const auto known = world_.problems.find(subject);
  if (!is_first && problem == (known == world_.problems.end() ? "" : known->second)) return;
  world_.problems.erase(subject);
  if (!problem.empty()) world_.problems[subject] = problem;
  is_behind_ = true;
  changed_.notify_all();
}

void Mirror::repeat(const std::string& subject, std::function<void(const std::stop_token&)> read) {
  awaited_.insert(subject);
  threads_.emplace_back([this, subject, task = std::move(read)](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::string problem;
      try {
        task(stop);
      } catch (const std::exception& exception) {
        const Error error = as_error(exception);
        problem = fmt::format("{}: {}", error.what(), error.cause());
      }
      std::unique_lock lock(mutex_);
      if (!problem.empty()) note(subject, problem);
      changed_.wait_for(lock, stop, interval, [] { return false; });
    }
  });
}

void Mirror::follow(Json& list, const objects::Ref& ref, const std::vector<std::string>& fields) {
  list["items"] = Json::object();
  repeat(subject_of(ref), [this, &list, ref, fields](const std::stop_token& stop) {
    const auto changed = [&](Json changes, bool is_whole) {
      take(list, ref, std::move(changes), is_whole);
      return false;
    };
    kube::watch_changes(kube_, ref, "", fields, 24h, changed, stop);
  });
}

void Mirror::take(Json& list, const objects::Ref& ref, Json changes, bool is_whole) {
  const std::scoped_lock lock(mutex_);
  // Several namespaces' watches share a list.
  const std::string prefix = ref.name_space + "/";
  auto& items = list["items"].get_ref<Json::object_t&>();
  if (is_whole) std::erase_if(items, [&](const auto& it) { return it.first.starts_with(prefix); });
  bool differs = is_whole;
  for (const auto& change : changes.items()) {
    const std::string key = prefix + change.key();
    if (change.value().is_null() || is_ended_pod(change.value())) {
      differs |= items.erase(key) > 0;
    } else if (Json& item = items[key]; item != change.value()) {
      item = std::move(change.value());
      differs = true;
    }
  }
  note(subject_of(ref), "");
  if (!differs) return;
  is_behind_ = true;
  changed_.notify_all();
}

// A service's status comes from whole objects of three kinds, and few clusters have any.
void Mirror::poll_services(const std::set<std::string>& name_spaces) {
  std::set<std::string> serving = name_spaces;
  if (serving.erase("") > 0) {
    const Json all = kube_.list({objects::deployment}, {{"labelSelector", workload::service_label}},
                                {"metadata namespace"});
    for (const Json& deployment : field(all, {"items"}))
      serving.insert(text_field(deployment, {"metadata", "namespace"}));
  }
  std::vector<workload::Run> services;
  for (const std::string& space : serving)
    std::ranges::move(live::list_services(kube_, space), std::back_inserter(services));
  const std::scoped_lock lock(mutex_);
  note("services", "");
  if (services.empty() && world_.services.empty()) return;
  world_.services = std::move(services);
  is_behind_ = true;
  changed_.notify_all();
}

}  // namespace slipway::dashboard
