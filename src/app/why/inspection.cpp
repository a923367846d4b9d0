#include "app/why/inspection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/cluster/clusters.hpp"
#include "app/cluster/description.hpp"
#include "app/health/usage.hpp"
#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "app/submit/services.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "decide/cluster/pool.hpp"
#include "io/auth/gcloud_settings.hpp"
#include "io/http/url.hpp"
#include "io/kube/client.hpp"
#include "model/k8s/cluster_queue.hpp"
#include "model/k8s/conventions.hpp"
#include "model/k8s/event.hpp"
#include "model/k8s/scrubbing.hpp"
#include "model/k8s/xpk_maps.hpp"

namespace slipway::app {
namespace {

using k8s::Ref;

// What a section holds, where `findings` looks for problems in it.
enum class SectionKind { other, cluster_queues, controller, job_set, needless };

struct InspectedSection : ReportSection {
  SectionKind kind = SectionKind::other;
};

ReportSection local_setup(const Target& target, const std::string& version) {
  ReportSection section;
  section.title = "Local Setup";
  section.content = {{"slipway", version},
                     {"project", text_or_null(target.project)},
                     {"zone", text_or_null(target.zone)},
                     {"cluster", text_or_null(target.cluster)},
                     {"context", text_or_null(target.context)}};
  for (const char* key : {"core/project", "compute/zone", "compute/region"})
    section.content["gcloud"][key] = text_or_null(auth::gcloud_setting(key));
  return section;
}

std::string pools_table(const gke::Cluster& gke) {
  console::Table rows = {{"NAME", "STATUS", "MACHINE_TYPE", "TOPOLOGY", "ZONES", "NODE_VERSION"}};
  for (const cluster::Pool& pool : cluster::pools_of(gke)) {
    rows.push_back({pool.name, pool.status, pool.machine_type, console::or_dash(pool.tpu_topology),
                    joined(pool.zones, ","), pool.version});
  }
  return console::format_table(rows);
}

std::string nodes_tables(const std::vector<k8s::Node>& nodes) {
  console::Table each = {{"NODE_NAME", "READY_STATUS", "NODEPOOL"}};
  std::map<std::string, std::pair<int, int>> counts;
  for (const k8s::Node& node : nodes) {
    each.push_back({node.name, node.is_ready() ? "True" : "False", node.pool()});
    ++counts[node.pool()].first;
    counts[node.pool()].second += node.is_ready() ? 1 : 0;
  }
  console::Table totals = {{"NODEPOOL", "NODES", "HEALTHY_NODES"}};
  for (const auto& [pool, count] : counts)
    totals.push_back({pool, std::to_string(count.first), std::to_string(count.second)});
  return console::format_table(each) + "\n" + console::format_table(totals);
}

std::string links(const Target& target, const gke::Cluster& gke, const Ref& job_set) {
  const std::string place = gke.location + "/" + target.cluster;
  console::Table rows;
  const auto add = [&](const char* title, const std::string& page) {
    rows.push_back({title, fmt::format("https://console.cloud.google.com/{}?project={}", page,
                                       target.project)});
  };
  add("The cluster", "kubernetes/clusters/details/" + place + "/details");
  add("All workloads", "kubernetes/workload/overview");
  add("IAM permissions", "iam-admin/iam");
  add("Quotas", "iam-admin/quotas");
  if (!job_set.name.empty()) {
    add("The workload", fmt::format("kubernetes/service/{}/{}/{}/details", place,
                                    job_set.name_space, job_set.name));
  }
  return console::format_table(rows);
}

Ref manager_of(const std::string& name) {
  return {k8s::kinds::deployment, name + "-system", name + "-controller-manager"};
}

class Inspection {
 public:
  Inspection(Session& session, const InspectorOptions& options)
      : session_(session),
        window_(options.window),
        gke_(sized_cluster(session)),
        job_set_{k8s::kinds::job_set, session.name_space(), options.workload} {}

