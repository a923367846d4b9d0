#include "app/logs/log_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "app/logs/pod_log.hpp"
#include "app/runs/workers.hpp"
#include "base/console.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace slipway::app {
namespace {

using workload::Worker;
using workload::WorkerPod;
using Pace = LineMixer::Pace;

std::map<Worker, std::vector<WorkerPod>> by_worker(const std::vector<WorkerPod>& pods) {
  std::map<Worker, std::vector<WorkerPod>> groups;
  for (const WorkerPod& pod : pods) groups[pod.worker].push_back(pod);
  return groups;
}

}  // namespace

void LogReader::look_in_cluster() {
  present_ = by_worker(find_workers(session_.kube(), run_, request_.workers));
  std::vector<WorkerPod> in_doubt;
  for (const auto& [worker, pods] : present_) {
    const WorkerPod& latest = pods.back();
    if (!request_.previous || latest.restarts > 0 || latest.stage == WorkerPod::Stage::restarting) {
      on_nodes_[worker] = {latest, request_.previous};
      continue;
    }
    if (pods.size() > 1) on_nodes_[worker] = {pods[pods.size() - 2]};
    if (has_attempts_in_place()) in_doubt.push_back(latest);
  }
  look_for_earlier_attempts(in_doubt);
}

// The previous attempt was in an earlier pod only if the latest has had no other.
void LogReader::look_for_earlier_attempts(const std::vector<WorkerPod>& latest) {
  constexpr std::size_t most_at_once = 64;
  const auto look = [&](const WorkerPod& pod) {
    try {
      return find_attempts(session_.kube(), run_.name_space, pod);
    } catch (const Error& error) {
      if (is_forbidden(error)) throw;
      return AttemptsOnNode();
    }
  };
  const std::vector<AttemptsOnNode> found = gather(latest, look, most_at_once);
  std::vector<std::size_t> rotated;
  for (std::size_t i = 0; i < latest.size(); ++i) {
    const AttemptsOnNode& it = found[i];
    if (!it.starts.empty())
      on_nodes_[latest[i].worker] = {latest[i], false, logs::attempt_before_last(it.starts)};
    if (it.starts.empty() ? !it.is_whole : !it.has_earlier_lines) rotated.push_back(i);
  }
  if (!CloudLogs::covers(session_, run_)) return;
  try_cloud([&] {
    for (const std::size_t i : rotated) {
      logs::AttemptStarts starts = starts_in_cloud(latest[i]);
      starts.insert(found[i].starts.begin(), found[i].starts.end());
      if (starts.empty()) continue;
      on_nodes_.erase(latest[i].worker);
      in_cloud_[latest[i].worker] = {latest[i], false, logs::attempt_before_last(starts)};
    }
  });
}

// While an attempt starts, a worker that has no log yet must not show the last attempt's.
bool LogReader::lacks_logs() const {
  if (is_whole_sweep()) return true;
  return std::ssize(on_nodes_) + std::ssize(in_cloud_) < request_.workers.count_in(run_) &&
         (request_.previous || present_.empty() || is_finished(run_.state.status));
}

// Of a run that has gone, it is not known how many workers there were, or whether one was a head.
void LogReader::look_in_cloud() {
  const bool is_over = run_.is_gone || is_finished(run_.state.status);
  const auto is_head = [](const WorkerPod& pod) { return pod.worker.role == "head"; };
  const Sources settled = in_cloud_;
  const auto choose = [&](const std::vector<WorkerPod>& newest_first) {
    const bool has_head = run_.kind == "pathways" || std::ranges::any_of(newest_first, is_head);
    in_cloud_ = settled;
    for (const auto& [worker, pods] : by_worker(newest_first)) {
      if (on_nodes_.contains(worker) || settled.contains(worker) ||
          !request_.workers.takes(worker, has_head)) {
        continue;
      }
      // Between two attempts, the last one is already the previous.
      if (!request_.previous || !is_over || present_.contains(worker)) {
        in_cloud_[worker] = {pods[0]};
      } else if (has_attempts_in_place() && !starts_in_cloud(pods[0]).empty()) {
        in_cloud_[worker] = {pods[0], false, logs::attempt_before_last(starts_in_cloud(pods[0]))};
      } else if (pods.size() > 1) {
        in_cloud_[worker] = {pods[1]};
      }
    }
    const auto chosen = std::ssize(on_nodes_) + std::ssize(in_cloud_);
    return !run_.is_gone && !is_whole_sweep() && chosen >= request_.workers.count_in(run_);
  };
  std::vector<std::string> known;
  for (const auto& [worker, pods] : present_) append_all(known, list_of(pods, &WorkerPod::name));
  choose(cloud().pods(known, choose));
}

