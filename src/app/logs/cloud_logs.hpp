#pragma once

#include <atomic>
#include <map>

#include "app/logs/line_mixer.hpp"
#include "app/session/session.hpp"
#include "decide/logs/attempts.hpp"
#include "model/gke/log_entry.hpp"

namespace slipway::app {

// What Cloud Logging keeps of one run's chosen workers. It allows a project 60 reads a minute, so
// all pods are asked for together.
class CloudLogs {
 public:
  // It is out of reach with --context, and does not tell a service's replicas apart.
  static bool covers(const Session& session, const workload::Run& run);

  // `run` may have gone, and then needs only a name and a namespace.
  CloudLogs(Session& session, const workload::Run& run, const workload::WorkerChoice& choice);

  // A read that is over the limit then fails at once, and does not wait for the next minute.
  void hurry() { patience_ = 0s; }

  // `terms` narrow the search, here and below.
  std::optional<gke::LogEntry> newest_entry(const std::string& terms = "");

  // Shows `take` the lines of each page in order of time, until it says that it wants no more.
  void scan(const std::string& terms,
            const std::function<bool(const std::vector<logs::LogLine>&)>& take);

  // Both are by the pod's name.
  using Starts = std::map<std::string, logs::AttemptStarts>;
  using Spans = std::map<std::string, logs::Span>;

  Starts attempt_starts(const std::string& terms = "");

  // The last `count` lines of each pod, in order of time. A pod that has one of the `spans` gives
  // only lines of one attempt.
  std::vector<logs::LogLine> tails(std::vector<std::string> pods, const std::string& terms,
                                   int count, const Spans& spans = {});

  // The pods that have printed, except those that are `known`; the last to print comes first.
  // The search ends early once the pods found so far are `enough`.
  std::vector<workload::WorkerPod> pods(
      std::vector<std::string> known,
      const std::function<bool(const std::vector<workload::WorkerPod>&)>& enough);

  // Gives `sink` the pods' lines in order of time, none of them folded.
  void read(const std::vector<workload::WorkerPod>& pods, const std::optional<Time>& since,
            const std::optional<int>& tail, const LineSink& sink, const Spans& spans = {});

 private:
  // An entry's labels are most of its bytes, and the same for every line of a pod.
  enum class Parts { all, line };

  // Shows `take` the entries of each page that has any, until it says that it wants no more.
  void search(const std::string& terms, bool newest_first, std::int64_t page_size, Parts parts,
              const std::function<bool(const std::vector<gke::LogEntry>&)>& take);

  gke::LogEntryPage read_page(const Json& request, Parts parts);

  Session& session_;
  std::string filter_;
  // Others share the project's limit, and may use up a minute or two.
  Duration patience_ = 3min;
  std::atomic<bool> has_waited_ = false;
};

}  // namespace slipway::app
