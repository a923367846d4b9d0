#include "decide/readiness/reports.hpp"
#include "readiness_fixtures.hpp"

namespace slipway::readiness {
namespace {

TEST(Readiness, EachFaultOfRealHardwareFailsItsCheckAndNamesItsNode) {
  EXPECT_EQ(validate([](Json&, Json&) {}).verdict, Verdict::pass);
  const struct {
    const char *check, *pointer, *value;
  } faults[] = {
      {"ecc", "/devices/gpus/3/ecc", "\"2\""},
      {"ecc", "/devices/gpus/0/ecc", "\"[GPU requires reset]\""},
      {"versions", "/versions/cuda_of_driver", "\"12.8\""},
      {"dns", "/dns/error", "\"it does not resolve\""},
      {"identity", "/identity/error", "\"403\""},
      {"collectives", "/error", "\"JAX ended with -6\""},
      {"collectives", "/error", "\"JAX ended with 1: a kernel did not finish within 1 s\""},
      {"link", "/devices/gpus/7/width", "\"8\""},
      {"devices", "/devices/count", "7"},
      {"devices", "/devices/gpus/0/name", "\"NVIDIA H100 80GB HBM3\""},
      {"versions", "/devices/gpus/0/driver", "\"470.256.02\""},
      {"google-apis", "/google/error", "\"timed out\""},
      {"storage", "/storage/data/error", "\"PermissionError\""},
      {"devices", "/backend", "\"cpu\""},
      {"compute", "/chips/5/correct", "false"},
      {"speed", "/chips/1/tflops", "500"},
      {"collectives", "/gather/bandwidth", "20"},
      {"collectives", "/gather/correct", "false"}};
  for (const auto& fault : faults) {
    const Record record = validate([&](Json& host, Json& chips) {
      const Json::json_pointer pointer(fault.pointer);
      (chips.contains(pointer) || pointer.parent_pointer().empty() ? chips : host)[pointer] =
          json(fault.value);
    });
    EXPECT_EQ(failed_in(record), Strings({fault.check})) << fault.pointer;
    EXPECT_EQ(record.bad_nodes, std::set<std::string>{"n2"}) << fault.pointer;
  }
}

TEST(Readiness, AnImageThatFailsEverywhereConvictsNobody) {
  const Record record = validate([](Json&, Json& chips) { chips["backend"] = "cpu"; }, true);
  EXPECT_EQ(record.verdict, Verdict::fail);
  EXPECT_TRUE(record.bad_nodes.empty());
}

const Check& check_in(const Record& record, const std::string& name) {
  static const Check none{.verdict = Verdict::fail};
  const Check* found = find_named(record.checks, name);
  return found == nullptr ? none : *found;
}

TEST(Readiness, TheMarksCanBeMovedAndASlowDeviceIsNamed) {
  const auto narrow = [](Json& host, Json&) { host["devices"]["gpus"][0]["width"] = "8"; };
  EXPECT_EQ(validate(narrow, true).verdict, Verdict::fail);
  EXPECT_EQ(validate(narrow, true, {.least_lanes = 8}).verdict, Verdict::pass);
  const auto slow = [](Json&, Json& chips) { chips["chips"][3]["tflops"] = 490; };
  EXPECT_EQ(check_in(validate(slow), "speed").findings.at(0).detail,
            "device 3 does 490 TFLOP/s, which is 70% of the fleet's median");
  EXPECT_EQ(validate(slow, false, {.least_ratio = 0.6}).verdict, Verdict::pass);
  EXPECT_EQ(validate(slow, true, {.least_tflops = 600}).verdict, Verdict::fail);
}

TEST(Readiness, AFigureThatAGpuLacksIsSkipped) {
  const Record record = validate(
      [](Json& host, Json&) {
        host["devices"]["gpus"][5].update({{"ecc", "[N/A]"}, {"full_width", "[N/A]"}});
      },
      true);
  EXPECT_EQ(check_in(record, "ecc").verdict, Verdict::skipped);
  EXPECT_EQ(check_in(record, "link").verdict, Verdict::skipped);
}

TEST(Readiness, EveryAcceleratorSaysWhatToExpectOfIt) {
  for (const Device& device : all_devices()) {
    const Expectations& expected = series_of(device).expectations;
    EXPECT_EQ(expected.models.empty(), device.kind == DeviceKind::cpu) << device.name;
    EXPECT_EQ(expected.minimum_driver.empty(), device.kind != DeviceKind::gpu) << device.name;
  }
}

// What a real host of that type fails, with these versions and that model.
Strings failures_of(const char* type, const char* versions, const char* model) {
  const Unit unit{"u", {{.name = "n"}}};
  const Class capacity{.device = device_named(type), .units = {unit}, .is_simulated = false};
  const Options options;
  Findings findings;
  Judge judge(capacity, options, {}, findings);
  Json host = {{"versions", json(versions)}};
  host["devices"]["count"] = capacity.device.chips_per_host;
  Json chips = {{"backend", "tpu"}, {"model", model}};
  chips["chips"] = std::vector(8, json(R"({"correct": true})"));
  judge.hosts(unit, {{{"n", {0, host.dump()}}}}, 0);
  judge.chips(unit, {{{"n", {0, chips.dump()}}}});
  return failures_in(findings);
}

TEST(Readiness, VersionsAndModelsAreHeldToTheCatalog) {
  const char* good = R"({"jax": "0.8.1", "libtpu": "0.0.30", "libtpu_for_jax": "0.0.30"})";
  const struct {
    const char *type, *versions, *model;
    Strings failures;
  } cases[] = {
      {"v5p-8", good, "TPU v5", {}},
      {"v6e-4", good, "TPU v6 lite", {}},
      {"tpu7x-8", good, "TPU7x", {}},
      {"v5p-8", good, "TPU v5 lite", {"devices: JAX finds TPU v5 lite, and not tpu-v5p-slice"}},
      {"v5p-8", R"({"jax": "0.8.1"})", "TPU v5", {"versions: the image has no libtpu"}},
      {"tpu7x-8",
       R"({"jax": "0.7.2"})",
       "TPU7x",
       {"versions: JAX is 0.7.2, and 0.8.1 or later is needed"}},
      {"v4-8",
       R"({"jax": "0.8.1", "libtpu": "0.0.9", "libtpu_for_jax": "0.0.30"})",
       "TPU v4",
       {"versions: libtpu is 0.0.9, and 0.0.30 or later is needed by JAX 0.8.1"}},
      {"v4-8",
       R"({"jax": "0.5.0", "libtpu": "0.1.dev20230216", "libtpu_for_jax": "0.0.8"})",
       "TPU v4",
       {"versions: libtpu is 0.1.dev20230216, and 0.0.8 or later is needed by JAX 0.5.0"}},
      {"v4-8",
       R"({"jax": "0.4.4", "libtpu": "0.0.8", "libtpu_for_jax": "0.1.dev20230216"})",
       "TPU v4",
       {}},
      {"b200-8",
       R"({"jax": "0.8.1", "cuda": "12.6.77"})",
       "",
       {"versions: CUDA is 12.6.77, and 12.8 or later is needed"}}};
  for (const auto& it : cases) {
    EXPECT_EQ(failures_of(it.type, it.versions, it.model), it.failures) << it.versions;
  }
}

TEST(Readiness, LackOfAccessNamesTheBindingAndThePolicy) {
  workload::Spec spec = gpu_spec();
  spec.name_space = "team";
  spec.service_account = "trainer";
  spec.labels["tier"] = "gpu";
  const Identity identity =
      identity_of(spec, true, {.workload_pool = "p.svc.id.goog"},
                  {.annotations = {{"iam.gke.io/gcp-service-account", "ml@p"}}},
                  decode<std::vector<k8s::NetworkPolicy>>(json(R"([
        {"metadata": {"name": "inward"}, "spec": {"policyTypes": ["Ingress"]}},
        {"metadata": {"name": "web"},
         "spec": {"policyTypes": ["Egress"], "podSelector": {"matchLabels": {"tier": "web"}}}},
        {"metadata": {"name": "wall"},
         "spec": {"policyTypes": ["Egress"], "podSelector": {"matchLabels": {"tier": "gpu"}}}}])")));
  const Class capacity = classes_in(gpu_nodes(1)).front();
  const auto advice = [&](const std::string& check, const Outcome& outcome) {
    const Options options;
    Findings findings;
    Judge(capacity, options, identity, findings).hosts(capacity.units.front(), outcome, 1);
    const auto found = std::ranges::find(findings, check, &Finding::check);
    return found != findings.end() && found->verdict == Verdict::fail ? found->next : "";
  };
  const auto saying = [](const char* report) { return Outcome{{{"n0", {0, report}}}}; };
  EXPECT_EQ(
      advice("identity", saying(R"({"identity": {"error": "403"}})")),
      "check that pool gpus has GKE's metadata server; that "
      "serviceAccount:p.svc.id.goog[team/trainer] has roles/iam.workloadIdentityUser on ml@p; "
      "and that NetworkPolicy wall of namespace team allows 169.254.169.254, port 80");
  EXPECT_NE(advice("identity", saying(R"({"identity": {"account": "nodes@p"}})")), "");
  EXPECT_EQ(advice("identity", saying(R"({"identity": {"account": "ml@p"}})")), "");
  EXPECT_EQ(advice("google-apis", saying(R"({"google": {"error": "no", "code": "http_403"}})")),
            "check the roles on that bucket of ml@p");
  EXPECT_TRUE(advice("google-apis", saying(R"({"google": {"error": "timed out"}})"))
                  .contains("NetworkPolicy wall"));
  EXPECT_TRUE(advice("storage", {.lacks_volume = true}).contains("[team/trainer]"));
}

Findings chips_after(const Outcome& outcome, const Unit& unit = two_host_slice) {
  const Class capacity{.device = device_named("v5p-16"), .units = {unit}};
  const Options options;
  Findings findings;
  Judge(capacity, options, {}, findings).chips(unit, outcome);
  return findings;
}

TEST(Evidence, AProbeThatGaveNoneFailsNothing) {
  const Class capacity = classes_in(gpu_nodes(2)).front();
  const Options options;
  const auto saying = [](int code, const char* report) {
    return Outcome{{{"n0", {code, report}}}};
  };
  const std::pair<Outcome, Gap> cases[] = {
      {{.gap = Gap::waited}, Gap::waited}, {{.gap = Gap::interrupted}, Gap::interrupted},
      {{.gap = Gap::stuck}, Gap::stuck},   {{{{"n1", {0, "{}"}}}}, Gap::unclear},
      {saying(137, ""), Gap::unclear},     {saying(0, R"({"devices": {"cou)"), Gap::unclear}};
  for (const auto& [outcome, gap] : cases) {
    Findings findings;
    Judge judge(capacity, options, {}, findings);
    judge.hosts(capacity.units[0], outcome, 1);
    judge.chips(capacity.units[0], outcome);
    EXPECT_EQ(judge.pairs({capacity.units}, {outcome}).front(), std::nullopt);
    judge.fabric(capacity.units, {.untried = {0}});
    EXPECT_EQ(std::ranges::count(findings, gap, &Finding::gap), 3);
    EXPECT_EQ(failures_in(findings), Strings());
  }
}

TEST(Evidence, AWaitThatRanOutIsNoMeasurement) {
  for (const char* pointer :
       {"/devices", "/versions", "/dns", "/identity", "/google", "/storage/data"}) {
    const Record record = validate([&](Json& host, Json&) {
      host[Json::json_pointer(pointer)] = json(R"({"error": "late", "code": "no_answer"})");
    });
    EXPECT_EQ(record.verdict, Verdict::skipped) << pointer;
    EXPECT_EQ(record.untested_nodes, std::set<std::string>{"n2"}) << pointer;
  }
  for (const char* error :
       {R"({"error": "late", "code": "timed_out"})", R"({"error": "gone", "code": "killed"})",
        R"({"error": "JAX ended with 1: DEADLINE_EXCEEDED: GetKeyValue() timed out"})"}) {
    const Record record = validate([&](Json&, Json& chips) { chips = json(error); });
    EXPECT_EQ(record.verdict, Verdict::skipped) << error;
    EXPECT_EQ(summary_of({record, validate([](Json&, Json&) {})}).verdict, Verdict::skipped);
  }
}

TEST(Evidence, ACollectiveCountsOnlyIfAllItsHostsTookPart) {
  const std::string lost = R"({"error": "JAX ended with -6: peer lost"})";
  const ProbeExit early{0, lost, "", "1", "2"};
  EXPECT_EQ(failures_in(chips_after({{{"a", early}, {"b", early}}})).size(), 2);
  const ProbeExit late{0, lost, "", "3", "4"};
  const ProbeExit killed{0, R"({"error": "gone", "code": "killed"})", "", "1", "2"};
  for (const Outcome& outcome : {Outcome{{{"a", early}}}, Outcome{{{"a", early}, {"b", late}}},
                                 Outcome{{{"a", early}, {"b", killed}}}}) {
    EXPECT_EQ(std::ranges::count(chips_after(outcome), Gap::unclear, &Finding::gap), 2);
  }
}

TEST(Evidence, APodThatWasStoppedHasNoEnding) {
  const Json pod = json(R"({"spec": {"nodeName": "a"}, "status": {"containerStatuses": [
      {"name": "main", "state": {"terminated": {"exitCode": 143}}}]}})");
  Outcome outcome;
  for (const char* change :
       {R"({"metadata": {"deletionTimestamp": "now"}})", R"({"status": {"reason": "Evicted"}})",
        R"({"status": {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}})"}) {
    Json stopped = pod;
    stopped.merge_patch(json(change));
    add_exit(outcome, decode<k8s::Pod>(stopped), "main");
  }
  EXPECT_TRUE(outcome.exits.empty());
  add_exit(outcome, decode<k8s::Pod>(pod), "main");
  EXPECT_FALSE(outcome.shared_a_host);
  add_exit(outcome, decode<k8s::Pod>(pod), "main");
  EXPECT_TRUE(outcome.shared_a_host);
}

TEST(Evidence, AnOwnCheckConvictsOnlyWhereItTellsASlicesHostsApart) {
  const auto bad_nodes = [](const Outcome& outcome) {
    const Class capacity{};
    const Options options;
    Validation validation;
    validation.findings = {{"own:x", "elsewhere", Verdict::pass}};
    Judge(capacity, options, {}, validation.findings).own_check("own:x", two_host_slice, outcome);
    const Record record = record_of(capacity, validation);
    return std::pair(to_string(record.verdict), record.bad_nodes.size());
  };
  using Result = std::pair<std::string, std::size_t>;
  EXPECT_EQ(bad_nodes({{{"a", {1}}, {"b", {0}}}}), Result("fail", 1));
  EXPECT_EQ(bad_nodes({{{"a", {1}}, {"b", {1}}}}), Result("fail", 0));
  EXPECT_EQ(bad_nodes({{{"a", {1}}}, Gap::interrupted}), Result("skipped", 0));
}

}  // namespace
}  // namespace slipway::readiness
