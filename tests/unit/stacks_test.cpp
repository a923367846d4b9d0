#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "supervisor/progress/chips.hpp"
#include "supervisor/progress/dumps.hpp"
#include "supervisor/progress/grouping.hpp"
#include "supervisor/progress/processes.hpp"

namespace slipway::supervisor::progress {
namespace {

WorkerStacks stacks_at(int worker, const std::string& function, const std::string& more = "") {
  return {"0/" + std::to_string(worker),
          "Process " + std::to_string(40 + worker) + " (python3)\n  Main thread\n    " + function +
              " (train.py:7)\n" + more,
          ""};
}

TEST(Stacks, BothDumpsGiveTheSameText) {
  const std::string faulthandler =
      "Thread 0x00007f03 (most recent call first):\n"
      "  File \"/usr/lib/python3.12/threading.py\", line 355 in wait\n\n"
      "Thread 0x00007f02 [pool] (most recent call first):\n"
      "  File \"/usr/lib/python3.12/threading.py\", line 355 in wait\n\n"
      "Current thread 0x00007f01 (most recent call first):\n"
      "  File \"/state/python/slipway_hook.py\", line 68 in write_stacks\n"
      "  File \"/venv/lib/site-packages/jax/_src/array.py\", line 631 in _value\n"
      "  File \"/my app (2)/train.py\", line 9 in <module>\n";
  const std::string py_spy =
      "Process 7: python train.py --token=abc\nPython v3.12.1 (/usr/bin/python3.12)\n\n"
      "Thread 8 (idle): \"Thread-1 (run)\"\n    wait (/usr/lib/python3.12/threading.py:355)\n"
      "Thread 7 (active+gil): \"MainThread\"\n"
      "    ArrayImpl._value (/venv/lib/site-packages/jax/_src/array.py:631)\n"
      "    <module> (/my app (2)/train.py:9)\n"
      "Thread 9 (idle)\n    wait (/usr/lib/python3.12/threading.py:355)\n";
  const std::string wanted =
      "  Main thread\n    _value (jax/_src/array.py:631)\n    <module> (/my app (2)/train.py:9)\n"
      "  2 other threads\n    wait (/usr/lib/python3.12/threading.py:355)\n";
  EXPECT_EQ(text_of_threads(threads_in_faulthandler(faulthandler)), wanted);
  EXPECT_EQ(text_of_threads(threads_in_py_spy(py_spy)), wanted);
  EXPECT_TRUE(threads_in_py_spy("Error: Permission Denied\n").empty());
}

TEST(Stacks, TheOddWorkerComesFirstWhateverOtherThreadsAndHelpersDo) {
  const std::vector<WorkerStacks> workers = {
      stacks_at(0, "step", "  Another thread\n    upload (log.py:1)\n"),
      stacks_at(1, "step", "Helper process 9 (python3)\n  Main thread\n    load (data.py:2)\n"),
      stacks_at(2, "fetch"), stacks_at(3, "step")};
  EXPECT_EQ(odd_one_out(group_stacks(workers)), 2U);
  EXPECT_EQ(grouped_text(workers),
            "1 of 4 workers (0/2):\n  Process 42 (python3)\n    Main thread\n"
            "      fetch (train.py:7)\n\n"
            "3 of 4 workers (0/0, 0/1, 0/3):\n  Process 40 (python3)\n    Main thread\n"
            "      step (train.py:7)\n    Another thread\n      upload (log.py:1)\n");
}

TEST(Stacks, NobodyIsOddWithoutAMajority) {
  const auto odd_among = [](const std::vector<WorkerStacks>& workers) {
    return odd_one_out(group_stacks(workers));
  };
  EXPECT_FALSE(odd_among({}));
  EXPECT_FALSE(odd_among({stacks_at(0, "a"), stacks_at(1, "a")}));
  EXPECT_FALSE(odd_among({stacks_at(0, "a"), stacks_at(1, "b")}));
  EXPECT_EQ(odd_among({stacks_at(0, "a"), stacks_at(1, "a"), {"0/2", "", "no answer"}}), 2U);
}

TEST(Stacks, OfTwoWorkersTheOneThatIsWaitedForIsOdd) {
  const WorkerStacks waiting = {
      "0/0", "Process 7 (python3)\n  Main thread\n    _value (jax/_src/array.py:631)\n", ""};
  EXPECT_EQ(odd_one_out(group_stacks(std::vector{waiting, stacks_at(1, "read")})), 1U);
  EXPECT_FALSE(odd_one_out(group_stacks(std::vector<WorkerStacks>{waiting, {"0/1", "", "gone"}})));
}

TEST(Stacks, ACutTextKeepsTheTopOfEachGroup) {
  std::string deep;
  for (int i = 0; i < 200; ++i) deep += "    caller (train.py:1)\n";
  std::vector<WorkerStacks> workers;
  workers.reserve(1'536);
  for (int i = 0; i < 1'536; ++i)
    workers.push_back(stacks_at(i, i == 700 ? "fetch" : "step", deep));
  const std::string text = grouped_text(workers, 1'500);
  for (const char* part :
       {"1 of 1536 workers (0/700)", "fetch (", "and 1527 more", "step (", "..."})
    EXPECT_TRUE(text.contains(part)) << part;
  for (const std::size_t limit : {0, 5, 40, 399, 1'500})
    EXPECT_LE(grouped_text(workers, limit).size(), limit);
}

TEST(Chips, TellsWorkFromSpinning) {
  const std::vector<std::pair<const char*, ChipState>> cases = {
      {"100, 0\n100, 37\n", ChipState::working}, {"100, 0\n0, 0\n", ChipState::spinning},
      {"35, 0\n", ChipState::working},           {"0, 0\n0, 0\n", ChipState::idle},
      {"[N/A], [N/A]\n", ChipState::unknown},    {"No devices were found\n", ChipState::unknown},
  };
  for (const auto& [rows, state] : cases) EXPECT_EQ(gpu_state_in(rows), state) << rows;
}

TEST(Chips, WaitsForAWholeReplyAndSurvivesABadOne) {
  const auto reply_with = [](const std::string& message) {
    const auto size = static_cast<char>(message.size() + 5);
    return std::string{0, 0, size, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0} + message;
  };
  // A duty cycle of 50.0.
  const std::string busy =
      reply_with({0x0a, 13, 0x1a, 11, 0x1a, 9, 9, 0, 0, 0, 0, 0, 0, 0x49, 0x40});
  EXPECT_EQ(tpu_state_in(busy), ChipState::busy);
  for (std::size_t size = 0; size < busy.size(); ++size)
    EXPECT_FALSE(tpu_state_in(busy.substr(0, size))) << size;
  for (const char* bad : {"", "\x0a\x7f", "\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff", "\x0f"})
    EXPECT_EQ(tpu_state_in(reply_with(bad)), ChipState::unknown);
}

TEST(Processes, ReadsANameWithBrackets) {
  const auto process =
      parse_stat("12 (a) b) T 3 4 4 0 -1 0 9 9 9 9 100 50 7 3 20 0 31 0 555 4096 0 1844\n");
  ASSERT_TRUE(process);
  EXPECT_EQ(std::tuple(process->pid, process->parent, process->group, process->name, process->state,
                       process->cpu, process->threads),
            std::tuple(12, 3, 4, "a) b", 'T', Millis(1'500), 31));
  EXPECT_FALSE(parse_stat(""));
  EXPECT_FALSE(parse_stat("12 (a) S 3"));
}

TEST(Processes, TheRanksAreTheMainPrograms) {
  const std::vector<Process> processes = {
      {.pid = 1, .name = "bash"},
      {.pid = 2, .name = "torchrun", .threads = 60, .cpu = Millis(2'000)},
      {.pid = 3, .name = "python", .threads = 90, .cpu = Millis(80'000)},
      {.pid = 4, .name = "python", .threads = 70, .cpu = Millis(90'000)},
      {.pid = 5, .name = "pt_data_worker", .threads = 3, .cpu = Millis(400'000)}};
  EXPECT_EQ(main_programs(processes), (std::vector{&processes[3], &processes[2]}));
}

}  // namespace
}  // namespace slipway::supervisor::progress
