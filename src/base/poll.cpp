#include "base/poll.hpp"

#include <algorithm>
#include <thread>

#include "base/sharing/shared_reads.hpp"

namespace slipway {

bool poll_until(Duration patience, const std::function<bool()>& done) {
  const SharedReads::Adopting unshared({});
  const Stopwatch watch;
  while (!done()) {
    if (watch.elapsed() >= patience) return false;
    std::this_thread::sleep_for(std::clamp<Duration>(watch.elapsed() / 10, 50ms, 5s));
  }
  return true;
}

}  // namespace slipway
