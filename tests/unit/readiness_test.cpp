#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "catalog/catalog.hpp"
#include "expect.hpp"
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
Json validate(const std::function<void(Json& host, Json& chips)>& change, bool on_all = false) {
  const Class capacity = classes_of(gpu_nodes(3)).front();
  const Options options;
  Validation validation{
      .id = "1", .queue = "q", .fingerprint = fingerprint_of(capacity.units, "1.34")};
  Judge judge(capacity, options, {"default", "xpk-sa"}, validation.findings);
  for (const Unit& unit : capacity.units) {
    Json host = json(R"({"devices": {"count": 8}, "versions": {"jax": "0.8.1.dev1"}, "dns": {},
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
      (chips.contains(pointer) ? chips : host)[pointer] = json(fault.value);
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
  EXPECT_EQ(std::ranges::count(findings, Verdict::fail, &Finding::verdict), 2);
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
