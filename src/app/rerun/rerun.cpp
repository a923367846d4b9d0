#include "app/rerun/rerun.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "app/queues/queues.hpp"
#include "app/rerun/delivery.hpp"
#include "app/rerun/files.hpp"
#include "app/runs/places.hpp"
#include "app/runs/runs.hpp"
#include "base/console.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "decide/history/reruns.hpp"
#include "io/http/retry.hpp"
#include "model/k8s/conventions.hpp"
#include "model/plan/preconditions.hpp"

namespace slipway::app {
namespace {

constexpr Duration between_listings = 25ms;
constexpr Duration between_looks_at_run = 3s;

struct SeenForRerun {
  Json job_set;
  Json stored;
  std::vector<k8s::Pod> pods;
  std::string user;
  bool needs_approval = false;
};

// All at once, so that it is one round trip. False if there is no such JobSet.
bool look_for_rerun(kube::Client& kube, const std::string& name_space, const std::string& name,
                    SeenForRerun& seen) {
  const auto read_queue = [&] {
    seen.needs_approval = std::ranges::any_of(read_visible_queues(kube), [&](const auto& queue) {
      return queue.name_space == name_space && queue.requires_approval();
    });
  };
  const auto read_pods = [&] {
    seen.pods = kube.list<k8s::Pod>({k8s::kinds::pod, name_space},
                                    {{"labelSelector", k8s::label::workload + "=" + name}});
  };
  const k8s::Ref map{k8s::kinds::config_map, name_space, k8s::rerun_map_name(name)};
  run_together(
      {[&] { seen.job_set = kube.get_if_present({k8s::kinds::job_set, name_space, name}); },
       [&] { seen.stored = kube.get_if_present(map); }, read_pods, read_queue,
       [&] { seen.user = current_user(kube); }});
  return !seen.job_set.is_null();
}

SeenForRerun observe_for_rerun(Session& session, const std::string& name) {
  SeenForRerun seen;
  const std::string name_space = locate_run(
      session, name, workload::Purpose::change,
      [&](const std::string& it) { return look_for_rerun(session.kube(), it, name, seen); });
  if (!seen.job_set.is_null()) return seen;
  require_run(session.kube(), name_space, name);
  throw rerun::refusal(name, "it is a service, whose replicas are replaced one by one",
                       "run `slipway workload serve` again");
}

// Nothing for a run that ships no folder.
std::optional<RerunFiles> files_for(const rerun::Target& target, const RerunOptions& options) {
  const std::string& name = target.run.name;
  if (!options.command.empty() && !target.takes_command) {
    throw rerun::refusal(name, "its Polyaxonfile says what it runs, so --command cannot",
                         "leave that out, or submit it again");
  }
  if (!target.shipment.root.empty()) return RerunFiles(target, options);
  if (!options.folder && options.includes.empty()) return std::nullopt;
  throw rerun::refusal(name, "it was submitted without a folder, so it has no files to change",
                       "leave out --script-dir and --include, or submit it again with its folder");
}

void record_rerun(kube::Client& kube, const workload::Run& run, const history::Rerun& noted) try {
  const std::string& uuid = value_of(run.annotations, k8s::annotation::run);
  if (is_lower_word(uuid, "", 63))
    kube.patch(history::record_ref(run.name_space, uuid), history::rerun_patch(noted));
} catch (const Error& error) {
  console::warn("this rerun will not be in the history: " + error.cause());
}

// The controller's note of how the command last ended must not be taken for this rerun's.
void number_rerun(kube::Client& kube, const workload::Run& run, int revision) {
  Json patch = {{"metadata", {{"uid", run.id}}}};
  patch["metadata"]["annotations"][k8s::annotation::rerun] = std::to_string(revision);
  kube.patch(run.ref(), patch);
}

history::Rerun noted_rerun(const RerunResult& result, const rerun::Bundle& next) {
  history::Rerun noted;
  noted.number = next.revision;
  noted.time = format_time(now());
  noted.changed = std::ssize(result.changes.changed);
  noted.deleted = std::ssize(result.changes.deleted);
  noted.files = result.changes.changed;
  append_all(noted.files, result.changes.deleted);
  noted.differs = !next.entries.empty() || !next.command.empty();
  return noted;
}

bool is_own_stream(const Path& path) {
  struct stat file{};
  return ::stat(path.c_str(), &file) == 0 &&
         std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int descriptor) {
           struct stat stream{};
           return ::fstat(descriptor, &stream) == 0 && stream.st_dev == file.st_dev &&
                  stream.st_ino == file.st_ino;
         });
}

struct Watcher {
  // Only this very run is rerun.
  std::string id;
  // The words that it printed first. A file that has them gets them from a program such as tee.
  std::vector<std::string> printed;

  bool writes_to(const Path& path, const std::string& content) const {
    return is_own_stream(path) ||
           std::ranges::any_of(printed, [&](const auto& line) { return content.contains(line); });
  }
};

