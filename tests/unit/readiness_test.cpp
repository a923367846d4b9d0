#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "catalog/catalog.hpp"
#include "catalog/expectations.hpp"
#include "expect.hpp"
#include "objects/selectors.hpp"
#include "readiness/gate.hpp"
#include "readiness/isolation.hpp"
#include "readiness/judge.hpp"
#include "readiness/record.hpp"
#include "readiness/reports.hpp"
#include "workload/job_set.hpp"

namespace slipway::readiness {
namespace {

Isolation isolate_among(int hosts, const std::set<int>& bad) {
  return isolate(hosts, [&](const std::vector<Pair>& pairs) {
    std::set<int> taken;
    std::vector<std::optional<bool>> results;
    for (const auto& [one, other] : pairs) {
      EXPECT_TRUE(taken.insert(one).second && taken.insert(other).second);
      results.emplace_back(!bad.contains(one) && !bad.contains(other));
    }
    return results;
  });
}

bool convicts_exactly(int hosts, const std::set<int>& bad) {
  const Isolation found = isolate_among(hosts, bad);
  return std::ranges::equal(found.bad, bad) && found.suspect.empty() &&
         std::ssize(found.good) + std::ssize(bad) == hosts && found.rounds <= most_rounds(hosts);
}

TEST(Isolation, ConvictsExactlyTheBadHostsWhileMostAreGood) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat.
  std::mt19937 random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const int hosts =
        trial < 10 ? 4096 : std::uniform_int_distribution(2, 2 << (trial % 12))(random);
    const int most = (hosts - 1) / 2;
    std::vector<int> order(hosts);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    const int count = trial % 3 == 0 ? most : std::uniform_int_distribution(0, most)(random);
    EXPECT_TRUE(convicts_exactly(hosts, {order.begin(), order.begin() + count})) << trial;
  }
  EXPECT_EQ(most_rounds(4096), 28);
}

TEST(Isolation, EveryMinorityOfASmallFleetAndTheWorstOfALargeOne) {
  for (int hosts = 2; hosts <= 9; ++hosts) {
    for (unsigned mask = 0; mask < 1U << hosts; ++mask) {
      std::set<int> bad;
      for (int host = 0; host < hosts; ++host) {
        if ((mask >> host & 1U) != 0) bad.insert(host);
      }
      const auto convicted = isolate_among(hosts, bad).bad;
      EXPECT_TRUE(std::ranges::includes(bad, convicted));
      EXPECT_TRUE(2 * std::ssize(bad) >= hosts || convicts_exactly(hosts, bad)) << mask;
    }
  }
  std::set<int> every_other;
  for (int host = 0; host < 4094; host += 2) every_other.insert(host);
  EXPECT_TRUE(convicts_exactly(4095, every_other));
  EXPECT_TRUE(convicts_exactly(4096, every_other));
}

Json gpu_nodes(int count) {
  Json nodes;
  for (int i = 0; i < count; ++i) {
    Json node = json(R"({"metadata": {"labels": {"cloud.google.com/gke-nodepool": "gpus",
      "cloud.google.com/gke-accelerator": "nvidia-h200-141gb",
      "cloud.google.com/gke-gpu-driver-version": "latest",
      "node.kubernetes.io/instance-type": "a3-ultragpu-8g"}},
      "status": {"allocatable": {"nvidia.com/gpu": "8"}, "nodeInfo": {"kubeletVersion": "v1"},
      "conditions": [{"type": "Ready", "status": "True"}]}})");
    node["metadata"]["name"] = "n" + std::to_string(i);
    nodes["items"].push_back(node);
  }
  return nodes;
}

workload::Spec gpu_spec() { return {.name = "w", .device = device_named("h200-141gb-8")}; }

