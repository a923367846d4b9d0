#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace slipway::readiness {

// In rising weight: a check, and a class, has the verdict of its weightiest finding.
enum class Verdict { skipped, pass, simulated, fail };

inline std::string to_string(Verdict verdict) {
  return std::array{"skipped", "pass", "simulated", "fail"}.at(static_cast<std::size_t>(verdict));
}

// Whether a failure convicts the host that met it.
enum class Blame {
  never,
  // What all hosts meet is the fault of the cluster's settings.
  if_others_pass,
  always,
};

// What one check found on one host, or with no host on the whole class.
struct Finding {
  std::string check;
  std::string host;
  Verdict verdict = Verdict::skipped;
  std::string detail;
  // For a failure, what to look at.
  std::string next;
  Blame blame = Blame::never;
  std::optional<double> measurement;
  std::string measured_in;
};

using Findings = std::vector<Finding>;

}  // namespace slipway::readiness
