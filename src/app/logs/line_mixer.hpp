#pragma once

#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <thread>

#include "app/logs/crew.hpp"
#include "decide/logs/merger.hpp"

namespace slipway::app {

// Takes lines in batches, from one thread at a time. False stops the reading.
using LineSink = std::function<bool(const std::vector<logs::MergedLine>&)>;

// Passes the lines that many threads read through one merger to one sink.
class LineMixer {
 public:
  using Pace = logs::LogMerger::Pace;

  LineMixer(Duration hold, LineSink sink);

  void set_pace(const workload::Worker& worker, Pace pace);
  // Waits while the worker is far ahead of the others, or of the sink.
  void add(const workload::Worker& worker, std::vector<logs::LogLine> lines);
  // For a reader that does not wait: it asks before it reads, and is woken once there is room.
  bool has_room(const workload::Worker& worker, const Crew::Wake& wake);
  void put(const workload::Worker& worker, std::vector<logs::LogLine> lines);

  // For one reader of several workers, whose lines are in order of time. Set the horizon to
  // Time::min() before its first batch, and to Time::max() after its last.
  void set_horizon(Time time);
  // Waits until the merge has nearly caught up. False means to stop.
  bool add_from_stream(const std::vector<logs::MergedLine>& batch);

  // Tells the readers to end: the sink wants no more, `stop` was called, or a reader failed.
  std::stop_token stopping() const { return stop_.get_token(); }
  void stop() { stop_.request_stop(); }
  // Calls `read`. If that throws, all readers stop, and the first failure is kept for `finish`.
  void guard(const std::function<void()>& read);

  // Gives each job turns until it returns true, or the readers are to stop.
  void run(const std::vector<std::function<bool(const Crew::Wake&)>>& jobs);

  // Call once the readers have ended. Passes on what is left, and throws any failure.
  void finish();

 private:
  void deliver(const std::stop_token& ending);
  void wake_those_with_room(const std::vector<logs::MergedLine>& batch);
  void change(const std::function<void()>& action);

  LineSink sink_;
  Stopwatch clock_;
  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::condition_variable_any has_news_;
  logs::LogMerger merger_;
  std::map<workload::Worker, Crew::Wake> lacking_room_;
  bool changed_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace slipway::app
