#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "supervisor/protocol/leader.hpp"
#include "supervisor/protocol/member.hpp"

// A run's supervisors on a network that delays, loses and partitions, in simulated time.
namespace slipway::supervisor::simulation {
namespace {

using namespace std::chrono_literals;

constexpr Millis beat = 250ms;
constexpr Time dawn = 1'800'000'000s;
constexpr Time never = Time::max();
// JobSet's replacement may start this long after a host was last within reach.
constexpr Millis time_of_fence = 45s;

// Each breaks the protocol in one place.
enum class Sabotage { none, early_confirmation, no_fence, boasting };

template <class Message>
struct Channel {
  std::deque<std::pair<Time, Message>> queue;

  bool has_due(Time now) const { return !queue.empty() && queue.front().first <= now; }
  Message take() {
    Message message = std::move(queue.front().second);
    queue.pop_front();
    return message;
  }
};

struct Host {
  Member member;
  // Its clock is this far ahead.
  Millis skew{};
  std::optional<int> exit_code;

  // Of the process, while there is one.
  std::optional<int> attempt = 0;
  Time process_ends = never;
  int process_code = 0;
  bool is_unkillable = false;
  // The reruns that it has been handed, and those that are on their way.
  std::set<int> revisions = {0};
  std::multimap<Time, int> deliveries;

  bool is_linked = false;
  Time redials{};
  Time cut_from = never;
  Time cut_until = never;
  Channel<Status> up;
  Channel<Order> down;
};

struct Result {
  std::set<std::string> violations;
  int restarts = 0;
  int reruns = 0;
  bool has_rested = false;
  // The leader's.
  int exit_code = 0;
};

class Run {
 public:
  Run(const Shape& shape, unsigned seed, Sabotage sabotage)
      : random_(seed),
        sabotage_(sabotage),
        rules_{.shape = shape,
               .generation = pick(2),
               .max_restarts = 1 + pick(4),
               .own_restarts = 4,
               .execution = 0,
               .grace = 3s,
               .keep_alive = 10s * pick(2)},
        leader_(rules_, {.incarnation = "0"}, dawn),
        used_(rules_.generation * pick(2)) {
    if (rules_.generation > 0) leader_.allowance().take({rules_.max_restarts - used_, 0}, dawn);
    hosts_.reserve(shape.size());
    for (std::size_t rank = 0; rank < shape.size(); ++rank) {
      const Millis skew = rank == 0 ? 0s : up_to(20s) - 10s;
      const Identity identity{.worker = shape.worker_at(rank), .incarnation = std::to_string(rank)};
      hosts_.push_back({.member = {rules_, identity, true, dawn + skew}, .skew = skew});
      hosts_.back().process_ends = dawn + 20s + up_to(2s);
      hosts_.back().redials = dawn + up_to(2s);
    }
    running_[0] = shape.size();
    living_ = shape.size();
  }

  Result play() {
    const Time disaster = dawn + 4s + beat * pick(120);
    for (; living_ > 0 && now_ < dawn + 1'000s; now_ += beat) {
      if (pick(30) == 0) crash(any_host());
      for (int count = pick(3) == 0 ? 1 + size() / 100 : 0; count > 0; --count) reset(any_host());
      if (now_ == disaster) strike(any_host());
      if (now_ < dawn + 60s && pick(80) == 0) rerun();
      for (std::size_t rank = 0; rank < hosts_.size(); ++rank) turn(rank);
      if (has_leader() && leader_.step(now_)) broadcast();
      watch_rest();
    }
    if (living_ > 0) result_.violations.insert("a worker never ended");
    result_.exit_code = hosts_[0].exit_code.value_or(-1);
    return result_;
  }

 private:
  int pick(int count) { return static_cast<int>(random_() % count); }
  Millis up_to(Millis most) { return Millis(pick(static_cast<int>(most.count()))); }
  int size() const { return static_cast<int>(hosts_.size()); }
  // The leader's fate matters most, so it comes up often.
  std::size_t any_host() { return pick(6) == 0 ? 0 : pick(size()); }
  Time arrival() { return now_ + (pick(20 * size()) == 0 ? up_to(8s) : up_to(300ms)); }

  bool has_leader() const {
    return !hosts_[0].exit_code || (!is_leader_killed_ && leader_.owes_verdict(now_));
  }
  bool is_cut(const Host& host) const { return now_ >= host.cut_from && now_ < host.cut_until; }
  bool is_in_reach(std::size_t rank) const {
    return rank == 0 || (!is_cut(hosts_[0]) && !is_cut(hosts_[rank]));
  }

  void crash(std::size_t rank) {
    hosts_[rank].process_ends = now_;
    hosts_[rank].process_code = pick(12) == 0 ? 1 : 42;
  }

