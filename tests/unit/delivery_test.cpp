// How the supervisor gets round a command. A shell script stands in for it here.
#include "decide/submission/delivery.hpp"

#include <fmt/format.h>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "decide/workload/job_set.hpp"
#include "decide/workload/parse.hpp"
#include "decide/workload/runs/run.hpp"
#include "decide/workload/supervision.hpp"
#include "expect.hpp"
#include "model/catalog/catalog.hpp"

namespace slipway::workload {
namespace {

Spec supervised_spec(const std::string& device = "v5p-16", const std::string& program = "old") {
  Spec spec{.name = "w", .device = device_named(device), .command = "true"};
  spec.supervising.config_map = supervisor_map_name("amd64", sha256_hex(program));
  return spec;
}

class Supervised : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    for (const char* name : {"state", "supervisor", "rerun"}) create_directories(folder / name);
    for (const char* name : {"sleep", "setsid", "stat", "sha256sum"})
      create_symlink(Path("/bin") / name, folder / name);
  }
  void TearDown() override { remove_all(folder); }

  // `body` runs in the state folder, with the command as its arguments.
  void install(const std::string& body, int check = 0) {
    program = fmt::format(
        "#!/bin/sh\n[ \"$1\" != --check ] || exit {}\n"
        "[ \"$1\" != --rerun ] || exec echo unpacked\ncd \"$2\"\n"
        "while [ \"$1\" != -- ]; do shift; done; shift\n{}\n",
        check, body);
    write_private_file(folder / "supervisor/supervisor", program);
    permissions(folder / "supervisor/supervisor", std::filesystem::perms::owner_all);
  }

  // The pod's exit code, and all that it printed.
  std::pair<int, std::string> outcome(const std::string& command, const StringMap& more = {}) {
    const std::string name = GetParam();
    const Shell shell{.tools = name == "bash" ? "" : folder.string() + "/",
                      .last_words = "echo \"own=$_own done=$_done\"; "};
    const Spec spec = supervised_spec("v5p-16", program);
    const std::string text = "exec 2>&1; export WRAPPER=$$\n" + definitions(shell) +
                             supervising_script(spec, spec.container, shell) +
                             "supervise \"$@\"\nfinish";
    StringMap environment = more;
    environment.emplace("PATH", "/usr/bin:/bin");
    const auto result = run_program(
        {.arguments = {name, "-c", replace_all(text, "/.slipway-", folder.string() + "/"),
                       "slipway", "sh", "-c", command},
         .environment = environment,
         .timeout = 60s});
    return {result.exit_code, result.output};
  }

  void expect_run_without(const std::string& why) {
    const auto [code, output] = outcome("echo ran; exit 3");
    EXPECT_EQ(code, 3);
    const Strings lines = split(std::string(trim(output)), '\n');
    ASSERT_EQ(lines.size(), 3) << output;
    EXPECT_TRUE(lines[0].contains("without the supervisor") && lines[0].ends_with(why)) << output;
    EXPECT_EQ(lines[1], "ran");
  }

  const Path folder = Path(testing::TempDir()) / ("supervised-" + random_uuid());
  std::string program;
};

TEST_P(Supervised, TheCommandRunsOnceWhateverIsWrongWithTheSupervisor) {
  expect_run_without("is missing");
  install("echo started", 126);
  expect_run_without("cannot execute here");
  install("exit 2");
  expect_run_without("did not start it");
  permissions(folder / "supervisor/supervisor", std::filesystem::perms::owner_read);
  expect_run_without("cannot execute here");
}

TEST_P(Supervised, AfterARerunTheOldCodeNeverRuns) {
  write_private_file(folder / "rerun/id", "");
  const auto expect_refusal = [&] {
    const auto [code, output] = outcome("echo stale", {{"SLIPWAY_RUN_ID", "id"}});
    EXPECT_EQ(code, 1);
    EXPECT_TRUE(output.contains("will not run the old") && !output.contains("stale")) << output;
  };
  expect_refusal();
  EXPECT_EQ(outcome("exit 3", {{"SLIPWAY_RUN_ID", "of-a-later-run"}}).first, 3);
  install("exit 2");
  expect_refusal();
  install("echo started; echo 0 1 > result");
  EXPECT_EQ(outcome("true", {{"SLIPWAY_RUN_ID", "id"}}).second, "unpacked\nstarted\nown= done=1\n");
}