// Three real nodes, whose probes say what a healthy H200 says but for `change` on the last.
Json validate(const std::function<void(Json& host, Json& chips)>& change, bool on_all = false,
              const Options& options = {}) {
  const Class capacity = classes_of(gpu_nodes(3)).front();
  Validation validation{
      .id = "1", .queue = "q", .fingerprint = fingerprint_of(capacity.units, "1.34")};
  Judge judge(capacity, options, {"default", "xpk-sa"}, validation.findings);
  for (const Unit& unit : capacity.units) {
    Json host = json(R"({"devices": {"count": 8}, "dns": {},
      "versions": {"jax": "0.8.1.dev1", "cuda": "13.0.96", "cuda_of_driver": "13.0"},
      "identity": {"account": "p.svc.id.goog"}, "google": {}, "processor": {"correct": true}})");
    host["devices"]["gpus"] = std::vector(8, json(R"({"name": "NVIDIA H200", "driver": "580.178.04",
      "ecc": "0", "width": "16", "full_width": "16"})"));
    Json chips = json(R"({"backend": "gpu", "gather": {"correct": true, "bandwidth": 300}})");
    chips["chips"] = std::vector(8, json(R"({"correct": true, "tflops": 700})"));
    if (on_all || unit.name == "n2") change(host, chips);
    if (!judge.hosts(unit, {{{unit.name, {0, host.dump()}}}}, 1)) continue;
    judge.chips(unit, {{{unit.name, {0, chips.dump()}}}});
  }
  judge.speeds();
  return record_of(capacity, validation);
}

Strings failed_in(const Json& record) {
  Strings names;
  for (const Json& check : record["checks"]) {
    if (check["verdict"] == "fail") names.push_back(check["name"]);
  }
  return names;
}

TEST(Readiness, EachFaultOfRealHardwareFailsItsCheckAndNamesItsNode) {
  EXPECT_EQ(validate([](Json&, Json&) {})["verdict"], "pass");
  const struct {
    const char *check, *pointer, *value;
  } faults[] = {{"ecc", "/devices/gpus/3/ecc", "\"2\""},
                {"ecc", "/devices/gpus/0/ecc", "\"[GPU requires reset]\""},
                {"versions", "/versions/cuda_of_driver", "\"12.8\""},
                {"dns", "/dns/error", "\"it does not resolve\""},
                {"identity", "/identity/error", "\"403\""},
                {"collectives", "/error", "\"JAX ended with -6\""},
                {"link", "/devices/gpus/7/width", "\"8\""},
                {"devices", "/devices/count", "7"},
                {"devices", "/devices/gpus/0/name", "\"NVIDIA H100 80GB HBM3\""},
                {"versions", "/devices/gpus/0/driver", "\"535.104.05\""},
                {"google-apis", "/google/error", "\"timed out\""},
                {"storage", "/storage/data", "\"PermissionError\""},
                {"devices", "/backend", "\"cpu\""},
                {"compute", "/chips/5/correct", "false"},
                {"speed", "/chips/1/tflops", "500"},
                {"collectives", "/gather/bandwidth", "20"},
                {"collectives", "/gather/correct", "false"}};
  for (const auto& fault : faults) {
    const Json record = validate([&](Json& host, Json& chips) {
      const Json::json_pointer pointer(fault.pointer);
      (chips.contains(pointer) || pointer.parent_pointer().empty() ? chips : host)[pointer] =
          json(fault.value);
    });
    EXPECT_EQ(failed_in(record), Strings({fault.check})) << fault.pointer;
    EXPECT_EQ(record["bad_nodes"], Json(Strings({"n2"}))) << fault.pointer;
  }
}

TEST(Readiness, AnImageThatFailsEverywhereConvictsNobody) {
  const Json record = validate([](Json&, Json& chips) { chips["backend"] = "cpu"; }, true);
  EXPECT_EQ(record["verdict"], "fail");
  EXPECT_TRUE(record["bad_nodes"].empty());
}

