#include "app/runs/ledgers.hpp"

#include <algorithm>

#include "app/runs/history.hpp"
#include "app/runs/supervision_reader.hpp"
#include "app/session/permission.hpp"
#include "base/poll.hpp"
#include "base/sharing/shared_reads.hpp"

namespace slipway::app {
namespace {

// The controller writes within moments of a change, unless it is busy.
constexpr Duration longest_ledger_lag = 10s;

bool is_of_run_in_known_format(const k8s::Ledger& ledger) {
  return ledger.format == k8s::ledger_format && !ledger.is_lone();
}

bool lacks_end(const k8s::Ledger& ledger) {
  return ledger.is_open() && workload::run_of(ledger).state.status == workload::Status::unknown;
}

k8s::Ledger with_end(kube::Client& kube, k8s::Ledger ledger) {
  if (!lacks_end(ledger) || !is_controller_up(kube)) return ledger;
  const workload::Run run = workload::run_of(ledger);
  poll_until(longest_ledger_lag, [&] {
    auto later = ledger_of(kube, run);
    if (!later) return true;
    ledger = std::move(*later);
    return !lacks_end(ledger);
  });
  return ledger;
}

// A run that came and went while the controller was down has only its record.
bool has_later_namesake(kube::Client& kube, const k8s::Ledger& ledger) {
  std::vector<k8s::ConfigMap> records;
  is_permitted([&] {
    records = records_labelled(kube, ledger.name_space, history::name_label, ledger.run.name);
  });
  const auto entries = history::entries_of(records, {});
  return std::ranges::any_of(entries, [&](const history::Entry& it) {
    const history::Submission& other = it.submission;
    return other.name == ledger.run.name && other.uuid != ledger.run.uuid &&
           other.created > ledger.run.created;
  });
}

}  // namespace

std::vector<k8s::Ledger> read_ledgers(kube::Client& kube, const std::string& name_space,
                                      const StringMap& selectors) {
  auto ledgers = kube.list<k8s::Ledger>(k8s::ledger_ref(name_space), selectors);
  std::erase_if(ledgers, std::not_fn(is_of_run_in_known_format));
  return ledgers;
}

std::vector<k8s::Ledger> list_ledgers(kube::Client& kube, const std::string& name_space,
                                      const std::string& label_selector) {
  std::vector<k8s::Ledger> ledgers;
  is_permitted(
      [&] { ledgers = read_ledgers(kube, name_space, {{"labelSelector", label_selector}}); });
  return ledgers;
}

void expect_ledger_if_gone(kube::Client& kube, const std::string& name_space,
                           const std::string& name) {
  read_ahead([&kube, name_space, name] {
    if (kube.get<k8s::Object>({k8s::kinds::job_set, name_space, name})) return;
    run_together({[&] { list_ledgers(kube, name_space, k8s::ledger_label::name + "=" + name); },
                  [&] { records_labelled(kube, name_space, history::name_label, name); }});
  });
}

std::optional<k8s::Ledger> ledger_of(kube::Client& kube, const workload::Run& run) {
  std::optional<k8s::Ledger> ledger;
  if (run.id.empty() || run.is_service()) return ledger;
  is_permitted([&] { ledger = kube.get<k8s::Ledger>(k8s::ledger_ref(run.name_space, run.id)); });
  if (ledger && !is_of_run_in_known_format(*ledger)) ledger.reset();
  return ledger;
}

std::optional<k8s::Ledger> last_ledger_of(kube::Client& kube, const workload::Run& run) {
  auto ledger = ledger_of(kube, run);
  if (!ledger) return std::nullopt;
  return with_end(kube, std::move(*ledger));
}

std::optional<k8s::Ledger> find_ledger(kube::Client& kube, const std::string& name_space,
                                       const std::string& name_or_id) {
  auto named = list_ledgers(kube, name_space, k8s::ledger_label::name + "=" + name_or_id);
  std::erase_if(named, [&](const k8s::Ledger& it) { return it.run.name != name_or_id; });
  if (named.empty()) {
    constexpr std::size_t id_length = 36;
    if (name_or_id.size() != id_length) return std::nullopt;
    // The run may well be in the cluster still, under its name.
    auto ledger = ledger_of(kube, {.id = name_or_id, .name_space = name_space});
    if (!ledger) return std::nullopt;
    const auto job_set = kube.get<k8s::Object>({k8s::kinds::job_set, name_space, ledger->run.name});
    if (job_set && job_set->uid == ledger->name) return std::nullopt;
    return with_end(kube, std::move(*ledger));
  }
  // Within one second, the earlier run had gone before the later one came.
  k8s::Ledger& last = *std::ranges::max_element(named, {}, [](const k8s::Ledger& it) {
    return std::tuple(it.run.created, it.is_open(), it.outcome.gone);
  });
  if (has_later_namesake(kube, last)) return std::nullopt;
  return with_end(kube, std::move(last));
}

}  // namespace slipway::app
