#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/files.hpp"
#include "base/lines.hpp"
#include "base/time.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::controller {

// Where a run's leader is, and what it is told.
struct Lead {
  std::string pod;
  std::string address;
  // A sweep's trial needs none.
  std::optional<k8s::Grant> grant;

  bool operator==(const Lead&) const = default;
};

// Listens to the leaders of all supervised runs, on one thread. A leader runs beside its user's
// code, so it may send anything: what it says counts only for the run that was asked, and it can
// take only so much time and memory. Safe from any thread.
class Leaders {
 public:
  // `on_report` gets the run's id and whether its workers wait for an answer, under this object's
  // lock.
  explicit Leaders(std::function<void(const std::string&, bool)> on_report,
                   int port = k8s::supervisor_port);

  // With no `lead`, it hangs up but keeps the last report. The ledger has no more use for the
  // attempts before `first_wanted`.
  void follow(const std::string& id, const std::optional<Lead>& lead, std::int64_t first_wanted);
  // Each pod of a sweep leads itself. Those that are no longer named are forgotten.
  void follow_trials(const std::string& id, const std::vector<Lead>& leads);
  void forget(const std::string& id);
  // The last report of each of the run's leaders, by its pod.
  std::map<std::string, k8s::SupervisorReport> reports(const std::string& id) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Link {
    std::optional<Lead> lead;
    std::map<std::string, k8s::SupervisorReport> report;
    std::size_t last_hash = 0;
    // The rest are only for the thread, which alone may close a socket that it polls.
    std::optional<Lead> connected;
    Descriptor socket;
    bool has_asked = false;
    LineBuffer lines;
    // Until then it is neither called nor read.
    Clock::time_point rests_until;
    Duration pause{};
  };

  void serve(const std::stop_token& stop);
  void call(Link& link) const;
  // These two return false if the connection is of no more use.
  static bool ask(const std::string& id, Link& link);
  bool listen(const std::string& id, Link& link);
  static void hang_up(Link& link);
  void rouse() const;

  std::function<void(const std::string&, bool)> on_report_;
  int port_;
  mutable std::mutex mutex_;
  // By the run's id, which for a trial is followed by a slash and its pod's name.
  std::map<std::string, Link> links_;
  Descriptor bell_;
  std::jthread thread_;
};

}  // namespace slipway::controller
