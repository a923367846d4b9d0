#include "controller/controller.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <latch>
#include <thread>

#include "base/console.hpp"
#include "base/paths.hpp"
#include "controller/duties.hpp"
#include "controller/requests.hpp"
#include "controller/turns.hpp"
#include "io/kube/kubeconfig.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::controller {
namespace {

// A turn is mostly waiting for the API server.
constexpr int turns_at_once = 8;
constexpr Duration timer_interval = 1min;
constexpr Duration pause_after_refusal = 5s;

// Posting one is safe in a signal's handler.
sem_t told_to_stop;

kube::Connection connection_for(const Options& options) {
  if (!options.context.empty()) return kube::load_context(options.context).connection;
  if (auto connection = kube::connection_in_pod()) return std::move(*connection);
  throw usage_error("the controller has no cluster to serve",
                    "it is not in a pod, and there is no --context",
                    "`slipway cluster create` installs it in a cluster");
}

app::Target target_for(const Options& options) {
  return {.context = options.context.empty() ? app::own_pod_context : options.context};
}

// A pod's container starts again only after it has ended, but one host may run two at once.
std::string own_identity() {
  if (std::string pod = environment("SLIPWAY_POD"); !pod.empty()) return pod;
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{}-{}", host.data(), ::getpid());
}

// Its threads run until the process ends, since waiting for their requests would only delay that.
// Every write is conditional, so it may end at any point.
class Controller {
 public:
  explicit Controller(const Options& options)
      : http_(options.is_verbose),
        kube_(http_, connection_for(options)),
        tenure_(kube_, own_identity()),
        world_(agenda_),
        books_(kube_),
        duties_(all_duties({http_, tenure_, metrics_, target_for(options)})),
        turns_(kube_, world_, tenure_, books_, duties_) {
    metrics_.add_source([this](health::Samples& samples) {
      samples[health::Metric::controller_active][{}] = tenure_.is_held() ? 1 : 0;
    });
    if (!options.metrics_address.empty()) metrics_.listen(options.metrics_address);
  }

  [[noreturn]] void serve() {
    std::thread([this] {
      tenure_.acquire();
      console::note("This controller has the Lease.");
      std::thread([this] { work(); }).detach();
      const std::string loss = tenure_.keep();
      // What it holds in memory may be out of date, so it starts afresh.
      if (is_stopping_) return;
      console::warn(loss);
      ::_exit(static_cast<int>(ExitCode::failure));
    }).detach();
    while (::sem_wait(&told_to_stop) != 0) continue;
    is_stopping_ = true;
    tenure_.release();
    ::_exit(static_cast<int>(ExitCode::success));
  }

 private:
  // A kind that is not served yet reads as an empty list, and is asked for again.
  template <class T>
  void follow(std::latch& listed, const k8s::Kind& kind, const std::string& label_selector = "",
              const std::function<bool(JsonView)>& is_needless = {}) {
    std::thread([this, &listed, kind, label_selector, is_needless] {
      bool is_listed = false;
      const auto changed = [&](kube::Changes<T> changes, bool are_whole) {
        const bool is_large = changes.size() > 100;
        world_.take(std::move(changes), are_whole);
        if (is_large) ::malloc_trim(0);
        if (!std::exchange(is_listed, true)) listed.count_down();
        return false;
      };
      for (;; std::this_thread::sleep_for(pause_after_refusal)) {
        try {
          kube::watch_changes<T>(kube_, {kind}, label_selector, std::chrono::years(10), changed, {},
                                 is_needless);
        } catch (const std::exception& exception) {
          complain(kind.name, exception);
        }
      }
    }).detach();
  }

  [[noreturn]] void work() {
    // Until every list has come, a run could seem to have gone.
    std::latch others(4);
    follow<WatchedJobSet>(others, k8s::kinds::job_set);
    follow<WatchedWorkload>(others, k8s::kinds::kueue_workload);
    follow<WatchedNode>(others, k8s::kinds::node);
    follow<WatchedLedger>(others, k8s::kinds::ledger);
    others.wait();
    std::latch pods(1);
    follow<WatchedPod>(pods, k8s::kinds::pod, k8s::label::job_set_uid,
                       [this](JsonView pod) { return world_.is_needless(pod); });
    pods.wait();
    console::note("It has read the cluster.");
    for (int i = 0; i < turns_at_once; ++i) std::thread([this] { take_turns(); }).detach();
    for (const auto& duty : duties_)
      std::thread([this, &duty] { duty->serve(kube_, world_); }).detach();
    for (;; std::this_thread::sleep_for(timer_interval)) {
      try_if_held([&] { books_.count_chips(world_, tenure_.last_outage(), now()); });
      for (const auto& duty : duties_) try_if_held([&] { duty->on_timer(kube_, world_, now()); });
      for (const auto& it : ledger::surplus(world_.closed_ledgers(), now()))
        try_if_held([&] { books_.retire(it); });
      try_if_held([&] { books_.total_old_sheets(world_, now()); });
    }
  }

  [[noreturn]] void take_turns() {
    for (;;) {
      const std::string id = agenda_.next();
      turns_.take(id);
      agenda_.finish(id);
    }
  }

  void try_if_held(const std::function<void()>& task) try {
    if (tenure_.is_held()) task();
  } catch (const std::exception& exception) {
    complain("timer", exception);
  }

  http::Client http_;
  kube::Client kube_;
  Tenure tenure_;
  Metrics metrics_;
  Agenda agenda_;
  World world_;
  Books books_;
  std::vector<std::unique_ptr<Duty>> duties_;
  Turns turns_;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace

void serve(const Options& options) {
  // Each arena would keep what a list once needed of it.
  ::mallopt(M_ARENA_MAX, 2);
  ::sem_init(&told_to_stop, 0, 0);
  for (const int signal : {SIGTERM, SIGINT})
    std::signal(signal, [](int) { ::sem_post(&told_to_stop); });
  Controller(options).serve();
}

}  // namespace slipway::controller
