#include "decide/why/diagnosis.hpp"

#include <set>

#include "base/text.hpp"
#include "expect.hpp"

// The messages have the words that their makers or their users give, around values of our own.
// tests/edges/test_why_causes.py reads what real JAX prints.
namespace slipway::why::diagnoses {
namespace {

using Weight = Finding::Weight;

std::optional<Finding> found_in(const std::string& log) {
  return diagnose(without_times(split(log, '\n')));
}

// "numerics", "victim" or "nothing".
std::string verdict_on(const std::string& log) {
  const auto finding = found_in(log);
  if (!finding) return "nothing";
  return finding->is_victim() ? "victim" : to_string(finding->failure_class());
}

std::string raising(const std::string& message, const std::string& top = "<module>") {
  return "Traceback (most recent call last):\n  File \"/app/train.py\", line 9, in " + top +
         "\n    run()\n    ^^^^^\n" + message + "\n";
}

std::string ranked(const std::string& text, int rank) {
  std::string lines;
  for (const std::string& line : split(trim(text), '\n'))
    lines += fmt::format("[rank{}]: {}\n", rank, line);
  return lines;
}

const std::string lost_peer = raising(
    "ValueError: UNKNOWN: Gloo AllGather failed: [external/gloo/gloo/transport/tcp/pair.cc:547] "
    "Connection closed by peer [10.0.0.2]:4000");
const std::string aborted =
    "F0102 10:00:00.000001 7 client.h:80] Terminating process because the JAX distributed service "
    "detected fatal errors. absl::Status: INTERNAL: Shutdown barrier has failed.\n"
    "*** Check failure stack trace: ***\n    @     0x7f00  absl::LogMessage::Flush()\n"
    "EXIT_CODE=134\n";
const std::string steps = "step 7\nstep 8\ncompleted step: 9, loss: 2.5\n";
const std::string during =
    "\nDuring handling of the above exception, another exception occurred:\n\n";

TEST(Signatures, EachIsWholeAndNoneIsHiddenByAnEarlierOne) {
  EXPECT_GE(signatures().size(), 60U);
  std::set<FailureClass> classes;
  for (const Signature& it : signatures()) {
    EXPECT_EQ(signature_in(it.fragment), &it) << it.fragment;
    EXPECT_FALSE(it.advice.empty() || it.source.empty()) << it.fragment;
    EXPECT_EQ(it.role == Signature::Role::cause && it.failure_class == FailureClass::unknown, false)
        << it.fragment;
    classes.insert(it.failure_class);
  }
  // Only Kubernetes tells of a disruption.
  EXPECT_EQ(classes.size(), 8U);
}

TEST(Signatures, AnExceptionHasTheClassOfItsMessage) {
  const std::pair<const char*, const char*> cases[] = {
      {"KeyError: 'labels'", "code"},
      {"app.Stop", "code"},
      {"ValueError: bad batch at step 12", "code"},
      {"ModuleNotFoundError: No module named 'flax'", "code"},
      {"jax.errors.JaxRuntimeError: RESOURCE_EXHAUSTED: E1000: CompileTimeHbmOom:\nRan out of "
       "memory in memory space hbm. Used 40.00G of 32.00G hbm.",
       "device-memory"},
      {"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.", "device-memory"},
      {"numpy._core._exceptions._ArrayMemoryError: Unable to allocate 1. TiB", "host-memory"},
      {"RuntimeError: DataLoader worker (pid 7) is killed by signal: Bus error. It is possible "
       "that dataloader's workers are out of shared memory.",
       "host-memory"},
      {"RuntimeError: CUDA error: uncorrectable ECC error encountered", "hardware"},
      {"RuntimeError: Unable to initialize backend 'tpu': UNKNOWN: TPU initialization failed: "
       "open(/dev/vfio/2): Device or resource busy",
       "hardware"},
      {"jax.errors.JaxRuntimeError: INTERNAL: E0200: RuntimeUnexpectedCoreHalt:\nNode 0 halted "
       "unexpectedly\nobserved errors are: [Power]",
       "hardware"},
      {"jax.errors.JaxRuntimeError: INTERNAL: Accelerator device halted prematurely. (from "
       "TensorCoreSequencer:2:0x1): BoundsCheck 4 [deref of %s1]",
       "code"},
      {"jax.errors.JaxRuntimeError: INTERNAL: Accelerator device halted prematurely.", "unknown"},
      {"socket.gaierror: [Errno -3] Temporary failure in name resolution", "network"},
      {"OSError: [Errno 28] No space left on device", "storage"},
      {"OSError: [Errno 107] Transport endpoint is not connected: '/data/a'", "storage"},
      {"ValueError: RESOURCE_EXHAUSTED: Error writing \"w/0\" in OCDBT database at gs://b/c",
       "storage"},
      {"google.api_core.exceptions.Forbidden: 403 a@b does not have storage.objects.create access",
       "storage"},
      {"FloatingPointError: invalid value (nan) encountered in log", "numerics"},
      {"RuntimeError: loss is NaN", "numerics"},
      {"RuntimeError: Function 'MulBackward0' returned nan values in its 0th output.", "numerics"},
      {"torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients.",
       "victim"},
      {"torch.distributed.DistBackendError: NCCL error, unhandled system error\nLast error:\n"
       "socketProgress: Connection closed by remote peer 10.0.0.2",
       "victim"},
      {"torch.distributed.elastic.multiprocessing.api.SignalException: Process 7 got signal: 15",
       "nothing"},
  };
  for (const auto& [message, verdict] : cases) {
    EXPECT_EQ(verdict_on(steps + raising(message)), verdict) << message;
    EXPECT_EQ(verdict_on(ranked(raising(message), 3)), verdict) << message;
  }
}

TEST(Diagnosis, WhatEndedTheProgramWins) {
  const std::string bug = raising("KeyError: 'labels'");
  const std::string full = "OSError: [Errno 28] No space left on device";
  const std::string vague = raising("jax.errors.JaxRuntimeError: INTERNAL: it broke");
  const std::string launcher =
      raising("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n=====");
  const struct {
    const char* name;
    std::string log;
    const char* verdict;
  } cases[] = {
      {"no error", steps + "EXIT_CODE=3", "nothing"},
      {"only a victim", steps + lost_peer + aborted, "victim"},
      {"a cause, and then the exit barrier", bug + aborted, "code"},
      {"a victim, and then a cause", lost_peer + raising(full), "storage"},
      {"a warning first", "W0102 10:00:00.1 7 a.cc:1] RESOURCE_EXHAUSTED: retrying\n" + bug,
       "code"},
      {"an error that it got over", "CUDA out of memory, so halving the batch\n" + bug, "code"},
      {"a warning, and then a victim", "WARNING: Input/output error, retrying\n" + lost_peer,
       "victim"},
      {"an error that it outlived", full + "\n" + steps + aborted, "victim"},
      {"a traceback that it outlived", raising(full) + steps + "EXIT_CODE=3", "nothing"},
      {"a caught traceback, and then a lost peer", raising("KeyError: 1", "load") + lost_peer,
       "victim"},
      {"a thread's cause, and then a lost peer", raising(full, "_bootstrap_inner") + lost_peer,
       "storage"},
      {"a caught traceback, and then the runtime's", raising("KeyError: 1", "load") + vague,
       "unknown"},
      {"one that was ignored at exit", bug + "Exception ignored in: <f>\n" + raising(full), "code"},
      {"a message in the source line",
       "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n"
       "    check(x, 'CUDA out of memory')\nNameError: name 'check' is not defined",
       "code"},
      {"a cause whose clean-up lost its peers", bug + during + lost_peer, "code"},
      {"a lost peer whose clean-up failed", lost_peer + during + bug, "victim"},
      {"a cause that was wrapped", raising(full, "save") + during + bug, "storage"},
      {"libtpu's diagnosis of a vague error",
       "E0102 10:00:00.1 7 tpunetd_client.cc:311] Detected failure "
       "SLICE_FAILURE_CHIP_DRIVER_ERROR in session 1\n" +
           vague,
       "hardware"},
      {"NCCL's diagnosis of a vague error",
       "host:7:9 [0] alloc.h:1 NCCL WARN Cuda failure 'out of memory'\n" +
           raising("RuntimeError: NCCL error, unhandled cuda error"),
       "device-memory"},
      {"MaxText's last words", steps + "Aborting training due to NaN loss.\n" + aborted,
       "numerics"},
      {"one rank of several",
       ranked(lost_peer, 0) + ranked(raising("RuntimeError: CUDA out of memory."), 1) + launcher,
       "device-memory"},
      {"a rank that was killed", launcher + "  traceback : Signal 9 (SIGKILL) received by PID 7",
       "host-memory"},
      {"only the launcher", launcher, "nothing"},
      {"a crash", "Fatal Python error: Segmentation fault\n\n  File \"a.py\", line 1 in f", "code"},
      {"no heading", "  File \"a.py\", line 1\n    x=\n      ^\nSyntaxError: invalid syntax",
       "code"},
      {"colours and a progress bar", raising("\x1b[1;35mMemoryError\x1b[0m").insert(0, "5%|#\r"),
       "host-memory"},
  };
  for (const auto& c : cases) EXPECT_EQ(verdict_on(c.log), c.verdict) << c.name;
}

TEST(Diagnosis, StepsCountOnlyIfTheyCameLater) {
  const auto is_found = [](Duration delay) {
    auto log = without_times(split(raising("KeyError: 1", "load") + "step 7", '\n'));
    for (PrintedLine& line : log) line.time = Time() + 1h;
    log.back().time += delay;
    return diagnose(log).has_value();
  };
  EXPECT_TRUE(is_found(1ms));
  EXPECT_FALSE(is_found(5s));
}

TEST(Diagnosis, TheLinesAreTheTracebackOrTheDigest) {
  EXPECT_EQ(found_in(steps + raising("KeyError: 1") + aborted).value_or(Finding{}).lines,
            (std::vector<std::string>{"Traceback (most recent call last):",
                                      "  File \"/app/train.py\", line 9, in <module>", "    run()",
                                      "KeyError: 1"}));
  std::string frames;
  for (int i = 0; i < 50; ++i)
    frames += fmt::format("  File \"a.py\", line {}, in f\n    g()\n", i);
  const auto deep = found_in(raising(frames + "KeyError: 1")).value_or(Finding{});
  ASSERT_EQ(deep.lines.size(), 19U);
  EXPECT_EQ(deep.weight, Weight::raised);
  EXPECT_EQ(deep.lines[1], "  File \"/app/train.py\", line 9, in <module>");
  EXPECT_EQ(deep.lines[5], "  ...");
  EXPECT_EQ(deep.lines[16], "  File \"a.py\", line 49, in f");

  const std::vector<std::string> digest = {
      "E0102 10:00:00.1 7 a.cc:1] Megascale detects a hang that is likely caused by bad TPU chips",
      "  Full error digest:", "    Potential cause: Bad TPU chips"};
  EXPECT_EQ(found_in(steps + joined(digest, "\n") + "\n" + aborted).value_or(Finding{}).lines,
            digest);
  EXPECT_EQ(found_in(aborted).value_or(Finding{}).lines.size(), 1U);
}

}  // namespace
}  // namespace slipway::why::diagnoses
