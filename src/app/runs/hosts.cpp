#include "app/runs/hosts.hpp"

#include <fmt/format.h>

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "io/http/url.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::app {
namespace {

constexpr std::size_t most_hosts_by_name = 32;
constexpr std::size_t hosts_in_selector = 100;

struct FirstPods : View {
  std::vector<k8s::Pod> items = at("items");
  std::string next_page = at("metadata", "continue");
};

// A list cannot be asked for several names, but a kubelet labels its node with its host's.
std::vector<k8s::Node> nodes_labelled(kube::Client& kube, const std::set<std::string>& names) {
  constexpr std::size_t longest_label = 63;
  std::vector<std::vector<std::string>> batches;
  for (const std::string& name : names) {
    if (name.size() > longest_label) continue;
    if (batches.empty() || batches.back().size() == hosts_in_selector) batches.emplace_back();
    batches.back().push_back(name);
  }
  const auto read = [&](const std::vector<std::string>& batch) {
    const std::string selector = fmt::format("kubernetes.io/hostname in ({})", joined(batch, ","));
    return kube.list<k8s::Node>({k8s::kinds::node}, {{"labelSelector", selector}});
  };
  std::vector<k8s::Node> nodes;
  for (auto& part : gather(batches, read, most_hosts_by_name)) append_all(nodes, std::move(part));
  return nodes;
}

}  // namespace

StringMap of_job_set(const std::string& name) {
  return {{"labelSelector", k8s::label::job_set + "=" + name}};
}

std::vector<k8s::Node> read_hosts(kube::Client& kube, const std::vector<k8s::Pod>& pods) {
  std::set<std::string> unread;
  for (const k8s::Pod& pod : pods) unread.insert(pod.spec.node_name);
  unread.erase("");
  std::vector<k8s::Node> nodes;
  if (unread.size() > most_hosts_by_name) nodes = nodes_labelled(kube, unread);
  std::erase_if(nodes, [&](const k8s::Node& it) { return unread.erase(it.name) == 0; });
  const std::vector<std::string> names(unread.begin(), unread.end());
  const auto read = [&](const std::string& it) {
    return kube.get<k8s::Node>({k8s::kinds::node, "", it});
  };
  for (auto& node : gather(names, read, most_hosts_by_name)) {
    if (node) nodes.push_back(std::move(*node));
  }
  std::ranges::sort(nodes, {}, &k8s::Node::name);
  return nodes;
}

void expect_hosts(kube::Client& kube, const std::string& name_space, const std::string& name) {
  StringMap query = of_job_set(name);
  query["limit"] = std::to_string(kube::ListVisitor().page_size);
  const std::string url = http::with_query(k8s::Ref{k8s::kinds::pod, name_space}.path(), query);
  read_ahead([&kube, url] {
    view_json(kube.send({.url = url}, "list pods").body, "the cluster's reply", [&](JsonView page) {
      if (const auto pods = decode<FirstPods>(page); pods.next_page.empty())
        read_hosts(kube, pods.items);
    });
  });
}

}  // namespace slipway::app
