#include "live/submission.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/records.hpp"
#include "live/runs.hpp"
#include "objects/conventions.hpp"
#include "support/console.hpp"
#include "support/parallel.hpp"

namespace slipway::live {
namespace {

// A user who may submit need not be allowed to read all that slipway would like to check.
class Reads {
 public:
  void add(Json& result, std::function<Json()> read) {
    tasks_.emplace_back([this, &result, read = std::move(read)] {
      try {
        result = read();
      } catch (const http::StatusError& error) {
        if (error.status() != 403) throw;
        some_forbidden_ = true;
      }
    });
  }
  void add(Task task) { tasks_.push_back(std::move(task)); }
  void run() { run_together(tasks_); }
  bool some_forbidden() const { return some_forbidden_; }

 private:
  std::vector<Task> tasks_;
  std::atomic<bool> some_forbidden_ = false;
};

Json read_resources(Session& session) {
  if (!session.target().cluster.empty()) {
    const auto ref = cluster::resources_map_of(session.target().cluster);
    return field(session.kube().get_if_present(ref), {"data"});
  }
  const Json maps = session.kube().list({objects::config_map, objects::default_namespace});
  for (const Json& map : field(maps, {"items"})) {
    if (objects::name_of(map).ends_with(objects::resources_map_suffix)) return field(map, {"data"});
  }
  return nullptr;
}

}  // namespace

Destination observe_destination(Session& session, const workload::Spec& spec) {
  kube::Client& kube = session.kube();
  Destination destination;
  Json local_queue;
  Json cluster_queues;
  Json review;
  Reads reads;
  reads.add([&] { destination.namesake = find_run(kube, spec.name_space, spec.name); });
  reads.add(destination.capacity.resources, [&] { return read_resources(session); });
  reads.add(destination.capacity.flavors, [&] { return kube.list({objects::resource_flavor}); });
  reads.add(cluster_queues, [&] { return kube.list({objects::cluster_queue}); });
  reads.add(local_queue, [&] {
    Json queue =
        kube.get_if_present({objects::local_queue, spec.name_space, objects::local_queue_name});
    if (!queue.is_null()) return queue;
    throw Error(
        "there is no queue to submit to",
        fmt::format("namespace {} has no LocalQueue {} of Kueue {} or later", spec.name_space,
                    objects::local_queue_name, pinned_kueue.oldest_supported),
        "check --namespace, or run `slipway cluster create` to set the cluster up");
  });
  reads.add(review, [&] { return kube.create(objects::make({objects::self_review}, nullptr)); });
  reads.run();

  if (reads.some_forbidden()) {
    console::warn("you may not read the cluster's quota, so the fit is not fully checked");
  }
  const Json& queues = field(cluster_queues, {"items"});
  const auto queue = std::ranges::find(queues, text_field(local_queue, {"spec", "clusterQueue"}),
                                       objects::name_of);
  if (queue != queues.end()) destination.capacity.cluster_queue = *queue;
  destination.submitter = text_field(review, {"status", "userInfo", "username"});
  return destination;
}

void check_image_exists(Session& session, const image::Reference& image) {
  if (!image.is_on_google()) return;
  try {
    oci::Repository repository(session.registries(), image, oci::Repository::Use::pull);
    if (repository.has_manifest(image.version)) return;
  } catch (const Error& error) {
    // The nodes pull as their own account, which may see what the user cannot.
    return console::warn(fmt::format("cannot check that the image exists: {}", error.cause()));
  }
  throw Error("the image " + image.text() + " was not found", "its registry does not have it",
              "check --docker-image, or leave it out to ship --script-dir");
}

}  // namespace slipway::live
