#include "app/runs/workloads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "app/runs/history.hpp"
#include "app/runs/hosts.hpp"
#include "app/runs/ledgers.hpp"
#include "app/runs/ops.hpp"
#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "app/runs/supervision_reader.hpp"
#include "app/why/evidence.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/poll.hpp"
#include "base/sharing/shared_reads.hpp"
#include "decide/storage/volumes.hpp"
#include "decide/workload/plans.hpp"
#include "decide/workload/runs/pausing.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"
#include "io/kube/watch.hpp"

namespace slipway::app {
namespace {

using workload::Run;

// The run as it ended, unless it was deleted first or its end was not seen.
std::optional<Run> ended_run_in(const std::optional<k8s::Ledger>& ledger) {
  if (!ledger) return std::nullopt;
  Run run = workload::run_of(*ledger);
  const workload::Status status = run.state.status;
  if (status != workload::Status::succeeded && status != workload::Status::failed)
    return std::nullopt;
  return run;
}

Run run_in(kube::Client& kube, const std::string& name_space, const std::string& name) {
  if (auto run = find_run(kube, name_space, name)) return *run;
  if (auto ended = ended_run_in(find_ledger(kube, name_space, name))) return *ended;
  throw workload_not_found(kube, name_space, name);
}

// What `read_entries` will read of a job.
void expect_entry(kube::Client& kube, const std::string& name_space, const std::string& name) {
  expect_hosts(kube, name_space, name);
  after_job_set(kube, name_space, name,
                [&kube](const k8s::JobSet& it) { expect_record(kube, workload::run_of(it)); });
}

Error run_has_gone(const std::string& name, std::string cause) {
  return {ErrorCode::not_found, fmt::format("workload \"{}\" has gone", name), std::move(cause),
          "see what there is with `slipway workload list`"};
}

Run run_to_await(Session& session, const std::string& name_space, const std::string& word) {
  Run run = run_named(session, name_space, word);
  if (!run.is_gone) return run;
  if (run.state.status > workload::Status::failed) throw run_has_gone(run.name, run.state.message);
  console::note(
      fmt::format("Workload \"{}\" has left the cluster. This is the run that was "
                  "submitted at {}, from its ledger.",
                  run.name, run.created));
  return run;
}

void require_an_end(const Run& run) {
  if (!run.is_service()) return;
  throw Error(ErrorCode::failed_precondition,
              fmt::format("workload \"{}\" has no end to wait for", run.name),
              "it serves until it is deleted", "see its status with `slipway workload list`");
}

// Keeps up with one job, and tells the user of each change in its state.
class RunTracker {
 public:
  RunTracker(kube::Client& kube, const Run& run)
      : kube_(kube), supervision_(kube), run_(supervision_.completed(run)) {
    require_an_end(run_);
    console::note(to_sentence(run_));
  }

  const Run& run() const { return run_; }
  bool is_finished() const { return workload::is_finished(run_.state.status); }

  // Reads the state again. An outage leaves the last known one; a deleted run is an error.
  void refresh() {
    const SharedReads::Adopting unshared({});
    try {
      run_ = read_run();
      const bool has_changed = told_.state.status != run_.state.status ||
                               told_.state.reason != run_.state.reason ||
                               told_.restarts != run_.restarts;
      if (std::exchange(unreachable_, false) || (has_changed && !is_winding_down(told_, run_)))
        console::note(to_sentence(told_ = run_));
    } catch (const Error& error) {
      if (!http::is_transient(error)) throw;
      if (!std::exchange(unreachable_, true)) console::warn(error.sentence() + "; still trying");
    }
  }

  // Returns at the run's next change, or after at most `patience`, and refreshes.
  void await_change(Duration patience) {
    // Most changes touch the JobSet. The others are seen at the next refresh.
    kube::watch_until<k8s::JobSet>(
        kube_, run_.ref(), "", std::min<Duration>(patience, 10s), [&](const auto& current) {
          return !current.contains(run_.name) ||
                 current.at(run_.name).resource_version != job_set_version_;
        });
    refresh();
  }

