#include "controller/turns.hpp"

#include <fmt/format.h>

#include "base/console.hpp"
#include "base/parallel.hpp"
#include "controller/job_sets.hpp"
#include "controller/requests.hpp"
#include "decide/ledger/facts.hpp"
#include "decide/ledger/ledger.hpp"
#include "decide/logs/cursor.hpp"
#include "decide/recovery/restarts.hpp"
#include "io/http/url.hpp"

namespace slipway::controller {
namespace {

constexpr Duration log_patience = 5s;
constexpr std::size_t most_log_bytes = std::size_t{4} << 20;
constexpr std::size_t longest_log_line = 2000;
// Of a run that has gone, for which the cluster may refuse every write: its namespace may be going.
constexpr int most_refusals = 10;
constexpr Duration longest_open_after_gone = 1h;

// Empty if it cannot be read.
std::vector<why::PrintedLine> end_of_log(kube::Client& kube, const std::string& name_space,
                                         const why::WantedLog& log) {
  std::vector<why::PrintedLine> lines;
  const auto keep = [&](const std::vector<logs::LogLine>& batch) {
    for (const logs::LogLine& line : batch) {
      if (line.kind == logs::LogLine::Kind::output)
        lines.push_back({line.time, line.text.substr(0, longest_log_line)});
    }
  };
  logs::LogCursor cursor;
  std::size_t size = 0;
  const auto on_data = [&](std::string_view bytes) {
    keep(cursor.add(bytes));
    return (size += bytes.size()) < most_log_bytes;
  };
  const StringMap query = {{"container", log.container},
                           {"timestamps", "true"},
                           {"tailLines", std::to_string(why::lines_examined)}};
  const k8s::Ref pod{k8s::kinds::pod, name_space, log.pod};
  try {
    kube.send({.url = http::with_query(pod.path() + "/log", query),
               .timeout = log_patience,
               .most_attempts = 1,
               .on_data = on_data},
              "read the log of " + pod.label());
    keep(cursor.finish());
    keep(cursor.close());
  } catch (const Error& error) {
    // Pods and their nodes go all the time.
    if (http::status_of(error) == 403) complain("logs", error);
  }
  return lines;
}

void log_ended_attempts(const std::optional<k8s::Ledger>& before, const k8s::Ledger& after) {
  for (const k8s::LedgerAttempt& attempt : after.attempts) {
    const auto* known =
        before ? find_by(before->attempts, attempt.key, &k8s::LedgerAttempt::key) : nullptr;
    if (attempt.is_open() || (known != nullptr && !known->is_open())) continue;
    console::note(fmt::format("{}/{}: attempt {} ended: {}{}", after.name_space, after.run.name,
                              attempt.number, attempt.ending,
                              attempt.cause ? " (" + attempt.cause->reason + ")" : ""));
  }
}

bool has_open_attempt(const k8s::Ledger& ledger) {
  return std::ranges::any_of(ledger.attempts, &k8s::LedgerAttempt::is_open);
}

}  // namespace

void Turns::take(const std::string& id) {
  if (!tenure_.is_held()) return world_.wake(id, 1s);
  std::unique_lock lock(mutex_);
  Memory& memory = memories_[id];
  lock.unlock();
  try {
    try_turn(id, memory);
    memory.failures = 0;
    world_.tidy(id);
  } catch (const std::exception& exception) {
    const int status = http::status_of(exception);
    const bool is_stale = status == 409 && memory.failures < 3;
    if (!is_stale) complain(fmt::format("turn {}", status), exception);
    ++memory.failures;
    if ((status == 403 || status == 404) && memory.failures >= most_refusals &&
        world_.run(id).is_gone) {
      drop(id);
      memory = {};
    }
    const Duration pause = std::min<Duration>(250ms * (1 << std::min(memory.failures, 8)), 1min);
    world_.wake(id, is_stale ? 0ms : pause);
  }
  lock.lock();
  if (memory.logs.empty() && memory.failures == 0) memories_.erase(id);
}

void Turns::try_turn(const std::string& id, Memory& memory) {
  ledger::Sighting seen{world_.run(id), now(), tenure_.last_outage(), leaders_.reports(id)};
  if (seen.ledger && seen.ledger->is_abridged) seen.ledger = read_again(*seen.ledger);
  if (!seen.job_set && !seen.lone && !seen.ledger) return leaders_.forget(id);
  // A later release wrote it, and this one would lose what it does not know.
  if (seen.ledger && seen.ledger->format > k8s::ledger_format) return;
  if (seen.lone || (seen.ledger && seen.ledger->is_lone())) return take_lone_turn(seen);
  // One part's failure does not keep the others from their turn.
  std::exception_ptr failure;
  const auto attempt = [&](const Task& task) {
    try {
      task();
    } catch (const std::exception& exception) {
      if (failure) complain("duty", exception);
      if (!failure) failure = std::current_exception();
    }
  };
  for (const auto& duty : duties_)
    attempt([&] { duty->on_glance({kube_, world_, seen, seen.now}); });

  read_logs(seen, memory);
  std::optional<k8s::Ledger> updated = ledger::brought_up_to_date(seen);
  if (!updated) return world_.wake(id, 1s);
  k8s::Ledger& ledger = *updated;
  if (ledger != seen.ledger) {
    books_.choose_sheet(ledger);
    store(ledger);
    log_ended_attempts(seen.ledger, ledger);
  }
  std::erase_if(memory.logs, [&](const auto& log) {
    const k8s::Pod* pod = find_named(seen.pods, log.first);
    if (pod == nullptr) pod = find_named(seen.departed, log.first);
    const bool is_done = pod == nullptr || !ledger::awaits_entry(*pod, ledger);
    if (is_done) memory.unfinished.erase(log.first);
    return is_done;
  });
  attempt([&] { pay_for_restart(seen, ledger); });
  follow_leader(seen, ledger);

  attempt([&] { annotate(seen, ledger); });
  Turn turn{kube_, world_, seen, ledger, seen.now, [&] { store(ledger); }};
  for (const auto& duty : duties_) attempt([&] { duty->on_run(turn); });
  bool is_filed = false;
  attempt([&] { is_filed = file(ledger); });
  const bool is_overdue =
      seen.is_gone &&
      seen.now - parse_time(ledger.outcome.gone).value_or(seen.now) > longest_open_after_gone;
  if (failure && !is_overdue) std::rethrow_exception(failure);
  if (!seen.is_gone || ((turn.keeps_ledger_open || !is_filed) && !is_overdue)) return;
  close(ledger);
  memory = {};
}

void Turns::take_lone_turn(ledger::Sighting& seen) {
  k8s::Ledger ledger = look_at_lone(kube_, world_, seen);
  if (ledger != seen.ledger) store(ledger);
  if (file(ledger) && seen.is_gone) close(ledger);
}

bool Turns::file(k8s::Ledger& ledger) {
  const bool is_done = books_.file(ledger, [&] { store(ledger); });
  if (!is_done) world_.wake(ledger.name, 50ms);
  return is_done;
}

void Turns::close(k8s::Ledger& ledger) {
  ledger.labels[k8s::ledger_label::open] = "false";
  if (ledger.filing.unfiled.empty()) ledger.labels[k8s::ledger_label::filed] = "true";
  store(ledger);
  drop(ledger.name);
}

std::optional<k8s::Ledger> Turns::read_again(const k8s::Ledger& known) {
  const Json stored = read_once(kube_, k8s::ledger_ref(known.name_space, known.name));
  world_.forget_ledger(known.name);
  if (stored.is_null()) return std::nullopt;
  // A closed one whose JobSet is there after all is taken up where it was left.
  auto current = decode<k8s::Ledger>(stored);
  current.labels[k8s::ledger_label::open] = "true";
  world_.remember(current);
  return current;
}

void Turns::drop(const std::string& id) {
  world_.forget(id);
  leaders_.forget(id);
}

void Turns::read_logs(ledger::Sighting& seen, Memory& memory) {
  if (!seen.job_set) return;
  // A pod that has ended since its log was read may have said more. If its log has gone by now, the
  // earlier one stays.
  seen.logs = memory.logs;
  for (const k8s::Pod& pod : seen.pods) {
    if (ledger::is_failing(pod) && memory.unfinished.erase(pod.name) > 0) seen.logs.erase(pod.name);
  }
  // The first logs may name a culprit, whose own is then wanted.
  for (int round = 0; round < 2; ++round) {
    const std::vector<why::WantedLog> wanted = ledger::logs_wanted(seen);
    if (wanted.empty()) break;
    auto logs = gather(wanted, [&, space = seen.job_set->name_space](const why::WantedLog& log) {
      return end_of_log(kube_, space, log);
    });
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const std::string& name = wanted[i].pod;
      auto& kept = memory.logs[name];
      if (!logs[i].empty()) kept = std::move(logs[i]);
      seen.logs[name] = kept;
      const k8s::Pod* pod = find_named(seen.pods, name);
      if (pod != nullptr && !ledger::is_failing(*pod)) memory.unfinished.insert(name);
    }
  }
  seen.logs = memory.logs;
}

