#include "decide/submission/delivery.hpp"

#include <set>

#include "base/encoding.hpp"
#include "base/lists.hpp"
#include "decide/workload/supervision.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::submission {

Json supervisor_map(const k8s::Ref& ref, std::string_view program) {
  // A kubelet does not watch an immutable one, which matters on thousands of nodes.
  Json map = k8s::make(ref, {{"immutable", true}});
  map["metadata"]["labels"][k8s::label::supervisor] = workload::architecture_in(ref.name);
  map["binaryData"][workload::supervisor_key] = base64(program);
  return map;
}

std::vector<k8s::Object> unused_supervisors(const std::vector<k8s::Object>& maps,
                                            const std::vector<k8s::Object>& job_sets,
                                            const std::vector<std::string>& kept, Time time) {
  std::set<std::string> used(kept.begin(), kept.end());
  for (const k8s::Object& it : job_sets) used.insert(it.annotation(k8s::annotation::supervisor));
  return those_of(maps, [&](const k8s::Object& map) {
    return map.labels.contains(k8s::label::supervisor) && !used.contains(map.name) &&
           parse_time(map.creation_time).value_or(time) < time - 1h;
  });
}

}  // namespace slipway::submission
