#include "app/readiness/validate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <ranges>
#include <thread>
#include <utility>

#include "app/changes/progress.hpp"
#include "app/nodes/nodes.hpp"
#include "app/nodes/withholding.hpp"
#include "app/queues/queues.hpp"
#include "app/readiness/probes.hpp"
#include "app/readiness/readiness.hpp"
#include "app/runs/runs.hpp"
#include "app/submit/queue_context.hpp"
#include "app/submit/submit.hpp"
#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/cluster/request.hpp"
#include "decide/readiness/gate.hpp"
#include "decide/readiness/reports.hpp"
#include "decide/readiness/schedule.hpp"
#include "decide/readiness/tries.hpp"
#include "decide/storage/team_access.hpp"
#include "formats/polyaxon/resolve.hpp"
#include "io/kube/client.hpp"

namespace slipway::app {
namespace {

using readiness::Finding;
using readiness::Findings;
using readiness::Gap;
using readiness::Pair;
using readiness::Unit;
using Units = std::vector<Unit>;

// A restarting device plugin offers too few devices for a moment.
constexpr Duration recheck_delay = 10s;

std::vector<Units> each_alone(const Units& units) {
  return list_of(units, [](const Unit& unit) { return Units{unit}; });
}

// Removes and returns the findings about nodes that offer too few devices.
Findings take_low_counts(Findings& findings) {
  const auto counts = std::ranges::stable_partition(findings, [](const Finding& it) {
    return it.check != "devices" || it.verdict != readiness::Verdict::fail;
  });
  Findings taken(counts.begin(), counts.end());
  findings.erase(counts.begin(), counts.end());
  return taken;
}

void check_not_stopped(const ValidateOptions& options) {
  if (!options.unattended || !options.unattended->stop.stop_requested()) return;
  throw Error(ErrorCode::unavailable, "the validation was stopped", "other work wants its hosts");
}

StringMap labels_of_validation(const ValidateOptions& options) {
  return options.unattended ? StringMap{{readiness::scheduled_label, "true"}} : StringMap();
}

struct ValidationScope {
  // In the queue's namespace.
  Session& session;
  const QueueContext& context;
  const readiness::Class& capacity;
  const ValidateOptions& options;
};

// Probes one class through one queue, round by round.
class Validator : ValidationScope {
 public:
  Validator(const ValidationScope& scope, readiness::Validation& validation)
      : ValidationScope(scope), validation_(validation), queue_(*context.queue) {
    auto records = session.kube().list<storage::Record>({storage::storage_kind});
    std::erase_if(records, [&](const storage::Record& it) { return !may_mount(queue_, it); });
    base_.queue = queue_.is_default() ? "" : queue_.name;
    // On its host's network a pod acts as its node, and not as the queue's account.
    base_.uses_host_network = queue_.is_default();
    base_.device = capacity.device;
    base_.labels = labels_of_validation(options);
    storages_ = readiness::mountable(records, base_, validation.findings);
    base_.storages = list_of(storages_, &storage::Record::name);
  }

  // Fills in what the probes find, the images and account that they had, and their fingerprint.
  // A dry run only adds the first round to `preview`.
  void run(plan::Plan& preview) {
    const auto own_specs =
        list_of(options.own_checks, [&](const OwnCheck& it) { return spec_of(it); });
    const auto found = prepare_or_skip(base_, 1, "placement", Gap::stuck);
    if (!found) return;
    const workload::Spec& spec = found->spec;
    const Units units = choose_units(spec);
    const Units first = one_by_one(units, spec);
    if (options.is_dry_run) {
      return plan_round(preview, capacity.name, queue_.name, found->preparations, first,
                        probes_for(each_alone(first), spec, "host"));
    }
    validation_.record.service_account = readiness::account_of(spec);
    pod_limit_ = read_pod_limit(session.kube(), spec.name_space);
    const bool has_roles = !queue_.roles.empty() || !queue_.buckets.empty();
    readiness::Judge judge(capacity, options.probes,
                           read_identity(session.kube(), spec, has_roles, context.cluster), seen_);
    try_hosts(judge, first, spec);
    // The fingerprint also covers hosts that the queue cannot use, or it would be stale at once.
    Units covered = units_elsewhere(capacity, spec);
    append_all(covered, reached_among(each_host(units)));
    validation_.record.fingerprint =
        fingerprint_of(covered, options.unattended ? options.unattended->gke_version
                                                   : context.cluster.master_version);

    Units fit = those_of(units, [&](const Unit& unit) { return judge.is_fit(unit); });
    keep(std::exchange(seen_, {}));
    measure(fit, false, [&](const Units& due) {
      const auto outcomes = round("chips", each_alone(due), spec, "chips");
      for (std::size_t i = 0; i < due.size(); ++i) judge.chips(due[i], outcomes[i]);
      judge.speeds();
    });
    std::erase_if(fit, [&](const Unit& unit) { return !is_sound(unit, validation_.findings); });
    try_fabric(judge, fit);

    const Units reached = reached_among(units);
    for (std::size_t i = 0; i < own_specs.size(); ++i)
      run_own(judge, options.own_checks[i].name, own_specs[i], reached);
  }

