#include "base/sharing/shared_reads.hpp"

#include <atomic>
#include <cstdint>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

namespace slipway {
namespace {

thread_local SharedReads::Manner manner_of_thread;
std::atomic<std::uint64_t> times_forgotten = 0;

}  // namespace

struct SharedReads::Replies {
  std::mutex mutex;
  std::map<std::pair<std::uint64_t, std::string>, std::shared_future<std::any>> by_key;
  std::vector<std::jthread> readers;
};

SharedReads::SharedReads() {
  if (manner_of_thread.replies != nullptr) return;
  own_ = std::make_unique<Replies>();
  manner_of_thread.replies = own_.get();
}

SharedReads::~SharedReads() {
  if (!own_) return;
  manner_of_thread.replies = nullptr;
  // A reader may start another.
  for (bool has_readers = true; has_readers;) {
    std::vector<std::jthread> joined;
    const std::scoped_lock lock(own_->mutex);
    joined.swap(own_->readers);
    has_readers = !joined.empty();
  }
}

SharedReads::Manner SharedReads::manner() { return manner_of_thread; }

SharedReads::Adopting::Adopting(Manner adopted)
    : before_(std::exchange(manner_of_thread, adopted)) {}

SharedReads::Adopting::~Adopting() { manner_of_thread = before_; }

void SharedReads::forget() { ++times_forgotten; }

std::any SharedReads::share(const std::string& key, const std::function<std::any()>& read,
                            const std::function<bool(const std::any&)>& is_bulky) {
  Replies* const replies = manner_of_thread.replies;
  if (replies == nullptr) return read();
  const std::pair dated(times_forgotten.load(), key);
  std::packaged_task<std::any()> reading(read);
  std::unique_lock lock(replies->mutex);
  const auto [kept, is_first] = replies->by_key.try_emplace(dated, reading.get_future());
  const std::shared_future<std::any> reply = kept->second;
  lock.unlock();
  if (is_first) reading();
  if (is_bulky && !manner_of_thread.is_ahead && is_bulky(reply.get())) {
    lock.lock();
    replies->by_key.erase(dated);
    lock.unlock();
  }
  return reply.get();
}

void read_ahead(Task read) {
  SharedReads::Replies* const replies = manner_of_thread.replies;
  if (replies == nullptr) return;
  const std::scoped_lock lock(replies->mutex);
  replies->readers.emplace_back([replies, read = std::move(read)] {
    const SharedReads::Adopting ahead({.replies = replies, .is_ahead = true});
    try {
      read();
    } catch (const std::exception&) {
      return;
    }
  });
}

}  // namespace slipway
