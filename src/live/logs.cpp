#include "live/logs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "http/retry.hpp"
#include "http/url.hpp"
#include "kube/watch.hpp"
#include "live/runs.hpp"
#include "live/services.hpp"
#include "objects/conventions.hpp"
#include "support/console.hpp"
#include "support/lines.hpp"
#include "workload/log_cursor.hpp"
#include "workload/replicas.hpp"

namespace slipway::live {
namespace {

using workload::LogSource;

std::string selector_of(const workload::Run& run, const Worker& worker) {
  const std::string job = worker.job.empty() ? "" : "," + workload::job_label + "=" + worker.job;
  return fmt::format("{}={},{}={},{}={}{}", objects::label::job_set, run.name,
                     objects::label::slice, worker.slice, objects::label::worker, worker.index,
                     job);
}

// One request for a pod's log, from the cursor on. False if the sink wants no more.
bool stream(kube::Client& kube, const workload::Run& run, const LogSource& source, bool follow,
            workload::LogCursor& cursor, const LineSink& sink) {
  LineBuffer buffer;
  bool wanted = true;
  const auto on_data = [&](std::string_view bytes) {
    buffer.add(bytes);
    std::vector<std::string> lines;
    while (const auto line = buffer.next()) {
      if (const auto text = cursor.take(*line)) lines.emplace_back(*text);
    }
    wanted = lines.empty() || sink(source.pod, lines);
    return wanted;
  };
  const std::string path = objects::Ref{objects::pod, run.name_space, source.pod}.path() + "/log";
  kube.send({.url = http::with_query(path, {{"container", source.container},
                                            {"follow", follow ? "true" : ""},
                                            {"timestamps", "true"},
                                            {"sinceTime", cursor.resume()}}),
             .timeout = 0s,
             // A dead node leaves the stream open, so silence leads to a fresh look.
             .stall_timeout = 30s,
             .on_data = on_data},
            "show the log of " + source.pod);
  if (wanted && !buffer.rest().empty()) on_data("\n");
  return wanted;
}

class Follower {
 public:
  Follower(kube::Client& kube, const workload::Run& run, const Worker& worker, const LineSink& sink)
      : kube_(kube),
        tracker_(kube, run),
        selector_(selector_of(run, worker)),
        container_(worker.container),
        sink_(sink) {}

  void run() {
    while (true) {
      // The pods are looked at after the state, so that a finished run's last lines are not missed.
      const bool finished = tracker_.is_finished();
      const bool placed = passes(tracker_.run().state.status, "RUNNING");
      if (const auto source = next_source(placed ? 1s : 0s)) {
        if (!read(*source)) return;
        tracker_.refresh();
      } else if (finished) {
        return;
      } else if (placed) {
        tracker_.refresh();
      } else {
        tracker_.await_change(10s);
      }
    }
  }

  bool saw_a_pod() const { return !cursors_.empty(); }

 private:
  // The oldest pod that is not done. It is `overtaken` if the run has moved on from it.
  std::optional<LogSource> next_source(Duration patience) {
    std::vector<LogSource> unread;
    const auto has_unread = [&](const Json& pods) {
      unread = log_sources(pods, tracker_.run(), container_);
      std::erase_if(unread, [&](const LogSource& source) { return done_.contains(source.uid); });
      return !unread.empty();
    };
    kube::watch_until(kube_, {objects::pod, tracker_.run().name_space}, selector_, patience,
                      has_unread);
    overtaken_ = unread.size() > 1 || tracker_.is_finished();
    return unread.empty() ? std::nullopt : std::optional(unread.front());
  }

  // A stream can end for many reasons, so a pod is done only once it is read after its end.
  bool read(const LogSource& source) {
    if (!cursors_.empty() && !cursors_.contains(source.uid)) {
      console::note("--- a new attempt, in pod " + source.pod + " ---");
    }
    try {
      if (!stream(kube_, tracker_.run(), source, !source.ended, cursors_[source.uid], sink_))
        return false;
      if (source.ended) done_.insert(source.uid);
      if (!source.ended) std::this_thread::sleep_for(100ms);
    } catch (const http::StatusError& error) {
      if (error.status() == 401 || error.status() == 403) throw;
      // A pod that is being deleted goes soon after its stream ends, which is no loss.
      const bool is_loss = error.status() != 404 || !cursors_[source.uid].has_read();
      survive(source, source.ended || overtaken_, is_loss ? error.cause() : "");
    } catch (const http::TransportError& error) {
      if (!http::is_transient(error)) throw;
      // A quiet log times out too, so this is worth a word only when it is the last try.
      const bool give_up = !source.ended && overtaken_;
      survive(source, give_up, give_up ? error.cause() : "");
    }
    return true;
  }

