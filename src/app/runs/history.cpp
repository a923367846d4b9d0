#include "app/runs/history.hpp"

#include <algorithm>

#include "app/runs/hosts.hpp"
#include "app/runs/ledgers.hpp"
#include "app/runs/runs.hpp"
#include "app/runs/supervision_reader.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/workload/runs/replicas.hpp"
#include "io/http/url.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::app {
namespace {

using history::Entry;

// Many users lack the permission, and a record may have been deleted or changed meanwhile.
void if_possible(const Task& task) {
  try {
    task();
  } catch (const Error& error) {
    const int status = http::status_of(error);
    if (status == 403 || status == 404 || status == 409) return;
    console::warn("the history of runs may be behind: " + error.cause());
  }
}

// Each of the runs names a record.
std::vector<k8s::ConfigMap> records_of(kube::Client& kube, const std::vector<workload::Run>& runs) {
  const workload::Run& first = runs.front();
  if (runs.size() > 1) return list_records(kube, first.name_space);
  const std::string& uuid = first.annotations.at(k8s::annotation::run);
  std::vector<k8s::ConfigMap> records;
  if (uuid.find_first_not_of("0123456789abcdef") != std::string::npos) return records;
  if_possible([&] {
    auto record = kube.get<k8s::ConfigMap>(history::record_ref(first.name_space, uuid));
    if (record) records.push_back(std::move(*record));
  });
  return records;
}

// A command that ended a run knows why it ended. One that only read it must not overwrite that.
enum class Writer { ended_run, only_read };

void save(kube::Client& kube, const std::vector<Entry>& entries, Writer writer) {
  for_all(entries, [&](const Entry& entry) {
    Json patch = record_patch(entry);
    if (!entry.record || patch.is_null()) return;
    if (writer == Writer::only_read && !entry.record->resource_version.empty())
      patch["metadata"]["resourceVersion"] = entry.record->resource_version;
    if_possible([&] { kube.patch(entry.record_ref(), patch); });
  });
}

// A JobSet that has no TTL of its own goes with its record.
void prune(kube::Client& kube, const Entry& entry) {
  if (entry.run && !entry.submission.has_ttl) {
    kube.remove({k8s::kinds::job_set, entry.run->name_space, entry.run->name}, entry.run->id,
                false);
  }
  if (entry.record) kube.remove(entry.record_ref(), entry.record->uid, false);
}

StringMap pods_of_entry(const Entry& entry) {
  const history::Submission& run = entry.submission;
  if (run.kind != "service") return of_job_set(run.name);
  return {{"labelSelector", workload::service_label + "=" + run.name}};
}

// From all the pods of their namespace, and all nodes.
void read_all_placements(kube::Client& kube, std::vector<Entry>& entries) {
  const auto first = std::ranges::find_if(entries, history::lacks_placement);
  if (first == entries.end()) return;
  std::vector<k8s::Pod> pods;
  std::vector<k8s::Object> nodes;
  const k8s::Ref all_pods{k8s::kinds::pod, first->submission.name_space};
  const auto read_pods = [&] { pods = kube.list<k8s::Pod>(all_pods); };
  const auto read_nodes = [&] { nodes = kube.list<k8s::Object>({k8s::kinds::node}); };
  run_together({[&] { if_possible(read_pods); }, [&] { if_possible(read_nodes); }});
  for (Entry& entry : entries) {
    if (lacks_placement(entry)) take_placement(entry, pods, nodes);
  }
}

}  // namespace

void read_placements(kube::Client& kube, std::vector<Entry>& entries) {
  if (entries.size() != 1) return read_all_placements(kube, entries);
  Entry& entry = entries.front();
  if (!lacks_placement(entry)) return;
  std::vector<k8s::Pod> pods;
  std::vector<k8s::Object> nodes;
  if_possible([&] {
    pods =
        kube.list<k8s::Pod>({k8s::kinds::pod, entry.submission.name_space}, pods_of_entry(entry));
    for (const k8s::Node& host : read_hosts(kube, pods)) nodes.push_back(host);
  });
  take_placement(entry, pods, nodes);
}

std::vector<k8s::ConfigMap> records_labelled(kube::Client& kube, const std::string& name_space,
                                             const std::string& key, const std::string& value) {
  const std::vector<std::string> terms = {key + "=" + value, "!" + history::name_label};
  auto parts = gather(terms, [&](const std::string& term) {
    return kube.list<k8s::ConfigMap>({k8s::kinds::config_map, name_space},
                                     {{"labelSelector", k8s::label::record + "," + term}});
  });
  append_all(parts.front(), std::move(parts.back()));
  return std::move(parts.front());
}

