#include <random>
#include <set>

#include "decide/recovery/restarts.hpp"
#include "expect.hpp"
#include "model/k8s/conventions.hpp"
#include "supervisor/protocol/leader.hpp"
#include "supervisor/protocol/member.hpp"

// One run's whole life, in simulated time: the real leader, the controller's real decisions, and
// JobSet's and Kueue's rules, while commands crash, pods go and the controller comes and goes.
namespace slipway::supervisor::counting {
namespace {

constexpr Millis tick = 250ms;

enum class Cluster { with_controller, with_share, with_neither };
// Each is a way in which the limit could be passed.
enum class Flaw { none, requeued_pods_look_first, grant_before_payment };

struct Pods {
  std::string name;
  Leader leader;
  Member member;
  bool is_running = true;
  // The controller has called this leader, and has last heard this from it.
  bool is_called = false;
  std::int64_t asks_for = 0;
  std::int64_t paid = 0;
  // How often the command has really started again.
  int restarts = 0;
  // For how long the controller has been away since it last paid.
  Millis away{};
};

struct Count {
  std::set<std::string> violations;
  int in_place = 0;
  int in_place_in_later_pods = 0;
  int by_job_set = 0;
  // They were paid for a failure, but the pods went before they could be used.
  int unused = 0;
};

class Life {
 public:
  Life(Cluster cluster, unsigned seed, Flaw flaw)
      : random_(seed),
        cluster_(cluster),
        flaw_(flaw),
        limit_(1 + pick(6)),
        share_(cluster == Cluster::with_share ? limit_ / 2 : 0),
        is_up_(cluster == Cluster::with_controller) {
    job_set_["spec"]["failurePolicy"]["maxRestarts"] = limit_ - share_;
    job_set_["status"] = {{"restarts", 0}, {"restartsCountTowardsMax", 0}};
    make_pods();
  }

  Count live() {
    for (; !has_failed_; now_ += tick) {
      // On half of the clusters that had no controller, one comes later.
      if (pick(is_up_ ? 200 : 100) == 0 && (cluster_ == Cluster::with_controller || limit_ > 3))
        is_up_ = !is_up_;
      control();
      supervise();
      if (!has_failed_) strike();
      if (count_.in_place + count_.by_job_set > limit_) violate("the limit was passed");
    }
    if (count_.in_place + count_.by_job_set + count_.unused + share_ - share_used_ < limit_)
      violate("the run ended with a restart left");
    if (job_set().restarts_counted() != count_.by_job_set) violate("JobSet's own count was lost");
    return count_;
  }

 private:
  int pick(int count) { return static_cast<int>(random_() % count); }
  void violate(const char* what) { count_.violations.insert(what); }
  k8s::JobSet job_set() const { return decode<k8s::JobSet>(job_set_); }
  Pods& pods() { return pods_.front(); }

  void make_pods() {
    Rules rules{.generation = static_cast<int>(job_set().restarts), .max_restarts = limit_};
    if (cluster_ != Cluster::with_controller) rules.own_restarts = share_;
    if (cluster_ != Cluster::with_neither) rules.execution = execution_;
    const Identity identity{.pod = "pod-" + std::to_string(++made_), .incarnation = "0"};
    Leader leader(rules, identity, now_);
    Member member(rules, identity, true, now_);
    pods_.clear();
    pods_.push_back({identity.pod, std::move(leader), std::move(member)});
  }

  void lose_pods() {
    if (pods().paid > pods().restarts) ++count_.unused;
  }

  // As pkg/controllers/failure_policy.go.
  void restart(bool is_counted) {
    lose_pods();
    const k8s::JobSet before = job_set();
    has_failed_ = is_counted && before.restarts_count_towards_max >= before.max_restarts;
    if (has_failed_) return;
    count_.by_job_set += is_counted ? 1 : 0;
    job_set_["status"]["restarts"] = before.restarts + 1;
    job_set_["status"]["restartsCountTowardsMax"] =
        before.restarts_count_towards_max + (is_counted ? 1 : 0);
    ++execution_;
    make_pods();
  }

  void strike() {
    const int fate = pick(400);
    if (fate < 12 && std::exchange(pods().is_running, false)) {
      pods().member.command_ended(exit_code::asks_for_restart, {}, now_);
    } else if (fate == 12 && pods().is_running) {
      // The kernel kills the whole container.
      restart(true);
    } else if (fate == 13 || fate == 14) {
      restart(false);
    } else if (fate == 15 || fate == 16) {
      lose_pods();
      execution_ += flaw_ == Flaw::requeued_pods_look_first ? 0 : 1;
      make_pods();
    }
  }