  InspectorReport run() {
    const SharedReads sharing;
    if (!job_set_.name.empty()) locate_workload();
    if (gke_.exists) {
      add("GKE: Cluster Details", [&] { return cluster::summary_of(gke_); });
      add("GKE: Node pool Details", [&] { return pools_table(gke_); });
    }
    add_config_map("Metadata", k8s::metadata_map_of);
    add_config_map("Resources", k8s::resources_map_of);
    add("Nodes, and their health in each pool",
        [&] { return nodes_tables(kube().list<k8s::Node>({k8s::kinds::node})); });
    add("Chips", [&] {
      description_ = cluster::description_of(gke_, read_snapshot(kube()));
      return chips_text(*description_) +
             (description_->simulated ? "These chips are simulated." : "");
    });
    add("Chip-hours", [&] {
      kube();
      return summary_text(read_chip_hours(session_, window_));
    });
    const auto queues = [this] { return all({k8s::kinds::cluster_queue}); };
    add("Kueue: ClusterQueue Details", queues, SectionKind::cluster_queues);
    for (const Ref& ref :
         {Ref{k8s::kinds::local_queue, job_set_.name_space}, Ref{k8s::kinds::resource_flavor}})
      add("Kueue: " + ref.kind.name + " Details", [this, ref] { return all(ref); });
    add_controller("Kueue", "kueue");
    add_controller("JobSet", "jobset");
    add_slicing();
    add_workloads();
    if (gke_.exists)
      add("Cloud Console Links", [&] { return links(session_.target(), gke_, job_set_); });
    k8s::Secrets secrets;
    tasks_.emplace_back([&] { secrets = known_secrets(); });
    run_together(tasks_, tasks_.size());
    // The workload's own section says so if it is missing, and a service has no JobSet.
    std::erase_if(sections_, [](const InspectedSection& it) {
      return it.kind == SectionKind::needless ||
             (it.kind == SectionKind::job_set &&
              value_of(it.error, "code") == to_string(ErrorCode::not_found));
    });
    return {k8s::without_secrets(findings(), secrets).get<health::Findings>(),
            decode<std::vector<ReportSection>>(k8s::without_secrets(sections_, secrets))};
  }

 private:
  kube::Client& kube() {
    if (gke_.exists) session_.connect_to(gke_);
    return session_.kube();
  }

  // If that fails, the sections that cannot be read say why.
  void locate_workload() try {
    kube::Client& client = kube();
    // What takes two round trips starts meanwhile.
    read_ahead([&session = session_, window = window_] { read_chip_hours(session, window); });
    expect_service(client, job_set_.name_space, "");
    for (const std::string name : {"kueue", "jobset"}) {
      client.read_ahead(manager_of(name));
      client.read_ahead({k8s::kinds::pod, manager_of(name).name_space});
    }
    const auto look = [&](const std::string& it) {
      return find_run_without_kueue(client, it, job_set_.name).has_value();
    };
    job_set_.name_space = locate_run(session_, job_set_.name, workload::Purpose::read, look);
  } catch (const Error&) {
    return;
  }

  void add(const std::string& title, std::function<Json()> read, SectionKind kind = {}) {
    const std::size_t index = sections_.size();
    sections_.push_back({{.title = title}, kind});
    tasks_.emplace_back([this, index, read = std::move(read)] {
      try {
        sections_.at(index).content = k8s::redacted(read());
      } catch (const std::exception& exception) {
        sections_.at(index).error =
            console::error_json(as_error(exception)).at("error").get<StringMap>();
      }
    });
  }

  Json one(const Ref& ref) {
    Json object = kube().get_if_present(ref);
    if (!object.is_null()) return object;
    throw Error(ErrorCode::not_found, "cannot read " + ref.label(),
                "namespace " + ref.name_space + " has none",
                "check the name; `slipway cluster adapt` installs what a cluster lacks");
  }

  template <class T = Json>
  std::vector<T> all(const Ref& ref, const StringMap& selectors = {}) {
    if (auto items = kube().list_if_served<T>(ref, selectors)) return std::move(*items);
    throw Error(ErrorCode::failed_precondition, "cannot list each " + ref.kind.name,
                "the cluster does not serve that kind",
                "`slipway cluster adapt` installs what a cluster lacks");
  }

  void add_config_map(const std::string& word, k8s::Ref (*map_of)(const std::string&)) {
    add("Cluster " + word + " ConfigMap Details", [this, map_of] {
      const std::string name = gke_.exists ? session_.target().cluster : name_in_context(session_);
      return one(map_of(name));
    });
  }

  // Findings that block every workload come first.
  health::Findings findings() const {
    health::Findings found;
    for (const InspectedSection& it : sections_) {
      if (!it.error.empty()) continue;
      if (it.kind == SectionKind::cluster_queues)
        health::add_queue_findings(found, decode<std::vector<k8s::Object>>(it.content));
      if (it.kind == SectionKind::controller)
        health::add_controller_findings(found, decode<k8s::Deployment>(it.content));
    }
    const auto known = description_ ? *description_ : cluster::description_of(gke_, {});
    append_all(found, health::findings_in(known));
    health::add_workload_findings(found, runs_, job_set_.name, known.chips ? known.chips->idle : 0);
    for (const ReportSection& it : sections_) {
      if (!it.error.empty())
        found.push_back({"SectionUnread", it.title, it.failure(), value_of(it.error, "next")});
    }
    return found;
  }

  void add_controller(const std::string& title, const std::string& name) {
    const Ref ref = manager_of(name);
    const auto read = [this, ref] { return one(ref); };
    add(title + ": Deployment Details", read, SectionKind::controller);
    add(title + " Manager Logs", [this, read, ref] {
      kube().read_ahead({k8s::kinds::pod, ref.name_space});
      return logs_of(decode<k8s::Deployment>(read()));
    });
  }

