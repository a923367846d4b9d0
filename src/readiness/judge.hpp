#pragma once

#include "readiness/probes.hpp"

// From what the probes measured to verdicts.
namespace slipway::readiness {

// How one probe's pod ended.
struct Ending {
  std::int64_t exit_code = 0;
  std::string message;
  std::string image;
};

struct Outcome {
  // By node.
  std::map<std::string, Ending> endings;
  // Why a host has no ending.
  std::string trouble;
  // It was still waiting for its quota or its hosts when the time was up.
  bool waited = false;
  // What to do about that trouble, and whether it is that a volume cannot be mounted.
  std::string cure;
  bool lacks_volume = false;
};

// Whom the probes ran as, for the advice.
struct Identity {
  std::string name_space;
  std::string account;
  // The queue gives that account roles, which only Workload Identity puts into effect.
  bool has_roles = false;
  bool is_on_host_network = false;
  // Of Workload Identity.
  std::string pool = "PROJECT.svc.id.goog";
  // The one that the account is set to act as; empty for none.
  std::string google_account;
  // The NetworkPolicies that limit the pods' egress; nothing if they could not be read.
  std::optional<std::vector<std::string>> policies;
};

// From the cluster as GKE reports it, the spec's ServiceAccount, and a List of NetworkPolicies.
Identity identity_of(const workload::Spec& spec, bool has_roles, const Json& gke,
                     const Json& account, const std::optional<Json>& policies);

class Judge {
 public:
  Judge(const Class& capacity, const Options& options, Identity identity, Findings& findings)
      : capacity_(capacity),
        options_(options),
        identity_(std::move(identity)),
        findings_(findings) {}

  // Each takes one unit's outcome, and says whether the unit is fit for the next stage.
  bool hosts(const Unit& unit, const Outcome& outcome, std::size_t storages);
  bool chips(const Unit& unit, const Outcome& outcome);
  void own_check(const std::string& name, const Unit& unit, const Outcome& outcome);

  // Compares each host's measurements with the marks and the median. Call it after `chips`.
  void speeds();
  bool has_failed(const Unit& unit) const;

  // Whether each pair's collective was right and fast enough; nothing if it did not run.
  std::vector<std::optional<bool>> pairs(const std::vector<std::vector<Unit>>& groups,
                                         const std::vector<Outcome>& outcomes);
  // `blame` is `never` for a unit that could not be tried beside a good one.
  void fabric(const Unit& unit, bool passed, Blame blame);

 private:
  Json report_of(const std::string& check, const Host& host, const Outcome& outcome);
  void devices(const Host& host, const Json& devices);
  void gpus(const Host& host, const Json& gpus);
  void versions(const Host& host, const Json& report);
  void surroundings(const Host& host, const Json& report, std::size_t storages);
  std::string storage_advice() const;
  void compare(const std::string& check, const std::map<std::string, double>& values,
               const std::string& measured_in, std::optional<double> least, bool has_median,
               Blame blame);

  void fail(const std::string& check, const Host& host, std::string detail, std::string next,
            Blame blame);
  void pass(const std::string& check, const Host& host, std::string detail, bool needs_chip = true);
  void skip(const std::string& check, const Host& host, std::string detail);
  double least_ratio() const;

  const Class& capacity_;
  const Options& options_;
  Identity identity_;
  Findings& findings_;
  // By host.
  std::map<std::string, double> processor_speeds_;
  std::map<std::string, double> chip_speeds_;
  std::map<std::string, std::size_t> slowest_chips_;
  std::map<std::string, double> bandwidths_;
  // By unit: how its latest pair did.
  std::map<std::string, Finding> fabrics_;
  std::optional<double> fabric_median_;
};

}  // namespace slipway::readiness