  // A dead node's pod never ends, and never answers.
  void survive(const LogSource& source, bool give_up, const std::string& complaint) {
    if (!complaint.empty() && warned_.insert(source.uid).second) {
      console::warn(fmt::format("the log of {} may be cut short: {}", source.pod, complaint));
    }
    if (give_up) done_.insert(source.uid);
    if (!give_up && !complaint.empty()) std::this_thread::sleep_for(1s);
  }

  kube::Client& kube_;
  RunTracker tracker_;
  std::string selector_;
  std::string container_;
  const LineSink& sink_;
  std::map<std::string, workload::LogCursor> cursors_;
  std::set<std::string> done_;
  std::set<std::string> warned_;
  bool overtaken_ = false;
};

Error no_log(const workload::Run& run) {
  if (is_finished(run.state.status)) {
    return {
        fmt::format("workload {} has no log for that worker", run.name),
        fmt::format("it is {}, and the worker's pod has gone", to_string(run.state.status)),
        "try another --slice or --worker; on GKE, Cloud Logging keeps the logs of deleted pods"};
  }
  return {fmt::format("workload {} has no log yet", run.name),
          fmt::format("it is {}: {}", to_string(run.state.status), run.state.message),
          "add --follow to wait for it"};
}

// Stays with one pod for as long as that lasts, and ends when the workload is deleted.
void follow_replica(kube::Client& kube, const workload::Run& run, const Worker& worker,
                    const LineSink& sink) {
  console::note(to_sentence(run));
  std::map<std::string, workload::LogCursor> cursors;
  for (std::string followed;; std::this_thread::sleep_for(1s)) {
    try {
      const objects::Ref deployment{objects::deployment, run.name_space, run.name};
      if (objects::uid_of(kube.get_if_present(deployment)) != run.id) break;
      const auto sources = workload::replica_logs(replica_pods(kube, run), worker.container);
      auto source = std::ranges::find(sources, followed, &LogSource::uid);
      if (source == sources.end()) {
        if (worker.slice >= std::ssize(sources)) continue;
        source = sources.begin() + worker.slice;
        if (!followed.empty()) console::note("--- another replica, in pod " + source->pod + " ---");
        followed = source->uid;
      }
      if (!stream(kube, run, *source, !source->ended, cursors[followed], sink)) return;
    } catch (const Error& error) {
      // The pod may have gone, or be between two tries.
      const auto* refusal = dynamic_cast<const http::StatusError*>(&error);
      const int status = refusal != nullptr ? refusal->status() : 0;
      if (status != 400 && status != 404 && !http::is_transient(error)) throw;
    }
  }
  console::note(fmt::format("Workload {} was deleted.", run.name));
}

void read_replica(kube::Client& kube, const workload::Run& run, const Worker& worker,
                  const LineSink& sink) {
  const auto sources = workload::replica_logs(replica_pods(kube, run), worker.container);
  if (worker.slice >= std::ssize(sources)) throw no_log(run);
  workload::LogCursor cursor;
  stream(kube, run, sources.at(worker.slice), false, cursor, sink);
}

}  // namespace

void read_log(kube::Client& kube, const workload::Run& run, const Worker& worker,
              const LineSink& sink) {
  if (run.kind == "service") return read_replica(kube, run, worker, sink);
  const Json pods =
      kube.list({objects::pod, run.name_space}, {{"labelSelector", selector_of(run, worker)}});
  const auto sources = log_sources(field(pods, {"items"}), run, worker.container);
  if (sources.empty()) throw no_log(run);
  workload::LogCursor cursor;
  stream(kube, run, sources.back(), false, cursor, sink);
}

void follow_log(kube::Client& kube, const workload::Run& run, const Worker& worker,
                const LineSink& sink) {
  if (run.kind == "service") return follow_replica(kube, run, worker, sink);
  Follower follower(kube, run, worker, sink);
  follower.run();
  if (!follower.saw_a_pod())
    console::warn("that worker's pod had gone before its log could be read");
}

}  // namespace slipway::live
