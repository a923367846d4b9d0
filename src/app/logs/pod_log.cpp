#include "app/logs/pod_log.hpp"

#include <algorithm>
#include <utility>

#include "base/lists.hpp"
#include "io/http/url.hpp"

namespace slipway::app {
namespace {

using logs::LogLine;

void stream_log(kube::Client& kube, const std::string& name_space, const workload::WorkerPod& pod,
                const PodLog::Fetch& what, const std::optional<Time>& since,
                const std::stop_token& stop, const std::function<bool(std::string_view)>& on_data) {
  const StringMap query = {{"container", pod.container},
                           {"follow", what.follow ? "true" : ""},
                           {"previous", what.previous ? "true" : ""},
                           {"timestamps", "true"},
                           {"tailLines", what.tail ? std::to_string(std::max(*what.tail, 1)) : ""},
                           {"sinceTime", since ? format_time(*since) : ""}};
  const std::string path = k8s::Ref{k8s::kinds::pod, name_space, pod.name}.path() + "/log";
  kube.send({.url = http::with_query(path, query),
             .timeout = 0s,
             // A dead node leaves the stream open, so silence leads to a fresh look.
             .stall_timeout = 30s,
             .most_attempts = what.follow ? 1 : 3,
             .on_data = on_data,
             .stop = stop,
             .own_connection = true},
            "show the log of " + pod.name);
}

}  // namespace

AttemptsOnNode find_attempts(kube::Client& kube, const std::string& name_space,
                             const workload::WorkerPod& pod, const std::optional<Time>& since,
                             const std::stop_token& stop) {
  constexpr std::size_t opening_lines = 3;
  AttemptsOnNode found;
  std::vector<LogLine> head;
  logs::LogCursor cursor;
  stream_log(kube, name_space, pod, {}, since, stop, [&](std::string_view bytes) {
    for (LogLine& line : cursor.add(bytes)) {
      if (line.kind != LogLine::Kind::output) continue;
      if (attempt_begun_by(line)) found.has_earlier_lines = !head.empty();
      note_start(found.starts, line);
      if (head.size() < opening_lines) head.push_back(std::move(line));
    }
    return true;
  });
  found.is_whole = logs::opens_log(head) ||
                   !logs::may_be_later_file(pod.started, logs::Seam(head, now()).time());
  return found;
}

std::optional<Time> PodLog::begin(const Fetch& what) {
  if (!span_) return since_;
  // A tail shows by itself where its attempt starts.
  if (!span_->until && !what.tail) {
    span_ = logs::last_attempt(
        find_attempts(kube_, name_space_, pod_, since_, mixer_.stopping()).starts);
  }
  picker_.emplace(*span_, what.tail == 0 ? std::nullopt : what.tail);
  return span_->since(since_);
}

void PodLog::fetch(const Fetch& what) {
  std::optional<Time> since = cursor_.resume();
  const std::optional<int> tail = since ? std::nullopt : what.tail;
  has_answered_ = false;
  if (!since) since = begin(what);
  // With `--tail 0`, one line is still read but not shown, so that the cursor can go on from it.
  const auto show = [&](std::vector<LogLine> lines) {
    if (tail != 0) return take(picker_ ? picker_->add(std::move(lines)) : std::move(lines));
    if (!lines.empty()) last_line_ = lines.back();
  };
  if (!std::exchange(has_asked_, true) && backfill_ != nullptr && tail != 0)
    opening_ = {{}, what.previous, since, tail, now(), what.follow, span_.has_value()};
  const auto on_data = [&](std::string_view bytes) {
    has_answered_ = true;
    show(cursor_.add(bytes));
    return !picker_ || !picker_->has_ended();
  };
  Fetch asked = what;
  // The node's tail is of the last attempt.
  asked.tail = span_ && span_->until && tail != 0 ? std::nullopt : tail;
  try {
    stream_log(kube_, name_space_, pod_, asked, since, mixer_.stopping(), on_data);
  } catch (const Error&) {
    if (picker_) take(picker_->flush());
    if (opening_ && !opening_->head.empty()) end_opening();
    throw;
  }
  if (mixer_.stopping().stop_requested()) return;
  show(cursor_.finish());
  if (!what.may_grow) show(cursor_.close());
  if (picker_) take(picker_->flush());
  end_opening();
}

void PodLog::take(std::vector<LogLine> lines) {
  if (lines.empty()) return;
  if (!opening_) {
    if (backfill_ != nullptr) fill_before(lines);
    return pass_on(std::move(lines));
  }
  append_all(opening_->head, std::move(lines));
  // Only the reply's end shows that a tail is short.
  if (!opening_->tail || !opening_->is_in_doubt(pod_)) end_opening();
}

void PodLog::end_opening() {
  auto opening = std::exchange(opening_, std::nullopt);
  if (!opening) return;
  if (opening->is_in_doubt(pod_)) backfill_->fill_start(pod_, *opening, emitter());
  is_ahead_of_node_ = opening->head.empty() && last_line_.has_value();
  pass_on(std::move(opening->head));
}

void PodLog::fill_before(std::vector<LogLine>& lines) {
  if (!last_line_) return;
  const LogLine last = *last_line_;
  if (is_ahead_of_node_) {
    const auto is_shown = [&](const LogLine& it) {
      return it.kind == Kind::output && (it.time <= last.time || is_same_line(last, it));
    };
    if (std::erase_if(lines, is_shown) > 0) has_met_node_ = true;
    is_ahead_of_node_ = lines.empty();
    if (has_met_node_ || lines.empty()) return;
  } else if (lines.size() > 1 && lines[0].kind == Kind::gap &&
             lines[0].text == logs::dropped_lines) {
    lines.erase(lines.begin());
  } else {
    return;
  }
  backfill_->fill_between(pod_, last, lines, emitter());
}

LogBackfill::Emit PodLog::emitter() {
  return [this](std::vector<LogLine> lines) {
    pass_on(std::move(lines));
    return !mixer_.stopping().stop_requested();
  };
}

void PodLog::pass_on(std::vector<LogLine> lines) {
  for (std::size_t i = last_line_ ? 0 : 1; announces_ && i < lines.size(); ++i) {
    if (!attempt_begun_by(lines[i])) continue;
    const LogLine remark{lines[i].time, "--- a new attempt, in place ---", Kind::note};
    lines.insert(lines.begin() + static_cast<std::ptrdiff_t>(i++), remark);
  }
  for (LogLine& line : lines) {
    line.pod = pod_.name;
    if (line.time == Time()) line.time = now();
  }
  if (!lines.empty() && lines.back().kind == Kind::output) last_line_ = lines.back();
  mixer_.add(pod_.worker, std::move(lines));
}

bool is_forbidden(const Error& error) {
  const int status = http::status_of(error);
  return status == 401 || status == 403;
}

}  // namespace slipway::app