  std::string logs_of(const k8s::Deployment& deployment) {
    const Ref pods{k8s::kinds::pod, deployment.name_space};
    std::string text;
    for (const k8s::Pod& pod : all<k8s::Pod>(pods)) {
      if (!pod.is_running() || !std::ranges::includes(pod.labels, deployment.selector.match_labels))
        continue;
      const std::string url = http::with_query(pods.path() + "/" + pod.name + "/log",
                                               {{"container", "manager"}, {"tailLines", "100"}});
      const http::Response log = kube().send({.url = url}, "show the log of " + pod.name);
      text += fmt::format("[{}]\n{}", pod.name, log.body);
    }
    if (!text.empty()) return text;
    throw Error(ErrorCode::failed_precondition, "cannot read the log of " + deployment.name,
                "none of its pods runs", "see the conditions in its Deployment's section");
  }

  // Whether there are sections for the slice controller depends on the Topologies.
  void add_slicing() {
    const Ref topologies{{k8s::kinds::cluster_queue.api_version, "Topology"}};
    add("Kueue: Topology Details", [this, topologies] { return all(topologies); });
    const auto is_sliced = [this, topologies] {
      try {
        return std::ranges::any_of(kube().list<k8s::Object>(topologies), [](const auto& it) {
          return it.name == "super-slice-topology" || it.name == k8s::divided_cube_topology;
        });
      } catch (const Error&) {
        return false;  // The section above reports it.
      }
    };
    const std::size_t first = tasks_.size();
    add_controller("Slice Controller", "slice-controller");
    for (std::size_t i = first; i < tasks_.size(); ++i) {
      tasks_[i] = [this, i, is_sliced, read = std::move(tasks_[i])] {
        if (is_sliced()) return read();
        sections_.at(i).kind = SectionKind::needless;
      };
    }
  }

  void add_workloads() {
    for (const std::string filter : {"EVERYTHING", "QUEUED", "RUNNING"}) {
      add("Workloads: " + filter, [this, filter] {
        auto runs = list_runs(kube(), job_set_.name_space);
        if (filter == "EVERYTHING") runs_ = runs;
        std::erase_if(runs, [&](const auto& run) { return !passes(run.state.status, filter); });
        return to_table(runs);
      });
    }
    if (job_set_.name.empty()) return;
    add("Workload " + job_set_.name, [&] {
      return workload::to_table({require_run(kube(), job_set_.name_space, job_set_.name)});
    });
    const auto add_part = [&](const std::string& title, std::function<Json()> read) {
      add(title + job_set_.name, std::move(read), SectionKind::job_set);
    };
    add_part("JobSet config for ", [&] { return one(job_set_); });
    add_part("Kueue Workload config for ", [&] {
      const std::string owner =
          k8s::label::owner_uid + "=" + decode<k8s::Object>(one(job_set_)).uid;
      return all({k8s::kinds::kueue_workload, job_set_.name_space}, {{"labelSelector", owner}});
    });
    add_part("Events of ", [&] { return events_of(decode<k8s::Object>(one(job_set_))); });
  }

  std::string events_of(const k8s::Object& object) {
    console::Table rows = {{"TIME", "TYPE", "REASON", "MESSAGE"}};
    const StringMap selector = {{"fieldSelector", "involvedObject.uid=" + object.uid}};
    for (const auto& event : all<k8s::Event>({k8s::kinds::event, job_set_.name_space}, selector))
      rows.push_back({event.creation_time, event.type, event.reason, event.message});
    return console::format_table(rows);
  }

  // A controller's log or a status may quote a workload's variable.
  k8s::Secrets known_secrets() {
    k8s::Secrets secrets;
    for (const k8s::Kind& kind : {k8s::kinds::job_set, k8s::kinds::deployment}) {
      try {
        kube().read_ahead({k8s::kinds::deployment, job_set_.name_space});
        secrets.merge(k8s::secrets_in(kube().list<Json>({kind, job_set_.name_space})));
      } catch (const Error&) {
        continue;  // The lists of workloads report it.
      }
    }
    return secrets;
  }

  Session& session_;
  const health::Window window_;
  const gke::Cluster gke_;
  Ref job_set_;
  std::vector<InspectedSection> sections_;
  std::vector<Task> tasks_;
  // Each is set by the task of one section.
  std::optional<cluster::Description> description_;
  std::vector<workload::Run> runs_;
};

}  // namespace

void to_json(Json& json, const ReportSection& section) {
  json = {{"title", section.title}};
  if (section.error.empty()) {
    json["content"] = section.content;
  } else {
    json["error"] = section.error;
  }
}

InspectorReport inspect(Session& session, const InspectorOptions& options) {
  InspectorReport report = Inspection(session, options).run();
  report.sections.insert(report.sections.begin(), local_setup(session.target(), options.version));
  return report;
}

}  // namespace slipway::app