void expect_record(kube::Client& kube, const workload::Run& run) {
  const std::string& uuid = value_of(run.annotations, k8s::annotation::run);
  if (is_lower_word(uuid, "", 63)) kube.read_ahead(history::record_ref(run.name_space, uuid));
}

void note_outcomes(kube::Client& kube, const std::vector<Entry>& entries) {
  save(kube, entries, Writer::only_read);
}

std::vector<k8s::ConfigMap> list_records(kube::Client& kube, const std::string& name_space) {
  std::vector<k8s::ConfigMap> records;
  if_possible([&] {
    records = kube.list<k8s::ConfigMap>({k8s::kinds::config_map, name_space},
                                        {{"labelSelector", k8s::label::record}});
  });
  return records;
}

std::vector<Entry> read_history(kube::Client& kube, const std::string& name_space) {
  std::vector<k8s::ConfigMap> records;
  std::vector<workload::Run> runs;
  std::vector<k8s::Ledger> ledgers;
  run_together({[&] { runs = list_current_runs(kube, name_space); },
                [&] { records = list_records(kube, name_space); },
                [&] { if_possible([&] { ledgers = list_ledgers(kube, name_space); }); }});
  if (!name_space.empty()) return history::entries_of(records, runs, ledgers);
  // A run may claim any record by its name, but only in its own namespace.
  struct Parts {
    std::vector<k8s::ConfigMap> records;
    std::vector<workload::Run> runs;
    std::vector<k8s::Ledger> ledgers;
  };
  std::map<std::string, Parts> parts;
  for (auto& it : records) parts[it.name_space].records.push_back(std::move(it));
  for (auto& it : runs) parts[it.name_space].runs.push_back(std::move(it));
  for (auto& it : ledgers) parts[it.name_space].ledgers.push_back(std::move(it));
  std::vector<Entry> entries;
  for (const auto& [space, it] : parts)
    append_all(entries, history::entries_of(it.records, it.runs, it.ledgers));
  return entries;
}

void tend_history(kube::Client& kube, std::vector<Entry>& entries) {
  read_all_placements(kube, entries);
  note_outcomes(kube, entries);
  const std::vector<Entry> surplus = history::surplus(entries, now());
  for (const Entry& entry : surplus) {
    std::erase_if(entries, [&](const Entry& it) {
      return !it.run && it.submission.uuid == entry.submission.uuid &&
             it.outcome.id == entry.outcome.id;
    });
  }
  for_all(surplus, [&](const Entry& entry) { if_possible([&] { prune(kube, entry); }); });
}

std::vector<Entry> read_entries(kube::Client& kube, std::vector<workload::Run> runs) {
  std::erase_if(runs,
                [](const auto& run) { return !run.annotations.contains(k8s::annotation::run); });
  if (runs.empty()) return {};
  // The reason for a run's end is about to be written down for good.
  SupervisionReader reader(kube);
  const auto is_over = [](const workload::Run& run) { return is_finished(run.state.status); };
  std::vector<k8s::ConfigMap> records;
  run_together(
      {[&] { records = records_of(kube, runs); }, [&] { reader.read(those_of(runs, is_over)); }});
  for (workload::Run& run : runs) reader.add_to(run);
  std::vector<Entry> entries = history::entries_of(records, runs);
  std::erase_if(entries, [](const Entry& it) { return !it.run || !it.record; });
  read_placements(kube, entries);
  return entries;
}

void write_outcomes(kube::Client& kube, std::vector<Entry> entries, const std::string& reason) {
  for (Entry& entry : entries) {
    if (!reason.empty()) take_end(entry, reason, format_time(now()));
  }
  save(kube, entries, Writer::ended_run);
}

void withdraw_record(kube::Client& kube, const k8s::Ref& ref) {
  if_possible([&] { kube.send({.method = "DELETE", .url = ref.path()}, "delete " + ref.label()); });
}

bool has_surplus_records(kube::Client& kube, const std::string& name_space) {
  const StringMap query = {{"labelSelector", k8s::label::record + "=run"},
                           {"includeObject", "None"},
                           {"limit", std::to_string(history::most_unpruned + 1)}};
  const http::Request request{
      .url = http::with_query(k8s::Ref{k8s::kinds::config_map, name_space}.path(), query),
      .headers = {{"Accept", "application/json;as=Table;v=v1;g=meta.k8s.io"}}};
  Json table;
  if_possible(
      [&] { table = try_parse_json(kube.send(request, "count the records of runs").body); });
  return field(table, {"rows"}).size() > history::most_unpruned;
}

void prune_history(kube::Client& kube, const std::string& name_space) {
  if_possible([&] {
    std::vector<Entry> entries = read_history(kube, name_space);
    tend_history(kube, entries);
  });
}

}  // namespace slipway::app
