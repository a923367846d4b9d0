#include "app/logs/pod_log.hpp"

#include <algorithm>
#include <utility>

#include "base/lists.hpp"

namespace slipway::app {
namespace {

using logs::LogLine;

// How long a followed log's first lines wait for those that the seam needs too.
constexpr Duration seam_hold = 500ms;

}  // namespace

AttemptsOnNode find_attempts(kube::Client& kube, const std::string& name_space,
                             const workload::WorkerPod& pod) {
  constexpr std::size_t opening_lines = 3;
  AttemptsOnNode found;
  std::vector<LogLine> head;
  logs::LogCursor cursor;
  http::Request request = request_for_log(name_space, pod, {});
  request.own_connection = true;
  request.on_data = [&](std::string_view bytes) {
    for (LogLine& line : cursor.add(bytes)) {
      if (line.kind != LogLine::Kind::output) continue;
      if (attempt_begun_by(line)) found.has_earlier_lines = !head.empty();
      note_start(found.starts, line);
      if (head.size() < opening_lines) head.push_back(std::move(line));
    }
    return true;
  };
  kube.send(request, "show the log of " + pod.name);
  found.is_whole = logs::opens_log(head) ||
                   !logs::may_be_later_file(pod.started, logs::Seam(head, now()).time());
  return found;
}

void PodLog::start(const Fetch& what) {
  what_ = what;
  has_answered_ = false;
  starts_.reset();
}

void PodLog::ask() {
  is_open_ = true;
  std::optional<Time> since = cursor_.resume();
  const std::optional<int> tail = since ? std::nullopt : what_.tail;
  if (!since && span_) {
    // A tail shows by itself where its attempt starts.
    if (!span_->until && !tail) {
      if (!starts_) {
        scan_.emplace();
        starts_.emplace();
        return stream_.open({.since = since_});
      }
      span_ = logs::last_attempt(*starts_);
    }
    picker_.emplace(*span_, tail == 0 ? std::nullopt : tail);
    since = span_->since(since_);
  }
  if (!since) since = since_;
  hides_ = tail == 0;
  if (!std::exchange(has_asked_, true) && backfill_ != nullptr && !hides_)
    opening_ = {{}, what_.previous, since, tail, now(), what_.follow, span_.has_value()};
  // The node's tail is of the last attempt.
  const bool wants_all = span_ && span_->until && !hides_;
  stream_.open({what_.follow, what_.previous, wants_all ? std::nullopt : tail, since});
}

bool PodLog::advance(bool expects_end) try {
  while (!mixer_.stopping().stop_requested()) {
    if (!is_open_) ask();
    if (expects_end) stream_.expect_end();
    if (!scan_ && !mixer_.has_room(pod().worker, stream_.wake())) return false;
    const auto bytes = stream_.read(cursor_.last_time());
    if (bytes && bytes->empty()) break;
    if (bytes && scan_ && starts_) {
      for (const LogLine& line : scan_->add(*bytes)) note_start(*starts_, line);
    } else if (bytes) {
      has_answered_ = true;
      show(cursor_.add(*bytes));
    }
    if (bytes && (scan_ || !picker_ || !picker_->has_ended())) continue;
    stream_.hang_up();
    is_open_ = false;
    if (std::exchange(scan_, std::nullopt)) continue;
    end_reply();
    return true;
  }
  if (what_.follow && !held().empty()) {
    const Duration left = seam_hold - hold_clock_.elapsed();
    left > 0s ? stream_.wake()(left) : release_held();
  }
  return false;
} catch (const Error&) {
  stream_.hang_up();
  is_open_ = false;
  scan_.reset();
  if (picker_) take(picker_->flush());
  if (!held().empty()) release_held();
  throw;
}

void PodLog::show(std::vector<LogLine> lines) {
  if (hides_) return shown_.add(lines);
  take(picker_ ? picker_->add(std::move(lines)) : std::move(lines));
}

void PodLog::end_reply() {
  show(cursor_.finish());
  if (!what_.may_grow) show(cursor_.close());
  if (picker_) take(picker_->flush());
  release_held();
}

void PodLog::close() {
  take(cursor_.close());
  if (!held().empty()) release_held();
}

void PodLog::take(std::vector<LogLine> lines) {
  if (lines.empty()) return;
  if (!opening_ && after_hole_.empty() && !follows_hole(lines)) return pass_on(std::move(lines));
  if (held().empty()) hold_clock_ = {};
  append_all(held(), std::move(lines));
  if (opening_ && !opening_->is_in_doubt(pod())) return release_held();
  // Only the reply's end shows that a tail is short.
  if (!(opening_ && opening_->tail) && logs::Seam::is_enough(held())) release_held();
}

void PodLog::release_held() {
  std::vector<LogLine> lines = std::exchange(after_hole_, {});
  if (auto opening = std::exchange(opening_, std::nullopt)) {
    if (opening->is_in_doubt(pod())) backfill_->fill_start(pod(), *opening, emitter());
    is_ahead_of_node_ = opening->head.empty() && !shown_.empty();
    lines = std::move(opening->head);
  } else if (!lines.empty()) {
    backfill_->fill_between(pod(), shown_, lines, emitter());
  }
  pass_on(std::move(lines));
}

bool PodLog::follows_hole(std::vector<LogLine>& lines) {
  if (backfill_ == nullptr || shown_.empty()) return false;
  if (is_ahead_of_node_) {
    const auto is_shown = [&](const LogLine& it) {
      return it.kind == Kind::output && (it.time <= shown_.last().time || shown_.has_kept(it));
    };
    if (std::erase_if(lines, is_shown) > 0) has_met_node_ = true;
    is_ahead_of_node_ = lines.empty();
    return !has_met_node_ && !lines.empty();
  }
  if (lines.size() < 2 || lines[0].kind != Kind::gap || lines[0].text != logs::dropped_lines)
    return false;
  lines.erase(lines.begin());
  return true;
}

LogBackfill::Emit PodLog::emitter() {
  return [this](std::vector<LogLine> lines) {
    pass_on(std::move(lines), true);
    return !mixer_.stopping().stop_requested();
  };
}

void PodLog::pass_on(std::vector<LogLine> lines, bool waits) {
  for (std::size_t i = shown_.empty() ? 1 : 0; announces_ && i < lines.size(); ++i) {
    if (!attempt_begun_by(lines[i])) continue;
    const LogLine remark{lines[i].time, "--- a new attempt, in place ---", Kind::note};
    lines.insert(lines.begin() + static_cast<std::ptrdiff_t>(i++), remark);
  }
  for (LogLine& line : lines) {
    line.pod = pod().name;
    if (line.time == Time()) line.time = now();
  }
  shown_.add(lines);
  if (waits) return mixer_.add(pod().worker, std::move(lines));
  mixer_.put(pod().worker, std::move(lines));
}

bool is_forbidden(const Error& error) {
  const int status = http::status_of(error);
  return status == 401 || status == 403;
}

}  // namespace slipway::app
