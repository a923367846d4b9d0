#pragma once

#include "app/logs/crew.hpp"
#include "decide/workload/runs/workers.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {

// What to ask a node for.
struct LogQuestion {
  // Until the container ends.
  bool follow = false;
  // The container's log from before it last started again.
  bool previous = false;
  std::optional<int> tail;
  std::optional<Time> since;
  std::optional<int> most_bytes;
};

// Its `url` is a path on the API server.
http::Request request_for_log(const std::string& name_space, const workload::WorkerPod& pod,
                              const LogQuestion& question);

// One container's log as its node serves it, read without waiting. A followed log that falls silent
// is kept open, but a node that dies leaves it open too. So the node is asked for its last line now
// and then, and a stream that has missed it ends as if it had been cut off.
class LogStream {
 public:
  // `readers` is how many logs are read together, which share the memory for what is on its way.
  LogStream(kube::Client& kube, std::string name_space, workload::WorkerPod pod,
            std::int64_t readers, Crew::Wake wake);

  const workload::WorkerPod& pod() const { return pod_; }
  const Crew::Wake& wake() const { return wake_; }

  void open(const LogQuestion& question);
  void hang_up();
  // The container may have ended or gone, so silence is no longer worth checking.
  void expect_end();

  // As for http::Stream. `last_read` is the time of the last line that the caller has had.
  std::optional<std::string_view> read(Time last_read);

 private:
  std::unique_ptr<http::Stream> ask(const LogQuestion& question);
  void mind_silence(Time last_read);
  // False until the node has answered.
  bool has_checked(Time last_read);
  Error silence_error() const;

  kube::Client& kube_;
  std::string name_space_;
  workload::WorkerPod pod_;
  std::int64_t readers_;
  Crew::Wake wake_;

  LogQuestion question_;
  std::unique_ptr<http::Stream> stream_;
  bool has_spoken_ = false;
  Stopwatch silence_;
  Duration patience_ = 0s;
  // Whether the stream is given up when its patience ends, or else checked.
  bool is_in_doubt_ = false;
  bool expects_end_ = false;
  std::unique_ptr<http::Stream> check_;
  std::string checked_;
  // A line that has no end yet never comes whole, so each is missed only once.
  Time last_missed_;
};

}  // namespace slipway::app
