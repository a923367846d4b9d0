#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "decide/why/evidence.hpp"

// What is left of one attempt of a run. A restart deletes its Jobs and pods, but not their events.
namespace slipway::why {

// A node's trouble explains a failure only if it came this soon before.
inline constexpr Duration longest_node_effect = 10min;

struct Binding {
  std::string node;
  std::string time;
};

struct Attempt {
  bool was_restarted = false;
  // Empty if the event of the restart has expired.
  std::string end;
  // The Job that failed first, and the message that says why.
  std::string job;
  std::string job_message;
  // Its pods that still exist.
  std::vector<const k8s::Pod*> pods;
  // Where and when each of its pods was placed, by the pod's name. Deleted pods are here too.
  std::map<std::string, Binding> bindings;
};

// The attempt that ended the run, or is failing now, or else the one before the last restart.
std::optional<Attempt> last_attempt(const Evidence& evidence);

// All the pods in the evidence, as an attempt that is ending now.
Attempt attempt_in_pods(const Evidence& evidence);

// The first such event of the pod's node shortly before `until`; null if there is none.
const Event* node_event(const Evidence& evidence, const Binding& binding, std::string_view reason,
                        const std::string& until);

std::string shifted(const std::string& time, Duration by);

}  // namespace slipway::why
