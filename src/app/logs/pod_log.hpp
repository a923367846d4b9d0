#pragma once

#include "app/logs/backfill.hpp"
#include "app/logs/line_mixer.hpp"
#include "app/logs/log_stream.hpp"
#include "decide/logs/attempts.hpp"
#include "decide/logs/cursor.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {

// Where attempts start in the file that a node serves.
struct AttemptsOnNode {
  logs::AttemptStarts starts;
  // No file came before it.
  bool is_whole = false;
  // It has lines from before the last of the starts.
  bool has_earlier_lines = false;
};

// Reads the whole file and keeps none of it.
AttemptsOnNode find_attempts(kube::Client& kube, const std::string& name_space,
                             const workload::WorkerPod& pod);

// The log that a node holds of one pod's container. Each fetch goes on from the last.
class PodLog {
 public:
  struct Fetch {
    // Until the container ends.
    bool follow = false;
    // The container's log from before it last started again.
    bool previous = false;
    std::optional<int> tail;
    // The container runs, and will be asked again.
    bool may_grow = false;
  };

  // With a `backfill`, what the node has rotated away comes from Cloud Logging.
  PodLog(LogStream stream, std::optional<Time> since, LineMixer& mixer,
         LogBackfill* backfill = nullptr)
      : stream_(std::move(stream)), since_(since), mixer_(mixer), backfill_(backfill) {}

  // Call one of these before any fetch, if the command may have restarted in place. After the last
  // attempt, later fetches give those that follow it.
  void begin_with_last_attempt() { span_.emplace(); }
  void keep_to(const logs::Span& span) { span_ = span; }
  // Puts a note before each further attempt in place.
  void announce_attempts() { announces_ = true; }

  void start(const Fetch& what);
  // Passes on what has come of the fetch that was started, and is true once that is over. Until
  // then, the stream's `wake` says when to call again. Throws if the fetch fails.
  bool advance(bool expects_end = false);
  // Whether the last fetch brought anything, new or not.
  bool has_answered() const { return has_answered_; }
  bool has_read() const { return cursor_.has_read(); }

  // Nothing more will come of the container.
  void close();

  void note(const std::string& text) { pass_on({{cursor_.last_time(), text, Kind::note}}); }
  void gap(const std::string& why) { pass_on({{cursor_.last_time(), why, Kind::gap}}); }

 private:
  using Kind = logs::LogLine::Kind;

  // The next request of the fetch.
  void ask();
  void show(std::vector<logs::LogLine> lines);
  void end_reply();
  // Passes the node's lines on, after any that are missing before them.
  void take(std::vector<logs::LogLine> lines);
  // The lines that wait until it is known what is missing before them.
  std::vector<logs::LogLine>& held() { return opening_ ? opening_->head : after_hole_; }
  void release_held();
  // Takes out what has been shown. True if lines may be missing before the rest.
  bool follows_hole(std::vector<logs::LogLine>& lines);
  void pass_on(std::vector<logs::LogLine> lines, bool waits = false);
  LogBackfill::Emit emitter();

  const workload::WorkerPod& pod() const { return stream_.pod(); }

  LogStream stream_;
  std::optional<Time> since_;
  LineMixer& mixer_;
  LogBackfill* backfill_;
  Fetch what_;
  bool is_open_ = false;
  // Set while the log is read only to find where its last attempt starts.
  std::optional<logs::LogCursor> scan_;
  std::optional<logs::AttemptStarts> starts_;
  // With `--tail 0`, one line is still read but not shown, so that the cursor can go on from it.
  bool hides_ = false;
  logs::LogCursor cursor_;
  std::optional<logs::Span> span_;
  std::optional<logs::AttemptPicker> picker_;
  bool announces_ = false;
  // Set until it is known whether lines are missing before the first.
  std::optional<LogBackfill::Opening> opening_;
  std::vector<logs::LogLine> after_hole_;
  Stopwatch hold_clock_;
  bool has_asked_ = false;
  logs::LastLines shown_;
  // The last lines came from Cloud Logging, so the node may give them again.
  bool is_ahead_of_node_ = false;
  bool has_met_node_ = false;
  bool has_answered_ = false;
};

// Whether the user may not read logs at all, so that no other pod or try would do better.
bool is_forbidden(const Error& error);

}  // namespace slipway::app
