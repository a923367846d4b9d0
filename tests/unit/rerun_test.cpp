// What a rerun sends, to which runs, and what it leaves in the history.
#include <fmt/format.h>

#include "base/encoding.hpp"
#include "decide/history/plans.hpp"
#include "decide/history/reruns.hpp"
#include "decide/image/hazards.hpp"
#include "decide/rerun/bundles.hpp"
#include "decide/workload/job_set.hpp"
#include "decide/workload/mount_forms.hpp"
#include "decide/workload/parse.hpp"
#include "decide/workload/supervision.hpp"
#include "expect.hpp"
#include "io/oci/shipped.hpp"
#include "model/catalog/catalog.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::rerun {
namespace {

workload::Spec shipped_spec() {
  workload::Spec spec{.name = "w", .device = device_named("v5p-16"), .command = "true"};
  spec.supervising.config_map = workload::supervisor_map_name("amd64", sha256_hex(""));
  spec.object_annotations[k8s::annotation::shipment] = R"({"root": "/app"})";
  return spec;
}

Json stored_job_set(const workload::Spec& spec = shipped_spec()) {
  Json job_set = build_job_set(spec);
  job_set["metadata"]["uid"] = "id";
  return job_set;
}

TEST(Rerun, IsRefusedWhereItCouldNotWorkOrMustNot) {
  EXPECT_TRUE(target_of(stored_job_set(), false).takes_command);
  EXPECT_REFUSED(target_of(stored_job_set(), true), "approver");
  const std::vector<std::pair<std::string, std::function<void(workload::Spec&)>>> cases = {
      {"approver", [](auto& it) { it.object_annotations[k8s::annotation::approved_by] = "bo"; }},
      {"without slipway's supervisor", [](auto& it) { it.supervising.is_off = true; }},
      {"--no-restart-in-place", [](auto& it) { it.supervising.restarts_in_place = false; }},
      {"Pathways", [](auto& it) { it.kind = workload::Kind::pathways; }},
      {"is on a volume", [](auto& it) { it.mounts = {workload::parse_mount("gs://b:/app:rw")}; }}};
  for (const auto& [words, change] : cases) {
    workload::Spec spec = shipped_spec();
    change(spec);
    const Json job_set = stored_job_set(spec);
    EXPECT_REFUSED(target_of(job_set, false), words);
  }
  Json ended = stored_job_set();
  ended["status"]["conditions"] = json(R"([{"type": "Completed", "status": "True"}])");
  EXPECT_REFUSED(target_of(ended, false), "given its chips back");
}

TEST(Rerun, GoesOnlyToAWholeSetOfThisRunsPresentPods) {
  Json job_set = stored_job_set();
  job_set["status"]["restarts"] = 1;
  std::vector<k8s::Pod> pods;
  const auto add = [&](const char* name, const char* uid, const char* attempt) {
    Json pod = json(R"({"spec": {"containers": [{"name": "jax-tpu"}, {"name": "mine"}]},
                        "status": {"phase": "Running"}})");
    pod["metadata"]["name"] = name;
    pod["metadata"]["labels"] =
        StringMap{{k8s::label::job_set_uid, uid}, {k8s::label::restart_attempt, attempt}};
    return pod;
  };
  for (const Json& pod : {add("old", "id", "0"), add("other", "x", "1"), add("a", "id", "1")})
    pods.push_back(decode<k8s::Pod>(pod));
  EXPECT_REFUSED(seats_of(job_set, pods), "only 1 of its 2 workers");
  pods.push_back(decode<k8s::Pod>(add("b", "id", "1")));
  EXPECT_EQ(seats_of(job_set, pods), (std::vector<Seat>{{"a", "jax-tpu"}, {"b", "jax-tpu"}}));
}

TEST(Rerun, SendsAllThatEverDifferedAndNothingUnderAMount) {
  workload::Spec spec = shipped_spec();
  spec.mounts = {workload::parse_mount("gs://b:/app/data:rw")};
  const image::Marks in_image = {
      {"same", {}}, {"edited", {"x"}}, {"undone", {}}, {"gone", {}}, {"data/gone", {}}};
  Bundle last;
  last.entries = {{"undone", {Bundle::Entry::Kind::file, "2"}}, {"brief", {}}};
  const image::Entries shipped = {{"data/new"}, {"database"}, {"edited"}, {"same"}, {"undone"}};
  const Selection selection =
      select(target_of(stored_job_set(spec), false), shipped, in_image, last,
             [](const image::Entry&, const image::Mark& mark) { return mark.stamp.empty(); });
  EXPECT_EQ(list_of(selection.sent, &image::Entry::path),
            (Strings{"database", "edited", "undone"}));
  EXPECT_EQ(selection.absent, (Strings{"brief", "gone"}));
}

