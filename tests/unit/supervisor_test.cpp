#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "supervisor/network/fitting.hpp"
#include "supervisor/network/wire.hpp"
#include "supervisor/options.hpp"
#include "supervisor/process/descendants.hpp"
#include "supervisor/process/tail.hpp"
#include "supervisor/protocol/leader.hpp"
#include "supervisor/protocol/member.hpp"

namespace slipway::supervisor::cases {
namespace {

using namespace std::chrono_literals;
using Kind = Failure::Kind;
using Lines = std::vector<std::string>;

constexpr Time noon = 1'798'891'200s;

// Three workers on a perfect network, whose commands end at once on SIGTERM.
class Trio {
 public:
  struct Seat {
    Member member;
    Millis skew{};
    Evidence evidence;
    bool is_running = true;
    bool obeys_signals = true;
    bool is_in_reach = true;
    std::optional<int> exit_code;
    std::vector<Action> actions;
  };

  explicit Trio(Rules given, const std::vector<Millis>& skews = {0s, 0s, 0s})
      : rules_(with_three(std::move(given))), leader(rules_, {.incarnation = "0"}, now) {
    for (int index = 0; index < 3; ++index) {
      const std::string name = std::to_string(index);
      const Identity identity{{.index = index}, "pod-" + name, "node-" + name, name};
      seats.push_back({{rules_, identity, true, now + skews[index]}, skews[index]});
    }
    pass(1s);
  }

  void end(int index, int code) {
    Seat& seat = seats[index];
    seat.is_running = false;
    seat.member.command_ended(code, seat.evidence, now + seat.skew);
  }

  void cut(int index) {
    seats[index].is_in_reach = false;
    leader.disconnected(index);
  }

  void pass(Millis length) {
    for (const Time until = now + length; now < until; now += 50ms) {
      for (int index = 0; index < 3; ++index) turn(index);
      if (!leader.step(now)) continue;
      for (Seat& seat : seats) {
        if (seat.is_in_reach) seat.member.obey(leader.order(), seat.evidence, now + seat.skew);
      }
    }
  }

  std::vector<int> exit_codes() const {
    return {seats[0].exit_code.value_or(-1), seats[1].exit_code.value_or(-1),
            seats[2].exit_code.value_or(-1)};
  }
  Failure first_failure() const { return leader.report().attempts[0].failure.value(); }

 private:
  static Rules with_three(Rules rules) {
    rules.shape.pods = 3;
    if (!rules.own_restarts) rules.own_restarts = rules.max_restarts;
    if (!rules.execution) rules.execution = 0;
    return rules;
  }

  void turn(int index) {
    Seat& seat = seats[index];
    const Time clock = now + seat.skew;
    if (seat.exit_code) return;
    if (seat.is_in_reach) {
      leader.heard(index, now);
      seat.member.heard(clock);
    }
    for (const Action action :
         seat.member.step(seat.is_running ? Remains::group : Remains::nothing, clock)) {
      seat.actions.push_back(action);
      Status status = seat.member.status();
      status.sent = clock;
      if (action == Action::tell && seat.is_in_reach) leader.receive(status, now);
      if (action == Action::terminate && seat.is_running && seat.obeys_signals) end(index, 143);
      if (action == Action::start) seat.is_running = true;
      if (action == Action::exit) seat.exit_code = seat.member.outcome().code;
    }
  }

  Rules rules_;

