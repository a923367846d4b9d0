#include "app/logs/crew.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

namespace slipway::app {

struct Crew::State {
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point never = Clock::time_point::max();
  // More than there are cores, since a turn may ask a server a question.
  static constexpr int most_at_work = 16;

  struct Job {
    Turn turn;
    Clock::time_point due = never;
    bool is_running = false;
  };

  static inline thread_local State* own = nullptr;

  std::weak_ptr<State> self;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Job> jobs;
  // Of the jobs that are not running.
  std::set<std::pair<Clock::time_point, Job*>> agenda;
  std::vector<std::thread> threads;
  int at_work = 0;
  int idle = 0;
  bool is_stopping = false;

  Wake waker_of(Job& job) const {
    return [state = self.lock(), &job](Duration after) { state->wake(job, Clock::now() + after); };
  }

  void wake(Job& job, Clock::time_point due) {
    const std::scoped_lock lock(mutex);
    if (due >= job.due) return;
    agenda.erase({std::exchange(job.due, due), &job});
    if (job.is_running) return;
    agenda.emplace(due, &job);
    call_thread();
  }

  void call_thread() {
    if (is_stopping || agenda.empty() || at_work >= most_at_work) return;
    if (idle > 0) return changed.notify_one();
    threads.emplace_back(&State::work, this);
    ++idle;
  }

  void work() {
    own = this;
    std::unique_lock lock(mutex);
    while (!is_stopping) {
      if (agenda.empty() || at_work >= most_at_work) {
        changed.wait(lock);
        continue;
      }
      const auto [due, job] = *agenda.begin();
      if (due > Clock::now()) {
        changed.wait_until(lock, due);
        continue;
      }
      agenda.erase(agenda.begin());
      job->due = never;
      job->is_running = true;
      --idle, ++at_work;
      call_thread();
      lock.unlock();
      job->turn(waker_of(*job));
      lock.lock();
      ++idle, --at_work;
      job->is_running = false;
      if (job->due != never) agenda.emplace(job->due, job);
    }
  }
};

Crew::Crew() : state_(std::make_shared<State>()) { state_->self = state_; }

Crew::Wake Crew::add(Turn turn) {
  const std::scoped_lock lock(state_->mutex);
  state_->jobs.push_back({std::move(turn)});
  return state_->waker_of(state_->jobs.back());
}

void Crew::stop() {
  std::unique_lock lock(state_->mutex);
  state_->is_stopping = true;
  std::vector<std::thread> threads = std::exchange(state_->threads, {});
  lock.unlock();
  state_->changed.notify_all();
  for (std::thread& thread : threads) thread.join();
  for (State::Job& job : state_->jobs) job.turn = nullptr;
}

void Crew::step_aside(const std::function<void()>& wait) {
  State* const state = State::own;
  if (state == nullptr) return wait();
  std::unique_lock lock(state->mutex);
  --state->at_work;
  state->call_thread();
  lock.unlock();
  wait();
  lock.lock();
  ++state->at_work;
}

}  // namespace slipway::app
