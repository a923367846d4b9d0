#include "app/storage/files/write_behind.hpp"

#include <fcntl.h>

#include <algorithm>

namespace slipway::app {
namespace {

// A smaller file is better left in the cache, for whoever reads it next.
constexpr std::int64_t least_written_behind = std::int64_t{64} << 20;
constexpr std::int64_t write_behind_step = std::int64_t{8} << 20;
// Not all at once, so that a copy that is given up holds little more of the disk than it shows.
constexpr std::int64_t write_behind_reach = std::int64_t{256} << 20;

#ifdef __linux__
constexpr bool can_write_behind = true;

// Writing is quicker into blocks that are there. The file's size stays, since resuming goes by it.
void reserve_blocks(int file, std::int64_t from, std::int64_t to) {
  static_cast<void>(::fallocate(file, FALLOC_FL_KEEP_SIZE, from, to - from));
}

// Starts to write the pages that are dirty, and drops those that are clean.
void release_pages(int file, std::int64_t from, std::int64_t to) {
  ::posix_fadvise(file, from, to - from, POSIX_FADV_DONTNEED);
}
#else
constexpr bool can_write_behind = false;
void reserve_blocks(int, std::int64_t, std::int64_t) {}
void release_pages(int, std::int64_t, std::int64_t) {}
#endif

}  // namespace

WriteBehind::WriteBehind(int file, std::int64_t had, std::int64_t size)
    : file_(file), size_(size), reserved_(had), written_(had) {
  if (!can_write_behind || size - had < least_written_behind) return;
  reserve_ahead();
  thread_ = std::jthread([this, had](const std::stop_token& stop) { follow(stop, had); });
}

void WriteBehind::add(std::int64_t bytes) {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    written_ += bytes;
  }
  grown_.notify_one();
  reserve_ahead();
}

void WriteBehind::reserve_ahead() {
  if (reserved_ == size_ || reserved_ > written_ + write_behind_step) return;
  const std::int64_t from = std::max(reserved_, written_);
  reserved_ = std::min(from + write_behind_reach, size_);
  reserve_blocks(file_, from, reserved_);
}

// In steps, since a call waits while the disk's queue is full, and the copy's end waits for it.
void WriteBehind::follow(const std::stop_token& stop, std::int64_t sent) {
  const auto has_step = [&] { return written_ >= sent + write_behind_step; };
  std::unique_lock lock(mutex_);
  while (grown_.wait(lock, stop, has_step) && !stop.stop_requested()) {
    lock.unlock();
    sent += write_behind_step;
    release_pages(file_, std::max<std::int64_t>(sent - write_behind_reach, 0), sent);
    lock.lock();
  }
}

}  // namespace slipway::app
