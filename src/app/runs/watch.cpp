#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <ranges>
#include <thread>
#include <utility>

#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "app/runs/supervision_reader.hpp"
#include "app/runs/workloads.hpp"
#include "app/submit/services.hpp"
#include "base/sharing/shared_reads.hpp"
#include "decide/workload/runs/replicas.hpp"
#include "io/http/retry.hpp"
#include "io/kube/watch.hpp"

namespace slipway::app {
namespace {

// One step of a workload changes several objects, which are best shown together.
constexpr Duration burst = 100ms;
// Not all that happens to a service's replicas touches its Deployment, and without the controller,
// nothing that a supervisor reports touches its JobSet.
constexpr Duration look_interval = SupervisionReader::interval;

template <class T>
struct Cache {
  kube::ByName<T> items;
  bool is_filled = false;

  std::vector<T> values() const { return std::ranges::to<std::vector>(std::views::values(items)); }
};

struct Caches {
  Cache<k8s::JobSet> job_sets;
  Cache<k8s::KueueWorkload> kueue_workloads;
  Cache<k8s::Object> deployments;

  bool is_filled() const {
    return job_sets.is_filled && kueue_workloads.is_filled && deployments.is_filled;
  }
};

// Copies of the objects that make up workloads, each kept fresh by a thread of its own.
class RunInformer {
 public:
  RunInformer(kube::Client& kube, const std::vector<std::string>& spaces, Duration patience)
      : kube_(kube), patience_(patience) {
    for (const std::string& space : spaces) caches_[space];
    for (auto& [space, it] : caches_) {
      follow(it.job_sets, {k8s::kinds::job_set, space}, "");
      follow(it.kueue_workloads, {k8s::kinds::kueue_workload, space}, "");
      follow(it.deployments, {k8s::kinds::deployment, space}, workload::service_label);
    }
  }

  // Nothing if there is nothing new after `time`.
  std::optional<std::vector<workload::Run>> next(Duration time) {
    std::unique_lock lock(mutex_);
    const auto is_ready = [&] {
      return std::ranges::all_of(caches_ | std::views::values, &Caches::is_filled);
    };
    changed_.wait_for(lock, std::min(time, look_interval),
                      [&] { return failure_ || (is_ready() && has_changed_); });
    changed_.wait_for(lock, burst, [&] { return failure_ != nullptr; });
    if (failure_) std::rethrow_exception(failure_);
    if (!is_ready()) return std::nullopt;
    has_changed_ = false;
    std::vector<workload::Run> runs;
    std::vector<std::string> with_services;
    for (const auto& [space, it] : caches_) {
      append_all(runs, workload::runs_of(it.job_sets.values(), it.kueue_workloads.values()));
      if (!it.deployments.items.empty()) with_services.push_back(space);
    }
    lock.unlock();
    try {
      for (const std::string& space : with_services) append_all(runs, list_services(kube_, space));
    } catch (const Error& error) {
      if (!http::is_transient(error)) throw;
      return std::nullopt;
    }
    return runs;
  }

 private:
  template <class T>
  void follow(Cache<T>& cache, const k8s::Ref& ref, const std::string& selector) {
    threads_.emplace_back([this, &cache, ref, selector](const std::stop_token& stop) {
      const auto take = [&](kube::Changes<T> changes, bool are_whole) {
        const std::scoped_lock lock(mutex_);
        kube::apply_changes(cache.items, std::move(changes), are_whole);
        cache.is_filled = has_changed_ = true;
        changed_.notify_one();
        return false;
      };
      try {
        kube::watch_changes<T>(kube_, ref, selector, patience_, take, stop);
      } catch (const std::exception& exception) {
        // Someone who may not read Deployments sees no services.
        if (ref.kind.name == k8s::kinds::deployment.name && http::status_of(exception) == 403) {
          take({}, true);
          return;
        }
        const std::scoped_lock lock(mutex_);
        failure_ = std::current_exception();
        changed_.notify_one();
      }
    });
  }

  kube::Client& kube_;
  Duration patience_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // By namespace.
  std::map<std::string, Caches> caches_;
  bool has_changed_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

struct VisibleRuns {
  // Those that could be read, where "" stands for all.
  std::vector<std::string> spaces;
  std::vector<workload::Run> runs;
};

VisibleRuns visible_runs(Session& session, bool everywhere, decltype(&list_runs) list) {
  kube::Client& kube = session.kube();
  std::exception_ptr refusal;
  std::optional<SharedReads> sharing;
  if (everywhere) {
    sharing.emplace();
    expect_all_runs(kube);
  }
  try {
    if (!everywhere) {
      auto runs = list(kube, session.name_space());
      return {{session.name_space()}, std::move(runs)};
    }
  } catch (const http::StatusError& error) {
    if (error.status() != 403) throw;
    refusal = std::current_exception();
  }
  const Places places = read_places(session);
  if (refusal && places.own.empty()) std::rethrow_exception(refusal);
  std::vector<std::string> spaces = {""};
  if (refusal || !places.sees_all) spaces = namespaces_to_read(kube, places, everywhere);
  if (refusal) std::erase(spaces, places.home);
  VisibleRuns visible;
  std::mutex mutex;
  visible.runs = read_all(spaces, [&](const std::string& space) {
    auto runs = list(kube, space);
    const std::scoped_lock lock(mutex);
    visible.spaces.push_back(space);
    return runs;
  });
  std::ranges::stable_sort(visible.runs, {}, &workload::Run::created);
  return visible;
}

}  // namespace

std::vector<workload::Run> list_visible_workloads(Session& session, const FilterOptions& filter,
                                                  bool everywhere) {
  return filter_of(session, filter)
      .applied_to(visible_runs(session, everywhere, list_current_runs).runs);
}

void watch_workloads(Session& session, const FilterOptions& filter, bool everywhere,
                     Duration patience,
                     const std::function<bool(const workload::ListChanges&)>& show) {
  workload::ListTracker tracker(filter_of(session, filter));
  SupervisionReader supervision(session.kube());
  const auto show_runs = [&](std::vector<workload::Run> runs) {
    return show(tracker.update(supervision.completed(std::move(runs))));
  };
  const Stopwatch clock;
  // A plain list says what is wrong with a cluster that lacks JobSet or Kueue.
  VisibleRuns first = visible_runs(session, everywhere, list_runs);
  if (!show_runs(std::move(first.runs))) return;
  RunInformer informer(session.kube(), first.spaces, patience);
  while (clock.elapsed() < patience) {
    auto runs = informer.next(patience - clock.elapsed());
    if (runs && !show_runs(std::move(*runs))) return;
  }
}

}  // namespace slipway::app