const Json& check_in(const Json& record, const std::string& name) {
  static const Json none;
  for (const Json& check : record["checks"]) {
    if (check["name"] == name) return check;
  }
  return none;
}

TEST(Readiness, TheMarksCanBeMovedAndASlowDeviceIsNamed) {
  const auto narrow = [](Json& host, Json&) { host["devices"]["gpus"][0]["width"] = "8"; };
  EXPECT_EQ(validate(narrow, true)["verdict"], "fail");
  EXPECT_EQ(validate(narrow, true, {.least_lanes = 8})["verdict"], "pass");
  const auto slow = [](Json&, Json& chips) { chips["chips"][3]["tflops"] = 490; };
  EXPECT_EQ(check_in(validate(slow), "speed")["findings"][0]["detail"],
            "device 3 does 490 TFLOP/s, which is 70% of the fleet's median");
  EXPECT_EQ(validate(slow, false, {.least_ratio = 0.6})["verdict"], "pass");
  EXPECT_EQ(validate(slow, true, {.least_tflops = 600})["verdict"], "fail");
}

TEST(Readiness, AFigureThatAGpuLacksIsSkipped) {
  const Json record = validate(
      [](Json& host, Json&) {
        host["devices"]["gpus"][5].update({{"ecc", "[N/A]"}, {"full_width", "[N/A]"}});
      },
      true);
  EXPECT_EQ(check_in(record, "ecc")["verdict"], "skipped");
  EXPECT_EQ(check_in(record, "link")["verdict"], "skipped");
}

TEST(Readiness, EveryAcceleratorSaysWhatToExpectOfIt) {
  for (const Device& device : all_devices()) {
    const Expectations expected = expectations_of(device);
    EXPECT_EQ(expected.models.empty(), device.kind == DeviceKind::cpu) << device.name;
    EXPECT_EQ(expected.minimum_driver.empty(), device.kind != DeviceKind::gpu) << device.name;
  }
}

