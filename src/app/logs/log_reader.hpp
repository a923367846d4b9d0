#pragma once

#include <map>

#include "app/logs/backfill.hpp"
#include "app/logs/logs.hpp"
#include "base/parallel.hpp"

namespace slipway::app {

class PodLog;

// Finds where each chosen worker's log of the wanted attempt is, and reads them together.
class LogReader {
 public:
  LogReader(Session& session, const workload::Run& run, const LogRequest& request)
      : session_(session), run_(run), request_(request), backfill_(session, run, request.workers) {}

  void look_in_cluster();
  bool lacks_logs() const;
  void look_in_cloud();
  // False if no log was found.
  bool deliver(const LineSink& sink);

 private:
  struct Source {
    workload::WorkerPod pod;
    // The container's log from before it last started again.
    bool previous = false;
    // Set unless the pod's last attempt is wanted.
    std::optional<logs::Span> earlier;
  };
  using Sources = std::map<workload::Worker, Source>;

  void look_for_earlier_attempts(const std::vector<workload::WorkerPod>& latest);
  bool has_attempts_in_place() const;
  bool is_whole_sweep() const;
  CloudLogs& cloud() { return backfill_.cloud(); }
  const logs::AttemptStarts& starts_in_cloud(const workload::WorkerPod& pod);
  void read_cloud(const std::vector<Source>& sources, const LineSink& sink);
  std::unique_ptr<PodLog> open_node(const Source& source, LineMixer& mixer, const Crew::Wake& wake);
  // True once it is done.
  bool read_node(const Source& source, PodLog& log, LineMixer& mixer);

  Session& session_;
  const workload::Run& run_;
  const LogRequest& request_;
  std::map<workload::Worker, std::vector<workload::WorkerPod>> present_;
  Sources on_nodes_;
  Sources in_cloud_;
  LogBackfill backfill_;
  std::mutex mutex_;
  std::optional<CloudLogs::Starts> starts_in_cloud_;
};

// A failure of Cloud Logging must not hide the logs, or the error, that come from the cluster.
void try_cloud(const Task& look);

}  // namespace slipway::app