void Turns::store(k8s::Ledger& ledger) {
  if (!tenure_.is_held()) {
    throw Error(ErrorCode::unavailable, "cannot write the ledger of " + ledger.run.name,
                "the controller's Lease has not been renewed");
  }
  try {
    ledger = decode<k8s::Ledger>(store_once(kube_, to_json(ledger)));
    world_.remember(ledger);
  } catch (const http::StatusError& error) {
    if (error.status() != 409 && error.status() != 404) throw;
    read_again(ledger);
    throw;
  }
}

// The leader hears of it only from a JobSet that holds it, so no restart in place goes uncounted.
void Turns::pay_for_restart(ledger::Sighting& seen, const k8s::Ledger& ledger) {
  const k8s::Pod* leader = ledger::running_leader(seen, ledger);
  if (leader == nullptr || !seen.job_set || seen.is_gone) return;
  const auto number =
      recovery::restart_to_pay_for(*seen.job_set, *leader, value_of(seen.reports, leader->name));
  if (!number) return;
  const Json payment = payment_for(*seen.job_set, leader->name, *number, seen.now);
  if (auto paid = change_if_current(kube_, *seen.job_set, payment)) seen.job_set = std::move(paid);
}

void Turns::follow_leader(const ledger::Sighting& seen, const k8s::Ledger& ledger) {
  if (!has_open_attempt(ledger)) return leaders_.forget(seen.id);
  if (ledger.run.kind == "sweep") {
    const auto lead_of = [](const k8s::Pod* it) { return Lead{it->name, it->ip}; };
    return leaders_.follow_trials(seen.id, list_of(ledger::running_trials(seen, ledger), lead_of));
  }
  const k8s::Pod* pod = ledger::running_leader(seen, ledger);
  std::optional<Lead> lead;
  if (pod != nullptr && !pod->ip.empty() && seen.job_set)
    lead = {pod->name, pod->ip, recovery::grant_to(*seen.job_set, pod->name)};
  leaders_.follow(seen.id, lead, ledger.attempts.back().in_place);
}

void Turns::annotate(ledger::Sighting& seen, const k8s::Ledger& ledger) {
  const auto due = ledger::supervision_due(seen, ledger);
  if (!due || !seen.job_set || seen.is_gone || *due == k8s::supervision_of(*seen.job_set)) return;
  const std::string text = compact_json(to_json(*due));
  // The duties must not wait for the watch to show it.
  seen.job_set->annotations[k8s::annotation::supervision] = text;
  Json patch = {{"metadata", {{"uid", seen.id}}}};
  patch["metadata"]["annotations"][k8s::annotation::supervision] = text;
  patch_once(kube_, {k8s::kinds::job_set, seen.job_set->name_space, seen.job_set->name}, patch);
}

}  // namespace slipway::controller