Strings failures_in(const Findings& findings) {
  Strings failures;
  for (const Finding& it : findings) {
    if (it.verdict == Verdict::fail) failures.push_back(it.check + ": " + it.detail);
  }
  return failures;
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
  const Identity identity = identity_of(
      spec, true, json(R"({"workloadIdentityConfig": {"workloadPool": "p.svc.id.goog"}})"),
      json(R"({"metadata": {"annotations": {"iam.gke.io/gcp-service-account": "ml@p"}}})"),
      std::make_optional(json(R"({"items": [
        {"metadata": {"name": "inward"}, "spec": {"policyTypes": ["Ingress"]}},
        {"metadata": {"name": "web"},
         "spec": {"policyTypes": ["Egress"], "podSelector": {"matchLabels": {"tier": "web"}}}},
        {"metadata": {"name": "wall"},
         "spec": {"policyTypes": ["Egress"], "podSelector": {"matchLabels": {"tier": "gpu"}}}}]})")));
  const Class capacity = classes_of(gpu_nodes(1)).front();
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
  EXPECT_EQ(advice("google-apis", saying(R"({"google": {"error": "listing gs://b gave 403"}})")),
            "check the roles on that bucket of ml@p");
  EXPECT_TRUE(advice("google-apis", saying(R"({"google": {"error": "timed out"}})"))
                  .contains("NetworkPolicy wall"));
  EXPECT_TRUE(advice("storage", {.lacks_volume = true}).contains("[team/trainer]"));
}

TEST(Readiness, AHostKeepsEachFailureUntilThatCheckHasRun) {
  const Class capacity = classes_of(gpu_nodes(1)).front();
  Validation before{.queue = "q"};
  for (const char* check : {"placement", "storage", "burn-in", "speed"}) {
    before.findings.push_back({check, "n0", Verdict::fail});
  }
  const Json standings = {{"data", standings_data(record_of(capacity, before), before.findings)}};
  Findings now = {{"speed", "n0", Verdict::pass},
                  {"compute", "n0", Verdict::pass},
                  {"storage", "n0", Verdict::skipped, "there is none to mount"}};
  carry_over(now, capacity, latest_of(standings, capacity.name, "q"));
  EXPECT_EQ(failures_in(now),
            Strings({"burn-in: it failed this check before, and the check did not run on it now"}));
}

TEST(Readiness, ADriverThatIsNewMakesAClassStaleAndOneNotYetKnownDoesNot) {
  Json nodes = gpu_nodes(2);
  const auto with_driver = [&](int node, const char* version) {
    nodes["items"][node]["metadata"]["annotations"]["cloud.google.com/cuda.driver-version.full"] =
        version;
    return fingerprint_of(classes_of(nodes).front().units, "");
  };
  with_driver(0, "570.1");
  const Fingerprint then = with_driver(1, "570.1");
  EXPECT_EQ(change_between(then, with_driver(1, "")), "");
  EXPECT_EQ(change_between(then, with_driver(1, "580.1")),
            "its driver was 570.1, and is now 570.1 and 580.1");
}

TEST(Readiness, ABadPairIsNarrowedToItsBadNode) {
  const Class capacity = classes_of(gpu_nodes(5)).front();
  const Options options;
  Findings findings;
  Judge judge(capacity, options, {}, findings);
  const Isolation found = isolate(5, [&](const std::vector<Pair>& pairs) {
    std::vector<std::vector<Unit>> groups;
    std::vector<Outcome> outcomes(pairs.size());
    for (const auto& [one, other] : pairs) {
      Json report;
      report["gather"] = {{"correct", true}, {"bandwidth", one == 2 || other == 2 ? 4 : 320}};
      for (const int unit : {one, other}) {
        outcomes[groups.size()].endings[capacity.units[unit].name] = {0, report.dump()};
      }
      groups.push_back({capacity.units[one], capacity.units[other]});
    }
    return judge.pairs(groups, outcomes);
  });
  ASSERT_EQ(found.bad, std::vector{2});
  judge.fabric(capacity.units[2], false, Blame::always);
  judge.fabric(capacity.units[3], true, Blame::never);
  EXPECT_EQ(failures_in(findings), Strings({"fabric: 4 GB/s, and the mark is 250"}));
  EXPECT_EQ(findings.back().measurement, 320);
}

TEST(Readiness, APairBelowGooglesMarkFails) {
  const Class capacity = classes_of(gpu_nodes(2)).front();
  const auto passes = [&](const std::string& bandwidth) {
    const Options options;
    Findings findings;
    const Ending ending{0, R"({"gather": {"correct": true, "bandwidth": )" + bandwidth + "}}"};
    const Outcome outcome{{{"n0", ending}, {"n1", ending}}};
    return Judge(capacity, options, {}, findings).pairs({capacity.units}, {outcome}).front();
  };
  EXPECT_EQ(passes("328.9"), true);
  EXPECT_EQ(passes("4"), false);
}

TEST(Readiness, AMissingResourceAndAWrongSelectorSayWhatToLookAt) {
  Json nodes = gpu_nodes(1);
  workload::Spec spec = gpu_spec();
  spec.node_selectors["for"] = "training";
  Findings findings;
  EXPECT_TRUE(available_units(classes_of(nodes).front(), spec, findings).empty());
  EXPECT_EQ(findings.at(0).detail,
            "the queue's pods select for=training, and pool gpus has no such label");
  nodes["items"][0]["status"].erase("allocatable");
  nodes["items"][0]["metadata"]["labels"].erase("cloud.google.com/gke-gpu-driver-version");
  available_units(classes_of(nodes).front(), gpu_spec(), findings);
  EXPECT_TRUE(findings.at(1).next.starts_with("your team owns the driver"));
  spec = gpu_spec();
  spec.additions.pod["spec"]["affinity"]["nodeAffinity"]
                    ["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
      json(R"([{"matchExpressions": [{"key": "for", "operator": "Exists"}]}])");
  available_units(classes_of(gpu_nodes(1)).front(), spec, findings);
  EXPECT_TRUE(findings.at(2).detail.contains("node affinity"));
  nodes = gpu_nodes(1);
  nodes["items"][0]["spec"]["taints"] = json(R"([{"key": "theirs", "effect": "NoSchedule"}])");
  available_units(classes_of(nodes).front(), gpu_spec(), findings);
  EXPECT_TRUE(findings.at(3).detail.contains("the taint theirs"));
  EXPECT_EQ(std::ranges::count(findings, Verdict::fail, &Finding::verdict), 4);
}

TEST(Readiness, AnAffinityComparesNumbers) {
  const auto holds = [](const char* relation, const Json& labels) {
    Json selector;
    selector["matchExpressions"][0] = {{"key", "chips"}, {"operator", relation}, {"values", {"8"}}};
    return objects::selects(selector, labels);
  };
  EXPECT_TRUE(holds("Gt", {{"chips", "16"}}));
  EXPECT_FALSE(holds("Gt", {{"chips", "8"}}));
  EXPECT_TRUE(holds("Lt", {{"chips", "4"}}));
  EXPECT_FALSE(holds("Lt", {{"chips", "16"}}));
  EXPECT_FALSE(holds("Lt", {{"chips", "few"}}));
  EXPECT_FALSE(holds("Lt", Json::object()));
}

TEST(Readiness, TheGateOpensOnlyForAVerdictThatStillHolds) {
  Json record = validate([](Json&, Json&) {});
  Json nodes = gpu_nodes(3);
  const auto enter = [&](const char* queue, const char* version) {
    check_gate(build_job_set(gpu_spec()), queue, classes_of(nodes),
               {{"data", standings_data(record, {})}}, version);
  };
  EXPECT_EQ(error_of([&] { enter("q", "1.34"); }), "");
  EXPECT_REFUSED(enter("other", "1.34"), "never been validated");
  EXPECT_REFUSED(enter("q", "1.35"), "GKE version was 1.34, and is now 1.35");
  record["verdict"] = "simulated";
  EXPECT_REFUSED(enter("q", "1.34"), "its nodes are not");
  record["verdict"] = "pass";
  nodes["items"][1]["status"]["nodeInfo"]["kubeletVersion"] = "v2";
  EXPECT_REFUSED(enter("q", ""), "node version was v1, and is now v1 and v2");
  nodes = nullptr;
  record["verdict"] = "fail";
  EXPECT_REFUSED(enter("q", ""), "failed validation 1");
  record["format"] = 2;
  EXPECT_REFUSED(enter("q", ""), "a newer slipway");
}

TEST(Readiness, TheRecordOfALargeFleetFitsInAConfigMap) {
  Validation validation;
  for (int i = 0; i < 4096; ++i) {
    const std::string host = "gke-a-long-cluster-name-np-1234-0123abcd-" + std::to_string(i);
    for (const char* check : {"speed", "collectives", "fabric"}) {
      validation.findings.push_back(
          {check, host, Verdict::fail, host + " is slow", "", Blame::always, 123.4, "GB/s"});
    }
  }
  const Json record = record_of({}, validation);
  EXPECT_EQ(record["bad_nodes"].size(), 4096);
  EXPECT_LT(text_field(record_object(record), {"data", "record"}).size(), 1U << 20U);
}

TEST(Readiness, WhatAProbeSaysStaysTextInReports) {
  const Json record = validate([](Json& host, Json&) { host["dns"]["error"] = "<b>&\"\x1b"; });
  for (const std::string& report : {html_of({record}), junit_of({record})}) {
    EXPECT_TRUE(report.contains("&lt;b&gt;&amp;&quot;"));
    EXPECT_FALSE(report.contains('\x1b'));
  }
}

}  // namespace
}  // namespace slipway::readiness
