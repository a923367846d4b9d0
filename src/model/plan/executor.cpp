#include "model/plan/executor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "model/plan/preconditions.hpp"

namespace slipway::plan {
namespace {

struct Outcome {
  const Step* step;
  Duration took;
  Ending ending = Ending::succeeded;
  std::optional<Error> error;
  std::exception_ptr thrown;
};

class Mailbox {
 public:
  void post(Outcome outcome) {
    const std::scoped_lock lock(mutex_);
    outcomes_.push_back(std::move(outcome));
    arrived_.notify_one();
  }

  std::vector<Outcome> collect(Duration patience) {
    std::unique_lock lock(mutex_);
    arrived_.wait_for(lock, patience, [&] { return !outcomes_.empty(); });
    return std::exchange(outcomes_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<Outcome> outcomes_;
};

Outcome attempt(const Step& step, const std::function<void(const Step&)>& perform) {
  const Stopwatch watch;
  try {
    perform(step);
    return {&step, watch.elapsed()};
  } catch (const std::exception& exception) {
    const Ending ending = is_stale(exception) ? Ending::stale
                          : step.is_optional  ? Ending::forgone
                                              : Ending::failed;
    return {&step, watch.elapsed(), ending, as_error(exception), std::current_exception()};
  }
}

// Which steps may start, at a cost that grows only with the steps and their links.
class Frontier {
 public:
  explicit Frontier(const Plan& plan) : plan_(plan) {
    for (std::size_t i = 0; i < plan.size(); ++i) {
      awaited_.push_back(plan[i].after.size());
      if (plan[i].after.empty()) ready_.insert(i);
      for (const std::string& id : plan[i].after) followers_[id].push_back(i);
    }
  }

  // The earliest in the plan, or null.
  const Step* take() {
    return ready_.empty() ? nullptr : &plan_[ready_.extract(ready_.begin()).value()];
  }

  void succeed(const Step& step) {
    for (const std::size_t follower : followers_[step.id]) {
      if (--awaited_[follower] == 0) ready_.insert(follower);
    }
  }

 private:
  const Plan& plan_;
  // Steps are known by their places in the plan.
  std::set<std::size_t> ready_;
  std::vector<std::size_t> awaited_;
  std::map<std::string_view, std::vector<std::size_t>> followers_;
};

// Each cause is given once, so that a stock-out in 64 pools is one short message.
Error combine(const std::vector<Error>& errors) {
  const Error& first = errors.front();
  if (errors.size() == 1) return first;
  std::string causes = first.cause();
  std::set<std::string> given = {causes};
  for (const Error& error : errors) {
    if (given.insert(error.cause()).second) causes += "\n" + error.sentence();
  }
  return {first.code(), fmt::format("{}, and {} more failed", first.what(), errors.size() - 1),
          causes, first.next()};
}

}  // namespace

bool is_stale(const std::exception& exception) {
  if (const auto* failure = dynamic_cast<const Failure*>(&exception)) {
    return std::ranges::all_of(failure->by_step(),
                               [](const auto& entry) { return is_stale(entry.second); });
  }
  return dynamic_cast<const Stale*>(&exception) != nullptr;
}

bool is_stale(const std::exception_ptr& thrown) try {
  std::rethrow_exception(thrown);
} catch (const std::exception& exception) {
  return is_stale(exception);
}

std::vector<Error> execute(const Plan& plan, const std::function<void(const Step&)>& perform,
                           Listener& listener, std::size_t width) {
  check_ids(plan);
  Mailbox mailbox;
  std::map<const Step*, std::jthread> threads;
  std::vector<const Step*> running;
  Frontier frontier(plan);
  std::vector<Error> errors;
  std::vector<Error> stale;
  std::vector<Error> forgone;
  std::map<std::string, std::exception_ptr> by_step;

  while (true) {
    while (running.size() < width) {
      const Step* step = frontier.take();
      if (step == nullptr) break;
      running.push_back(step);
      listener.started(*step);
      threads[step] = std::jthread([&, step] { mailbox.post(attempt(*step, perform)); });
    }
    listener.waiting(running);
    if (running.empty()) break;
    for (const Outcome& outcome : mailbox.collect(100ms)) {
      threads.erase(outcome.step);
      std::erase(running, outcome.step);
      if (outcome.error && outcome.ending == Ending::forgone) {
        forgone.push_back(*outcome.error);
      } else if (outcome.error) {
        (outcome.ending == Ending::stale ? stale : errors).push_back(*outcome.error);
        by_step[outcome.step->id] = outcome.thrown;
      } else {
        frontier.succeed(*outcome.step);
      }
      listener.finished(*outcome.step, outcome.took, outcome.ending);
    }
  }
  if (!by_step.empty()) throw Failure(errors.empty() ? stale.front() : combine(errors), by_step);
  return forgone;
}

}  // namespace slipway::plan
