#include "controller/agenda.hpp"

namespace slipway::controller {

void Agenda::add(const std::string& id, Duration delay) {
  const auto time = Clock::now() + delay;
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = due_.try_emplace(id, time);
  if (!is_new && entry->second <= time) return;
  waiting_.erase({entry->second, id});
  entry->second = time;
  if (busy_.contains(id)) return;
  const auto place = waiting_.emplace(time, id).first;
  if (place == waiting_.begin()) changed_.notify_all();
}

std::string Agenda::next() {
  std::unique_lock lock(mutex_);
  while (waiting_.empty() || waiting_.begin()->first > Clock::now()) {
    if (waiting_.empty()) {
      changed_.wait(lock);
    } else {
      const Clock::time_point first = waiting_.begin()->first;
      changed_.wait_until(lock, first);
    }
  }
  std::string id = std::move(waiting_.extract(waiting_.begin()).value().second);
  due_.erase(id);
  busy_.insert(id);
  return id;
}

void Agenda::finish(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  busy_.erase(id);
  const auto entry = due_.find(id);
  if (entry == due_.end()) return;
  const auto place = waiting_.emplace(entry->second, id).first;
  if (place == waiting_.begin()) changed_.notify_all();
}

}  // namespace slipway::controller
