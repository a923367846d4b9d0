#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <ranges>
#include <thread>
#include <utility>

#include "app/runs/runs.hpp"
#include "app/runs/supervision_reader.hpp"
#include "app/runs/workloads.hpp"
#include "app/submit/services.hpp"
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

// Copies of the objects that make up workloads, each kept fresh by a thread of its own.
class RunInformer {
 public:
  RunInformer(kube::Client& kube, const std::string& name_space, Duration patience)
      : kube_(kube), name_space_(name_space), patience_(patience) {
    follow(job_sets_, k8s::kinds::job_set, "");
    follow(kueue_workloads_, k8s::kinds::kueue_workload, "");
    follow(deployments_, k8s::kinds::deployment, workload::service_label);
  }

  // Nothing if there is nothing new after `time`.
  std::optional<std::vector<workload::Run>> next(Duration time) {
    std::unique_lock lock(mutex_);
    const auto is_ready = [&] {
      return job_sets_.is_filled && kueue_workloads_.is_filled && deployments_.is_filled;
    };
    changed_.wait_for(lock, std::min(time, look_interval),
                      [&] { return failure_ || (is_ready() && has_changed_); });
    changed_.wait_for(lock, burst, [&] { return failure_ != nullptr; });
    if (failure_) std::rethrow_exception(failure_);
    if (!is_ready()) return std::nullopt;
    has_changed_ = false;
    auto runs = workload::runs_of(job_sets_.values(), kueue_workloads_.values());
    const bool has_services = !deployments_.items.empty();
    lock.unlock();
    try {
      if (has_services) append_all(runs, list_services(kube_, name_space_));
    } catch (const Error& error) {
      if (!http::is_transient(error)) throw;
      return std::nullopt;
    }
    return runs;
  }

 private:
  template <class T>
  void follow(Cache<T>& cache, const k8s::Kind& kind, const std::string& selector) {
    threads_.emplace_back([this, &cache, kind, selector](const std::stop_token& stop) {
      const auto take = [&](kube::Changes<T> changes, bool are_whole) {
        const std::scoped_lock lock(mutex_);
        kube::apply_changes(cache.items, std::move(changes), are_whole);
        cache.is_filled = has_changed_ = true;
        changed_.notify_one();
        return false;
      };
      try {
        kube::watch_changes<T>(kube_, {kind, name_space_}, selector, patience_, take, stop);
      } catch (const std::exception& exception) {
        // Someone who may not read Deployments sees no services.
        if (kind.name == k8s::kinds::deployment.name && http::status_of(exception) == 403) {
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
  std::string name_space_;
  Duration patience_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Cache<k8s::JobSet> job_sets_;
  Cache<k8s::KueueWorkload> kueue_workloads_;
  Cache<k8s::Object> deployments_;
  bool has_changed_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace

void watch_workloads(Session& session, const FilterOptions& filter, Duration patience,
                     const std::function<bool(const workload::ListChanges&)>& show) {
  workload::ListTracker tracker(filter_of(session, filter));
  SupervisionReader supervision(session.kube());
  const auto show_runs = [&](std::vector<workload::Run> runs) {
    return show(tracker.update(supervision.completed(std::move(runs))));
  };
  const Stopwatch clock;
  // A plain list says what is wrong with a cluster that lacks JobSet or Kueue.
  if (!show_runs(list_runs(session.kube(), session.name_space()))) return;
  RunInformer informer(session.kube(), session.name_space(), patience);
  while (clock.elapsed() < patience) {
    auto runs = informer.next(patience - clock.elapsed());
    if (runs && !show_runs(std::move(*runs))) return;
  }
}

}  // namespace slipway::app
