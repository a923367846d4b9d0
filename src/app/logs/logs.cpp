#include "app/logs/logs.hpp"

#include <fmt/format.h>

#include "app/logs/cloud_logs.hpp"
#include "app/logs/log_reader.hpp"
#include "app/logs/trial_logs.hpp"
#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "app/runs/workers.hpp"
#include "base/console.hpp"
#include "base/sharing/shared_reads.hpp"
#include "decide/logs/query.hpp"
#include "decide/workload/sweeps/objects.hpp"
#include "decide/workload/sweeps/progress.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

using workload::Run;

// Without an id, it is the last run of its name.
bool read_logs_of_gone(Session& session, Run run, const LogRequest& request, const LineSink& sink) {
  if (!CloudLogs::covers(session, run)) return false;
  console::note(
      fmt::format("Workload \"{}\" is not in the cluster; trying Cloud Logging.", run.name));
  run.is_gone = true;
  LogReader reader(session, run, request);
  try_cloud([&] {
    if (run.id.empty()) {
      const auto newest = CloudLogs(session, run, {.all = true}).newest_entry();
      if (!newest) return;
      run.id = logs::run_id_of_entry(*newest);
    }
    reader.look_in_cloud();
  });
  return reader.deliver(sink);
}

Error trial_of_gone(const std::string& name, int trial) {
  return {ErrorCode::not_found, fmt::format("workload \"{}\" was not found", name),
          "--trial needs a sweep that is still in the cluster",
          fmt::format("read the logs of workload {}, or of --worker {} if each trial was one pod",
                      workload::trial_name(name, trial), trial)};
}

Error no_log(const Run& run, const LogRequest& request, const Target& target) {
  const std::string status = to_string(run.state.status);
  const std::string elsewhere =
      target.context.empty() ? "Cloud Logging may not have its lines yet, so try again"
                             : "name the cluster instead of --context, to read Cloud Logging";
  if (request.previous) {
    return {ErrorCode::not_found,
            fmt::format("workload \"{}\" has no earlier log for that worker", run.name),
            fmt::format("it has restarted {} times, and been preempted {} times", run.restarts,
                        run.preemptions),
            run.restarts + run.preemptions == 0 || run.is_service() ? "leave --previous out"
                                                                    : elsewhere};
  }
  if (is_finished(run.state.status)) {
    return {ErrorCode::not_found,
            fmt::format("workload \"{}\" has no log for that worker", run.name),
            fmt::format("it is {}, and the worker's pod has gone or never started", status),
            "try another --slice or --worker, or --all; " + elsewhere};
  }
  return {ErrorCode::not_found, fmt::format("workload \"{}\" has no log yet", run.name),
          fmt::format("it is {}: {}", status, run.state.message), "add --follow to wait for it"};
}

// Kueue's Workload changes nothing in the log so far of a job that it has let go.
bool needs_kueue(const Run& run, const LogRequest& request) {
  const workload::Status status = run.state.status;
  return request.follows || request.previous || is_sweep_of_runs(run) ||
         (status != workload::Status::running && !is_finished(status));
}

}  // namespace

bool read_logs(Session& session, const Run& run, const LogRequest& request, const LineSink& sink) {
  LogReader reader(session, run, request);
  reader.look_in_cluster();
  const SharedReads::Adopting unshared({});
  if (reader.lacks_logs() && CloudLogs::covers(session, run))
    try_cloud([&] { reader.look_in_cloud(); });
  return reader.deliver(sink);
}

void stream_logs(Session& session, const Run& named, const LogRequest& request,
                 const LineSink& sink) {
  console::on_interrupt("Interrupted. The workload goes on.");
  kube::Client& kube = session.kube();
  const SharedReads sharing;
  Run wanted = named;
  std::optional<Run> run;
  const auto look = [&](const std::string& name_space) {
    run = find_run_without_kueue(kube, name_space, named.name);
    if (run && needs_kueue(*run, request)) run = find_run(kube, name_space, named.name);
    return run.has_value();
  };
  const auto expect = [&](const std::string& name_space) {
    if (!request.follows) expect_workers(kube, name_space, named.name, request.workers);
  };
  if (named.name_space.empty()) {
    wanted.name_space = locate_run(session, named.name, workload::Purpose::read, look, expect);
  } else {
    expect(named.name_space);
    look(named.name_space);
  }
  if (run && !needs_kueue(*run, request) && (wanted.id.empty() || run->id == wanted.id)) {
    request.workers.check_within(*run);
    if (read_logs(session, *run, for_trial_of_pods(*run, request), sink)) return;
    throw no_log(read_again(kube, *run), request, session.target());
  }
  const SharedReads::Adopting unshared({});
  if (!run || (!wanted.id.empty() && run->id != wanted.id)) {
    if (request.trial) throw trial_of_gone(wanted.name, *request.trial);
    if (read_logs_of_gone(session, wanted, request, sink)) return;
    if (wanted.id.empty()) require_run(session.kube(), wanted.name_space, wanted.name);
    throw Error(ErrorCode::not_found, fmt::format("workload \"{}\" has no such log", wanted.name),
                "it is no longer in the cluster, and no lines were found in Cloud Logging",
                "try --all, and name the cluster rather than a --context");
  }
  request.workers.check_within(*run);
  if (is_sweep_of_runs(*run)) {
    stream_trial_logs(session, *run, request, sink, without_end);
    return;
  }
  const LogRequest narrowed = for_trial_of_pods(*run, request);
  if (request.follows) {
    follow_logs(session, *run, narrowed, sink, without_end);
  } else if (!read_logs(session, *run, narrowed, sink)) {
    throw no_log(*run, request, session.target());
  }
}

std::optional<Verdict> follow_to_end(Session& session, const Run& run, const LineSink& sink,
                                     Duration timeout) {
  console::on_interrupt("Interrupted. The workload goes on.");
  const Stopwatch clock;
  const auto follow = is_sweep_of_runs(run) ? stream_trial_logs : follow_logs;
  Run last = follow(session, run, {.has_all_attempts = true, .follows = true}, sink, timeout);
  if (run.is_service()) return std::nullopt;
  // The reader of the log has gone, as with `| head`, but the verdict must still be true.
  if (!is_finished(last.state.status) && clock.elapsed() < timeout)
    last = await_end(session.kube(), last, timeout - clock.elapsed(), {});
  return verdict_on(session, last, timeout);
}

}  // namespace slipway::app
