#include "app/runs/named_history.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "app/runs/history.hpp"
#include "app/runs/hosts.hpp"
#include "app/runs/ledgers.hpp"
#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "app/runs/supervision_reader.hpp"
#include "app/submit/services.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace slipway::app {
namespace {

using history::Entry;

constexpr std::size_t whole_uuid_size = 32;
constexpr std::size_t whole_id_size = 36;

// What one namespace has of the runs of one name.
struct Traces {
  std::string name_space;
  std::optional<k8s::JobSet> job_set;
  bool has_service = false;
  std::vector<k8s::ConfigMap> records;
  std::vector<k8s::Ledger> ledgers;
};

struct NameInUse {
  std::string name_space;
  std::string name;
};

// Within one namespace, what is refused reads as empty. A refusal for all at once must show.
void read_part(const std::string& name_space, const Task& read) {
  if (name_space.empty()) return read();
  is_permitted(read);
}

bool is_traced(const Traces& traces, const std::string& name) {
  const auto has_name = [&](const Entry& it) { return it.submission.name == name; };
  return traces.job_set || traces.has_service || !traces.ledgers.empty() ||
         std::ranges::any_of(history::entries_of(traces.records, {}), has_name);
}

std::vector<Traces> read_traces(kube::Client& kube, const std::string& name_space,
                                const std::string& name) {
  std::vector<k8s::JobSet> job_sets;
  std::vector<k8s::Object> services;
  std::vector<k8s::ConfigMap> records;
  std::vector<k8s::Ledger> ledgers;
  const auto read_records = [&] {
    records = records_labelled(kube, name_space, history::name_label, name);
  };
  const auto read_named_ledgers = [&] {
    ledgers =
        read_ledgers(kube, name_space, {{"labelSelector", k8s::ledger_label::name + "=" + name}});
  };
  run_together({[&] {
                  job_sets = kube.list<k8s::JobSet>({k8s::kinds::job_set, name_space},
                                                    {{"fieldSelector", "metadata.name=" + name}});
                },
                [&] { services = deployments_serving(kube, name_space, name); },
                [&] { read_part(name_space, read_records); },
                [&] { read_part(name_space, read_named_ledgers); }});
  std::map<std::string, Traces> parts;
  for (k8s::JobSet& it : job_sets) {
    if (it.name == name) parts[it.name_space].job_set.emplace(it);
  }
  for (const k8s::Object& it : services) parts[it.name_space].has_service |= it.name == name;
  for (k8s::ConfigMap& it : records) parts[it.name_space].records.push_back(std::move(it));
  for (k8s::Ledger& it : ledgers) {
    if (it.run.name == name) parts[it.name_space].ledgers.push_back(std::move(it));
  }
  std::vector<Traces> found;
  for (auto& [space, traces] : parts) {
    traces.name_space = space;
    if (is_traced(traces, name)) found.push_back(std::move(traces));
  }
  return found;
}

std::vector<Entry> entries_in_traces(const Traces& traces, const std::vector<workload::Run>& runs,
                                     const std::string& name) {
  std::vector<Entry> entries = history::entries_of(traces.records, runs, traces.ledgers);
  std::erase_if(entries, [&](const Entry& it) { return it.submission.name != name; });
  return entries;
}

std::vector<Entry> read_traced(kube::Client& kube, const Traces& traces, const std::string& name,
                               const Glimpse& glimpse) {
  std::vector<workload::Run> runs;
  if (traces.job_set) runs.push_back(workload::run_of(*traces.job_set));
  if (glimpse) {
    if (traces.has_service) kube.read_ahead({k8s::kinds::deployment, traces.name_space, name});
    const std::vector<Entry> early = entries_in_traces(traces, runs, name);
    if (!early.empty()) glimpse(early.front());
  }
  if (traces.job_set)
    runs = {run_with(*traces.job_set, kueue_workloads_of_job_set(kube, *traces.job_set))};
  if (traces.has_service) {
    if (auto service = find_service(kube, traces.name_space, name)) runs.push_back(*service);
  }
  return entries_in_traces(traces, SupervisionReader(kube).completed(std::move(runs)), name);
}

std::vector<NameInUse> names_with_uuid(kube::Client& kube, const std::string& name_space,
                                       const std::string& start) {
  std::vector<k8s::ConfigMap> records;
  read_part(name_space, [&] {
    records = records_labelled(kube, name_space, history::uuid_label,
                               start.substr(0, history::digits_in_label));
  });
  std::vector<NameInUse> names;
  for (const k8s::ConfigMap& record : records) {
    const history::Submission it = history::entry_of(&record, std::nullopt).submission;
    if (it.uuid.starts_with(start)) names.push_back({record.name_space, it.name});
  }
  return names;
}

std::vector<NameInUse> names_with_id(kube::Client& kube, const std::string& name_space,
                                     const std::string& id) {
  std::vector<k8s::Ledger> ledgers;
  read_part(name_space, [&] {
    ledgers = read_ledgers(kube, name_space, {{"fieldSelector", "metadata.name=" + id}});
  });
  std::vector<NameInUse> names;
  for (const k8s::Ledger& it : ledgers) {
    if (it.name == id) names.push_back({it.name_space, it.run.name});
  }
  return names;
}

// A submitter can give a uuid the start of another run's id, so a change looks at all for that.
std::vector<NameInUse> names_behind(Session& session, const std::string& word,
                                    workload::Purpose purpose) {
  const bool is_id = word.size() == whole_id_size;
  const bool may_be_uuid =
      !word.contains('-') && (word.size() == whole_uuid_size || purpose == workload::Purpose::read);
  if (!is_id && !may_be_uuid) return {};
  return search_places(session, [&kube = session.kube(), word, is_id](const std::string& space) {
    return is_id ? names_with_id(kube, space, word) : names_with_uuid(kube, space, word);
  });
}

bool is_a_runs_name(const std::string& word) { return is_lower_word(word, "-.", 63); }

}  // namespace

std::vector<Entry> read_namesakes(kube::Client& kube, const std::string& name_space,
                                  const std::string& name) {
  std::vector<Entry> entries;
  if (!is_a_runs_name(name)) return entries;
  for (const Traces& traces : read_traces(kube, name_space, name))
    append_all(entries, read_traced(kube, traces, name, {}));
  return entries;
}

std::vector<Entry> read_meant_by(Session& session, const std::string& word,
                                 workload::Purpose purpose, const Glimpse& glimpse) {
  kube::Client& kube = session.kube();
  if (!is_a_runs_name(word)) return {};
  expect_controller(kube);
  std::string name = word;
  std::vector<Traces> found;
  const auto expect = [&](const std::string& space) {
    expect_hosts(kube, space, name);
    expect_service(kube, space, name);
  };
  if (may_be_an_id(word)) {
    const std::vector<NameInUse> names = names_behind(session, word, purpose);
    if (names.size() != 1 || !is_a_runs_name(names.front().name)) return {};
    name = names.front().name;
    expect(names.front().name_space);
    found = read_traces(kube, names.front().name_space, name);
  } else {
    const auto read = [&kube, name](const std::string& it) { return read_traces(kube, it, name); };
    expect(session.name_space());
    found = search_places(session, read, expect);
  }
  std::vector<Entry> entries;
  const auto complete = [&](const Traces& it) { return read_traced(kube, it, name, glimpse); };
  for (auto& part : gather(found, complete)) append_all(entries, std::move(part));
  return entries;
}

}  // namespace slipway::app
