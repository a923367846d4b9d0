#pragma once

#include <mutex>

#include "decide/ledger/sighting.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/controller.hpp"

namespace slipway::controller {

// This controller's hold on the Lease, which keeps two from acting at once. Safe from any thread.
class Tenure {
 public:
  // A controller takes over at once from one of the same `identity`, which must therefore have
  // ended.
  Tenure(kube::Client& kube, std::string identity) : kube_(kube), identity_(std::move(identity)) {}

  // Waits until it has the Lease.
  void acquire();
  // Renews it until it is lost, and then says how.
  std::string keep();
  // Lets the next controller begin without waiting.
  void release();

  // It was renewed so lately that no other controller can have taken it.
  bool is_held() const;
  ledger::Outage last_outage() const;

 private:
  // Throws unless the Lease is still as it was read.
  void claim(const k8s::Lease& lease);

  kube::Client& kube_;
  std::string identity_;
  mutable std::mutex mutex_;
  // As this controller last wrote it, and since it began to.
  k8s::Lease own_;
  std::optional<Stopwatch> renewed_;
  bool is_released_ = false;
  ledger::Outage last_outage_;
};

}  // namespace slipway::controller
