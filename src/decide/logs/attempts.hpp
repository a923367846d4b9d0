#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "decide/logs/lines.hpp"

// A container whose command restarts in place has several attempts in one log. The supervisor
// begins each but the first with the line "slipway: attempt N starts in place".
namespace slipway::logs {

inline constexpr std::string_view attempt_words = "slipway: attempt ";

// The N of such a line.
std::optional<std::int64_t> attempt_begun_by(const LogLine& line);

// The times of those lines in one log, by their N.
using AttemptStarts = std::map<std::int64_t, Time>;
void note_start(AttemptStarts& starts, const LogLine& line);

// The part of a log that is one attempt's. An end that is not set is the log's own.
struct Span {
  struct Start {
    std::int64_t attempt = 0;
    Time time;
  };
  std::optional<Start> from;
  // The start of the next attempt.
  std::optional<Start> until;

  // The later of `time` and its start.
  std::optional<Time> since(const std::optional<Time>& time) const;
};

Span last_attempt(const AttemptStarts& starts);
// There must be at least one start.
Span attempt_before_last(const AttemptStarts& starts);

// Picks a span's lines from a log that may begin before it and go on after it.
class AttemptPicker {
 public:
  // With a `tail`, it holds the last lines back, and drops those before any attempt's start. The
  // span then needs no `from`.
  AttemptPicker(const Span& span, std::optional<int> tail) : span_(span), tail_(tail) {}

  // Returns the lines that are due now.
  std::vector<LogLine> add(std::vector<LogLine> lines);
  // Returns those that were held back. Later lines are not.
  std::vector<LogLine> flush();
  bool has_ended() const { return has_ended_; }

 private:
  Span span_;
  std::optional<int> tail_;
  std::deque<LogLine> held_;
  bool has_begun_ = false;
  bool has_ended_ = false;
};

}  // namespace slipway::logs
