#include "io/kube/read_ahead.hpp"

#include <nlohmann/json.hpp>
#include <ranges>

#include "base/parallel.hpp"
#include "io/http/url.hpp"
#include "io/kube/observations.hpp"

namespace slipway::kube {
namespace {

// A list also brings objects that nobody asked for, so it must save many requests.
constexpr std::size_t most_read_singly = 24;
// As many as an API server takes on one connection.
constexpr std::size_t most_reads_at_once = 100;

std::string first_page_of(const k8s::Ref& collection, StringMap query) {
  query["limit"] = std::to_string(ListVisitor().page_size);
  return http::with_query(collection.path(), query);
}

// A cluster's ConfigMaps and Secrets are many and large, so only those of one name are listed.
StringMap selectors_for_like(const k8s::Ref& ref) {
  if (ref.kind.name != k8s::kinds::config_map.name && ref.kind.name != "Secret") return {};
  return {{"fieldSelector", "metadata.name=" + ref.name}};
}

// The objects that one list has, each with the place for it.
using WantedAlike = std::map<std::string, std::pair<k8s::Ref, Json*>>;

void get_by_list(Client& client, const WantedAlike& wanted) {
  const k8s::Ref& first = wanted.begin()->second.first;
  for (Json& item : client.list<Json>({first.kind}, selectors_for_like(first))) {
    const k8s::Ref ref{first.kind, text_field(item, {"metadata", "namespace"}), k8s::name_of(item)};
    const auto found = wanted.find(ref.path());
    if (found == wanted.end()) continue;
    // A list's items may lack these.
    item["apiVersion"] = ref.kind.api_version;
    item["kind"] = ref.kind.name;
    *found->second.second = std::move(item);
  }
  if (client.observations() == nullptr) return;
  // That an object was missing is a precondition too.
  for (const auto& [ref, object] : wanted | std::views::values)
    client.observations()->record(ref, *object);
}

}  // namespace

ReadAhead::ReadAhead(Client& client, const std::vector<k8s::Ref>& refs) : client_(client) {
  add(refs);
}

ReadAhead::~ReadAhead() { client_.forget_early_replies(this); }

void ReadAhead::add(const std::vector<k8s::Ref>& refs) {
  for (const k8s::Ref& ref : refs) {
    replies_.push_back(
        client_.send_early(this, ref.name.empty() ? first_page_of(ref, {}) : ref.path()));
  }
}

void ReadAhead::add_list(const k8s::Ref& collection, const StringMap& selectors) {
  replies_.push_back(client_.send_early(this, first_page_of(collection, selectors)));
}

void ReadAhead::add_all_like(const std::vector<k8s::Ref>& refs) {
  for (const k8s::Ref& ref : refs) add_list({ref.kind}, selectors_for_like(ref));
}

std::map<std::string, Json> get_all(Client& client, const std::vector<k8s::Ref>& refs) {
  std::map<std::string, Json> found;
  std::map<std::string, WantedAlike> by_list;
  for (const k8s::Ref& ref : refs) {
    const std::string path = ref.path();
    by_list[first_page_of({ref.kind}, selectors_for_like(ref))][path] = {ref, &found[path]};
  }
  const auto get_one = [&client](const WantedAlike::value_type& it) {
    *it.second.second = client.get_if_present(it.second.first);
  };
  std::vector<Task> reads;
  for (const auto& list : by_list) {
    const WantedAlike& wanted = list.second;
    if (wanted.size() <= most_read_singly && !client.has_early_reply(list.first)) {
      for (const auto& it : wanted) reads.emplace_back([&get_one, &it] { get_one(it); });
      continue;
    }
    reads.emplace_back([&client, &get_one, &wanted] {
      try {
        get_by_list(client, wanted);
      } catch (const http::StatusError& error) {
        // A role may give only some names or namespaces.
        if (error.status() != 403) throw;
        for_all(wanted, get_one, most_read_singly);
      }
    });
  }
  run_together(reads, most_reads_at_once);
  return found;
}

}  // namespace slipway::kube
