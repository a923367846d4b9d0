#include "app/submit/pipeline.hpp"

#include <algorithm>
#include <set>

#include "app/runs/named_history.hpp"
#include "app/runs/workloads.hpp"
#include "app/session/permission.hpp"
#include "base/parallel.hpp"
#include "decide/history/keys.hpp"
#include "decide/workload/runs/after.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {

std::optional<workload::Run> find_keyed_run(kube::Client& kube, const std::string& name_space,
                                            const StringMap& labels) {
  const StringMap selector = {
      {"labelSelector", history::key_label + "=" + labels.at(history::key_label)}};
  std::vector<k8s::Object> job_sets;
  std::vector<k8s::ConfigMap> records;
  const auto read_records = [&] {
    records = kube.list<k8s::ConfigMap>({k8s::kinds::config_map, name_space}, selector);
  };
  run_together(
      {[&] { job_sets = kube.list<k8s::Object>({k8s::kinds::job_set, name_space}, selector); },
       [&] { is_permitted(read_records); }});
  std::set<std::string> names;
  for (const k8s::Object& it : job_sets) names.insert(it.name);
  for (const k8s::ConfigMap& it : records)
    names.insert(history::entry_of(&it, std::nullopt).submission.name);
  std::vector<history::Entry> entries;
  for (const std::string& name : names) append_all(entries, read_namesakes(kube, name_space, name));
  std::ranges::stable_sort(entries, history::is_newer);
  const history::Entry* entry = history::made_with_key(entries, labels);
  if (entry == nullptr) return std::nullopt;
  return history::run_of(*entry);
}

std::string observe_earlier_runs(Session& session, const std::string& name_space,
                                 const std::vector<std::string>& words) {
  const auto find = [&](const std::string& word) {
    try {
      return run_named(session, name_space, word);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::not_found) throw;
      return run_named(session, "", word);
    }
  };
  return workload::after_runs(gather(words, find));
}

std::string guess_earlier_runs(const std::vector<std::string>& words) {
  std::vector<workload::Run> runs;
  runs.reserve(words.size());
  for (const std::string& word : words)
    runs.push_back({.name = word, .id = plan::unknown, .name_space = plan::unknown});
  return workload::after_runs(runs);
}

}  // namespace slipway::app