TEST(Rerun, IsStoredForThisRunAlone) {
  const Target target = target_of(stored_job_set(), false);
  const Bundle bundle{3, "/app", "a\n1:b", 0, {{"é 1:", {Bundle::Entry::Kind::link, "0:"}}}};
  const plan::Plan first = plan_storing(target, nullptr, oci::deflated(plain_form(bundle)));
  ASSERT_EQ(all_ids(first), (Strings{"mark", "store"}));
  Json stored = std::get<plan::ApplyObject>(first[1].action).object;
  EXPECT_EQ(last_bundle(target, stored), bundle);
  EXPECT_EQ(stored["metadata"]["ownerReferences"][0]["uid"], "id");

  Target namesake = target;
  namesake.run.id = "later";
  EXPECT_EQ(last_bundle(namesake, stored).revision, 0);
  EXPECT_EQ(all_ids(plan_storing(namesake, stored, "")), (Strings{"mark", "clear", "store"}));
  stored["binaryData"]["id"] = base64("noise");
  EXPECT_REFUSED(last_bundle(target, stored), "damaged");
}

TEST(Rerun, NoDamagedBundleIsMoreThanRefused) {
  Bundle bundle{.revision = 1, .root = "/app"};
  for (int i = 0; i < 40; ++i)
    bundle.entries[fmt::format("f{}", i)] = {Bundle::Entry::Kind::file, sha256_hex("")};
  const std::string packed = oci::deflated(plain_form(bundle));
  int refused = 0;
  for (std::size_t at = 0; at < packed.size(); ++at) {
    EXPECT_FALSE(supervisor::bundle_in(packed.substr(0, at)));
    std::string damaged = packed;
    damaged[at] = static_cast<char>(~damaged[at]);
    refused += supervisor::bundle_in(damaged) ? 0 : 1;
  }
  EXPECT_GT(refused, 0);
}

TEST(Rerun, AnEditorsOwnFilesAreNoSaveAndCarryNoCredentials) {
  Changes changes;
  changes.changed = {".train.py.swp", "lib/.a.py.swo", "lib/#a.py#", "a.py~", "out/train.log"};
  changes.deleted = {"lib/.#a.py"};
  EXPECT_FALSE(changes.has_a_save());
  for (const char* name : {"train.py", "movie.swf", "data.swp", "old~/a.py", "~", "#"}) {
    changes.deleted = {name};
    EXPECT_TRUE(changes.has_a_save()) << name;
  }
  for (const char* name : {".secrets.yaml.swp", ".netrc.swp", "#.env#", "kaggle.json~"})
    EXPECT_TRUE(image::hazard_in_name("", name, false).has_value()) << name;
  for (const char* name : {".train.py.swp", "env~", "#notes#"})
    EXPECT_FALSE(image::hazard_in_name("", name, false).has_value()) << name;
}

TEST(Rerun, TheHistoryMasksItsCommandStaysBoundedAndRestartsNoOldCode) {
  history::Rerun rerun;
  rerun.command = "HF_TOKEN=hunter2-hunter2 train " + std::string(9000, 'x');
  rerun.files = Strings(500, std::string(300, 'f'));
  rerun.differs = true;
  Json record;
  for (rerun.number = 1; rerun.number <= 160; ++rerun.number)
    record.merge_patch(rerun_patch(rerun));
  EXPECT_LT(compact_json(record).size(), 110'000);
  EXPECT_FALSE(compact_json(record).contains("hunter2"));
  history::Entry entry;
  entry.record = decode<k8s::ConfigMap>(record);
  EXPECT_EQ(history::reruns_in(decode<k8s::Object>(record)).front().number, 11);
  EXPECT_REFUSED(repeat_of(entry, nullptr, "u", "ana"), "a rerun changed its code");
}

}  // namespace
}  // namespace slipway::rerun
