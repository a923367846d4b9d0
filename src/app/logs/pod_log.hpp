#pragma once

#include "app/logs/backfill.hpp"
#include "app/logs/line_mixer.hpp"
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
                             const workload::WorkerPod& pod, const std::optional<Time>& since = {},
                             const std::stop_token& stop = {});

// The log that a node holds of one pod's container. Each fetch goes on from the last.
class PodLog {
 public:
  struct Fetch {
    // Until the container ends, or has been silent for a while.
    bool follow = false;
    // The container's log from before it last started again.
    bool previous = false;
    std::optional<int> tail;
    // The container runs, and will be asked again.
    bool may_grow = false;
  };

  // With a `backfill`, what the node has rotated away comes from Cloud Logging.
  PodLog(kube::Client& kube, const std::string& name_space, const workload::WorkerPod& pod,
         std::optional<Time> since, LineMixer& mixer, LogBackfill* backfill = nullptr)
      : kube_(kube),
        name_space_(name_space),
        pod_(pod),
        since_(since),
        mixer_(mixer),
        backfill_(backfill) {}

  // Call one of these before any fetch, if the command may have restarted in place. After the last
  // attempt, later fetches give those that follow it.
  void begin_with_last_attempt() { span_.emplace(); }
  void keep_to(const logs::Span& span) { span_ = span; }
  // Puts a note before each further attempt in place.
  void announce_attempts() { announces_ = true; }

  void fetch(const Fetch& what);
  // Whether the last fetch brought anything, new or not.
  bool has_answered() const { return has_answered_; }
  bool has_read() const { return cursor_.has_read(); }

  // Nothing more will come of the container.
  void close() { take(cursor_.close()); }

  void note(const std::string& text) { pass_on({{cursor_.last_time(), text, Kind::note}}); }
  void gap(const std::string& why) { pass_on({{cursor_.last_time(), why, Kind::gap}}); }

 private:
  using Kind = logs::LogLine::Kind;

  // Returns the time from which to ask the node.
  std::optional<Time> begin(const Fetch& what);
  // Passes the node's lines on, after any that are missing before them.
  void take(std::vector<logs::LogLine> lines);
  void end_opening();
  void fill_before(std::vector<logs::LogLine>& lines);
  void pass_on(std::vector<logs::LogLine> lines);
  LogBackfill::Emit emitter();

  kube::Client& kube_;
  std::string name_space_;
  workload::WorkerPod pod_;
  std::optional<Time> since_;
  LineMixer& mixer_;
  LogBackfill* backfill_;
  logs::LogCursor cursor_;
  std::optional<logs::Span> span_;
  std::optional<logs::AttemptPicker> picker_;
  bool announces_ = false;
  // Set until it is known whether lines are missing before the first.
  std::optional<LogBackfill::Opening> opening_;
  bool has_asked_ = false;
  std::optional<logs::LogLine> last_line_;
  // `last_line_` came from Cloud Logging, so the node may give it again.
  bool is_ahead_of_node_ = false;
  bool has_met_node_ = false;
  bool has_answered_ = false;
};

// Whether the user may not read logs at all, so that no other pod or try would do better.
bool is_forbidden(const Error& error);

}  // namespace slipway::app