  // Two may overtake each other, and some are interrupted before they have reached every host.
  void rerun() {
    const std::size_t missed = pick(4) == 0 ? any_host() : hosts_.size();
    ++last_revision_;
    for (std::size_t rank = 0; rank < hosts_.size(); ++rank) {
      if (rank != missed) hosts_[rank].deliveries.emplace(now_ + up_to(3s), last_revision_);
      if (rank == missed && sabotage_ == Sabotage::boasting)
        hosts_[rank].member.staged(last_revision_);
    }
  }

  void watch_rest() {
    if (leader_.order().verb != Order::Verb::rest) return;
    result_.has_rested = true;
    if (!running_.empty()) result_.violations.insert("the run rested while a command ran");
  }

  void check_code(const Host& host) {
    const Status& status = host.member.status();
    if (!host.revisions.contains(status.revision))
      result_.violations.insert("a worker started code that it had not been handed");
    if (revision_of_.try_emplace(status.attempt, status.revision).first->second != status.revision)
      result_.violations.insert("one attempt ran two revisions");
    if (status.revision < revision_of_[status.attempt - 1])
      result_.violations.insert("older code ran after newer");
  }

  void strike(std::size_t rank) {
    Host& host = hosts_[rank];
    const int kind = pick(7);
    // Nothing is promised of a worker that has not heard that the group has formed.
    if (host.exit_code || (kind <= 1 && !host.member.is_in_group())) return;
    if (kind <= 1) {
      host.cut_from = now_;
      host.cut_until = kind == 0 ? never : now_ + up_to(50s);
      // Nothing but the fence ends its command.
      host.process_ends = never;
    } else if (kind == 2) {
      // The supervisor is killed, and the wrapper kills the command.
      end_process(host);
      is_leader_killed_ = rank == 0;
      end_host(rank, exit_code::infrastructure);
    } else if (kind == 3) {
      host.member.signalled({}, now_ + host.skew);
    } else if (kind == 4) {
      host.is_unkillable = true;
      host.process_ends = never;
      crash((rank + 1) % hosts_.size());
    }
  }

  // What was on its way is lost.
  void reset(std::size_t rank) {
    Host& host = hosts_[rank];
    if (rank == 0 || !host.is_linked) return;
    host.is_linked = false;
    host.up = {};
    host.down = {};
    host.redials = now_ + up_to(1s);
    leader_.disconnected(rank);
  }

  void end_process(Host& host) {
    if (host.attempt && --running_[*host.attempt] == 0) running_.erase(*host.attempt);
    host.attempt.reset();
  }

  void end_host(std::size_t rank, int code) {
    hosts_[rank].exit_code = code;
    --living_;
    if (hosts_[rank].member.outcome().have_all_finished && !running_.empty()) {
      result_.violations.insert("a worker claimed success while another ran");
    }
  }

  void start_process(Host& host) {
    const int attempt = host.member.status().attempt;
    if (host.attempt || running_.size() > running_.count(attempt)) {
      result_.violations.insert("two attempts ran at once");
    }
    check_code(host);
    if (attempt > result_.restarts + result_.reruns)
      ++(revision_of_[attempt] > revision_of_[attempt - 1] ? result_.reruns : result_.restarts);
    if (used_ + result_.restarts > rules_.max_restarts)
      result_.violations.insert("too many restarts");
    if (host.member.order().report->restarts != result_.restarts)
      result_.violations.insert("a rerun was counted as a restart");
    end_process(host);
    host.attempt = attempt;
    ++running_[attempt];
    host.process_ends = is_cut(host) ? never : now_ + 8s + up_to(2s);
    host.process_code = 0;
  }

  void tell(Host& host) {
    if (!host.is_linked) return;
    Status status = host.member.status();
    status.sent = now_ + host.skew;
    if (sabotage_ == Sabotage::early_confirmation && status.phase == Status::Phase::stopping) {
      status.phase = Status::Phase::stopped;
    }
    host.up.queue.emplace_back(arrival(), std::move(status));
  }

  void broadcast() {
    for (std::size_t rank = 0; rank < hosts_.size(); ++rank) {
      if (!leader_.peers()[rank].is_connected) continue;
      hosts_[rank].down.queue.emplace_back(rank == 0 ? now_ : arrival(), leader_.order());
    }
  }

  void carry(std::size_t rank) {
    Host& host = hosts_[rank];
    if (!is_in_reach(rank)) {
      if (sabotage_ == Sabotage::no_fence) host.member.heard(now_ + host.skew);
      return;
    }
    if (host.exit_code ? host.up.queue.empty() : !has_leader() && host.down.queue.empty())
      reset(rank);
    if (!host.is_linked && !host.exit_code && has_leader() && now_ >= host.redials) {
      host.is_linked = true;
      tell(host);
    }
    while (host.up.has_due(now_)) {
      const bool is_new = !leader_.peers()[rank].is_connected;
      if (leader_.receive(host.up.take(), now_) && is_new) {
        host.down.queue.emplace_back(arrival(), leader_.order());
      }
    }
    if (!leader_.peers()[rank].is_connected) return;
    leader_.heard(rank, now_);
    host.member.heard(now_ + host.skew);
    while (host.down.has_due(now_)) host.member.obey(host.down.take(), {}, now_ + host.skew);
  }

