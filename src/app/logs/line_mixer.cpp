#include "app/logs/line_mixer.hpp"

#include <utility>

namespace slipway::app {

LineMixer::LineMixer(Duration hold, LineSink sink)
    : sink_(std::move(sink)), merger_(hold), thread_([this](const std::stop_token& ending) {
        guard([&] { deliver(ending); });
        stop();
      }) {}

void LineMixer::change(const std::function<void()>& action) {
  const std::scoped_lock lock(mutex_);
  action();
  changed_ = true;
  has_news_.notify_one();
}

void LineMixer::set_pace(const workload::Worker& worker, Pace pace) {
  change([&] { merger_.set_pace(worker, pace); });
}

void LineMixer::set_horizon(Time time) {
  change([&] { merger_.set_horizon(time); });
}

bool LineMixer::add_from_stream(const std::vector<logs::MergedLine>& batch) {
  change([&] {
    for (const logs::MergedLine& it : batch) {
      merger_.add(it.workers.front(), {it.line}, clock_.elapsed());
      merger_.set_horizon(it.line.time);
    }
  });
  Crew::step_aside([&] {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, stopping(), [&] { return merger_.has_reached_horizon(); });
  });
  return !stop_.stop_requested();
}

void LineMixer::add(const workload::Worker& worker, std::vector<logs::LogLine> lines) {
  if (lines.empty()) return;
  std::unique_lock lock(mutex_);
  const auto fits = [&] { return !merger_.is_full(worker); };
  if (!fits()) Crew::step_aside([&] { has_room_.wait(lock, stopping(), fits); });
  if (!fits()) return;
  lock.unlock();
  put(worker, std::move(lines));
}

bool LineMixer::has_room(const workload::Worker& worker, const Crew::Wake& wake) {
  const std::scoped_lock lock(mutex_);
  if (!merger_.is_full(worker)) return true;
  lacking_room_.try_emplace(worker, wake);
  return false;
}

void LineMixer::put(const workload::Worker& worker, std::vector<logs::LogLine> lines) {
  if (!lines.empty()) change([&] { merger_.add(worker, std::move(lines), clock_.elapsed()); });
}

void LineMixer::wake_those_with_room(const std::vector<logs::MergedLine>& batch) {
  for (const logs::MergedLine& merged : batch) {
    for (const workload::Worker& worker : merged.workers) {
      const auto found = lacking_room_.find(worker);
      if (found == lacking_room_.end() || merger_.is_full(worker)) continue;
      found->second(0s);
      lacking_room_.erase(found);
    }
  }
}

void LineMixer::run(const std::vector<std::function<bool(const Crew::Wake&)>>& jobs) {
  std::size_t left = jobs.size();
  std::condition_variable_any ended;
  Crew crew;
  for (const auto& job : jobs) {
    crew.add([&, is_done = false](const Crew::Wake& wake) mutable {
      if (is_done) return;
      guard([&] { is_done = job(wake); });
      if (!is_done) return;
      const std::scoped_lock lock(mutex_);
      if (--left == 0) ended.notify_one();
    })(0s);
  }
  std::unique_lock lock(mutex_);
  ended.wait(lock, stopping(), [&] { return left == 0; });
}

void LineMixer::guard(const std::function<void()>& read) {
  try {
    read();
  } catch (...) {
    change([&] {
      if (!failure_) failure_ = std::current_exception();
    });
    stop();
  }
}

void LineMixer::deliver(const std::stop_token& ending) {
  constexpr std::size_t most_lines = 1024;
  constexpr std::size_t most_bytes = std::size_t{256} << 10;
  std::unique_lock lock(mutex_);
  while (true) {
    const bool is_ending = ending.stop_requested();
    if (is_ending) merger_.close_all();
    std::vector<logs::MergedLine> batch;
    const Duration time = clock_.elapsed();
    for (std::size_t bytes = 0; batch.size() < most_lines && bytes < most_bytes;) {
      auto merged = merger_.next(time);
      if (!merged) break;
      bytes += merged->line.text.size() + merged->workers.size() * sizeof(workload::Worker);
      batch.push_back(std::move(*merged));
    }
    if (batch.empty()) {
      if (is_ending) return;
      changed_ = false;
      // A held line becomes due as time passes, with no notification.
      const Duration pause = merger_.is_empty() ? Duration(1h) : 100ms;
      has_news_.wait_for(lock, ending, pause, [&] { return changed_; });
      continue;
    }
    wake_those_with_room(batch);
    lock.unlock();
    has_room_.notify_all();
    if (!sink_(batch)) return;
    lock.lock();
  }
}

void LineMixer::finish() {
  thread_ = {};
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace slipway::app