 private:
  Run read_run() {
    const SharedReads sharing;
    if (!run_.kueue_workload.empty())
      kube_.read_ahead({k8s::kinds::kueue_workload, run_.name_space, run_.kueue_workload});
    const auto job_set = kube_.get<k8s::JobSet>(run_.ref());
    if (job_set && job_set->uid == run_.id) {
      const KueueWorkloads queued = kueue_workloads_of_job_set(kube_, *job_set);
      job_set_version_ = job_set->resource_version;
      return supervision_.completed(run_with(*job_set, queued));
    }
    // A short TTL takes a JobSet as soon as it has ended.
    if (auto ended = ended_run_in(last_ledger_of(kube_, run_))) return *ended;
    throw run_has_gone(run_.name,
                       fmt::format("it was {} while {}", job_set ? "replaced" : "deleted",
                                   to_string(run_.state.status)));
  }

  kube::Client& kube_;
  SupervisionReader supervision_;
  Run run_;
  Run told_ = run_;
  std::string job_set_version_;
  bool unreachable_ = false;
};

// The verdict stands even if its cause cannot be read.
Verdict verdict_on_failure(Session& session, const Run& run) {
  const auto failure = [&](const std::string& cause, const std::string& next) {
    return Error(ErrorCode::workload_failed, fmt::format("workload \"{}\" failed", run.name), cause,
                 next, ExitCode::workload_failed);
  };
  try {
    const auto [evidence, answer] =
        inquire(session, run.name_space, run.is_gone ? run.id : run.name, "", Depth::answer);
    if (evidence.run.id == run.id && answer.reason != why::Reason::unknown) {
      const Error error =
          k8s::error_without_secrets(failure(answer.summary, answer.next), evidence.secrets);
      return {run, error, answer.failure ? answer.failure->exit_code : std::nullopt};
    }
  } catch (const Error& error) {
    console::warn(error.sentence());
  }
  return {run, failure(run.state.message, fmt::format("see `slipway workload why {}`", run.name))};
}

Verdict await_verdict(Session& session, const Run& run, Duration timeout, const Stopwatch& clock) {
  if (run.is_gone) {
    console::note(to_sentence(run));
    return verdict_on(session, run, timeout);
  }
  RunTracker tracker(session.kube(), run);
  while (!tracker.is_finished() && !tracker.run().state.kept_exit_code && clock.elapsed() < timeout)
    tracker.await_change(timeout - clock.elapsed());
  return verdict_on(session, tracker.run(), timeout);
}

Verdict verdict_even_if_gone(Session& session, Run run, Duration timeout, const Stopwatch& clock) {
  if (run.state.status > workload::Status::failed)
    return {run, run_has_gone(run.name, run.state.message)};
  try {
    return await_verdict(session, run, timeout, clock);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    const auto ledger = ledger_of(session.kube(), run);
    run.state = {workload::Status::unknown, "Vanished", error.cause()};
    run.is_gone = true;
    if (ledger) run = workload::run_of(*ledger);
    return {run, error};
  }
}

Run run_to_pause(const Change& change, const std::string& name) {
  Run run{.name = name, .name_space = change.name_space(), .kueue_workload = plan::unknown};
  if (change.is_offline()) return run;
  run = run_called(change.session(), name, workload::Purpose::change);
  const auto is_settled = [&] {
    return run.queue.empty() || !run.kueue_workload.empty() || is_finished(run.state.status);
  };
  if (is_settled()) return run;
  // Kueue makes a new JobSet's Workload within a moment.
  poll_until(10s, [&] {
    run = require_run(change.session().kube(), run.name_space, name);
    return is_settled();
  });
  return run;
}

std::vector<Run> runs_to_delete(const Change& change, const FilterOptions& options) {
  const std::optional<std::string>& name = options.filter.name;
  if (change.is_offline())
    return {{.name = name.value_or(plan::unknown), .name_space = change.name_space()}};
  Session& session = change.session();
  if (!name) return list_workloads(session, options);
  kube::Client& kube = session.kube();
  const auto expect = [&](const std::string& it) {
    if (!change.is_dry_run()) expect_entry(kube, it, *name);
  };
  expect_controller(kube);
  if (!options.may_be_a_teams) {
    expect_run(kube, session.name_space(), *name);
    expect(session.name_space());
  }
  const Run run = options.may_be_a_teams
                      ? run_called(session, *name, workload::Purpose::change, expect)
                      : require_run(kube, session.name_space(), *name);
  return filter_of(session, options).applied_to({SupervisionReader(kube).completed(run)});
}

bool deletes_uid(const plan::Plan& steps, const std::string& uid) {
  return std::ranges::any_of(steps, [&](const plan::Step& step) {
    return std::get<plan::DeleteObject>(step.action).uid == uid;
  });
}

void record_deletions(const Change& change, std::vector<history::Entry> entries) {
  std::erase_if(entries,
                [&](const auto& it) { return !deletes_uid(change.result().steps, it.outcome.id); });
  if (!entries.empty()) write_outcomes(change.session().kube(), std::move(entries), "Deleted");
}

}  // namespace

workload::Filter filter_of(Session& session, const FilterOptions& options) {
  workload::Filter filter = options.filter;
  if (options.only_mine) filter.submitter = current_user(session.kube());
  return filter;
}

std::vector<Run> list_workloads(Session& session, const FilterOptions& filter) {
  return filter_of(session, filter)
      .applied_to(list_current_runs(session.kube(), session.name_space()));
}

Run run_named(Session& session, const std::string& name_space, const std::string& word) {
  const auto by_name = [&] {
    kube::Client& kube = session.kube();
    const SharedReads sharing;
    const auto expect = [&](const std::string& it) { expect_ledger_if_gone(kube, it, word); };
    if (!name_space.empty()) {
      expect_run(kube, name_space, word);
      expect(name_space);
      return run_in(kube, name_space, word);
    }
    Run run;
    const auto look = [&](const std::string& it) {
      run = run_in(kube, it, word);
      return true;
    };
    locate_run(session, word, workload::Purpose::read, look, expect);
    return run;
  };
  if (!may_be_an_id(word)) return by_name();
  const auto by_id = [&] {
    return history::run_of(find_in_history(session, {.word = word}, true));
  };
  // A whole id is no name, but a ledger that has left the history is found as one is.
  constexpr std::size_t id_length = 36;
  const bool is_whole = word.size() == id_length;
  try {
    return is_whole ? by_id() : by_name();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return is_whole ? by_name() : by_id();
  }
}

Run await_end(kube::Client& kube, const Run& run, Duration patience, const std::stop_token& stop) {
  if (run.is_service()) {
    console::note(to_sentence(run));
    const auto has_gone = [&](const kube::ByName<k8s::Object>& current) {
      return !current.contains(run.name) || current.at(run.name).uid != run.id;
    };
    if (kube::watch_until<k8s::Object>(kube, run.ref(), "", patience, has_gone, stop))
      console::note(fmt::format("Workload \"{}\" was deleted.", run.name));
    return run;
  }
  RunTracker tracker(kube, run);
  const Stopwatch clock;
  while (!tracker.is_finished() && !stop.stop_requested() && clock.elapsed() < patience) {
    bool has_looked = false;
    const auto has_ended = [&](const kube::ByName<k8s::Object>&) {
      has_looked = true;
      tracker.refresh();
      return tracker.is_finished();
    };
    // Changes that only Kueue records are seen when the watch starts anew.
    kube::watch_until<k8s::Object>(
        kube, run.ref(), "", std::min<Duration>(patience - clock.elapsed(), 10s), has_ended, stop);
    // A watch waits silently through an outage, so this is what tells the user.
    if (!has_looked) tracker.refresh();
  }
  return tracker.run();
}

Verdict wait_for_workload(Session& session, const std::string& name_space, const std::string& name,
                          Duration timeout) {
  console::on_interrupt("Interrupted. The workload goes on.");
  const Stopwatch clock;
  kube::Client& kube = session.kube();
  std::optional<SharedReads> sharing(std::in_place);
  expect_controller(kube);
  expect_entry(kube, name_space.empty() ? session.name_space() : name_space, name);
  const Run run = run_to_await(session, name_space, name);
  if (!is_finished(run.state.status)) sharing.reset();
  return await_verdict(session, run, timeout, clock);
}

std::vector<Verdict> wait_for_workloads(Session& session, const std::vector<std::string>& names,
                                        Duration timeout) {
  console::on_interrupt("Interrupted. The workloads go on.");
  const Stopwatch clock;
  // A mistyped name is not worth waiting for the others.
  const std::vector<Run> runs =
      gather(names, [&](const std::string& it) { return run_named(session, "", it); });
  std::ranges::for_each(runs, require_an_end);
  const auto await = [&](const Run& run) {
    return verdict_even_if_gone(session, run, timeout, clock);
  };
  return gather(runs, await, runs.size());
}

Verdict verdict_on(Session& session, const Run& run, Duration timeout) {
  if (!run.is_gone) write_outcomes(session.kube(), read_entries(session.kube(), {run}));
  const std::optional<std::int64_t>& kept = run.state.kept_exit_code;
  if (run.state.status == workload::Status::succeeded || kept == 0) return {run, std::nullopt, 0};
  if (run.state.status == workload::Status::failed || kept) return verdict_on_failure(session, run);
  return {run,
          Error(ErrorCode::timed_out,
                fmt::format("workload \"{}\" did not finish within {}", run.name,
                            format_duration(timeout)),
                fmt::format("it is {}: {}", to_string(run.state.status), run.state.message),
                fmt::format("it goes on; wait again, or see `slipway workload why {}`", run.name),
                ExitCode::timed_out)};
}

WorkloadChange set_suspended(Session& session, const ChangeOptions& options,
                             const std::string& name, bool is_suspended) {
  const auto planner = is_suspended ? workload::plan_suspend : workload::plan_resume;
  Run before;
  WorkloadChange result{apply_plan(session, options, [&](Change& change) {
    const Run run = run_to_pause(change, name);
    before = run;
    return planner(run);
  })};
  if (options.is_dry_run) return result;
  // Kueue stops a workload within a moment, unless it is down.
  const bool has_settled = poll_until(60s, [&] {
    result.run = read_again(session.kube(), before);
    return result.run.state.reason != "Suspending";
  });
  if (has_settled) return result;
  throw Error(ErrorCode::timed_out, fmt::format("workload \"{}\" is not suspended yet", name),
              result.run.state.message,
              "check that Kueue and JobSet are running, with `slipway doctor`");
}

bool has_profile_claims(Session& session) {
  const k8s::Ref claims{storage::claim_kind, session.name_space()};
  const http::Request request{
      .url = http::with_query(claims.path(), {{"labelSelector", k8s::label::profile}})};
  Json list;
  is_permitted(
      [&] { list = try_parse_json(session.kube().send(request, "list " + claims.label()).body); });
  return !field(list, {"items"}).empty();
}

ChangeResult delete_workloads(Session& session, const ChangeOptions& options,
                              const FilterOptions& filter) {
  Change change(session, options);
  change.until_current([&] {
    const SharedReads sharing;
    std::vector<Run> runs = runs_to_delete(change, filter);
    // A later plan never deletes a workload that the first one did not.
    const plan::Plan& first = change.first_plan();
    std::erase_if(runs,
                  [&](const Run& run) { return !first.empty() && !deletes_uid(first, run.id); });
    std::vector<history::Entry> entries;
    if (!change.is_dry_run()) entries = read_entries(session.kube(), runs);
    try {
      change.carry_out(plan_delete(runs, filter.filter.name.has_value()));
    } catch (const Error&) {
      record_deletions(change, entries);
      throw;
    }
    record_deletions(change, entries);
  });
  return change.result();
}

}  // namespace slipway::app