TEST_P(Supervised, OtherBytesUnderItsNameAreNeverExecuted) {
  install("echo started");
  write_private_file(folder / "supervisor/supervisor", "#!/bin/sh\ntouch \"$0.ran\"");
  permissions(folder / "supervisor/supervisor", std::filesystem::perms::owner_all);
  expect_run_without("holds something else");
  EXPECT_FALSE(exists(folder / "supervisor/supervisor.ran"));
}

TEST_P(Supervised, ThePodEndsAsTheSupervisorSays) {
  using Outcome = std::pair<int, std::string>;
  install("\"$@\"; echo $? $DONE > result; exit $CODE");
  EXPECT_EQ(outcome("echo ran", {{"CODE", "0"}, {"DONE", "1"}}), Outcome(0, "ran\nown= done=1\n"));
  EXPECT_EQ(outcome("true", {{"CODE", "0"}, {"DONE", "0"}}), Outcome(0, "own= done=\n"));
  EXPECT_EQ(outcome("exit 42", {{"CODE", "249"}, {"DONE", "0"}}), Outcome(249, "own=42 done=\n"));
}

TEST_P(Supervised, ACommandsOwnCodeIsNeverTakenForTheSupervisors) {
  for (const int own : {249, 251}) {
    const auto [code, output] = outcome(fmt::format("exit {}", own));
    EXPECT_EQ(code, 255);
    EXPECT_TRUE(output.contains(fmt::format("own={} ", own)));
  }
}

// The command holds the pipe of its output open, so the wrapper's run ends only if it is killed.
TEST_P(Supervised, AKilledSupervisorTakesItsCommandAlong) {
  install("setsid \"$@\" & until [ -s group ]; do sleep 0.01; done; kill -KILL $$");
  const auto [code, output] = outcome("echo ran; echo $$ > group; exec sleep 600");
  EXPECT_EQ(code, 251);
  EXPECT_EQ(split(output, '\n').at(0), "ran");
  EXPECT_EQ(output.rfind("ran\n"), 0);
}

TEST_P(Supervised, AStoppedSupervisorIsWaitedForAndNothingStartsAfterIt) {
  install("trap 'sleep 0.2; echo saved; exit 0' TERM; kill $WRAPPER; while :; do :; done");
  EXPECT_EQ(outcome("echo ran"), (std::pair<int, std::string>(143, "saved\nown= done=\n")));
}

TEST_P(Supervised, TheTpuRuntimeLogsItsErrorsUnlessToldOtherwise) {
  install("\"$@\"; echo 0 1 > result");
  const std::string command = "echo $TPU_STDERR_LOG_LEVEL";
  EXPECT_TRUE(outcome(command).second.starts_with("2\n"));
  EXPECT_TRUE(outcome(command, {{"TPU_STDERR_LOG_LEVEL", "3"}}).second.starts_with("3\n"));
}

INSTANTIATE_TEST_SUITE_P(Shells, Supervised, testing::Values("bash", "sh"));

const Json& first_job(const Json& job_set) {
  return job_set["spec"]["replicatedJobs"][0]["template"]["spec"];
}

const Json& supervised_container(const Json& job_set, int index = 0) {
  return first_job(job_set)["template"]["spec"]["containers"][index];
}

std::string supervisors_arguments(const Spec& spec, int container = 0) {
  const std::string script = supervised_container(build_job_set(spec), container)["command"][2];
  const std::string flag = "--leader ";
  const std::size_t start = script.find(flag) + flag.size();
  return replace_all(script.substr(start, script.find(" $$SLIPWAY_SUPERVISOR") - start), "$$", "$");
}

std::string chosen_flags(const Json& job_set) {
  return text_field(entry_named(supervised_container(job_set)["env"], "SLIPWAY_SUPERVISOR_FLAGS"),
                    {"value"});
}

