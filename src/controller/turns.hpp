#pragma once

#include "controller/books/books.hpp"
#include "controller/leaders.hpp"
#include "controller/tenure.hpp"
#include "controller/world.hpp"

namespace slipway::controller {

// Takes runs' turns: reads the logs that explain a failure, writes the ledger, tells the leader and
// the JobSet, calls the duties, and files the run's use. Safe from any thread, if no two have the
// same run.
class Turns {
 public:
  Turns(kube::Client& kube, World& world, const Tenure& tenure, Books& books,
        const std::vector<std::unique_ptr<Duty>>& duties)
      : kube_(kube),
        world_(world),
        tenure_(tenure),
        books_(books),
        duties_(duties),
        leaders_([&world](const std::string& id, bool is_waiting) {
          world.wake(id, is_waiting ? 0ms : 50ms);
        }) {}

  // A turn that fails is logged, and taken again later.
  void take(const std::string& id);

 private:
  // What one turn of a run leaves for the next.
  struct Memory {
    ledger::Logs logs;
    // The pods whose logs were read while they still ran.
    std::set<std::string> unfinished;
    int failures = 0;
  };

  void try_turn(const std::string& id, Memory& memory);
  void take_lone_turn(ledger::Sighting& seen);
  // False if the ledger has lines still, in which case the run gets another turn.
  bool file(k8s::Ledger& ledger);
  void close(k8s::Ledger& ledger);
  // Nothing if it has been deleted.
  std::optional<k8s::Ledger> read_again(const k8s::Ledger& known);
  void read_logs(ledger::Sighting& seen, Memory& memory);
  // Throws if the ledger is no longer as it was read.
  void store(k8s::Ledger& ledger);
  void pay_for_restart(ledger::Sighting& seen, const k8s::Ledger& ledger);
  void follow_leader(const ledger::Sighting& seen, const k8s::Ledger& ledger);
  void annotate(ledger::Sighting& seen, const k8s::Ledger& ledger);
  void drop(const std::string& id);

  kube::Client& kube_;
  World& world_;
  const Tenure& tenure_;
  Books& books_;
  const std::vector<std::unique_ptr<Duty>>& duties_;
  Leaders leaders_;
  std::mutex mutex_;
  std::map<std::string, Memory> memories_;
};

}  // namespace slipway::controller
