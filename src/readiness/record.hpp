#pragma once

#include "objects/object.hpp"
#include "readiness/classes.hpp"
#include "readiness/finding.hpp"

// What a validation leaves in the cluster, and what follows from it later.
namespace slipway::readiness {

inline const std::string record_label = "slipway/validation";
// The latest verdict of each class, in one object that a team's role can name.
inline const objects::Ref standings_map{objects::config_map, "default", "slipway-readiness"};

struct Validation {
  std::string id;
  std::string time;
  std::string user;
  std::string level;
  std::string queue;
  std::string account;
  std::set<std::string> images;
  // Of the hosts that were probed.
  Fingerprint fingerprint;
  Findings findings;
  int rounds = 0;
};

// A host that failed a check in the earlier validation still fails it, until it has passed it.
void carry_over(Findings& findings, const Class& capacity, const Json& earlier);

// The document that is stored, printed and exported.
Json record_of(const Class& capacity, const Validation& validation);
Json record_object(const Json& record);
// From a List of those ConfigMaps; oldest first.
std::vector<Json> records_in(const Json& list);

// The part of the standings that this record replaces. Null for one in which nothing ran.
Json standings_data(const Json& record, const Findings& findings);
// The latest verdict on that class in that queue, from `standings_map`; null if there is none.
Json latest_of(const Json& standings, const std::string& name, const std::string& queue);

// For each class and each queue that it was validated for: "class", "queue", "reason", and a
// "state" that is "pass", "simulated", "fail", "stale" or "unvalidated".
Json standing_of(const Class& capacity, const std::string& queue, const Json& standings,
                 const std::string& gke_version);
Json standings_of(const std::vector<Class>& classes, const Json& standings,
                  const std::string& gke_version);
bool is_open(const Json& standing);

}  // namespace slipway::readiness
