#include <fmt/format.h>

#include <algorithm>

#include "app/cluster/clusters.hpp"
#include "app/cluster/glance.hpp"
#include "app/platform/pruner.hpp"
#include "app/queues/queues.hpp"
#include "app/storage/storage.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/queues/shares.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

// One pass over a file, for real or as a dry run. The cluster and its queues come first, with the
// presets. Storage needs the cluster, a team's claims need the storage, and connections and
// destinations need their namespaces. Each part reads what is there, so a rerun resumes anywhere.
class PlatformBuilder {
 public:
  PlatformBuilder(Session& session, const cluster::Request& request,
                  const platform::Platform& platform, const platform::Contents& contents,
                  const Pruner& pruner, ProvisionOptions options)
      : session_(session),
        request_(request),
        platform_(platform),
        contents_(contents),
        options_(std::move(options)) {
    if (!is_dry_run()) return;
    options_.departing_queues = pruner.departing(platform::Kind::queues);
    departing_storage_ = pruner.departing(platform::Kind::storage);
  }

  Provisioned run() {
    // A mistake in the storage must show before there is a cluster to pay for.
    const platform::Storing storing = drafted_storage();
    for (const std::string& line : storing.drift) console::warn(line);
    platform::Shelves shelves;
    options_.new_buckets = storing.new_buckets;
    options_.read_more = [&] { shelves = read_shelves(session_); };
    options_.plan_more = [&](plan::Plan& steps) {
      plan_shelves(steps, platform_, shelves, request_.queues);
    };
    done_ = provision(session_, request_, options_);
    append_all(done_.drift, storing.drift);
    has_cluster_ |= !is_dry_run();
    attach(storing);
    update_teams(storing);
    if (!platform_.connections.empty()) carry_out([&] { return connection_steps(); });
    if (!platform_.destinations.empty()) carry_out([&] { return destination_steps(); });
    return std::move(done_);
  }

 private:
  bool is_dry_run() const { return options_.change.is_dry_run; }

  Readable readable() const {
    if (contents_.is_offline) return Readable::nothing;
    return has_cluster_ ? Readable::all : Readable::google;
  }

  platform::Storing drafted_storage() {
    auto seen = gather(platform_.storages, [&](const storage::Request& it) {
      return readable() == Readable::google ? observe_source(session_, it)
                                            : observe_for_attach(session_, it, !has_cluster_);
    });
    for (storage::Observed& it : seen) {
      std::erase_if(it.inventory.storages, [&](const storage::Record& record) {
        return departing_storage_.contains(record.name);
      });
    }
    return platform::plan_storages(platform_.storages, std::move(seen));
  }

  void take(const ChangeResult& result) {
    if (!is_dry_run()) {
      require_consent(result);
      return append_all(done_.change.steps, result.steps);
    }
    // A dry run has changed nothing, so a later part finds again what an earlier one would mend.
    const auto known = std::ranges::to<std::set>(all_ids(done_.change.steps));
    const auto is_new = [&](const plan::Step& it) { return !known.contains(it.id); };
    append_all(done_.change.steps, those_of(result.steps, is_new));
  }

  void carry_out(const std::function<plan::Plan()>& planner) {
    take(apply_plan(session_, options_.change, [&](const Change&) { return planner(); }));
  }

  void attach(const platform::Storing& storing) {
    if (storing.draft.steps.empty()) return;
    Change change(session_, options_.change);
    const auto planner = [&] { return is_dry_run() ? storing.draft : drafted_storage().draft; };
    change.until_current([&] { carry_out_drafts(change, planner); });
    take(change.result());
  }

  std::vector<k8s::ClusterQueue> cluster_queues() {
    if (!has_cluster_) return {};
    auto all = session_.kube().list<k8s::ClusterQueue>({k8s::kinds::cluster_queue});
    std::erase_if(all, [&](const auto& it) { return options_.departing_queues.contains(it.name); });
    return all;
  }