// With a `watcher`, only if the run would then run something else.
std::optional<RerunResult> try_rerun(Change& change, const RerunOptions& options,
                                     const Watcher* watcher) {
  Session& session = change.session();
  const SeenForRerun seen = observe_for_rerun(session, options.name);
  const rerun::Target target = rerun::target_of(seen.job_set, seen.needs_approval);
  if (watcher != nullptr && watcher->id != target.run.id)
    throw rerun::refusal(options.name, "it has been replaced", "run the command again");
  const std::optional<RerunFiles> files = files_for(target, options);
  const std::vector<rerun::Seat> seats = rerun::seats_of(seen.job_set, seen.pods);
  const rerun::Bundle last = rerun::last_bundle(target, seen.stored);
  rerun::Bundle next{
      .revision = last.revision + 1,
      .command = options.command.empty() ? last.command : options.command,
      .keep_seconds = options.keep_seconds ? options.keep_seconds : last.keep_seconds};
  std::string packed;
  int running = last.revision;
  kube::Client& kube = session.kube();
  run_together({[&] {
                  if (!change.is_dry_run()) running = check_supervisors(kube, target, seats);
                },
                [&] {
                  packed =
                      files ? files->fill(session, last, next) : oci::deflated(plain_form(next));
                }});
  if (running > last.revision) {
    throw plan::Stale(fmt::format("the workers run rerun {}, which ConfigMap {} does not hold",
                                  running, k8s::rerun_map_name(options.name)));
  }
  RerunResult result;
  result.run = target.run;
  result.number = next.revision;
  result.changes = rerun::changes_between(last, next);
  result.folder = files ? files->folder() : Path();
  result.bytes = packed.size();
  const auto is_output = [&](const std::string& path) {
    return watcher->writes_to(result.folder / path, next.entries.at(path).content);
  };
  if (watcher != nullptr && running == last.revision && !result.changes.has_a_save(is_output) &&
      next.command == last.command && next.keep_seconds == last.keep_seconds) {
    return std::nullopt;
  }
  // A plan is printed whole, and the files may hold what no mask would find.
  change.carry_out(rerun::plan_storing(target, seen.stored, change.is_dry_run() ? "" : packed));
  result.change = change.result();
  if (change.is_dry_run()) return result;
  if (files) files->remember();
  history::Rerun noted = noted_rerun(result, next);
  noted.user = seen.user;
  noted.command = options.command;
  run_together({[&] { send_to_supervisors(kube, target, seats, packed); },
                [&] { number_rerun(kube, target.run, next.revision); },
                [&] { record_rerun(kube, target.run, noted); }});
  return result;
}

std::optional<RerunResult> rerun_once(Session& session, const ChangeOptions& change_options,
                                      const RerunOptions& options, const Watcher* watcher) {
  Change change(session, change_options);
  std::optional<RerunResult> result;
  change.until_current([&] { result = try_rerun(change, options, watcher); }, 5);
  return result;
}

// Throws once it has gone. An outage is waited out.
bool is_over_now(kube::Client& kube, workload::Run& run) {
  std::optional<k8s::JobSet> job_set;
  try {
    job_set = kube.get<k8s::JobSet>(run.ref());
  } catch (const Error& error) {
    if (!http::is_transient(error)) throw;
    return false;
  }
  if (!job_set || job_set->uid != run.id) {
    throw Error(ErrorCode::not_found, fmt::format("workload \"{}\" has gone", run.name),
                job_set ? "it was replaced" : "it was deleted",
                "see what there is with `slipway workload list`");
  }
  run = workload::run_of(*job_set);
  return workload::is_finished(run.state.status);
}

}  // namespace

RerunResult rerun_workload(Session& session, const ChangeOptions& change_options,
                           const RerunOptions& options) {
  console::on_interrupt("Interrupted. Run the command again, as new pods may have newer code.");
  auto result = rerun_once(session, change_options, options, nullptr);
  if (!result) throw plan::changed_meanwhile(options.name);
  return std::move(*result);
}

void rerun_at_each_save(Session& session, RerunOptions options,
                        const std::function<std::string(const RerunResult&)>& on_rerun) {
  const SeenForRerun seen = observe_for_rerun(session, options.name);
  const rerun::Target target = rerun::target_of(seen.job_set, seen.needs_approval);
  const std::optional<RerunFiles> files = files_for(target, options);
  if (!files) {
    throw rerun::refusal(options.name, "it was submitted without a folder, so none can be watched",
                         "leave out --watch, or submit it again with its folder");
  }
  console::on_interrupt("Interrupted. The workload goes on.");
  console::drop_repeated_warnings();
  const std::string greeting = fmt::format("Watching {}. Ctrl-C stops that, and not the workload.",
                                           files->folder().string());
  console::note(greeting);
  workload::Run run = target.run;
  Watcher watcher{run.id, {greeting}};
  std::string listed;
  std::string tried;
  std::string complaint;
  for (Stopwatch since_look;;) {
    const bool is_look_due = since_look.elapsed() >= between_looks_at_run;
    if (is_look_due) {
      if (is_over_now(session.kube(), run)) return console::note(to_sentence(run));
      since_look = {};
    }
    Duration pause = between_listings;
    try {
      const Stopwatch listing;
      const std::string before = std::exchange(listed, image::fingerprint(files->list().entries));
      // A large folder is looked at less often.
      pause += 4 * listing.elapsed();
      // An editor may save in several steps, so the folder must first have stood still.
      if (listed == before && (listed != tried || (is_look_due && !complaint.empty()))) {
        tried = listed;
        if (const auto result = rerun_once(session, {}, options, &watcher)) {
          std::string line = on_rerun(*result);
          if (watcher.printed.size() == 1) watcher.printed.push_back(std::move(line));
        }
        complaint.clear();
        options.command.clear();
        options.keep_seconds.reset();
      }
    } catch (const Error& error) {
      if (error.code() == ErrorCode::permission_denied) throw;
      const std::string text = error.sentence() + "; " + error.next();
      if (std::exchange(complaint, text) != text) console::note("Not rerun: " + text);
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace slipway::app