 private:
  void skip(const std::string& check, const std::string& why) {
    validation_.findings.push_back({.check = check, .detail = why});
  }

  void keep(const Findings& findings) { append_all(validation_.findings, findings); }

  readiness::Class class_now() {
    const auto classes = read_readiness(session.kube(), true).classes;
    const readiness::Class* found = find_named(classes, capacity.name);
    return found == nullptr ? readiness::Class{} : *found;
  }

  // Like any other failure, a low device count must be seen twice.
  Units choose_units(const workload::Spec& spec) {
    Findings others;
    Units units = available_units(capacity, spec, others);
    const Findings counts = take_low_counts(others);
    keep(others);
    if (counts.empty() || options.is_dry_run) return units;
    std::this_thread::sleep_for(recheck_delay);
    available_units(class_now(), spec, others);
    readiness::Tries tries;
    tries.add(counts);
    tries.add(take_low_counts(others));
    keep(tries.settled());
    return units;
  }

  // Calls `try_on`, which leaves what it sees in `seen_`, until Tries has settled each check.
  void measure(const Units& units, bool share_a_machine,
               const std::function<void(const Units&)>& try_on) {
    readiness::Tries tries;
    for (Units due = units; !due.empty();) {
      try_on(due);
      tries.add(std::exchange(seen_, {}));
      due = tries.open_among(units, share_a_machine);
      if (!due.empty()) due = still_idle(due, class_now());
      if (!due.empty()) console::note("Some results are in doubt, so they are measured again.");
    }
    keep(tries.settled());
  }

  // The units on all of whose hosts a probe has ended.
  Units reached_among(Units units) const {
    const auto was_missed = [&](const readiness::Host& it) { return !reached_.contains(it.name); };
    std::erase_if(units, [&](const Unit& it) { return std::ranges::any_of(it.hosts, was_missed); });
    return units;
  }

  void try_hosts(readiness::Judge& judge, const Units& units, const workload::Spec& spec) {
    measure(units, capacity.is_simulated, [&](const Units& due) {
      const auto outcomes = round("hosts", each_alone(due), spec, "host");
      for (const auto& [unit, outcome] : std::views::zip(due, outcomes)) {
        judge.hosts(unit, outcome, storages_.size());
        for (const auto& [node, probe_exit] : outcome.exits) reached_.insert(node);
      }
      judge.speeds();
    });
  }

  // A probe is prepared as real work is: with the queue's preset, account and storage, and checked
  // against the queue's quota.
  PreparedProbe prepare(workload::Spec spec, int units) {
    spec = readiness::as_probe(std::move(spec), capacity.device, units);
    // A team's check got its image and presets when its Polyaxonfile was resolved.
    if (!spec.has_own_program) {
      polyaxon::Platform platform = context.platform;
      for (polyaxon::Preset& preset : platform.presets)
        preset.document = readiness::preset_for_probes(std::move(preset.document));
      apply_platform(spec, platform, {}, {});
      spec.image = options.image.value_or(readiness::usual_image(capacity.device));
    }
    return prepare_probe(session, std::move(spec), context);
  }

  // If the queue would refuse the probe, this adds findings and returns nothing.
  std::optional<PreparedProbe> prepare_or_skip(const workload::Spec& spec, int units,
                                               const std::string& check, Gap if_refused) {
    PreparedProbe prepared;
    try {
      prepared = prepare(spec, units);
    } catch (const http::StatusError&) {
      // These two errors are about the user's permissions and network, and not about the capacity.
      throw;
    } catch (const http::TransportError&) {
      throw;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::usage) throw;
      for (const readiness::Host& host : hosts_in(capacity.units))
        keep({not_tested(check, host.name, if_refused, error.sentence(), error.next())});
      return std::nullopt;
    }
    if (options.is_dry_run) return prepared;
    Materials none;
    plan::Progress progress(prepared.preparations.size());
    execute(
        prepared.preparations, [&](const plan::Step& step) { perform(session, step.action, none); },
        progress);
    if (options.unattended) return prepared;
    console::on_interrupt("Interrupted. Nothing is recorded, and the probes end by themselves.");
    return prepared;
  }