  void pay() {
    k8s::Pod pod;
    pod.name = pods().name;
    pod.phase = "Running";
    pod.labels[k8s::label::restart_attempt] = std::to_string(job_set().restarts);
    k8s::SupervisorReport report;
    report.asks_for = pods().asks_for;
    const auto number = recovery::restart_to_pay_for(job_set(), pod, report);
    if (!number) return;
    if (flaw_ == Flaw::grant_before_payment)
      pods().leader.allowance().take({static_cast<int>(*number), 1}, now_);
    // It is killed just before its write, or just after.
    is_up_ = pick(8) != 0;
    if (!is_up_ && pick(2) == 0) return;
    job_set_.merge_patch(payment_for(job_set(), pod.name, *number, {}));
    pods().paid = *number;
    pods().away = {};
  }

  // Each of its steps comes after a random delay.
  void control() {
    if (!is_up_) {
      pods().is_called = false;
      pods().asks_for = 0;
      pods().away += tick;
      return;
    }
    if (pods().is_called) pods().leader.allowance().heard(now_);
    if (pods().is_called && pick(2) == 0)
      pods().asks_for = pods().leader.report().asks_for.value_or(0);
    if (pick(2) == 0) pay();
    if (!is_up_ || pick(2) == 0) return;
    const k8s::Grant grant = recovery::grant_to(job_set(), pods().name);
    pods().leader.allowance().take({static_cast<int>(grant.restarts), static_cast<int>(grant.left)},
                                   now_);
    pods().is_called = true;
  }

  void start_again() {
    pods().is_running = true;
    ++count_.in_place;
    count_.in_place_in_later_pods += made_ > 1 ? 1 : 0;
    share_used_ += ++pods().restarts > pods().paid ? 1 : 0;
  }

  void end_pods(int code) {
    if (code == exit_code::exhausted) {
      has_failed_ = true;
      return;
    }
    const bool is_counted = code != exit_code::infrastructure;
    if (is_counted && pods().paid > pods().restarts && pods().away == Millis{})
      violate("a failure was counted twice, though the controller was up");
    restart(is_counted);
  }

  void supervise() {
    Pods& it = pods();
    it.leader.heard(0, now_);
    it.member.heard(now_);
    for (const Action action :
         it.member.step(it.is_running ? Remains::group : Remains::nothing, now_)) {
      if (action == Action::tell) {
        Status status = it.member.status();
        status.sent = now_;
        it.leader.receive(status, now_);
      }
      if (action == Action::start) start_again();
      if (action == Action::exit) return end_pods(it.member.outcome().code);
    }
    while (it.leader.step(now_)) it.member.obey(it.leader.order(), {}, now_);
  }

  std::mt19937 random_;
  Cluster cluster_;
  Flaw flaw_;
  int limit_;
  int share_;
  bool is_up_;
  Json job_set_;
  int execution_ = 0;
  int made_ = 0;
  int share_used_ = 0;
  bool has_failed_ = false;
  Time now_ = 1'800'000'000s;
  // Always one.
  std::vector<Pods> pods_;
  Count count_;
};

Count live_seeds(Cluster cluster, Flaw flaw = Flaw::none) {
  Count all;
  for (unsigned seed = 1; seed <= 200; ++seed) {
    Count one = Life(cluster, seed, flaw).live();
    all.violations.merge(one.violations);
    all.in_place += one.in_place;
    all.in_place_in_later_pods += one.in_place_in_later_pods;
    all.by_job_set += one.by_job_set;
    all.unused += one.unused;
  }
  return all;
}

TEST(RestartCount, NeverPassesTheLimitAndEndsNoRunThatIsKnownToHaveOneLeft) {
  for (const Cluster cluster :
       {Cluster::with_controller, Cluster::with_share, Cluster::with_neither}) {
    const Count count = live_seeds(cluster);
    EXPECT_EQ(count.violations, std::set<std::string>{});
    EXPECT_GE(count.in_place, 50);
    EXPECT_GE(count.in_place_in_later_pods, 20);
    EXPECT_GE(count.by_job_set, 50);
    EXPECT_GE(count.unused, 1);
  }
}

TEST(RestartCount, CatchesPodsThatTakeTheShareAgainAfterTheQueue) {
  EXPECT_TRUE(live_seeds(Cluster::with_share, Flaw::requeued_pods_look_first)
                  .violations.contains("the limit was passed"));
}

TEST(RestartCount, CatchesAControllerThatGrantsBeforeItHasPaid) {
  EXPECT_TRUE(live_seeds(Cluster::with_controller, Flaw::grant_before_payment)
                  .violations.contains("the limit was passed"));
}

}  // namespace
}  // namespace slipway::supervisor::counting
