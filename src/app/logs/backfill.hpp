#pragma once

#include <map>
#include <mutex>

#include "app/logs/cloud_logs.hpp"
#include "decide/logs/seam.hpp"

namespace slipway::app {

// Gets from Cloud Logging the lines that a node has rotated away, or says why it cannot. One serves
// all the pods of a run, from any thread.
class LogBackfill {
 public:
  // Takes lines, notes and gaps. False stops the reading.
  using Emit = std::function<bool(std::vector<logs::LogLine>)>;

  // What was asked of a node, and how its reply began.
  struct Opening {
    // Unless it is all of the reply, it is enough for a seam, or `tail` lines.
    std::vector<logs::LogLine> head;
    bool previous = false;
    std::optional<Time> since;
    std::optional<int> tail;
    Time asked;
    // The reply waited for lines, so its first may be much younger than its file.
    bool follows = false;
    // Nothing is wanted from before the start of the attempt that `head` is of.
    bool is_one_attempt = false;

    // Whether a look at what is already here leaves any doubt that nothing is missing.
    bool is_in_doubt(const workload::WorkerPod& pod) const;
  };

  LogBackfill(Session& session, const workload::Run& run, const workload::WorkerChoice& choice)
      : session_(session), run_(run), choice_(choice) {}

  CloudLogs& cloud();

  void fill_start(const workload::WorkerPod& pod, const Opening& opening, const Emit& emit);
  void fill_between(const workload::WorkerPod& pod, logs::LastLines shown,
                    const std::vector<logs::LogLine>& next, const Emit& emit);

 private:
  struct Hole {
    logs::Seam seam;
    Time from;
    // What was shown before it, if anything.
    logs::LastLines shown;
    std::optional<int> tail;
    // It begins with the wrapper's first line.
    bool has_opening = false;
    bool is_one_attempt = false;
  };

  bool starts_within_file(const workload::WorkerPod& pod, const Opening& opening);
  bool is_wrapped(const workload::WorkerPod& pod);
  std::optional<logs::LogLine> first_kept(const workload::WorkerPod& pod, Time started);
  bool await_arrival(const workload::WorkerPod& pod, const logs::Seam& seam);
  void copy(const workload::WorkerPod& pod, Hole hole, const Emit& emit);
  // Calls `read` if Cloud Logging is in reach. Returns why it failed, if it did.
  std::string try_cloud(const std::function<void()>& read);

  Session& session_;
  const workload::Run& run_;
  const workload::WorkerChoice& choice_;

  std::recursive_mutex mutex_;
  std::optional<CloudLogs> cloud_;
  // Each pod's first line from `firsts_from_` on.
  std::map<std::string, logs::LogLine> firsts_;
  Time firsts_from_ = Time::max();
  std::optional<Stopwatch> since_all_were_found_;
};

}  // namespace slipway::app
