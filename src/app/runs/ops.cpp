#include "app/runs/ops.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "app/runs/history.hpp"
#include "app/runs/hosts.hpp"
#include "app/runs/ledgers.hpp"
#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "app/runs/supervision_reader.hpp"
#include "app/runs/workers.hpp"
#include "app/session/permission.hpp"
#include "app/submit/supervisor.hpp"
#include "app/usage/trail.hpp"
#include "base/encoding.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/sharing/shared_reads.hpp"
#include "base/text.hpp"
#include "decide/history/plans.hpp"
#include "decide/queues/audit.hpp"
#include "decide/queues/limits.hpp"

namespace slipway::app {
namespace {

using history::Entry;

// Nothing unless the user may read all of it, since a part that is refused reads as empty.
std::optional<std::vector<Entry>> read_history_at_once(kube::Client& kube, const Places& places) {
  std::optional<std::vector<Entry>> entries;
  bool has_records = false;
  bool has_ledgers = false;
  run_together({[&] { is_permitted([&] { entries = read_history(kube, ""); }); },
                [&] { has_records = may_list(kube, {k8s::kinds::config_map}); },
                [&] { has_ledgers = may_list(kube, k8s::ledger_ref("")); }});
  if (!entries || !has_records || !has_ledgers) return std::nullopt;
  std::erase_if(*entries, [&](const Entry& it) { return !places.has(it.submission.name_space); });
  return entries;
}

// Those lists, beside what tells whether they may be used.
Places places_for_history(Session& session) {
  if (kube::Client& kube = session.kube(); session.target().name_space.empty()) {
    expect_all_runs(kube);
    kube.read_ahead({k8s::kinds::config_map}, {{"labelSelector", k8s::label::record}});
    kube.read_ahead(k8s::ledger_ref(""));
    for (const k8s::Kind& kind : {k8s::kinds::config_map, k8s::kinds::ledger})
      read_ahead([&kube, kind] { may_list(kube, {kind}); });
  }
  return read_places(session);
}

// The runs of the usual namespace and the teams', as they are stored.
std::vector<Entry> read_all_history(kube::Client& kube, const Places& places, bool is_thorough) {
  if (places.sees_all) {
    if (auto entries = read_history_at_once(kube, places)) return std::move(*entries);
  }
  return read_all(namespaces_to_read(kube, places, is_thorough || places.sees_all),
                  [&](const std::string& space) { return read_history(kube, space); });
}

// Newest first.
std::vector<Entry> of_project(std::vector<Entry> entries,
                              const std::optional<std::string>& project) {
  const auto without_owner = [](const std::string& it) { return it.substr(it.find('/') + 1); };
  std::erase_if(entries, [&](const Entry& entry) {
    return project && without_owner(entry.submission.project) != without_owner(*project);
  });
  std::ranges::stable_sort(entries, history::is_newer);
  return entries;
}

std::map<std::string, std::vector<Entry>> by_namespace(std::vector<Entry> entries) {
  std::map<std::string, std::vector<Entry>> parts;
  for (Entry& it : entries) parts[it.submission.name_space].push_back(std::move(it));
  return parts;
}

Entry chosen_among(const std::vector<Entry>& all, const RunChoice& choice,
                   const std::string& user) {
  const std::vector<Entry> entries = of_project(all, choice.project);
  if (choice.word) return history::find(entries, *choice.word);
  const auto is_users = [&](const Entry& it) { return it.submission.submitter == user; };
  if (const Entry* newest = first_passing(entries, is_users)) return *newest;
  throw Error(ErrorCode::not_found, "no run was named", "there is none that " + user + " submitted",
              "name one from `slipway ops ls`");
}

// A member's own queues are read first.
Entry find_among_all(Session& session, const RunChoice& choice) {
  kube::Client& kube = session.kube();
  const Places places = places_for_history(session);
  const std::string user = choice.word || !places.user.empty() ? places.user : current_user(kube);
  const bool has_read_all = places.sees_all || places.own.empty() || places.own == places.teams;
  try {
    return chosen_among(read_all_history(kube, places, has_read_all), choice, user);
  } catch (const Error& error) {
    const bool is_missed = error.code() == ErrorCode::not_found || http::status_of(error) == 403;
    if (has_read_all || !is_missed) throw;
    return chosen_among(read_all_history(kube, places, true), choice, user);
  }
}

// The whole history finds what a word alone cannot, and says what else there is.
Entry find_anywhere(Session& session, const RunChoice& choice, workload::Purpose purpose,
                    const Glimpse& glimpse) {
  session.kube();
  try {
    if (choice.word)
      return chosen_among(read_meant_by(session, *choice.word, purpose, glimpse), choice, "");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found && http::status_of(error) == 0) throw;
  }
  return find_among_all(session, choice);
}

Entry find_exactly(Session& session, const workload::Run& wanted, const Glimpse& glimpse) {
  kube::Client& kube = session.kube();
  expect_run(kube, wanted.name_space, wanted.name);
  expect_controller(kube);
  expect_hosts(kube, wanted.name_space, wanted.name);
  read_ahead([&kube, wanted] { ledger_of(kube, wanted); });
  if (const auto early = find_run_without_kueue(kube, wanted.name_space, wanted.name)) {
    expect_record(kube, *early);
    if (glimpse) glimpse(history::entry_of(nullptr, early));
  }
  const workload::Run run = SupervisionReader(kube).completed(require_same_run(session, wanted));
  const auto recorded = read_entries(kube, {run});
  Entry entry = recorded.empty() ? history::entry_of(nullptr, run) : recorded.front();
  entry.ledger = ledger_of(kube, run);
  return entry;
}

// Its JobSet or Deployment; null once that has gone.
Json live_object_of(kube::Client& kube, const Entry& entry) {
  if (!entry.run) return nullptr;
  Json object = kube.get_if_present(entry.run->ref());
  return decode<k8s::Object>(object).uid == entry.run->id ? std::move(object) : Json();
}

// The controller may be about to note the end of a run that has only just gone.
Entry with_last_ledger(kube::Client& kube, Entry entry) {
  if (!entry.ledger || !entry.ledger->is_open() || entry.outcome.status != "Unknown") return entry;
  const auto ledger = last_ledger_of(kube, workload::run_of(*entry.ledger));
  if (!ledger) return entry;
  Entry later = history::entry_of(entry.record ? &*entry.record : nullptr, std::nullopt, &*ledger);
  later.is_ledger_hidden = entry.is_ledger_hidden;
  return later;
}

// Brings the record up to date with what was just read.
void note_outcome(Session& session, const RunChoice& choice, const Entry& entry) {
  if (!choice.exactly) note_outcomes(session.kube(), {entry});
}

RunChange change_run(Session& session, const ChangeOptions& options, const RunChoice& choice,
                     const std::function<plan::Plan(Entry&)>& planner,
                     const Glimpse& glimpse = {}) {
  RunChange result;
  result.change = apply_plan(session, options, [&](Change&) {
    const SharedReads sharing;
    result.entry = read_entry(session, choice, workload::Purpose::change, glimpse);
    return planner(result.entry);
  });
  return result;
}

void expect_user(kube::Client& kube) {
  read_ahead([&kube] { current_user(kube); });
}

// Nothing for the default queue, or if the user may not read it.
std::optional<queues::Queue> team_called(kube::Client& kube, const std::string& queue) {
  std::vector<k8s::ClusterQueue> found;
  is_permitted([&] {
    if (queue == k8s::local_queue_name || !is_lower_word(queue, "-.", 253)) return;
    if (auto its = kube.get<k8s::ClusterQueue>({k8s::kinds::cluster_queue, "", queue}))
      found.push_back(std::move(*its));
  });
  return queues::choose(queues::queues_in(found), queue, "");
}

}  // namespace