TEST(Supervision, EachWorkerKnowsItsPlaceAndTheRules) {
  Spec slices = supervised_spec();
  slices.slices = 3;
  slices.max_restarts = 2;
  slices.restart_exit_codes = {1, 5};
  EXPECT_EQ(supervisors_arguments(slices),
            R"(w-slice-job-0-0.w --jobs 3 --pods 2 --containers 1 --job "$SLIPWAY_JOB" )"
            R"(--index "$JOB_COMPLETION_INDEX" --container 0 --grace 30 --max-restarts 2 )"
            "--restart-on 1,5");

  Spec numa = supervised_spec("tpu7x-8");
  numa.containers = 2;
  numa.restart_exit_codes = parse_exit_codes("1-255");
  EXPECT_EQ(supervisors_arguments(numa, 1),
            "127.0.0.1 --jobs 1 --pods 1 --containers 2 --job 0 --index 0 --container 1 "
            "--grace 30 --max-restarts 0 --restart-on any");

  Spec torch = supervised_spec();
  torch.torch = Torch{.master = Additions{}};
  EXPECT_TRUE(supervisors_arguments(torch).starts_with(
      R"(w-master-0-0.w --jobs 2 --pods 1 --containers 1 --job "$SLIPWAY_JOB" --index 0 )"));
  EXPECT_EQ(chosen_flags(build_job_set(torch)), "");
}

TEST(Supervision, ATrialAndPathwaysHeadAreAloneAndGetNewPods) {
  Spec pathways = supervised_spec();
  pathways.kind = Kind::pathways;
  pathways.slices = 2;
  Spec sweep = supervised_spec("v5p-8");
  sweep.has_own_program = true;
  sweep.sweep = Sweep{.trials = {{.words = {"true"}}, {.words = {"false"}}}, .concurrency = 2};
  for (const Spec* spec : {&pathways, &sweep}) {
    EXPECT_TRUE(supervisors_arguments(*spec).starts_with(
        "127.0.0.1 --jobs 1 --pods 1 --containers 1 --job 0 --index 0 "));
    EXPECT_EQ(chosen_flags(build_job_set(*spec)), "--no-restart-in-place");
  }
  EXPECT_EQ(first_job(build_job_set(sweep))["podFailurePolicy"]["rules"].back(),
            json(R"({"action": "Ignore", "onExitCodes":
                     {"containerName": "jax-tpu", "operator": "In", "values": [251]}})"));
}

TEST(Supervision, WithoutItNothingOfItIsLeft) {
  Spec plain = supervised_spec();
  plain.supervising = {};
  Spec off = supervised_spec();
  off.supervising.is_off = true;
  EXPECT_EQ(build_job_set(off), build_job_set(plain));
  EXPECT_FALSE(compact_json(build_job_set(off)).contains("upervis"));

  // Its own 251 would otherwise restart it for free.
  Spec patched = supervised_spec();
  patched.patch = plain.patch =
      json(R"({"spec": {"containers": [{"name": "jax-tpu", "command": ["mine"]}]}})");
  EXPECT_EQ(build_job_set(patched), build_job_set(plain));
}

TEST(Supervision, AReportFitsItsContainersShareOfThePod) {
  Spec spec = supervised_spec();
  spec.additions.init = json(R"([{"name": "a"}, {"name": "b"}])");
  EXPECT_EQ(chosen_flags(build_job_set(spec)), "");
  spec.patch = json(R"({"spec": {"containers": [{"name": "jax-tpu"}, {"name": "c"}]}})");
  EXPECT_EQ(chosen_flags(build_job_set(spec)), "--report-bytes 3072");
  spec.mounts = {parse_mount("gs://b:/b")};
  EXPECT_EQ(chosen_flags(build_job_set(spec)), "--report-bytes 2048");
}

