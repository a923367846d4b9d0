#pragma once

#include <future>
#include <mutex>
#include "io/kube/client.hpp"
#include "model/k8s/audit.hpp"
#include "model/plan/step.hpp"

// Writing to the audit trail, for commands and for the controller.
namespace slipway::app {

enum class Recorded { now, before, nowhere };

// `before` means that a record of that name is there, and `nowhere` that the cluster keeps no trail
// or has no such namespace. Any other refusal is thrown.
Recorded add_to_trail(kube::Client& kube, const k8s::AuditRecord& record);

// For what has been done already, and what the controller would enter too. It only warns.
void add_to_trail_if_possible(kube::Client& kube, const k8s::AuditRecord& record);

// Enters in the user's name what a plan does to queues. It only warns.
class QueueTrail {
 public:
  explicit QueueTrail(const plan::Plan& plan) : plan_(plan) {}

  // Call it as each step that changes a queue starts. It reads beside them what the entries need.
  void prepare(kube::Client& kube);
  // `steps` are those that have succeeded.
  void enter(const plan::Plan& steps);

 private:
  const plan::Plan& plan_;
  std::once_flag prepared_;
  kube::Client* kube_ = nullptr;
  std::future<std::string> user_;
  // Only if the plan deletes a queue.
  std::future<std::vector<k8s::AuditRecord>> before_;
};

std::vector<k8s::AuditRecord> last_records_of_queues(kube::Client& kube);

}  // namespace slipway::app
