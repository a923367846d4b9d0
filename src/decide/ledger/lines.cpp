#include "decide/ledger/lines.hpp"

#include <algorithm>

#include "decide/ledger/facts.hpp"
#include "decide/why/reason.hpp"

namespace slipway::ledger {
namespace {

// Any command may report a stall, and each that ends costs a line.
constexpr std::int64_t shortest_stall_entered = 60;

k8s::UseLine line_of_run(const k8s::Ledger& ledger) {
  k8s::UseLine line;
  line.run = ledger.name;
  line.name = ledger.run.name;
  line.is_lone = ledger.is_lone();
  line.queue = ledger.run.queue;
  line.user = ledger.run.submitter;
  line.project = ledger.run.project;
  line.device = ledger.run.device;
  return line;
}

void add_line(k8s::Ledger& ledger, k8s::UseLine line) {
  if (line.held <= 0 && line.queued <= 0) return;
  line.number = ++ledger.filing.lines;
  ledger.filing.unfiled.push_back(std::move(line));
}

// Empty unless it made no progress from then to its end.
std::string start_of_last_stall(const k8s::LedgerAttempt& attempt) {
  if (attempt.cause && attempt.cause->reason == to_string(why::Reason::stalled) &&
      !attempt.last_progress.empty())
    return attempt.last_progress;
  // It went on while no controller watched.
  if (seconds_between(attempt.stalled_since, attempt.last_progress) > 1) return "";
  return attempt.stalled_since;
}

void account_for(k8s::Ledger& ledger, std::size_t index, const std::string& until) {
  k8s::LedgerAttempt& attempt = ledger.attempts[index];
  const bool is_first = attempt.accounted.empty();
  if (!is_first && until <= attempt.accounted) return;
  k8s::UseLine line = line_of_run(ledger);
  line.device = attempt.device;
  line.capacity = attempt.capacity;
  line.reservation = attempt.reservation;
  line.from = unix_seconds(is_first ? attempt.start : attempt.accounted);
  line.until = std::max(line.from, unix_seconds(until));
  line.chips = std::clamp<std::int64_t>(attempt.chips, 0, most_chips_believed);
  line.held = line.chips * (line.until - line.from);
  line.queued = is_first ? line.chips * attempt.queued_seconds : 0;
  line.is_estimate = !attempt.is_exact;
  attempt.accounted = until;

  const bool has_run_unseen = !attempt.is_exact || attempt.ending == k8s::ending::succeeded ||
                              (ledger.is_lone() && attempt.hosts == 0);
  if (attempt.running.empty() && has_run_unseen) {
    line.unclassified = line.held;
    return add_line(ledger, std::move(line));
  }
  const std::int64_t running =
      attempt.running.empty() ? line.until
                              : std::clamp(unix_seconds(attempt.running), line.from, line.until);
  const bool follows_failure =
      !attempt.is_rerun &&
      (attempt.is_in_place() ||
       (!attempt.trial && index > 0 && ledger.attempts[index - 1].ending == k8s::ending::failed));
  (follows_failure ? line.restarts : line.startup) = line.chips * (running - line.from);
  if (const std::string stall = start_of_last_stall(attempt); !stall.empty())
    line.stalls = line.chips * (line.until - std::clamp(unix_seconds(stall), running, line.until));
  add_line(ledger, std::move(line));
}

// A ledger that is older than the timesheets has only the totals of the attempts that it dropped.
void account_for_dropped(k8s::Ledger& ledger) {
  const std::int64_t from = unix_seconds(ledger.run.created);
  const std::string until = ledger.attempts.empty() ? "" : ledger.attempts.front().start;
  for (const k8s::LedgerUse& use : ledger.totals.use) {
    k8s::UseLine line = line_of_run(ledger);
    line.device = use.device;
    line.capacity = use.capacity;
    line.from = from;
    line.until = std::max(from + 1, unix_seconds(until));
    line.held = use.chip_seconds;
    for (const k8s::LedgerAttempt& kept : ledger.attempts) {
      if (kept.device == use.device && kept.capacity == use.capacity)
        line.held -= kept.chip_seconds;
    }
    line.unclassified = line.held;
    line.is_estimate = true;
    add_line(ledger, std::move(line));
  }
}

}  // namespace

std::int64_t unix_seconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

std::int64_t unix_seconds(const std::string& time) {
  return unix_seconds(parse_time(time).value_or(Time()));
}

void make_lines(k8s::Ledger& ledger) {
  if (ledger.filing.lines == 0 && ledger.totals.dropped > 0) account_for_dropped(ledger);
  for (std::size_t i = 0; i < ledger.attempts.size(); ++i) {
    if (!ledger.attempts[i].is_open()) account_for(ledger, i, ledger.attempts[i].end);
  }
}

std::vector<k8s::UseLine> seconds_of_attempts(k8s::Ledger ledger, Time time) {
  std::vector<k8s::UseLine> lines(ledger.attempts.size());
  for (std::size_t i = 0; i < lines.size(); ++i) {
    k8s::LedgerAttempt& attempt = ledger.attempts[i];
    attempt.chips = 1;
    attempt.accounted.clear();
    ledger.filing.unfiled.clear();
    account_for(ledger, i, attempt.is_open() ? format_time(time) : attempt.end);
    lines[i].from = lines[i].until = unix_seconds(attempt.start);
    if (!ledger.filing.unfiled.empty()) lines[i] = ledger.filing.unfiled.back();
  }
  return lines;
}

void follow_stall(k8s::Ledger& ledger, const std::string& since, const std::string& time) {
  if (ledger.attempts.empty() || !ledger.attempts.back().is_open()) return;
  k8s::LedgerAttempt& attempt = ledger.attempts.back();
  if (!since.empty()) {
    if (attempt.stalled_since.empty()) attempt.stalled_since = std::min(since, time);
    return;
  }
  if (attempt.stalled_since.empty()) return;
  const std::string from = std::max({attempt.stalled_since, attempt.start, attempt.accounted});
  if (seconds_between(from, time) >= shortest_stall_entered)
    account_for(ledger, ledger.attempts.size() - 1, time);
  attempt.stalled_since.clear();
}

std::string waiting_since(const k8s::Ledger& ledger) {
  const workload::Status status = workload::status_named(ledger.outcome.status);
  if (ledger.outcome.status.empty() || status > workload::Status::provisioning) return "";
  // A sweep's trials wait in its place.
  if (ledger.run.kind == "sweep") return "";
  std::string since = ledger.run.created;
  for (const k8s::LedgerAttempt& attempt : ledger.attempts) {
    if (attempt.is_open()) return "";
    // A suspended run is in no queue until it is resumed.
    const bool was_suspended = attempt.ending == k8s::ending::suspended;
    since = std::max({since, attempt.end, was_suspended ? ledger.outcome.since : since});
  }
  return since;
}

void make_line_of_wait(k8s::Ledger& ledger, const std::string& from, const std::string& until) {
  k8s::UseLine line = line_of_run(ledger);
  if (from.empty()) return;
  line.from = line.until = unix_seconds(until);
  line.chips = std::clamp<std::int64_t>(ledger.run.chips, 0, most_chips_believed);
  line.queued = line.chips * seconds_between(from, until);
  add_line(ledger, std::move(line));
}

std::int64_t lines_filed(const k8s::Ledger& ledger) {
  return ledger.filing.lines - std::ssize(ledger.filing.unfiled);
}

std::vector<k8s::UseLine> lines_unfiled(k8s::Ledger ledger, Time time) {
  const std::string until = format_time(time);
  make_lines(ledger);
  for (std::size_t i = 0; i < ledger.attempts.size(); ++i) {
    if (ledger.attempts[i].is_open()) account_for(ledger, i, until);
  }
  make_line_of_wait(ledger, waiting_since(ledger), until);
  return std::move(ledger.filing.unfiled);
}

bool file_in(k8s::Timesheet& sheet, std::vector<k8s::UseLine>& lines) {
  if (lines.empty()) return false;
  std::int64_t present = 0;
  for (const k8s::UseLine& line : sheet.lines) {
    if (line.run == lines.front().run) present = std::max(present, line.number);
  }
  std::erase_if(lines, [&](const k8s::UseLine& it) { return it.number <= present; });
  const bool is_closed = sheet.lines.size() >= lines_in_sheet || sheet.format > k8s::sheet_format ||
                         !sheet.label(k8s::sheet_label::totalled).empty();
  if (is_closed || lines.empty()) return false;
  const auto count =
      static_cast<std::ptrdiff_t>(std::min(lines.size(), lines_in_sheet - sheet.lines.size()));
  sheet.lines.insert(sheet.lines.end(), lines.begin(), lines.begin() + count);
  lines.erase(lines.begin(), lines.begin() + count);
  return true;
}

}  // namespace slipway::ledger
