#include "app/session/session.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "app/session/known_endpoint.hpp"
#include "app/session/sandbox_link.hpp"
#include "base/encoding.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "io/auth/search.hpp"
#include "io/gcp/api.hpp"
#include "io/kube/kubeconfig.hpp"
#include "io/kube/observations.hpp"
#include "io/oci/repository.hpp"
#include "model/gke/project.hpp"
#include "model/gke/resource_kinds.hpp"
#include "model/k8s/conventions.hpp"
#include "model/plan/paths.hpp"

namespace slipway::app {
namespace {

// The DNS endpoint comes first, as it needs no authorized network. Its certificate is a public one,
// except in the sandbox, which has only the cluster's own authority.
std::vector<kube::Endpoint> endpoints_of(const gke::Cluster& cluster, bool is_simulated) {
  const gke::Endpoints& offered = cluster.endpoints;
  std::vector<kube::Endpoint> endpoints;
  const auto add = [&](const std::string& host, bool has_own_authority) {
    kube::Endpoint& endpoint = endpoints.emplace_back("https://" + host);
    if (!has_own_authority) return;
    endpoint.route.authority =
        from_base64(offered.certificate_authority, "the cluster's certificate");
  };
  if (!offered.dns_name.empty() && offered.is_dns_open) add(offered.dns_name, is_simulated);
  // The sandbox has one address for both.
  const bool is_listed = !endpoints.empty() && offered.address == offered.dns_name && is_simulated;
  if (!offered.address.empty() && offered.is_address_open && !is_listed) add(offered.address, true);
  if (!endpoints.empty()) return endpoints;
  throw Error(ErrorCode::failed_precondition, "cannot reach cluster " + cluster.name,
              "it has no endpoint that is open, and its status is " + cluster.status,
              "if it is still being created, run `slipway cluster create` again to wait for it");
}

std::string place_of(const gke::Cluster& cluster) {
  return cluster.name + " in " + cluster.location;
}

}  // namespace

Session::Session(Target target, bool verbose)
    : target_(std::move(target)),
      http_(std::make_unique<http::Client>(verbose)),
      credentials_(std::make_unique<auth::Credentials>([this] { return find_login(); })),
      sandbox_(std::make_unique<SandboxLink>()) {}

Session::~Session() {
  if (location_.empty() || !kube_ || !kube_->has_answered()) return;
  try {
    note_reached(target_, {location_, kube_->endpoint()});
  } catch (const std::exception&) {
    return;  // It only saves time.
  }
}

void Session::record_reads() {
  const std::scoped_lock lock(kube_mutex_);
  observations_ = std::make_unique<kube::Observations>();
  if (kube_) kube_->record_in(observations());
}

const SandboxLink& Session::sandbox() {
  std::call_once(sandbox_reached_, [&] {
    if (target_.project == sandbox_project) *sandbox_ = reach_sandbox();
  });
  return *sandbox_;
}

auth::Login Session::find_login() {
  // It must not act as its node's account by accident.
  if (target_.context == own_pod_context) {
    throw Error(ErrorCode::failed_precondition, "cannot ask Google",
                "slipway's controller has no Google login");
  }
  if (sandbox().google.empty())
    return auth::find_login(*http_, gcp::service_root("iamcredentials"));
  auth::Login login = auth::fixed_token("the sandbox's user", sandbox().token);
  login.is_person = true;
  return login;
}

std::pair<std::string, Time> Session::access_token() {
  const auth::Token token = credentials_->token();
  return {token.value, token.expiry};
}

gcp::Api& Session::google() {
  std::call_once(google_made_, [&] {
    google_ = std::make_unique<gcp::Api>(*http_, *credentials_, sandbox().google, target_.project);
  });
  return *google_;
}

oci::Access Session::registries() { return {*http_, credentials_->source(), sandbox().registry}; }

std::string Session::manifest_url(const std::string& upstream, const std::string& mirror_path) {
  std::string mirror = environment("SLIPWAY_MANIFEST_MIRROR");
  if (mirror.empty()) mirror = sandbox().manifests;
  if (mirror.empty()) return upstream;
  return mirror + (mirror.ends_with('/') ? "" : "/") + mirror_path;
}

void Session::connect_to(const gke::Cluster& cluster) {
  const std::scoped_lock lock(kube_mutex_);
  if (kube_) return;
  auto endpoints = endpoints_of(cluster, target_.project == sandbox_project);
  remember_endpoint(target_, endpoints.front());
  if (cluster.name == target_.cluster) location_ = cluster.location;
  kube_ = std::make_unique<kube::Client>(
      *http_, kube::Connection{std::move(endpoints), credentials_->source()}, observations());
}

kube::Client& Session::kube() {
  const std::scoped_lock lock(kube_mutex_);
  if (!kube_ && target_.context.empty()) connect_to(way_to_cluster());
  if (!kube_) {
    const auto own = target_.context == own_pod_context ? kube::connection_in_pod() : std::nullopt;
    auto context = own ? kube::Context{*own} : kube::load_context(target_.context);
    context_namespace_ = context.name_space;
    kube_ = std::make_unique<kube::Client>(*http_, std::move(context.connection), observations());
  }
  return *kube_;
}

std::string Session::name_space() {
  if (!target_.name_space.empty()) return target_.name_space;
  if (!target_.context.empty()) kube();
  return context_namespace_.empty() ? k8s::default_namespace : context_namespace_;
}

std::string Session::project_number() { return number_of(target_.project); }

std::string Session::number_of(const std::string& project) {
  if (project == target_.project && !target_.project_number.empty()) return target_.project_number;
  try {
    const Json found = google().get(gke::kinds::projects.path_of("", "", project));
    return std::to_string(integer_field(found, {"projectNumber"}));
  } catch (const http::StatusError& refusal) {
    if (refusal.status() != 403) throw;
    // Resource Manager's API may be off, or closed to the user.
    try {
      const std::string path =
          gke::kinds::services.path_of(project, "", gke::Service::always_there);
      std::string number = decode<gke::Service>(google().get(path)).project_number();
      if (!number.empty()) return number;
    } catch (const http::StatusError& error) {
      if (error.status() != 403 && error.status() != 404) throw;
    }
    throw;
  }
}

gke::ClusterList Session::clusters() {
  return decode<gke::ClusterList>(
      google().get(plan::location_path(target_.project, "-") + "/clusters"));
}

void Session::remember(const gke::Cluster& cluster) {
  const std::scoped_lock lock(remembered_mutex_);
  remembered_ = std::make_unique<const gke::Cluster>(cluster);
}

bool Session::remembers_cluster() const {
  const std::scoped_lock lock(remembered_mutex_);
  return remembered_ != nullptr;
}

void Session::forget_early_reads() {
  const std::scoped_lock lock(kube_mutex_, remembered_mutex_);
  remembered_.reset();
  if (kube_) kube_->forget_early_replies();
}

gke::Cluster Session::cluster() {
  if (const std::scoped_lock lock(remembered_mutex_); remembered_) return *remembered_;
  const auto read = [&]() -> std::any { return find_cluster(""); };
  return std::any_cast<gke::Cluster>(SharedReads::share(fmt::format("{}", fmt::ptr(this)), read));
}

// Most of a cluster's description is its node pools.
gke::Cluster Session::way_to_cluster() {
  if (!remembers_cluster()) {
    gke::Cluster found = find_cluster(
        "?fields=name,location,status,endpoint,controlPlaneEndpointsConfig,"
        "masterAuth/clusterCaCertificate");
    if (found.exists) return found;
  }
  return existing_cluster();
}

gke::Cluster Session::find_cluster(const std::string& query) {
  std::call_once(connected_ahead_, [&] {
    if (const auto known = known_endpoint(target_)) http_->connect_ahead(known->url, known->route);
  });
  gke::Cluster found = look_up_cluster(query);
  if (!found.exists) forget_endpoint(target_);
  return found;
}

gke::Cluster Session::look_up_cluster(const std::string& query) {
  if (target_.zone.empty()) {
    gke::ClusterList all = clusters();
    std::erase_if(all.clusters, [&](const gke::Cluster& it) { return it.name != target_.cluster; });
    if (all.clusters.size() > 1) {
      throw usage_error(
          "more than one cluster is called " + target_.cluster,
          fmt::format("there are {} and {}", place_of(all.clusters[0]), place_of(all.clusters[1])),
          "choose one with --zone");
    }
    if (!all.clusters.empty()) return all.clusters.front();
    if (all.missing_zones.empty()) return {};
    throw Error(ErrorCode::unavailable, "cannot tell whether there is a cluster " + target_.cluster,
                "GKE did not answer for " + all.missing_zones.front(),
                "try again, or name its zone with --zone");
  }
  // xpk makes regional clusters, but uses a zonal one where both exist.
  const std::string region = plan::region_of(target_.zone);
  Json zonal;
  Json regional;
  const auto read = [&](const std::string& location) {
    return google().get_if_present(plan::cluster_path(target_.project, location, target_.cluster) +
                                   query);
  };
  run_together({[&] { regional = read(region); },
                [&] {
                  if (region != target_.zone) zonal = read(target_.zone);
                }});
  return decode<gke::Cluster>(zonal.is_null() ? regional : zonal);
}

gke::Cluster Session::existing_cluster() {
  if (gke::Cluster found = cluster(); found.exists) return found;
  std::vector<std::string> others;
  for (const gke::Cluster& other : clusters().clusters) {
    const bool namesake = other.name == target_.cluster;
    others.insert(namesake ? others.begin() : others.end(), place_of(other));
  }
  others.resize(std::min<std::size_t>(others.size(), 8));
  throw Error(ErrorCode::not_found,
              fmt::format("cluster {} was not found in {}", target_.cluster,
                          target_.zone.empty() ? "project " + target_.project : target_.zone),
              others.empty()
                  ? fmt::format("project {} has no clusters", target_.project)
                  : fmt::format("project {} has {}", target_.project, joined(others, ", ")),
              "check --cluster and --zone, or make it with `slipway cluster create`");
}

}  // namespace slipway::app
