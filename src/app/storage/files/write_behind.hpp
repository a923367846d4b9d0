#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

namespace slipway::app {

// Looks after a large file that is being appended to. What is written is sent on to the disk at
// once and then leaves the page cache, so that the copy keeps using the same memory and pushes out
// nobody else's files. The writer never waits for the disk. All of it is only advice to the kernel.
class WriteBehind {
 public:
  // The open file has `had` bytes, and is to have `size`.
  WriteBehind(int file, std::int64_t had, std::int64_t size);

  // Call after each write.
  void add(std::int64_t bytes);

 private:
  void reserve_ahead();
  void follow(const std::stop_token& stop, std::int64_t sent);

  int file_;
  std::int64_t size_;
  std::int64_t reserved_;
  std::mutex mutex_;
  std::condition_variable_any grown_;
  std::int64_t written_;
  std::jthread thread_;
};

}  // namespace slipway::app