 public:
  Time now = noon;
  Leader leader;
  std::vector<Seat> seats;
};

std::vector<int> all(int code) { return {code, code, code}; }

TEST(SupervisorProtocol, HonoursTheAllowanceAndTheExitCodes) {
  struct Case {
    const char* name;
    Rules rules;
    std::optional<Grant> grant;
    int code;
    int restarts;
    int exit_code;
  };
  const std::vector<Case> table = {
      {"a bug", {.max_restarts = 2}, {}, 1, 0, 1},
      {"no restarts", {}, {}, 42, 0, 42},
      {"42", {.max_restarts = 2}, {}, 42, 2, 249},
      {"a signal", {.max_restarts = 1}, {}, 139, 1, 249},
      {"a listed code", {.max_restarts = 1, .restart_codes = {7}}, {}, 7, 1, 249},
      {"any code", {.max_restarts = 1, .restarts_on_any_code = true}, {}, 1, 1, 249},
      {"not in place", {.max_restarts = 2, .restarts_in_place = false}, {}, 42, 0, 42},
      {"later pods", {.generation = 1, .max_restarts = 2}, {}, 42, 0, 42},
      {"later pods, told", {.generation = 5, .max_restarts = 3}, Grant{2, 0}, 42, 2, 249},
      {"later pods, none left", {.generation = 1, .max_restarts = 2}, Grant{0, 0}, 42, 0, 249},
      {"a share", {.max_restarts = 5, .own_restarts = 2}, {}, 42, 2, 42},
      {"requeued", {.max_restarts = 3, .execution = 1}, {}, 42, 0, 42},
      {"requeued, told", {.max_restarts = 3, .execution = 1}, Grant{1, 0}, 42, 1, 249},
      {"a command's 251 is not free", {}, {}, 251, 0, 255},
      {"nor its 249 final", {.generation = 1, .max_restarts = 2}, {}, 249, 0, 255},
  };
  for (const Case& it : table) {
    Trio run(it.rules);
    if (it.grant) run.leader.allowance().take(*it.grant, run.now);
    for (int attempt = 0; attempt <= it.restarts; ++attempt) {
      run.end(1, it.code);
      run.pass(3s);
    }
    EXPECT_EQ(run.leader.report().restarts, it.restarts) << it.name;
    EXPECT_EQ(run.exit_codes(), all(it.exit_code)) << it.name;
    EXPECT_EQ(run.first_failure().exit_code, it.code) << it.name;
  }
}

TEST(SupervisorProtocol, ARestartThatWasPaidForIsNotCountedAgain) {
  Trio run({.max_restarts = 1, .own_restarts = 0});
  run.leader.allowance().take({0, 1}, run.now);
  run.end(1, 42);
  run.pass(3s);
  EXPECT_EQ(run.leader.report().asks_for, 1);
  run.seats[2].member.signalled({}, run.now);
  run.pass(1s);
  run.leader.allowance().take({1, 0}, run.now);
  run.pass(3s);
  EXPECT_EQ(run.exit_codes(), (std::vector{251, 251, 143}));
}

TEST(SupervisorProtocol, KeptPodsThatAreStoppedSucceedIfTheCommandDid) {
  for (const auto& [code, is_rerun, exit_code] :
       {std::tuple(0, false, 0), {0, true, 143}, {3, false, 143}}) {
    Trio run({.keep_alive = 1h});
    for (int index = 0; index < 3; ++index) run.end(index, code);
    run.pass(3s);
    if (is_rerun) run.seats[0].member.staged(1);
    run.seats[1].member.signalled({}, run.now);
    run.pass(5s);
    EXPECT_EQ(run.exit_codes(), exit_code == 0 ? all(0) : (std::vector{-1, 143, -1})) << code;
  }
}

TEST(SupervisorProtocol, OrdersFailuresWhateverTheClocksSay) {
  Trio run({}, {0s, 1h, -1h});
  run.end(1, 3);
  run.pass(100ms);
  run.end(2, 134);
  run.pass(3s);
  EXPECT_EQ(run.first_failure().pod, "pod-1");
  EXPECT_EQ(run.first_failure().time, noon + 1s);
  EXPECT_EQ(run.exit_codes(), all(3));
}

TEST(SupervisorProtocol, AnExceptionThatLingersWinsOverAPeerThatExitsSooner) {
  for (const int allowed : {0, 1}) {
    Trio run({.max_restarts = allowed});
    run.seats[2].evidence.uncaught = {.time = run.now - 500ms};
    run.end(0, 7);
    run.pass(1500ms);
    ASSERT_EQ(std::ranges::count(run.seats[2].actions, Action::end_lingering), 1);
    run.seats[2].evidence.uncaught->was_ended = true;
    run.end(2, 134);
    run.pass(3s);
    EXPECT_EQ(run.first_failure().pod, "pod-2");
    EXPECT_EQ(run.first_failure().kind, Kind::exception);
    EXPECT_EQ(run.first_failure().exit_code, 1);
    EXPECT_EQ(run.leader.report().restarts, allowed);
    EXPECT_EQ(run.exit_codes(), all(allowed == 0 ? 1 : -1));
  }
}

TEST(SupervisorProtocol, ATracebackNamesAWorkerButDecidesNothing) {
  struct Case {
    Millis age;
    int code;
    bool has_run_gone_on;
    const char* named;
  };
  for (const Case& it : {Case{300s, 134, false, "pod-2"}, Case{1h, 134, false, "pod-0"},
                         Case{300s, 42, false, "pod-0"}, Case{300s, 134, true, "pod-0"}}) {
    Trio run({});
    run.seats[2].evidence.traceback = run.now - it.age;
    if (it.has_run_gone_on) run.seats[0].evidence.progress.time = run.now - 5s;
    run.end(0, it.code);
    run.pass(3s);
    EXPECT_EQ(run.first_failure().pod, it.named);
    EXPECT_EQ(run.exit_codes(), all(it.code));
  }
}

TEST(SupervisorProtocol, AWorkerThatCannotBeKilledLeavesTheRestartToJobSet) {
  Trio run({.max_restarts = 5});
  run.seats[2].obeys_signals = false;
  run.end(1, 42);
  run.pass(29s);
  EXPECT_EQ(std::ranges::count(run.seats[2].actions, Action::kill), 0);
  run.pass(25s);
  EXPECT_GT(std::ranges::count(run.seats[2].actions, Action::kill), 0);
  EXPECT_EQ(run.leader.report().restarts, 0);
  EXPECT_EQ(run.exit_codes(), all(42));
}

TEST(SupervisorProtocol, LeftoversOfAnAttemptCostNoRestart) {
  for (const bool is_first : {true, false}) {
    Trio run({.max_restarts = 5});
    if (!is_first) run.end(0, 42);
    run.pass(1s);
    run.seats[1].evidence.lines = {"open(/dev/vfio/0): Device or resource busy"};
    run.end(1, 1);
    run.pass(3s);
    EXPECT_EQ(run.exit_codes(), all(is_first ? 1 : 251));
  }
}

TEST(SupervisorProtocol, AnAttemptThatCannotStartWhereTheLastOneDidGetsNewPods) {
  struct Case {
    const char* name;
    std::optional<std::int64_t> first_step;
    Millis first_length;
    Evidence second;
    int code;
    // Or -1 for another attempt in place.
    int exit_code;
  };
  const Evidence patch{.lines = {"Reversed (or previously applied) patch detected!"}};
  const Evidence notice{.lines = {"INFO: Unable to initialize backend 'rocm': none was found"}};
  const std::vector<Case> table = {
      {"a command that runs only once", 7, 0s, patch, 1, 251},
      {"one that prints no steps", {}, 11min, patch, 1, 251},
      {"a chip that aborts", 7, 0s, {}, 134, 251},
      {"it asks for a restart", 7, 0s, {}, 42, -1},
      {"it trained, so it is a bug", 7, 0s, {.progress = {.step = 8}}, 1, 1},
      {"neither got far", {}, 0s, patch, 1, 1},
      {"JAX's usual notice", {}, 0s, notice, 134, -1},
  };
  for (const Case& it : table) {
    Trio run({.max_restarts = 5});
    run.pass(it.first_length);
    run.seats[1].evidence.progress.step = it.first_step;
    run.end(1, 139);
    run.pass(1s);
    run.seats[1].evidence = it.second;
    run.end(1, it.code);
    run.pass(3s);
    EXPECT_EQ(run.exit_codes(), all(it.exit_code)) << it.name;
  }
}

TEST(SupervisorProtocol, ALargeRunDoesNotFloodTheClustersDns) {
  const Rules large{.shape = {.jobs = 24, .pods = 64}};
  EXPECT_LE(1536 * 1s / large.wait_between_lookups(0s), 500);
  EXPECT_LE(1536 * 1s / large.wait_between_lookups(1h), 50);
  const Rules small{.shape = {.pods = 4}};
  EXPECT_EQ(small.wait_between_lookups(0s), 20ms);
  EXPECT_LT(small.wait_between_lookups(1h), small.wait_for_group());
}

TEST(SupervisorProtocol, ALostHostIsBlamedBeforeItsVictimsAndFencedInTime) {
  Trio run({.max_restarts = 5});
  run.seats[2].obeys_signals = false;
  run.cut(2);
  run.pass(5s);
  run.end(1, 1);
  run.pass(34s);
  EXPECT_EQ(run.exit_codes(), all(-1));
  EXPECT_EQ(std::ranges::count(run.seats[2].actions, Action::terminate), 0);
  run.pass(6s);
  EXPECT_GT(std::ranges::count(run.seats[2].actions, Action::kill), 0);
  run.end(2, 143);
  run.pass(1s);
  EXPECT_EQ(run.exit_codes(), all(251));
  EXPECT_EQ(run.first_failure().kind, Kind::lost);
  EXPECT_EQ(run.first_failure().node, "node-2");
  EXPECT_EQ(run.seats[2].member.report().end, Report::End::cut_off);
}

TEST(SupervisorProtocol, AnOutageShorterThanTheFenceHarmsNothing) {
  Trio run({});
  run.cut(2);
  run.pass(39s);
  run.seats[2].is_in_reach = true;
  run.pass(60s);
  for (int index = 0; index < 3; ++index) run.end(index, 0);
  run.pass(1s);
  EXPECT_EQ(run.exit_codes(), all(0));
}

TEST(SupervisorProtocol, WorkersThatSaveTogetherAreNotStopped) {
  Trio run({.max_restarts = 5, .grace = 300s});
  run.end(0, 143);
  run.pass(10s);
  run.seats[1].member.signalled({}, run.now);
  run.pass(200s);
  for (const int index : {1, 2}) {
    EXPECT_EQ(std::ranges::count(run.seats[index].actions, Action::terminate), 0);
  }
  run.end(1, 0);
  run.end(2, 0);
  run.pass(39s);
  EXPECT_EQ(run.exit_codes(), (std::vector{-1, 143, -1}));
  run.pass(3s);
  EXPECT_EQ(run.exit_codes(), (std::vector{251, 143, 251}));
  EXPECT_EQ(run.leader.report().end, Report::End::disrupted);
}

TEST(SupervisorProtocol, A143ThatNoSignalFollowsUsesARestart) {
  Trio run({.max_restarts = 1});
  run.end(0, 143);
  run.pass(29s);
  EXPECT_EQ(run.leader.report().restarts, 0);
  run.pass(2s);
  EXPECT_EQ(run.leader.report().restarts, 1);
}

TEST(SupervisorProtocol, ThePodThatDiedIsNamedRatherThanTheSignalThatFollows) {
  Trio run({});
  run.cut(2);
  run.pass(2s);
  run.seats[0].member.signalled({}, run.now);
  run.pass(1s);
  EXPECT_EQ(run.first_failure().kind, Kind::lost);
  EXPECT_EQ(run.first_failure().pod, "pod-2");
}

TEST(SupervisorProtocol, TheLeaderTakesInNoPodOfAnotherGroup) {
  Trio run({});
  const Status own = run.seats[1].member.status();
  std::vector<Status> others(4, own);
  others[0].identity.incarnation = "replacement";
  others[1].generation = 1;
  others[2].group = "another";
  others[3].identity.worker.index = 3;
  run.cut(1);
  for (const Status& it : others) EXPECT_FALSE(run.leader.receive(it, run.now));
  EXPECT_TRUE(run.leader.receive(own, run.now));
}

TEST(SupervisorProtocol, AWorkerThatLeftAsTheGroupFormedIsNoLoss) {
  Trio run({});
  Status status = run.seats[1].member.status();
  status.group.clear();
  status.phase = Status::Phase::left;
  run.leader.receive(status, run.now);
  run.cut(1);
  run.pass(100s);
  EXPECT_FALSE(run.seats[0].member.is_in_group());
  EXPECT_TRUE(run.seats[0].is_running && run.seats[2].is_running);
}

const std::string traceback =
    "Traceback (most recent call last):\n  File \"a.py\", line 1\n    f()\n    ^^^\nValueError: "
    "x\n";

TEST(SupervisorTail, ATracebackCountsOnlyIfSilenceFollows) {
  struct Case {
    std::string later;
    bool has_ended;
    bool counts;
  };
  for (const Case& it : {Case{"", false, true}, Case{"step 5\n", false, false},
                         Case{"E0102 10:00:00.1 client.cc:9] waiting\n", false, true},
                         Case{"Aborted\n", true, true}}) {
    Tail tail;
    tail.add(traceback, true, noon);
    tail.add(it.later, false, noon + 300s);
    EXPECT_EQ(tail.read(it.has_ended, noon + 300s).traceback,
              it.counts ? std::optional(noon) : std::nullopt)
        << it.later;
  }
}

TEST(SupervisorTail, KeepsTheExceptionAmongWhatBuriesIt) {
  Tail tail;
  for (int line = 0; line < 100'000; ++line) tail.add("step\n", false, noon - 1s);
  tail.add("[rank1]: Traceback (most recent call last):\n[rank1]:   File \"a.py\"\n", true, noon);
  tail.add("[rank1]: XlaRuntimeError: RESOURCE_EXHAUSTED\n", true, noon);
  for (int line = 0; line < 400; ++line)
    tail.add("  Buffer 1\n    @ 0x7f00 (unknown)\n", true, noon);
  tail.add("10%\r100%\r\n" + std::string(5'000, 'x'), true, noon);
  const Lines lines = tail.read(true, noon).lines;
  EXPECT_EQ(std::ranges::count(lines, "[rank1]: XlaRuntimeError: RESOURCE_EXHAUSTED"), 1);
  EXPECT_EQ(std::ranges::count(lines, "100%"), 1);
  EXPECT_EQ(lines.back(), std::string(320, 'x'));
  EXPECT_TRUE(std::ranges::none_of(lines, [](auto& it) { return it.contains("0x7f00"); }));
}

TEST(SupervisorStopping, KillsNothingWhileAFileIsBeingWritten) {
  // The child shares this file and its position, so a write here counts as its own.
  std::FILE* checkpoint = std::tmpfile();
  const auto previous = std::signal(SIGTERM, SIG_IGN);
  const pid_t child = fork();
  if (child == 0) {
    pause();
    _exit(0);
  }
  std::signal(SIGTERM, previous);
  Hastener hastener(noon);
  Time now = noon;
  for (; now < noon + 20s; now += 1s) {
    EXPECT_EQ(write(fileno(checkpoint), "part", 4), 4);
    EXPECT_FALSE(hastener.look(now));
  }
  EXPECT_TRUE(hastener.look(now + 2s));
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  std::fclose(checkpoint);
}

TEST(SupervisorWire, CutsAReportToFitAndKeepsTheLastFailure) {
  Report report{.pods = "leader", .restarts = 9, .end = Report::End::succeeded};
  const Failure failure{.time = noon + 7ms, .lines = Lines(12, std::string(99, 'x') + "\xff")};
  for (int index = 0; index < 9; ++index) {
    report.attempts.push_back(
        {index, noon, noon, {}, failure, {failure, failure}, std::string(1'500, '\n')});
  }
  report.attempts.push_back({.index = 9, .start = noon});
  for (const std::size_t bytes : {4'096, 2'048, 700}) {
    const std::string line = line_of(cut_to_fit(report, bytes));
    EXPECT_LE(line.size(), bytes);
    const auto attempts = nlohmann::json::parse(line).at("attempts");
    ASSERT_EQ(attempts.size(), 2U);
    EXPECT_EQ(attempts[0].at("index"), 8);
    EXPECT_EQ(attempts[0].at("failure").at("time"), "2027-01-02T12:00:00.007Z");
    EXPECT_FALSE(attempts[0].at("failure").at("lines").empty());
  }
}

TEST(SupervisorWire, ReadsWhatItWritesAndNothingMalformed) {
  Status status{.identity = {{1, 2, 3}, "pod", "node", "r1"}, .phase = Status::Phase::stuck};
  status.faults.push_back({{.kind = Kind::lost, .time = noon + 1ms, .lines = {"a\"b"}}, 251, noon});
  const auto read = std::get<Status>(upward_in(line_of(Upward(status))).value());
  EXPECT_EQ(read.faults.at(0).failure, status.faults[0].failure);
  EXPECT_EQ(line_of(Upward(read)), line_of(Upward(status)));
  for (const char* line :
       {"", "[]", "{}", R"({"status":3})", R"({"status":{"incarnation":"a","phase":"x"}})",
        R"({"status":{"incarnation":"a","phase":"left","sent":"soon"}})",
        R"({"order":{"verb":"exit"}})", R"({"request":{"kind":"stacks","attempt":1e99}})"}) {
    EXPECT_FALSE(upward_in(line) || downward_in(line) || greeting_in(line)) << line;
  }
}

TEST(SupervisorOptions, TakeListsOfCodesAndLeaveTheCommandAlone) {
  const Options options = parse_options(
      Lines{"--state", "s", "--restart-on", "1,7", "--grace", "0", "--", "a", "--", "--grace"});
  EXPECT_EQ(options.rules.restart_codes, (std::set{1, 7}));
  EXPECT_EQ(options.command, (Lines{"a", "--", "--grace"}));
}

}  // namespace
}  // namespace slipway::supervisor::cases
