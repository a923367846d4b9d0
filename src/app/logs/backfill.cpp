#include "app/logs/backfill.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <thread>

#include "app/logs/log_stream.hpp"
#include "base/lists.hpp"
#include "decide/logs/cursor.hpp"
#include "decide/logs/query.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

using logs::LogLine;
using workload::WorkerPod;

// How long a line may take to reach Cloud Logging.
constexpr Duration longest_lag = 30s;
// A program that first speaks this soon is not worth a remark that may be wrong.
constexpr Duration usual_silence = 10s;

const std::string node_keeps = "the node keeps only the newest 10 MiB of a log";

Time start_of(const WorkerPod& pod, const LogBackfill::Opening& opening) {
  return opening.previous ? pod.previous_started : pod.started;
}

// The node's file was there by this time.
Time file_begun(const LogBackfill::Opening& opening) {
  const Time first = logs::Seam(opening.head, opening.asked).time();
  return opening.follows ? std::min(first, opening.asked) : first;
}

}  // namespace

bool LogBackfill::Opening::is_in_doubt(const WorkerPod& pod) const {
  if (logs::opens_log(head) || (tail && std::ssize(head) >= *tail)) return false;
  if (is_one_attempt && !head.empty() && logs::attempt_begun_by(head.front())) return false;
  return since.value_or(Time()) < asked &&
         logs::may_be_later_file(start_of(pod, *this), file_begun(*this));
}

CloudLogs& LogBackfill::cloud() {
  const std::scoped_lock lock(mutex_);
  if (!cloud_) cloud_.emplace(session_, run_, choice_);
  return *cloud_;
}

std::string LogBackfill::try_cloud(const std::function<void()>& read) {
  if (!CloudLogs::covers(session_, run_)) {
    return run_.is_service() ? "slipway does not read Cloud Logging for a served workload"
                             : "name the cluster instead of --context, to read Cloud Logging";
  }
  try {
    read();
    return "";
  } catch (const Error& error) {
    return error.sentence() + "; " + error.next();
  }
}

// A reply that is narrowed by time or length does not show where the node's file starts.
bool LogBackfill::starts_within_file(const WorkerPod& pod, const Opening& opening) {
  const LogQuestion start{.previous = opening.previous, .most_bytes = 1024};
  const http::Response reply = session_.kube().send(request_for_log(run_.name_space, pod, start),
                                                    "show the log of " + pod.name);
  logs::LogCursor cursor;
  std::vector<LogLine> first = cursor.add(reply.body);
  cursor.finish();
  append_all(first, cursor.close());
  const logs::Seam file(first, Time::max());
  if (!file.has_head()) return false;
  return logs::opens_log(first) || !logs::may_be_later_file(start_of(pod, opening), file.time()) ||
         file.time() < logs::Seam(opening.head, opening.asked).time();
}

bool LogBackfill::is_wrapped(const WorkerPod& pod) {
  const Json found = session_.kube().get_if_present({k8s::kinds::pod, run_.name_space, pod.name});
  return std::ranges::any_of(field(found, {"spec", "containers"}), [&](const Json& container) {
    return text_field(container, {"name"}) == pod.container &&
           compact_json(field(container, {"command"})).contains(logs::opening_words);
  });
}

// One search answers for many pods, since a project gets few searches.
std::optional<LogLine> LogBackfill::first_kept(const WorkerPod& pod, Time started) {
  const std::scoped_lock lock(mutex_);
  if (started < firsts_from_) {
    firsts_.clear();
    since_all_were_found_.reset();
    firsts_from_ = started - 1min;
  }
  while (!firsts_.contains(pod.name)) {
    if (since_all_were_found_ && since_all_were_found_->elapsed() < 5s) return std::nullopt;
    const auto known = firsts_ | std::views::keys | std::ranges::to<std::vector>();
    const std::string terms = logs::except_pods(known) + logs::not_before(firsts_from_);
    cloud().scan(terms, [&](const std::vector<LogLine>& lines) {
      for (const LogLine& line : lines) firsts_.emplace(line.pod, line);
      return false;
    });
    if (firsts_.size() == known.size()) since_all_were_found_.emplace();
  }
  return firsts_.at(pod.name);
}

bool LogBackfill::await_arrival(const WorkerPod& pod, const logs::Seam& seam) {
  for (const Stopwatch clock;; std::this_thread::sleep_for(3s)) {
    const auto newest = cloud().newest_entry(logs::among_pods({pod.name}));
    if (!seam.has_head()) return newest.has_value();
    if (newest && !seam.is_before(logs::line_of_entry(*newest))) return true;
    if (now() > seam.time() + longest_lag || clock.elapsed() > longest_lag) return false;
  }
}

