#pragma once

#include "app/session/session.hpp"
#include "decide/cluster/capacity/holdings.hpp"

// Reading what the cluster commands decide on, and pointing kubectl at a cluster.
namespace slipway::app {

// `also_read` runs beside the other reads, if the API server answers.
cluster::Observed observe_for_create(Session& session, const cluster::Request& request,
                                     const std::function<void()>& also_read);
cluster::Observed observe_for_release(Session& session);

// Turns a failure of `read` into the warning "cannot read WHAT".
void warn_if_unreadable(const std::string& what, const std::function<void()>& read);

// Whether GKE's status says that the API server answers.
bool serves_kubernetes(const gke::Cluster& cluster);
cluster::Networks read_networks(Session& session, const std::string& region);

// A plan must not rest on a size that could not be read. A description can show it as unknown.
enum class IfUnread { fail, warn };

// GKE reports the size with which a pool was made. This replaces it with the present size, for each
// accelerator pool that can be resized by hand.
gke::Cluster with_present_sizes(Session& session, gke::Cluster cluster,
                                IfUnread if_unread = IfUnread::fail);

// The records of what a cluster of that name holds.
std::vector<k8s::Ref> holdings_maps(const std::string& name);
// With --context, `cluster` is one that does not exist.
cluster::Holdings read_holdings(Session& session, const gke::Cluster& cluster);
// For a user who may read only slipway's own record, as a queue's member may, or not even that.
cluster::Holdings read_visible_holdings(Session& session, const gke::Cluster& cluster);

// The ConfigMaps of the default namespace, which include xpk's and the record of holdings. The many
// records of runs are left out.
std::vector<k8s::ConfigMap> read_cluster_maps(Session& session);
// Selects those.
StringMap cluster_maps();
// Only these. One that does not exist is empty.
std::vector<k8s::ConfigMap> read_maps(Session& session, const std::vector<k8s::Ref>& refs);

// The name under which the cluster of --context keeps, or should keep, xpk's ConfigMaps.
std::string name_in_context(Session& session);

// Selects the pods that use a node's resources, or are waiting to.
inline const StringMap unfinished_pods = {
    {"fieldSelector", "status.phase!=Succeeded,status.phase!=Failed"}};

// Fills in the nodes, and the users' work on each pool.
void observe_nodes(Session& session, cluster::Observed& observed);

// Points kubectl at the cluster, with slipway as its source of tokens. Returns the context's name.
// The context keeps its namespace, unless that is reset to the default one, as xpk does.
std::string write_kubeconfig(Session& session, const gke::Cluster& cluster,
                             bool resets_namespace = false);
// The same with the namespace reset, and with no request if the cluster has just answered.
void point_kubectl_at(Session& session);

// The namespace of the kubeconfig's context for a GKE cluster; empty if there is none. It makes no
// call.
std::string namespace_in_kubeconfig(const Target& target);

// The same for the target cluster. Also returns the target to save, in which a region is narrowed
// to the zone of the slices, so that `cluster create` needs no --zone.
std::pair<Target, std::string> use_cluster(Session& session);

}  // namespace slipway::app