std::vector<Entry> list_history(Session& session, const std::optional<std::string>& project,
                                const history::Query& query, std::size_t limit) {
  kube::Client& kube = session.kube();
  const SharedReads sharing;
  auto parts = by_namespace(read_all_history(kube, places_for_history(session), true));
  for_all(parts, [&](auto& part) { tend_history(kube, part.second); });
  std::vector<Entry> entries;
  for (auto& [space, part] : parts) append_all(entries, std::move(part));
  entries = of_project(std::move(entries), project);
  std::erase_if(entries, [&](const Entry& entry) { return !query.holds(entry); });
  entries.resize(std::min(limit, entries.size()));
  return entries;
}

workload::Run require_same_run(Session& session, const workload::Run& wanted) {
  const auto run = find_run(session.kube(), wanted.name_space, wanted.name);
  if (!run || run->id != wanted.id) throw run_is_gone();
  return *run;
}

Error run_is_gone() {
  return {ErrorCode::not_found, "the run was not found", "it is no longer in the cluster",
          "see how it ended with `slipway ops ls`"};
}

Entry read_entry(Session& session, const RunChoice& choice, workload::Purpose purpose,
                 const Glimpse& glimpse) {
  const SharedReads sharing;
  if (choice.exactly) return find_exactly(session, *choice.exactly, glimpse);
  std::vector<Entry> found = {find_anywhere(session, choice, purpose, glimpse)};
  read_placements(session.kube(), found);
  return with_last_ledger(session.kube(), std::move(found.front()));
}