  void perform(std::size_t rank, Action action) {
    Host& host = hosts_[rank];
    const auto end_by = [&](Time time) {
      if (host.is_unkillable || time >= host.process_ends) return;
      host.process_ends = time;
      host.process_code = exit_code::terminated;
    };
    if (action == Action::tell) tell(host);
    if (action == Action::pass_signal) end_by(now_ + up_to(3s));
    // Some ignore SIGTERM.
    if (action == Action::terminate && pick(3) > 0) end_by(now_ + up_to(1s));
    if (action == Action::kill) end_by(now_);
    if (action == Action::start) start_process(host);
    if (action == Action::exit) end_host(rank, host.member.outcome().code);
  }

  void turn(std::size_t rank) {
    Host& host = hosts_[rank];
    carry(rank);
    if (host.exit_code) return;
    const Time clock = now_ + host.skew;
    for (auto& due = host.deliveries; !due.empty() && due.begin()->first <= now_;
         due.erase(due.begin())) {
      host.revisions.insert(due.begin()->second);
      host.member.staged(due.begin()->second);
    }
    if (host.attempt && now_ >= host.process_ends) {
      end_process(host);
      host.member.command_ended(host.process_code, {}, clock);
    }
    if (host.attempt && is_cut(host) && now_ >= host.cut_from + time_of_fence) {
      result_.violations.insert("a command ran beside its replacement");
    }
    for (const Action action :
         host.member.step(host.attempt ? Remains::group : Remains::nothing, clock)) {
      perform(rank, action);
    }
    // An outage that was outlived leaves the command to finish.
    if (now_ >= host.cut_until && host.process_ends == never) host.process_ends = now_ + 5s;
  }

  std::mt19937 random_;
  Sabotage sabotage_;
  Rules rules_;
  Leader leader_;
  int used_;
  bool is_leader_killed_ = false;
  std::vector<Host> hosts_;
  std::size_t living_ = 0;
  // How many processes each attempt has.
  std::map<int, std::size_t> running_;
  int last_revision_ = 0;
  // By attempt.
  std::map<int, int> revision_of_;
  Time now_ = dawn;
  Result result_;
};

struct Tally {
  std::set<std::string> violations;
  std::set<int> exit_codes;
  int restarts = 0;
  int reruns = 0;
  int rests = 0;
};

Tally play_seeds(const Shape& shape, unsigned seeds, Sabotage sabotage = Sabotage::none) {
  Tally tally;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    const Result result = Run(shape, seed, sabotage).play();
    for (const std::string& it : result.violations) {
      tally.violations.insert(sabotage == Sabotage::none ? it + ", seed " + std::to_string(seed)
                                                         : it);
    }
    tally.exit_codes.insert(result.exit_code);
    tally.restarts += result.restarts;
    tally.reruns += result.reruns;
    tally.rests += result.has_rested ? 1 : 0;
  }
  return tally;
}

TEST(SupervisorSimulation, NeverRunsTwoAttemptsAtOnceAmong1536Workers) {
  const Tally tally = play_seeds({.jobs = 24, .pods = 64}, 6);
  EXPECT_EQ(tally.violations, std::set<std::string>{});
  EXPECT_GE(tally.restarts, 3);
  EXPECT_GE(tally.reruns, 1);
  EXPECT_TRUE(tally.exit_codes.contains(exit_code::infrastructure));
}

TEST(SupervisorSimulation, MeetsEveryEndInManySmallRuns) {
  const Tally tally = play_seeds({.jobs = 2, .pods = 2}, 1'000);
  EXPECT_EQ(tally.violations, std::set<std::string>{});
  EXPECT_GE(tally.reruns, 300);
  EXPECT_GE(tally.rests, 100);
  for (const int code : {0, 1, 42, 143, 249, 251})
    EXPECT_TRUE(tally.exit_codes.contains(code)) << code;
}

TEST(SupervisorSimulation, CatchesAWorkerThatConfirmsBeforeItHasStopped) {
  EXPECT_TRUE(play_seeds({.jobs = 2, .pods = 2}, 200, Sabotage::early_confirmation)
                  .violations.contains("two attempts ran at once"));
}

TEST(SupervisorSimulation, CatchesAWorkerThatClaimsCodeWhichItLacks) {
  EXPECT_TRUE(play_seeds({.jobs = 2, .pods = 2}, 200, Sabotage::boasting)
                  .violations.contains("a worker started code that it had not been handed"));
}

TEST(SupervisorSimulation, CatchesAWorkerThatIgnoresAPartition) {
  EXPECT_TRUE(play_seeds({.jobs = 2, .pods = 2}, 200, Sabotage::no_fence)
                  .violations.contains("a command ran beside its replacement"));
}

}  // namespace
}  // namespace slipway::supervisor::simulation