  std::vector<readiness::Probe> probes_for(const std::vector<Units>& groups,
                                           const workload::Spec& spec, const std::string& stage) {
    const std::string round_id = random_hex(3);
    Json settings;
    if (!stage.empty()) {
      settings = settings_of(stage, capacity, options.probes, storages_);
      settings["buckets"] = queue_.buckets;
    }
    return list_of(std::views::iota(0, static_cast<int>(groups.size())), [&](int i) {
      return probe_on(groups[i], spec, options.probes, round_id, i, settings);
    });
  }

  std::vector<readiness::Outcome> round(const std::string& what, const std::vector<Units>& groups,
                                        const workload::Spec& spec, const std::string& stage) {
    if (groups.empty()) return {};
    check_not_stopped(options);
    console::note(fmt::format("{} in queue \"{}\": {} of {}", capacity.name, queue_.name,
                              count_of(std::ssize(groups), "probe"), what));
    const int seconds =
        options.probes.timeout_seconds + (stage == "chips" ? options.probes.burn_in_seconds : 0);
    auto outcomes = run_probes(session, probes_for(groups, spec, stage),
                               std::chrono::seconds(seconds), pod_limit_);
    check_not_stopped(options);
    for (const readiness::Outcome& outcome : outcomes) {
      for (const auto& [node, probe_exit] : outcome.exits)
        validation_.record.images.insert(probe_exit.image);
    }
    return outcomes;
  }

  void try_fabric(readiness::Judge& judge, const Units& units) {
    if (!readiness::can_pair(capacity.device))
      return skip("fabric", "only multi-host TPU slices can be joined as a Multislice");
    if (!options.probes.is_thorough) return skip("fabric", "it needs --level thorough");
    if (units.size() < 2) return skip("fabric", "it needs two slices or nodes that passed alone");
    const auto probe = prepare_or_skip(base_, 2, "fabric", Gap::waited);
    if (!probe) return;
    const auto units_of = [&](Pair pair) { return Units{units[pair.first], units[pair.second]}; };
    const auto found = readiness::isolate(
        static_cast<int>(units.size()), readiness::confirming([&](const std::vector<Pair>& pairs) {
          const auto groups = list_of(pairs, units_of);
          return judge.pairs(groups, round("the fabric", groups, probe->spec, "fabric"));
        }));
    judge.fabric(units, found);
    keep(std::exchange(seen_, {}));
    validation_.record.fabric_rounds = found.rounds;
  }

  workload::Spec spec_of(const OwnCheck& check) {
    polyaxon::Resolved resolved =
        polyaxon::resolve(check.operation, context.platform,
                          {.uuid = random_hex(16), .name_space = context.name_space});
    if (resolved.serving || resolved.spec.sweep || resolved.spec.sweep_of_runs ||
        resolved.spec.torch) {
      throw usage_error(fmt::format("cannot use the check \"{}\"", check.name),
                        "only a plain job can be one", "give it `kind: job`, and no matrix");
    }
    resolved.spec.queue = base_.queue;
    return resolved.spec;
  }

  void run_own(readiness::Judge& judge, const std::string& name, const workload::Spec& asked,
               const Units& units) {
    if (asked.device.kind != DeviceKind::cpu && asked.device.kind != capacity.device.kind)
      return skip(name, "it asks for another kind of device");
    const auto probe = prepare_or_skip(asked, 1, name, Gap::stuck);
    if (!probe) return;
    measure(units, false, [&](const Units& due) {
      auto outcomes = round(name, each_alone(due), probe->spec, "");
      for (std::size_t i = 0; i < due.size(); ++i) {
        if (outcomes[i].shared_a_host) probe_missed_hosts(name, due[i], probe->spec, outcomes[i]);
        judge.own_check(name, due[i], outcomes[i]);
      }
    });
  }

  // A pod that ended before its peer began needs no peers, so the missed hosts are probed alone.
  void probe_missed_hosts(const std::string& name, const Unit& slice, const workload::Spec& spec,
                          readiness::Outcome& outcome) {
    Units missed = readiness::one_by_one({slice}, spec);
    std::erase_if(missed, [&](const Unit& it) { return outcome.exits.contains(it.name); });
    for (readiness::Outcome& more : round(name, each_alone(missed), spec, ""))
      outcome.exits.merge(more.exits);
  }