void LogBackfill::copy(const WorkerPod& pod, Hole hole, const Emit& emit) {
  const bool has_arrived = await_arrival(pod, hole.seam);
  const std::string before_seam = logs::not_after(hole.seam.time());
  logs::Span attempt;
  if (hole.is_one_attempt && !hole.tail) {
    attempt = logs::last_attempt(
        cloud().attempt_starts(logs::among_pods({pod.name}) + before_seam)[pod.name]);
    hole.has_opening = hole.has_opening && !attempt.from;
  }
  logs::AttemptPicker picker(attempt, hole.tail);
  bool has_begun = false;
  bool skips = !hole.shown.empty();
  const LogLine last = skips ? hole.shown.last() : LogLine();
  const auto take = [&](const std::vector<LogLine>& kept) {
    std::vector<LogLine> lines;
    for (const LogLine& line : kept) {
      if (line.pod != pod.name) continue;
      const bool was_shown = hole.shown.cross_off(line);
      if (skips && line.time <= last.time) {
        skips = !is_same_line(line, last);
      } else if (!was_shown && hole.seam.lets_through(line)) {
        lines.push_back(line);
      }
    }
    if (hole.is_one_attempt) {
      lines = picker.add(std::move(lines));
      append_all(lines, picker.flush());
    } else if (hole.tail && std::ssize(lines) > *hole.tail) {
      lines.erase(lines.begin(), lines.end() - *hole.tail);
    }
    if (lines.empty()) return true;
    if (!std::exchange(has_begun, true)) {
      const Time time = lines.front().time;
      emit({{time, "--- from Cloud Logging, since " + node_keeps + " ---", LogLine::Kind::note}});
      if (hole.has_opening && !logs::opens_log(lines))
        emit({{time, "Cloud Logging lacks its first lines too", LogLine::Kind::gap}});
    }
    return emit(std::move(lines));
  };
  const std::string span = logs::not_before(attempt.since(hole.from)) + before_seam;
  if (hole.tail) {
    take(cloud().tails({pod.name}, span, *hole.tail + hole.seam.overlap()));
  } else {
    cloud().scan(logs::among_pods({pod.name}) + span, take);
  }
  if (has_arrived && (has_begun || !hole.has_opening)) return;
  throw Error(ErrorCode::unavailable, "cannot get the rest from Cloud Logging",
              "it lacks some or all of it",
              "try again, and check that the cluster sends it the logs of workloads");
}

void LogBackfill::fill_start(const WorkerPod& pod, const Opening& opening, const Emit& emit) {
  const Time started = start_of(pod, opening);
  const Time from = std::max(started, opening.since.value_or(started));
  bool is_certain = false;
  try {
    if ((opening.tail || from > started) && starts_within_file(pod, opening)) return;
    is_certain = is_wrapped(pod);
  } catch (const Error&) {
    // The pod has gone or its node is silent, and Cloud Logging can still tell.
    is_certain = false;
  }
  // With no line from the node, the seam allows for a clock that is behind.
  Hole hole{.seam = logs::Seam(opening.head, opening.asked + 1min),
            .from = from,
            .has_opening = is_certain && from == started && !opening.tail,
            .is_one_attempt = opening.is_one_attempt};
  if (opening.tail) hole.tail = *opening.tail - static_cast<int>(opening.head.size());
  const std::string trouble = try_cloud([&] {
    if (!is_certain) {
      const auto first = first_kept(pod, started);
      if (!first) {
        throw Error(ErrorCode::not_found, "cannot get the rest from Cloud Logging",
                    "it has no lines of the pod",
                    "check that the cluster sends it the logs of workloads");
      }
      if (!hole.seam.is_before(*first)) return;
      is_certain = true;
    }
    copy(pod, hole, emit);
  });
  if (trouble.empty()) return;
  const Time time = std::min(hole.seam.time(), file_begun(opening));
  const auto silence = std::chrono::duration_cast<Duration>(time - started);
  if (is_certain) {
    emit({{time, node_keeps + "; " + trouble, LogLine::Kind::gap}});
  } else if (silence > usual_silence) {
    emit({{time,
           fmt::format("--- the log may be cut short: it has nothing of the container's first {}, "
                       "and {}; {} ---",
                       format_duration(silence), node_keeps, trouble),
           LogLine::Kind::note}});
  }
}

void LogBackfill::fill_between(const WorkerPod& pod, logs::LastLines shown,
                               const std::vector<LogLine>& next, const Emit& emit) {
  const LogLine last = shown.last();
  const Hole hole{
      .seam = logs::Seam(next, now()), .from = last.time - 1s, .shown = std::move(shown)};
  const std::string trouble = try_cloud([&] { copy(pod, hole, emit); });
  if (trouble.empty()) return;
  emit({{last.time, fmt::format("{}; {}", logs::dropped_lines, trouble), LogLine::Kind::gap}});
}

}  // namespace slipway::app