  // Auto-mounted storage is also for the teams that the file does not declare.
  void update_teams(const platform::Storing& storing) {
    const bool has_changed = !storing.draft.steps.empty();
    const auto declared = std::ranges::to<std::set>(list_of(request_.queues, &queues::Queue::name));
    const auto is_behind = [&](const queues::Queue& it) {
      return !it.is_default() && (has_changed || !declared.contains(it.name));
    };
    const auto expected = queues::with_declared(contents_.queues, request_.queues);
    if (platform_.storages.empty() || contents_.is_offline ||
        std::ranges::none_of(expected, is_behind)) {
      return;
    }
    carry_out([&] {
      const std::vector<k8s::ClusterQueue> present = cluster_queues();
      Declared teams;
      teams.queues =
          those_of(queues::with_declared(queues::queues_in(present), request_.queues), is_behind);
      if (is_dry_run()) teams.storing = {storing.draft.steps, storing.new_buckets};
      plan::Plan steps;
      plan_declared(steps, session_, teams, present, contents_.cluster, readable());
      return steps;
    });
  }

  plan::Plan connection_steps() {
    const auto all = queues::with_declared(queues::queues_in(cluster_queues()), request_.queues);
    std::map<std::string, std::vector<queues::Queue>> teams;
    for (const queues::Queue& queue : all) teams[queue.name_space].push_back(queue);
    const auto wanted = connections_by_namespace(platform_, all);
    const auto names = std::ranges::to<std::vector<std::string>>(std::views::keys(wanted));
    queues::Present maps;
    if (has_cluster_)
      maps = kube::get_all(session_.kube(), list_of(names, queues::connections_map));
    const auto plan_one = [&](const std::string& name_space) {
      const k8s::Ref ref = queues::connections_map(name_space);
      const queues::Documents& documents = wanted.at(name_space);
      std::optional<k8s::ConfigMap> map;
      const std::string path = ref.path();
      if (const Json& found = value_of(maps, path); !found.is_null())
        map = decode<k8s::ConfigMap>(found);
      plan::Plan steps = queues::plan_storing(ref, map, "connection", documents);
      if (map && !steps.empty()) {
        steps = plan_connections(session_, value_of(teams, name_space), *map, documents,
                                 std::move(steps));
      } else if (!map && !teams.contains(name_space) && name_space != k8s::default_namespace) {
        for (plan::Step& step : steps) step.after.emplace_back("namespace");
        steps.insert(steps.begin(),
                     plan::Step{"namespace", "apply namespace/" + name_space,
                                "the file has connections for it",
                                plan::ApplyObject{queues::namespace_named(name_space)}});
      }
      for (plan::Step& step : steps) {
        queues::scope_to_queue(step, "connections/" + name_space);
        if (step.summary.starts_with("store ")) step.summary += " in " + name_space;
      }
      return steps;
    };
    plan::Plan steps;
    for (plan::Plan& part : gather(names, plan_one)) append_all(steps, std::move(part));
    return steps;
  }

  plan::Plan destination_steps() {
    const auto has_address = [](const platform::Destination& it) { return !it.address.empty(); };
    recovery::StoredDestinations stored;
    if (has_cluster_) {
      stored = read_stored_destinations(session_,
                                        std::ranges::any_of(platform_.destinations, has_address));
    }
    recovery::Destination blank;
    blank.since = contents_.is_offline ? plan::unknown : format_time(now());
    blank.cluster = request_.name;
    return plan_destinations(platform_, stored, blank);
  }

  Session& session_;
  const cluster::Request& request_;
  const platform::Platform& platform_;
  const platform::Contents& contents_;
  ProvisionOptions options_;
  std::set<std::string> departing_storage_;
  // Its API server answers, as it does once a real run has made it.
  bool has_cluster_ = contents_.is_reachable;
  Provisioned done_;
};

void check_destinations_can_work(const platform::Platform& platform,
                                 const platform::Contents& contents,
                                 const ProvisionOptions& options) {
  for (const platform::Destination& it : platform.destinations) {
    if (contents.destinations.contains(it.name)) continue;
    const std::string what = "cannot store destination \"" + it.name + "\"";
    if (options.controller.is_wanted == false) {
      throw usage_error(what, "slipway's controller sends the notices, and it is to be left out",
                        "leave out no-controller, or the destination");
    }
    if (!it.address.empty()) continue;
    const std::string cause = "it is new, and there is no address in " + it.origin;
    if (!options.change.is_dry_run) throw usage_error(what, cause, "put the address there");
    console::warn(fmt::format("a real run {}: {}", what, cause));
  }
}