TEST(Supervision, ARestartedRunGetsThisVersionAndTheNewChoices) {
  Spec earlier = supervised_spec();
  earlier.supervising.hang_timeout = "60";
  Spec later = supervised_spec("v5p-16", "new");
  Json job_set = build_job_set(earlier);
  supervise_again(job_set, later.supervising);
  later.supervising.hang_timeout = "60";
  EXPECT_EQ(job_set, build_job_set(later));

  later.supervising.hang_timeout = "auto";
  later.supervising.restarts_in_place = false;
  supervise_again(job_set, later.supervising);
  EXPECT_EQ(job_set, build_job_set(later));

  supervise_again(job_set, {.is_off = true, .config_map = later.supervising.config_map});
  EXPECT_FALSE(job_set["metadata"]["annotations"].contains("slipway/supervisor"));
  EXPECT_EQ(first_job(job_set)["template"]["spec"]["volumes"].size(), 1);
  EXPECT_EQ(supervised_container(job_set)["volumeMounts"].size(), 1);
  EXPECT_REFUSED(supervise_again(job_set, later.supervising), "has no supervisor");
}

TEST(Supervision, WithoutAControllerItAndJobSetShareTheRestarts) {
  for (const auto& [all, own] : {std::pair(1, 0), {2, 1}, {5, 2}}) {
    Spec spec = supervised_spec();
    spec.max_restarts = all;
    spec.supervising.counting = RestartCounting::by_share;
    Json job_set = build_job_set(spec);
    EXPECT_EQ(chosen_flags(job_set), fmt::format("--own-restarts {}", own));
    EXPECT_EQ(job_set["spec"]["failurePolicy"]["maxRestarts"], all - own);
    EXPECT_EQ(run_of(decode<k8s::JobSet>(job_set)).max_restarts, all);
    EXPECT_EQ(compact_json(job_set).contains("jobset.sigs.k8s.io/execution-attempt"), own > 0);
    supervise_again(job_set, spec.supervising);
    EXPECT_EQ(job_set["spec"]["failurePolicy"]["maxRestarts"], all - own);
    supervise_again(job_set, {.is_off = true, .config_map = spec.supervising.config_map});
    EXPECT_EQ(job_set["spec"]["failurePolicy"]["maxRestarts"], all);
  }
}

TEST(Supervision, ChipsAreKeptOnlyWhereASupervisorCanGiveThemBack) {
  Spec spec = supervised_spec();
  spec.supervising.keep_seconds = 90;
  EXPECT_EQ(chosen_flags(build_job_set(spec)), "--keep-alive 90");
  spec.sweep = Sweep{};
  EXPECT_REFUSED(check_keep_alive(spec), "trials");
  spec.sweep.reset();
  spec.patch = json(R"({"spec": {"containers": [{"name": "jax-tpu", "command": ["mine"]}]}})");
  EXPECT_REFUSED(check_keep_alive(spec), "the patch replaces");
}

TEST(Supervision, AHangTimeoutIsWholeSecondsOrAuto) {
  const StringMap cases = {{"auto", "auto"},   {"90", "90"},  {"1h30m", "5400"},    {"500ms", "1"},
                           {"0", ""},          {"0s", ""},    {"-5", ""},           {"soon", ""},
                           {"", ""},           {"1 --x", ""}, {"365d", "31536000"}, {"366d", ""},
                           {"99999999999", ""}};
  for (const auto& [text, seconds] : cases) EXPECT_EQ(parse_hang_timeout(text), seconds) << text;
}

TEST(Supervision, OnlyAnOldVersionThatNoRunNamesIsPruned) {
  const Time time = now();
  const auto map = [&](const std::string& name, Duration age, const char* label) {
    Json metadata = {{"name", name}, {"creationTimestamp", format_time(time - age)}};
    metadata["labels"][label] = "amd64";
    return decode<k8s::Object>(Json{{"metadata", metadata}});
  };
  const char* ours = "slipway/supervisor";
  const auto run =
      decode<k8s::Object>(json(R"({"metadata": {"annotations": {"slipway/supervisor": "used"}}})"));
  const auto unused = submission::unused_supervisors(
      {map("used", 48h, ours), map("kept", 48h, ours), map("new", 5min, ours), map("old", 2h, ours),
       map("theirs", 48h, "team")},
      {run}, {"kept"}, time);
  EXPECT_EQ(list_of(unused, &k8s::Object::name), Strings{"old"});
}

}  // namespace
}  // namespace slipway::workload
