#include "live/readiness.hpp"

#include "readiness/gate.hpp"
#include "readiness/record.hpp"
#include "support/parallel.hpp"

namespace slipway::live {

Readiness read_readiness(kube::Client& kube, const Json& gke, bool with_occupants) {
  Readiness found{.gke_version = text_field(gke, {"currentMasterVersion"})};
  Json nodes;
  Json pods;
  run_together({[&] { nodes = kube.list({objects::node}, {}, readiness::node_fields()); },
                [&] { found.standings = kube.get_if_present(readiness::standings_map); },
                [&] {
                  if (with_occupants) pods = kube.list({objects::pod}, {}, readiness::pod_fields());
                }});
  found.classes = readiness::classes_of(nodes, pods);
  return found;
}

Json read_standings(kube::Client& kube, const Json& gke) {
  const Readiness found = read_readiness(kube, gke);
  return standings_of(found.classes, found.standings, found.gke_version);
}

std::vector<Json> read_validations(kube::Client& kube) {
  return readiness::records_in(kube.list({objects::config_map, readiness::standings_map.name_space},
                                         {{"labelSelector", readiness::record_label}}));
}

void store_validation(kube::Client& kube, const Json& record, const readiness::Findings& findings) {
  kube.create(readiness::record_object(record));
  const Json data = readiness::standings_data(record, findings);
  if (data.is_null()) return;
  try {
    kube.create(objects::make(readiness::standings_map, {{"data", data}}));
  } catch (const http::StatusError& error) {
    if (error.status() != 409) throw;
    kube.patch(readiness::standings_map, {{"data", data}});
  }
}

void check_readiness(kube::Client& kube, const Offer& offer, const Json& job_set) {
  if (!offer.queue || !offer.queue->requires_validation) return;
  const Readiness found = read_readiness(kube, offer.gke);
  check_gate(job_set, offer.queue->name, found.classes, found.standings, found.gke_version);
}

}  // namespace slipway::live
