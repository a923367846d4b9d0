#include "app/submit/supervisor.hpp"

#include "base/console.hpp"
#include "base/text.hpp"
#include "decide/submission/delivery.hpp"
#include "decide/workload/plans.hpp"
#include "decide/workload/supervision.hpp"
#include "embedded/supervisor.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/supervision.hpp"

namespace slipway::app {
namespace {

struct MetadataList : View {
  std::vector<k8s::Object> items = at("items");
};

Json read_only_metadata(kube::Client& kube, const k8s::Ref& ref, const StringMap& query = {}) {
  const std::string form = ref.name.empty() ? "PartialObjectMetadataList" : "PartialObjectMetadata";
  const http::Request request{
      .url = query.empty() ? ref.path() : http::with_query(ref.path(), query),
      .headers = {{"Accept", "application/json;as=" + form + ";v=v1;g=meta.k8s.io"}}};
  return http::object_in(kube.send(request, "read " + ref.label()).body, "the cluster's reply");
}

void warn_unsupervised(const std::string& cause) {
  console::warn("the command will run without the supervisor: " + cause);
}

}  // namespace

std::string carried_supervisor(const std::string& architecture) {
  return workload::supervisor_map_name(architecture, embedded::supervisor(architecture).sha256);
}

bool lacks_supervisor(kube::Client& kube, const std::string& name_space,
                      const std::string& name) try {
  read_only_metadata(kube, {k8s::kinds::config_map, name_space, name});
  return false;
} catch (const Error& error) {
  return http::status_of(error) != 403;
}

void deliver(kube::Client& kube, const plan::DeliverSupervisor& step) {
  const auto program = embedded::supervisor(workload::architecture_in(step.ref.name));
  const Json map = submission::supervisor_map(step.ref, program.bytes);
  for (int attempt = 1;; ++attempt) {
    try {
      kube.create(map);
      return;
    } catch (const Error& error) {
      // Another user was quicker, or an earlier attempt took effect though its reply was lost.
      if (http::status_of(error) == 409) return;
      if (attempt == 3 || !http::is_transient(error)) return warn_unsupervised(error.cause());
    }
  }
}

void deliver_before_approval(kube::Client& kube, const workload::Run& run, plan::Plan& steps) {
  const std::string& name = value_of(run.annotations, k8s::annotation::supervisor);
  if (name.empty() || run.state.status != workload::Status::awaiting_approval) return;
  // The submitter wrote the name, so it goes into no request unless it is plainly one.
  if (!is_lower_word(name, "-", 253) || !lacks_supervisor(kube, run.name_space, name)) return;
  if (name != carried_supervisor(workload::architecture_in(name)))
    return warn_unsupervised(
        "another version of slipway submitted it, and its approver needs that");
  const plan::Step delivery = workload::delivery_of({k8s::kinds::config_map, run.name_space, name});
  for (plan::Step& step : steps) step.after.push_back(delivery.id);
  steps.insert(steps.begin(), delivery);
}

void prune_supervisors(kube::Client& kube, const std::string& name_space) try {
  const auto list = [&](const k8s::Kind& kind, const StringMap& query) {
    return decode<MetadataList>(read_only_metadata(kube, {kind, name_space}, query)).items;
  };
  const std::vector kept = {carried_supervisor("amd64"), carried_supervisor("arm64")};
  const auto maps = list(k8s::kinds::config_map, {{"labelSelector", k8s::label::supervisor}});
  if (submission::unused_supervisors(maps, {}, kept, now()).empty()) return;
  const auto job_sets = list(k8s::kinds::job_set, {});
  for (const k8s::Object& map : submission::unused_supervisors(maps, job_sets, kept, now()))
    kube.remove({k8s::kinds::config_map, name_space, map.name}, map.uid, false);
} catch (const Error& error) {
  if (http::status_of(error) != 403) console::warn("old supervisors are kept: " + error.cause());
}

}  // namespace slipway::app
