#include "controller/tenure.hpp"

#include <fmt/chrono.h>

#include <thread>

#include "base/console.hpp"
#include "controller/requests.hpp"

namespace slipway::controller {
namespace {

constexpr std::chrono::seconds lease_length = 20s;
constexpr Duration renewal_interval = 5s;
// The rest of the Lease's length is for the writes that are under way.
constexpr Duration longest_unrenewed = 15s;
// All requests may share one connection, which TCP gives up only a quarter of an hour after its
// other end has vanished. A new process has a new one.
constexpr Duration longest_cut_off = 90s;
constexpr Duration lease_retry_interval = 1s;
constexpr Duration lease_patience = 5s;
constexpr Duration release_patience = 2s;

// It has no version if there is none.
k8s::Lease read_lease(kube::Client& kube, Duration patience) {
  return decode<k8s::Lease>(read_once(kube, k8s::controller_lease, patience));
}

Json lease_after(const k8s::Lease& before, const std::string& holder) {
  Json lease = k8s::make(k8s::controller_lease, Json::object());
  if (!before.resource_version.empty())
    lease["metadata"]["resourceVersion"] = before.resource_version;
  const bool changes_hands = !holder.empty() && holder != before.holder;
  lease["spec"] = {
      {"holderIdentity", holder},
      {"leaseDurationSeconds", lease_length.count()},
      {"leaseTransitions", before.transitions + (changes_hands ? 1 : 0)},
      {"renewTime",
       fmt::format("{:%FT%TZ}", std::chrono::floor<std::chrono::microseconds>(now()))}};
  return lease;
}

}  // namespace

void Tenure::claim(const k8s::Lease& lease) {
  const Stopwatch began;
  std::unique_lock lock(mutex_);
  if (is_released_) throw Error(ErrorCode::conflict, "cannot take the Lease", "it is stopping");
  lock.unlock();
  auto stored =
      decode<k8s::Lease>(store_once(kube_, lease_after(lease, identity_), lease_patience));
  lock.lock();
  if (!renewed_ || renewed_->elapsed() > longest_unrenewed)
    last_outage_ = {parse_time(lease.renewed).value_or(now()), now()};
  renewed_ = began;
  own_ = std::move(stored);
}

void Tenure::acquire() {
  // The holder's clock may differ from ours, so its silence is timed here.
  std::string version;
  Stopwatch unchanged;
  for (bool has_waited = false;; std::this_thread::sleep_for(lease_retry_interval)) {
    try {
      const k8s::Lease lease = read_lease(kube_, lease_patience);
      if (std::exchange(version, lease.resource_version) != lease.resource_version)
        unchanged = Stopwatch();
      if (lease.holder == identity_ || !is_up(lease, now()) ||
          unchanged.elapsed() >= std::chrono::seconds(std::min<std::int64_t>(lease.seconds, 3600)))
        return claim(lease);
      if (!std::exchange(has_waited, true))
        console::note("Waiting for " + lease.holder + " to give up the Lease.");
    } catch (const std::exception& exception) {
      if (http::status_of(exception) != 409) complain("lease", exception);
    }
  }
}

std::string Tenure::keep() {
  for (bool has_failed = false;;) {
    std::this_thread::sleep_for(has_failed ? lease_retry_interval : renewal_interval);
    try {
      std::unique_lock lock(mutex_);
      const k8s::Lease own = own_;
      lock.unlock();
      const k8s::Lease lease = has_failed ? read_lease(kube_, lease_patience) : own;
      // One that was deleted is made again.
      const bool exists = !lease.resource_version.empty();
      if (exists && lease.holder != identity_) return "another controller has taken the Lease";
      claim(lease);
      has_failed = false;
    } catch (const std::exception& exception) {
      if (has_failed) complain("lease", exception);
      has_failed = true;
      const std::scoped_lock lock(mutex_);
      if (renewed_ && renewed_->elapsed() > longest_cut_off)
        return "the Lease could not be renewed for " + format_duration(longest_cut_off);
    }
  }
}

void Tenure::release() {
  {
    const std::scoped_lock lock(mutex_);
    is_released_ = true;
    if (!renewed_) return;
  }
  // A renewal may be under way.
  for (int tries = 0; tries < 2; ++tries) {
    try {
      const k8s::Lease lease = read_lease(kube_, release_patience);
      if (lease.holder == identity_) store_once(kube_, lease_after(lease, ""), release_patience);
      return;
    } catch (const std::exception& exception) {
      if (http::status_of(exception) != 409) return complain("release", exception);
    }
  }
}

bool Tenure::is_held() const {
  const std::scoped_lock lock(mutex_);
  return !is_released_ && renewed_ && renewed_->elapsed() <= longest_unrenewed;
}

ledger::Outage Tenure::last_outage() const {
  const std::scoped_lock lock(mutex_);
  return last_outage_;
}

}  // namespace slipway::controller