// A step is known by what it says, since its id differs between the whole plan and its part.
std::set<std::pair<std::string, std::string>> stakes_in(const plan::Plan& steps) {
  std::set<std::pair<std::string, std::string>> all;
  for (const plan::Step& step : steps) {
    if (!step.needs_consent) continue;
    for (const std::string& stake : step.stakes.empty() ? std::vector{step.reason} : step.stakes)
      all.emplace(step.summary, stake);
  }
  return all;
}

// Asks about the whole plan. The result asks again only about a loss that was not in it.
ChangeOptions agreed_to(const plan::Plan& whole, ChangeOptions options) {
  if (!options.consent || !options.consent(whole)) require_consent({ChangeStatus::declined});
  options.consent = [agreed = stakes_in(whole), ask = options.consent](const plan::Plan& part) {
    return std::ranges::includes(agreed, stakes_in(part)) || ask(part);
  };
  return options;
}

platform::Contents contents_for(Session& session, bool is_offline) {
  if (!is_offline) return read_contents(session, session.cluster());
  platform::Contents contents;
  contents.is_offline = true;
  return contents;
}

}  // namespace

Provisioned apply_platform(Session& session, cluster::Request request, platform::Platform platform,
                           const ProvisionOptions& options, bool prunes) {
  ProvisionOptions asked = options;
  asked.change.is_dry_run |= asked.checks_drift;
  std::optional<Glance> glance;
  if (!asked.change.is_offline) {
    glance.emplace(session).at_all_of_a_cluster().at({queues::presets_map(),
                                                      queues::components_map(),
                                                      prices::rates_map(),
                                                      recovery::destinations_map,
                                                      {storage::storage_kind},
                                                      {storage::volume_kind}});
  }
  const platform::Contents contents = contents_for(session, asked.change.is_offline);
  for (storage::Request& it : platform.storages) {
    it.project = request.project;
    it.cluster = request.name;
    if (it.zone.empty()) it.zone = request.zone;
  }
  if (!contents.cluster.exists) ask_for_drivers(request, platform);
  for (const std::string& text : check_names(request, platform, contents)) console::warn(text);
  check_destinations_can_work(platform, contents, asked);

  const std::vector<platform::Surplus> surplus = surplus_of(request, platform, contents);
  Pruner pruner(session, request, contents, options.target_flags);
  std::vector<std::string> unnamed;
  if (prunes) {
    pruner.choose(surplus);
  } else {
    for (const platform::Surplus& it : surplus)
      unnamed.push_back(it.sentence() + "; --prune removes it");
  }
  for (const std::string& line : unnamed + pruner.kept()) console::warn(line);

  const auto pass = [&](const ProvisionOptions& how) {
    plan::Plan steps = pruner.remove(true, how.change);
    Provisioned done = PlatformBuilder(session, request, platform, contents, pruner, how).run();
    append_all(steps, std::move(done.change.steps));
    append_all(steps, pruner.remove(false, how.change));
    done.change.steps = std::move(steps);
    done.drift = done.drift + unnamed + pruner.kept();
    return done;
  };
  if (asked.change.is_dry_run) return pass(asked);
  if (pruner.has_work()) {
    ProvisionOptions preview = asked;
    preview.change.is_dry_run = true;
    asked.change = agreed_to(pass(preview).change.steps, asked.change);
    session.forget_early_reads();
    console::drop_repeated_warnings();
  }
  Provisioned done = pass(asked);
  if (!pruner.kept().empty()) {
    throw Error(ErrorCode::failed_precondition, "the file is applied, but not all could be pruned",
                joined(pruner.kept(), "\n"),
                "let the work end, or stop it, and run the command again; or name it in the file");
  }
  if (!pruner.departing(platform::Kind::groups).empty() ||
      !pruner.departing(platform::Kind::pools).empty()) {
    done.cluster = session.existing_cluster();
    done.holdings = read_holdings(session, done.cluster);
  }
  return done;
}

}  // namespace slipway::app
