#include "app/rerun/rerun.hpp"

#include <fmt/format.h>

#include "base/console.hpp"
#include "base/text.hpp"
#include "cli/changes.hpp"
#include "cli/submit/submit.hpp"
#include "cli/target.hpp"
#include "model/k8s/conventions.hpp"

namespace slipway::cli {
namespace {

app::RerunOptions rerun_options(const Arguments& arguments) {
  app::RerunOptions options{.name = workload_name(arguments), .includes = arguments.all("include")};
  k8s::check_label_name("workload", options.name);
  if (arguments.has("command")) options.command = arguments.required("command");
  if (arguments.has("keep-alive")) options.keep_seconds = keep_seconds_of(arguments);
  if (!arguments.has("script-dir")) return options;
  const Path folder = arguments.text("script-dir");
  if (!is_directory(folder))
    throw bad_flag("script-dir", folder.string(), "it is not a folder", "check the path");
  options.folder = folder;
  return options;
}

Json rerun_document(const app::RerunResult& result) {
  return {{"name", result.run.name},
          {"id", result.run.id},
          {"namespace", result.run.name_space},
          {"rerun", result.number},
          {"hosts", result.run.hosts},
          {"folder", text_or_null(result.folder.string())},
          {"changed", result.changes.changed},
          {"deleted", result.changes.deleted},
          {"bytes", result.bytes}};
}

std::string changed_files_text(const rerun::Changes& changes, std::size_t most) {
  std::vector<std::string> lines;
  lines.reserve(changes.changed.size() + changes.deleted.size());
  for (const std::string& path : changes.changed) lines.push_back("  changed " + path);
  for (const std::string& path : changes.deleted) lines.push_back("  deleted " + path);
  std::string text;
  for (std::size_t i = 0; i < std::min(most, lines.size()); ++i)
    text += replace_all(lines[i], "\n", "\\n") + "\n";
  return lines.size() > most ? fmt::format("{}  and {} more\n", text, lines.size() - most) : text;
}

std::string rerun_text(const app::RerunResult& result) {
  std::string files;
  if (!result.folder.empty()) {
    files = fmt::format(result.changes.empty() ? fmt::runtime(" Nothing has changed in {}.")
                                               : fmt::runtime(" From {}:"),
                        result.folder.string());
  }
  return fmt::format("Rerun {} of \"{}\" has started on {}.{}\n{}", result.number, result.run.name,
                     count_of(result.run.hosts, "host"), files,
                     changed_files_text(result.changes, 10));
}

ExitCode run_workload_rerun(const Arguments& arguments) {
  arguments.forbid_together("watch", "dry-run");
  const app::RerunOptions options = rerun_options(arguments);
  app::Session session = cluster_session(arguments);
  if (arguments.has("watch")) {
    app::rerun_at_each_save(session, options, [&](const app::RerunResult& result) {
      if (arguments.wants_json()) {
        console::print_json_line(rerun_document(result));
        return fmt::format(R"("id":"{}")", result.run.id);
      }
      const std::string text = rerun_text(result);
      console::print(text);
      return text.substr(0, text.find('\n'));
    });
    return ExitCode::success;
  }
  const app::RerunResult result =
      app::rerun_workload(session, {.is_dry_run = arguments.has("dry-run")}, options);
  if (result.change.status != app::ChangeStatus::previewed)
    return print_result(arguments, rerun_document(result), rerun_text(result));
  if (!arguments.wants_json()) {
    console::print(fmt::format("Rerun {} would start the command again on {}.\n{}\n", result.number,
                               count_of(result.run.hosts, "host"),
                               changed_files_text(result.changes, most_int)));
  }
  return print_plan(arguments, result.change.steps, rerun_document(result));
}

}  // namespace

Command workload_rerun() {
  const Flags own = {
      workload_flag("The workload", true),
      {"command", "TEXT", "What bash runs from now on"},
      {"watch", "", "Do so whenever a file is saved, until the workload ends"},
      keep_alive_flag(),
      {"script-dir", "FOLDER", "Where its files are (default where they were shipped from)"},
      include_flag()};
  // Asking for it is the consent, and nothing can be said of a run that is not read.
  const Flags changing = change_flags() - Flags{{.name = "force"}, {.name = "offline"}};
  return {"workload rerun", "Send changed files to a running workload, and start its workers again",
          own + workload_flags() + changing, run_workload_rerun};
}

}  // namespace slipway::cli