  readiness::Validation& validation_;
  const queues::Queue& queue_;
  workload::Spec base_;
  std::vector<storage::Record> storages_;
  std::optional<readiness::PodLimit> pod_limit_;
  // What the judge found in the present try.
  Findings seen_;
  // The hosts on which a probe has ended.
  std::set<std::string> reached_;
};

// Ids sort by time.
std::string new_validation_id(Time time) {
  std::string id = format_time(time);
  std::erase_if(id, [](char c) { return c == '-' || c == ':' || c == 'Z'; });
  const auto milliseconds = std::chrono::duration_cast<Duration>(time.time_since_epoch()) % 1s;
  return fmt::format("{}-{:03}{}", replace_all(id, "T", "-"), milliseconds.count(), random_hex(1));
}

readiness::Validation new_validation(const std::string& user, const ValidateOptions& options,
                                     const queues::Queue& queue) {
  readiness::Validation validation;
  validation.record = {.id = new_validation_id(now()),
                       .time = format_time(now()),
                       .user = user,
                       .level = options.probes.is_thorough ? "thorough" : "quick",
                       .queue = queue.name};
  return validation;
}

// Returns those that are still there. Each gets a note of what it failed.
std::vector<std::string> cordon_bad_nodes(Session& session,
                                          const std::vector<readiness::Record>& records) {
  StringMap reasons;
  for (const readiness::Record& record : records) {
    for (const std::string& node : record.bad_nodes)
      reasons.emplace(node, charge_against(node, record));
  }
  if (reasons.empty()) return {};
  cordon_nodes(session, reasons, {}, true);
  return those_of(reasons | std::views::keys, [&](const std::string& node) {
    return !session.kube().get_if_present({k8s::kinds::node, "", node}).is_null();
  });
}

}  // namespace

ValidateResult validate_cluster(Session& session, const ValidateOptions& options) {
  const gke::Cluster gke = connect_to_cluster(session);
  kube::Client& kube = session.kube();
  // A node that was repaired or uncordoned a moment ago may still lack its quota.
  if (!options.is_dry_run) mend_withholding(kube);
  QueueLists lists;
  std::string user;
  Readiness at_start;
  run_together({[&] { lists = read_queues(kube); }, [&] { user = current_user(kube); },
                [&] {
                  if (options.is_dry_run) at_start = read_readiness(kube, true);
                }});
  const std::vector<queues::Queue>& all = lists.queues;
  const std::string& device = options.device;

  ValidateResult result;
  std::atomic<bool> has_classes = false;
  const auto chosen = options.queue ? std::vector{require(all, *options.queue)} : all;
  readiness::ValidationRun run;
  for (const queues::Queue& queue : all) run.queues.insert(queue.name);
  for (const queues::Queue& queue : chosen) run.queues_ahead.insert(queue.name);
  const auto validate_queue = [&](const queues::Queue& queue) {
    plan::Plan preview;
    Target target = session.target();
    target.name_space = queue.is_default() ? k8s::default_namespace : queue.name_space;
    Session in_queue(target, options.is_verbose);
    if (gke.exists) in_queue.connect_to(gke);
    const QueueContext context = read_queue_context(in_queue, queue.name, gke);
    const Readiness found = options.is_dry_run ? at_start : read_readiness(kube, true);
    for (const readiness::Class& capacity : found.classes) {
      if (!device.empty() && device != cluster::plain_name(capacity.device)) continue;
      if (options.unattended && options.unattended->class_name != capacity.name) continue;
      if (!context.queue || !readiness::reaches(queue, capacity, all)) continue;
      has_classes = true;
      const ValidationScope scope{in_queue, context, capacity, options};
      readiness::Validation validation = new_validation(user, options, queue);
      const std::string why =
          readiness::reason_not_to_probe(queue, capacity, all, lists.cluster_queues);
      if (why.empty()) {
        Validator(scope, validation).run(preview);
      } else {
        validation.findings.push_back({.check = "placement", .detail = why});
      }
      if (options.is_dry_run) {
        if (const auto* skip = find_by(validation.findings, "placement", &Finding::check))
          console::note(fmt::format("In queue \"{}\", some or all of {} would be skipped ({}).",
                                    queue.name, capacity.name, skip->detail));
        continue;
      }
      const auto update = update_of(capacity, validation, found.standings, run);
      store_validation(kube, update, labels_of_validation(options));
      result.records.push_back(update.record);
      run.validations.insert(validation.record.id);
    }
    return preview;
  };
  if (options.is_dry_run) {
    for (plan::Plan& part : gather(chosen, validate_queue))
      append_all(result.first_probes, std::move(part));
  } else {
    // The queues' probes would be in each other's way.
    for (const queues::Queue& queue : chosen) {
      run.queues_ahead.erase(queue.name);
      validate_queue(queue);
    }
  }
  if (!has_classes) {
    throw Error(
        ErrorCode::failed_precondition, "there is nothing to validate",
        fmt::format("no queue reaches a node of {}", device.empty() ? "TPUs or GPUs" : device),
        "see `slipway cluster describe`; a pool that scales to zero needs nodes first");
  }
  if (options.cordons_bad_nodes) result.cordoned = cordon_bad_nodes(session, result.records);
  return result;
}

}  // namespace slipway::app
