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

// Each cause is given once, so that a stock-out in 64 pools is one short message.
Error combine(const std::vector<Error>& errors) {
  const Error& first = errors.front();
  if (errors.size() == 1) return first;
  std::string causes = first.cause();
  for (const Error& error : errors) {
    if (!causes.contains(error.cause())) causes += "\n" + error.sentence();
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
  std::set<std::string> succeeded;
  std::vector<Error> errors;
  std::vector<Error> stale;
  std::vector<Error> forgone;
  std::map<std::string, std::exception_ptr> by_step;
  const auto has_succeeded = [&](const std::string& id) { return succeeded.contains(id); };

  while (true) {
    for (const Step& step : plan) {
      if (running.size() == width) break;
      if (threads.contains(&step) || !std::ranges::all_of(step.after, has_succeeded)) continue;
      running.push_back(&step);
      listener.started(step);
      threads[&step] = std::jthread([&] { mailbox.post(attempt(step, perform)); });
    }
    listener.waiting(running);
    if (running.empty()) break;
    for (const Outcome& outcome : mailbox.collect(100ms)) {
      threads.at(outcome.step).join();
      std::erase(running, outcome.step);
      if (outcome.error && outcome.ending == Ending::forgone) {
        forgone.push_back(*outcome.error);
      } else if (outcome.error) {
        (outcome.ending == Ending::stale ? stale : errors).push_back(*outcome.error);
        by_step[outcome.step->id] = outcome.thrown;
      } else {
        succeeded.insert(outcome.step->id);
      }
      listener.finished(*outcome.step, outcome.took, outcome.ending);
    }
  }
  if (!by_step.empty()) throw Failure(errors.empty() ? stale.front() : combine(errors), by_step);
  return forgone;
}

}  // namespace slipway::plan
