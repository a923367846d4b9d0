#include "model/plan/executor.hpp"

#include <atomic>
#include <latch>

#include "expect.hpp"

namespace slipway::plan {
namespace {

struct Recorder : Listener {
  Strings events;
  std::size_t most_at_once = 0;

  void started(const Step& step) override { events.push_back("+" + step.id); }
  void finished(const Step& step, Duration /*took*/, Ending ending) override {
    events.push_back((ending == Ending::succeeded ? "-" : "!") + step.id);
  }
  void waiting(const std::vector<const Step*>& running) override {
    most_at_once = std::max(most_at_once, running.size());
  }
};

Step step(const std::string& id, const Strings& after = {}) { return {.id = id, .after = after}; }

TEST(Executor, IndependentStepsRunTogetherAndDependentsWait) {
  std::latch both(2);
  Recorder recorder;
  execute(
      {step("a"), step("b"), step("c", {"a", "b"})},
      [&](const Step& current) {
        if (current.id != "c") both.arrive_and_wait();
      },
      recorder);
  ASSERT_EQ(recorder.events.size(), 6U);
  EXPECT_EQ(recorder.events[1], "+b");
  EXPECT_EQ(recorder.events[4], "+c");
}

TEST(Executor, TheEarliestReadyStepGoesFirstAndALinkMayBeRepeated) {
  Recorder recorder;
  execute(
      {step("a"), step("b", {"a", "a"}), step("c"), step("d", {"b", "c"})},
      [](const Step& /*current*/) {}, recorder, 1);
  EXPECT_EQ(recorder.events, (Strings{"+a", "-a", "+b", "-b", "+c", "-c", "+d", "-d"}));
}

TEST(Executor, AFailureStopsOnlyWhatDependsOnIt) {
  Recorder recorder;
  const auto perform = [](const Step& current) {
    if (current.id == "a") throw Error(ErrorCode::stockout, "a broke", "no room");
  };
  EXPECT_REFUSED(
      execute({step("a"), step("b", {"a"}), step("c"), step("d", {"c"})}, perform, recorder, 1),
      "a broke | no room");
  EXPECT_EQ(recorder.events, (Strings{"+a", "!a", "+c", "-c", "+d", "-d"}));
}

TEST(Executor, AnOptionalStepThatFailsStopsWhatFollowsItButNotThePlan) {
  Recorder recorder;
  const auto perform = [](const Step& current) {
    if (current.id == "a") throw Error(ErrorCode::permission_denied, "a broke", "no right");
  };
  const Plan plan = {{.id = "a", .is_optional = true}, step("b", {"a"}), step("c")};
  const std::vector<Error> forgone = execute(plan, perform, recorder, 1);
  EXPECT_EQ(forgone.at(0).cause(), "no right");
  EXPECT_EQ(recorder.events, (Strings{"+a", "!a", "+c", "-c"}));
}

TEST(Executor, ManyFailuresMakeOneErrorWithEachCauseOnce) {
  Recorder recorder;
  const auto perform = [](const Step& current) {
    throw Error(ErrorCode::stockout, current.id + " broke",
                current.id == "c" ? "no quota" : "no room");
  };
  EXPECT_REFUSED(execute({step("a"), step("b"), step("c")}, perform, recorder, 1),
                 "a broke, and 2 more failed | no room\nc broke: no quota |");
}

TEST(Executor, KeepsToItsWidth) {
  Plan plan;
  for (int i = 0; i < 50; ++i) plan.push_back(step(std::to_string(i)));
  std::atomic<int> performed = 0;
  Recorder recorder;
  execute(plan, [&](const Step&) { ++performed; }, recorder, 7);
  EXPECT_EQ(performed, 50);
  EXPECT_EQ(recorder.most_at_once, 7U);
}

}  // namespace
}  // namespace slipway::plan
