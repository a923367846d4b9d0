#include "supervisor/protocol/findings.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace slipway::supervisor {
namespace {

constexpr std::size_t most_findings = 8;
constexpr std::size_t most_others = 3;
// JAX's exit barrier holds a failed worker for 300 seconds.
constexpr Millis longest_lingering{360'000};

// A chip, a port or a file that the attempt before had taken.
constexpr std::array<std::string_view, 10> signs_of_leftovers = {
    // glibc's EBUSY and EEXIST, and the words of git and gzip.
    "Device or resource busy", "File exists", "already exists",
    // glibc's EADDRINUSE, and XLA's TryAcquireTpuLock.
    "already in use", "libtpu_lockfile",
    // decide/why/signatures.cpp has the sources of these.
    "open(/dev/vfio", "Couldn't open device: /dev/accel", "No accelerator found",
    "busy or unavailable",
    // JAX's xla_bridge.py also logs these words for each backend that it does not need.
    "RuntimeError: Unable to initialize backend"};

std::string gist_of(const Failure& failure) {
  std::string gist(1, static_cast<char>(failure.kind));
  gist += std::to_string(failure.exit_code.value_or(0));
  // Each lost pod is news, but a SIGTERM soon reaches them all.
  if (failure.kind == Failure::Kind::lost && failure.worker) {
    return gist + "/" + std::to_string(failure.worker->job) + "/" +
           std::to_string(failure.worker->index);
  }
  if (failure.kind == Failure::Kind::disruption) return gist;
  for (const std::string& line : failure.lines) {
    for (const char letter : line) {
      if (letter < '0' || letter > '9') gist += letter;
    }
  }
  return gist;
}

bool is_same_event(const Failure& one, const Failure& other) {
  return one.worker == other.worker && one.is_of_infrastructure() == other.is_of_infrastructure();
}

}  // namespace

Time Findings::onset(const Failure& failure, Time time) const {
  return failure.is_of_infrastructure() ? time - lead_ : time;
}

void Findings::keep(std::vector<Entry>& entries, const Fault& fault) const {
  const auto time_of = [&](const Entry& it) {
    return onset(it.fault.failure, it.fault.failure.time);
  };
  Entry entry{fault, gist_of(fault.failure)};
  const auto like = std::ranges::find(entries, entry.gist, &Entry::gist);
  if (like != entries.end()) {
    if (time_of(*like) <= time_of(entry)) return;
    entries.erase(like);
  }
  const auto place = std::ranges::upper_bound(entries, time_of(entry), {}, time_of);
  entries.insert(place, std::move(entry));
  if (entries.size() > most_findings) entries.pop_back();
}

void Findings::add(const Fault& fault) {
  if (fault.code && (!deciding_ || onset(fault.failure, fault.certain_at) <
                                       onset(deciding_->failure, deciding_->certain_at))) {
    deciding_ = fault;
  }
  // A worker that is named for a hang says no more than its victims when it is stopped.
  const bool is_hang = deciding_ && (deciding_->failure.kind == Failure::Kind::stalled ||
                                     deciding_->failure.kind == Failure::Kind::stopped);
  const auto is_outdated = [&](const Entry& it) {
    return is_same_event(it.fault.failure, fault.failure) &&
           (!is_hang || it.fault.failure.kind != deciding_->failure.kind);
  };
  std::erase_if(known_, is_outdated);
  std::erase_if(guessed_, is_outdated);
  if (fault.is_guess) keep(guessed_, fault);
  if (fault.is_guess && !fault.code) return;
  Fault certain = fault;
  certain.failure.time = fault.certain_at;
  keep(known_, certain);
}

bool Findings::suggest_leftovers() const {
  if (!deciding_) return false;
  return std::ranges::any_of(deciding_->failure.lines, [](const std::string& line) {
    return std::ranges::any_of(signs_of_leftovers, [&](auto sign) { return line.contains(sign); });
  });
}

// A program may print a traceback and carry on. It explains only a crash that nothing else does,
// and only if the run has got no further since.
bool Findings::is_credible(const Fault& guess, const Progress& progress) const {
  if (!deciding_ || deciding_->failure.kind != Failure::Kind::exit) return false;
  const Time printed = guess.failure.time;
  return deciding_->code != exit_code::asks_for_restart &&
         deciding_->certain_at - printed <= longest_lingering &&
         progress.time.value_or(printed) <= printed + 2 * lead_;
}

void Findings::name_in(Attempt& attempt) const {
  std::vector<Entry> entries = known_;
  for (const Entry& guess : guessed_) {
    if (!is_credible(guess.fault, attempt.progress)) continue;
    std::erase_if(entries, [&](const Entry& it) {
      return is_same_event(it.fault.failure, guess.fault.failure);
    });
    keep(entries, guess.fault);
  }
  attempt.failure.reset();
  attempt.others.clear();
  for (const Entry& entry : entries) {
    if (!attempt.failure) {
      attempt.failure = entry.fault.failure;
    } else if (attempt.others.size() < most_others) {
      attempt.others.push_back(entry.fault.failure);
    }
  }
}

}  // namespace slipway::supervisor