bool LogReader::deliver(const LineSink& sink) {
  if (on_nodes_.empty() && in_cloud_.empty()) return false;
  const auto in_cloud = in_cloud_ | std::views::values | std::ranges::to<std::vector>();
  if (!in_cloud.empty()) {
    console::note(fmt::format("From Cloud Logging, which lags by some seconds: {}.",
                              in_cloud.size() == 1 ? "pod " + in_cloud.front().pod.name
                                                   : count_of(std::ssize(in_cloud), "pod")));
  }
  LineMixer mixer(0s, sink);
  std::vector<std::function<bool(const Crew::Wake&)>> jobs;
  for (const auto& entry : on_nodes_) {
    mixer.set_pace(entry.first, Pace::backlog);
    jobs.emplace_back([&, log = std::shared_ptr<PodLog>()](const Crew::Wake& wake) mutable {
      if (!log) log = open_node(entry.second, mixer, wake);
      if (!read_node(entry.second, *log, mixer)) return false;
      log.reset();
      mixer.set_pace(entry.first, Pace::closed);
      return true;
    });
  }
  if (!in_cloud.empty()) {
    mixer.set_horizon(Time::min());
    jobs.emplace_back([&](const Crew::Wake&) {
      read_cloud(in_cloud, std::bind_front(&LineMixer::add_from_stream, &mixer));
      mixer.set_horizon(Time::max());
      return true;
    });
  }
  mixer.run(jobs);
  mixer.finish();
  return true;
}

// Whether a log may hold other attempts than the one that is wanted.
bool LogReader::has_attempts_in_place() const {
  return !request_.has_all_attempts && (run_.is_gone || run_.may_restart_in_place());
}

// A sweep has more trials than run at once, and a finished trial's pod goes with its idle node.
bool LogReader::is_whole_sweep() const {
  return run_.kind == "sweep" && request_.workers.all && !request_.workers.index;
}

// One search answers for all pods, since a project gets few searches.
const logs::AttemptStarts& LogReader::starts_in_cloud(const WorkerPod& pod) {
  const std::scoped_lock lock(mutex_);
  if (!starts_in_cloud_) starts_in_cloud_ = cloud().attempt_starts();
  return value_of(*starts_in_cloud_, pod.name);
}

void LogReader::read_cloud(const std::vector<Source>& sources, const LineSink& sink) {
  CloudLogs::Spans spans;
  for (const Source& source : has_attempts_in_place() ? sources : std::vector<Source>()) {
    logs::Span& span = spans[source.pod.name] = source.earlier.value_or(logs::Span());
    // A tail shows by itself where its attempt starts.
    if (span.from || request_.tail) continue;
    logs::AttemptStarts starts = starts_in_cloud(source.pod);
    if (span.until) starts.erase(starts.lower_bound(span.until->attempt), starts.end());
    span.from = logs::last_attempt(starts).from;
  }
  cloud().read(list_of(sources, &Source::pod), request_.since, request_.tail, sink, spans);
}

std::unique_ptr<PodLog> LogReader::open_node(const Source& source, LineMixer& mixer,
                                             const Crew::Wake& wake) {
  LogStream stream(session_.kube(), run_.name_space, source.pod, std::ssize(on_nodes_), wake);
  auto log = std::make_unique<PodLog>(std::move(stream), request_.since, mixer, &backfill_);
  if (source.earlier) {
    log->keep_to(*source.earlier);
  } else if (has_attempts_in_place() && !source.previous) {
    log->begin_with_last_attempt();
  }
  log->start({.previous = source.previous, .tail = request_.tail});
  return log;
}

// The node may be dead, or the pod may have gone a moment ago.
bool LogReader::read_node(const Source& source, PodLog& log, LineMixer& mixer) try {
  return log.advance();
} catch (const Error& error) {
  if (is_forbidden(error)) throw;
  if (!log.has_read() && CloudLogs::covers(session_, run_)) {
    log.note("--- from Cloud Logging, since the node does not give the log ---");
    read_cloud({source}, [&](const auto& batch) {
      for (const auto& merged : batch) mixer.add(source.pod.worker, {merged.line});
      return !mixer.stopping().stop_requested();
    });
    return true;
  }
  if (!request_.workers.all) throw;
  log.gap(error.cause());
  return true;
}

void try_cloud(const Task& look) {
  try {
    look();
  } catch (const Error& error) {
    console::warn(error.sentence() + "; " + error.next());
  }
}

}  // namespace slipway::app