Entry find_in_history(Session& session, const RunChoice& choice, bool is_dry_run) {
  Entry entry = read_entry(session, choice, workload::Purpose::read);
  if (!is_dry_run) note_outcome(session, choice, entry);
  return entry;
}

Entry resolve_run(Session& session, const RunChoice& choice) {
  const SharedReads sharing;
  Entry entry = read_entry(session, choice, workload::Purpose::read, [&](const Entry& early) {
    if (early.run) session.kube().read_ahead(early.run->ref());
  });
  const Json object = live_object_of(session.kube(), entry);
  note_outcome(session, choice, entry);
  if (!object.is_null()) take_manifest(entry, object);
  return entry;
}

void stream_run_logs(Session& session, const RunChoice& choice, LogRequest request,
                     bool follows_if_unfinished, const LineSink& sink) {
  const SharedReads sharing;
  const Entry entry = read_entry(session, choice, workload::Purpose::read, [&](const Entry& early) {
    if (!early.run) return;
    session.kube().read_ahead(early.run->ref());
    expect_workers(session.kube(), early.run->name_space, early.run->name, request.workers);
  });
  note_outcome(session, choice, entry);
  const workload::Run recorded{.name = entry.submission.name,
                               .id = entry.outcome.id,
                               .name_space = entry.submission.name_space,
                               .created = entry.submission.created};
  request.follows = request.follows || (follows_if_unfinished && !entry.is_over());
  stream_logs(session, entry.run.value_or(recorded), request, sink);
}

RunChange approve_run(Session& session, const ChangeOptions& options, const RunChoice& choice) {
  RunChange result;
  Change change(session, options);
  change.until_current([&] {
    kube::Client& kube = session.kube();
    const SharedReads sharing;
    expect_user(kube);
    const auto expect = [&kube](const Entry& early) {
      read_ahead([&kube, run = early.run] {
        plan::Plan none;
        if (run) deliver_before_approval(kube, *run, none);
      });
    };
    Entry& entry = result.entry = read_entry(session, choice, workload::Purpose::change, expect);
    plan::Plan steps = plan_approval(entry, current_user(kube), now());
    const workload::Run& run = entry.run.value();
    deliver_before_approval(kube, run, steps);
    Materials materials;
    // The controller enters it too, unless the run comes and goes while that is down.
    materials.after["approve"] = [&] {
      add_to_trail_if_possible(kube, queues::verdict_record("approve", entry.approved_by, run));
    };
    change.carry_out(steps, materials);
  });
  result.change = change.result();
  return result;
}

RunChange stop_run(Session& session, const ChangeOptions& options, const RunChoice& choice) {
  RunChange result =
      change_run(session, options, choice, [](Entry& entry) { return plan_stop(entry, now()); });
  if (result.change.status == ChangeStatus::applied) write_outcomes(session.kube(), {result.entry});
  return result;
}

RunChange prioritize_run(Session& session, const ChangeOptions& options, const RunChoice& choice,
                         const std::string& level) {
  const auto planner = [&](Entry& entry) {
    plan::Plan steps = plan_priority(entry, level);
    if (const auto team = team_called(session.kube(), entry.run.value().queue))
      check_priority(*team, level);
    return steps;
  };
  return change_run(session, options, choice, planner, [&](const Entry& early) {
    read_ahead(
        [&kube = session.kube(), queue = early.submission.queue] { team_called(kube, queue); });
  });
}

ChangeResult delete_run(Session& session, const ChangeOptions& options, const RunChoice& choice) {
  const auto planner = [&](const Entry& entry) {
    return history::plan_delete(entry, entry.ledger ? current_user(session.kube()) : "");
  };
  const auto expect = [&](const Entry&) { expect_user(session.kube()); };
  return change_run(session, options, choice, planner, expect).change;
}

Submitted restart_run(Session& session, const ChangeOptions& options, const RunChoice& choice,
                      const workload::Supervising& supervising) {
  Change change(session, options);
  Submitted submitted;
  change.until_current([&] {
    const SharedReads sharing;
    const gke::Cluster cluster = connect_to_cluster(session);
    kube::Client& kube = session.kube();
    const std::string uuid = random_hex(16);
    expect_user(kube);
    kube.read_ahead({k8s::kinds::cluster_queue});
    const Entry entry =
        read_entry(session, choice, workload::Purpose::change, [&](const Entry& early) {
          if (early.run) kube.read_ahead(early.run->ref());
          expect_resubmission(session, early.submission,
                              history::next_name(early.submission, uuid));
        });
    const history::Repeat repeat =
        repeat_of(entry, live_object_of(kube, entry), uuid, current_user(kube));
    submitted = resubmit(change, cluster, entry.submission.queue, repeat.job_set, repeat.origin,
                         supervising);
  });
  return submitted;
}

}  // namespace slipway::app
