#include "io/oci/uv.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace slipway::oci {
namespace {

using ListedIn = image::Requirements::Kind;

Path uv_program() {
  Path own = program_path().parent_path().parent_path() / "libexec/slipway/uv";
  if (exists(own)) return own;
  if (const auto found = find_on_path("uv")) return absolute(*found);
  throw Error(ErrorCode::local_system, "cannot install the requirements",
              "uv is neither beside slipway nor on the PATH",
              "install slipway again, or install uv");
}

Error uv_failure(const Path& file, const image::Python& python, const std::string& output) {
  const auto start = output.find("error: ");
  std::string told =
      image::without_logins(start == std::string::npos ? output : output.substr(start + 7));
  const bool lacks_wheel = told.contains("--no-build") || told.contains("no usable wheels") ||
                           told.contains("source distributions");
  // uv's own hint is about a flag that the user did not give.
  if (lacks_wheel) told = told.substr(0, told.find("hint:"));
  std::string next = "correct the file, or check the index and its login";
  if (told.contains("--locked")) next = "run `uv lock`";
  if (lacks_wheel) {
    next =
        "a package needs a wheel for these machines. If it is pure Python, add `--no-binary NAME` "
        "to a requirements.txt, and it is built here. Otherwise take it out, and add --setup 'pip "
        "install NAME' to build it in each pod";
  }
  // uv then tries to build the folder, to learn what it needs.
  if (lacks_wheel && file.filename() == "pyproject.toml" && !read_file(file).contains("[project")) {
    told = "it has no [project] table that lists its dependencies";
    next = "add one, or give --requirements a requirements.txt";
  }
  return {ErrorCode::invalid_input,
          fmt::format("cannot install {} for Python {} on {}", file.filename().string(),
                      python.version, python.platform),
          told.empty() ? "uv failed without a word" : replace_all(trim(told), "error: ", ""), next};
}

}  // namespace

Uv::Uv(const image::Requirements& wanted, const image::Mentions& mentions, image::Python python,
       const Path& folder, Path work)
    : wanted_(wanted),
      python_(std::move(python)),
      directory_(wanted.kind == ListedIn::list ? folder : wanted.file.parent_path()),
      work_(std::move(work)) {
  // Whatever was built here would be built for this machine.
  installing_ = {"--target",
                 work_ / image::packages_folder,
                 "--exact",
                 "--only-binary=:all:",
                 "--link-mode=hardlink",
                 "--no-compile-bytecode"};
  if (wanted.is_refreshed) installing_.emplace_back("--refresh");
  const Words extras =
      list_of(wanted.extras, [](const std::string& it) { return "--extra=" + it; });
  const bool is_shipped =
      !wanted.place.empty() && !directory_.lexically_relative(folder).string().starts_with("..");
  const Path lock = work_ / "pylock.toml";
  std::filesystem::remove(lock);
  if (wanted.kind == ListedIn::lock) {
    Words words = {"export", "--quiet", "--locked", "--no-dev", "--format=pylock.toml", "-o", lock};
    if (!is_shipped) words.emplace_back("--no-editable");
    append_all(words, extras);
    run(words);
    allow_builds_in(lock);
    append_all(installing_, {"--preview-features=pylock", "-r", lock});
    return;
  }
  if (mentions.has_sources) {
    // Only uv can tell the names of the packages that folders and repositories hold.
    const bool is_list = wanted.kind == ListedIn::list;
    const Path sources = work_ / "sources.txt";
    write_private_file(sources, is_list ? joined(mentions.origins, "\n") : "");
    Words words = {is_list ? sources : wanted.file, "--quiet", "--no-deps", "-o", lock};
    append_all(words, extras);
    run(pip("compile", words));
    std::filesystem::remove(sources);
    allow_builds_in(lock);
  }
  if (wanted.kind == ListedIn::project && is_shipped &&
      image::is_packaged(read_file(wanted.file))) {
    append_all(installing_,
               {"-e", extras.empty() ? "." : fmt::format(".[{}]", joined(wanted.extras, ","))});
    return;
  }
  append_all(installing_, {"-r", wanted.file});
  append_all(installing_, extras);
}

void Uv::allow_builds_in(const Path& lock) {
  sources_ = image::source_packages_in(read_file(lock));
  for (const std::string& name : sources_) installing_.push_back("--no-binary=" + name);
}

// Any Python will do, and asking for the image's would make uv download it.
Uv::Words Uv::pip(const std::string& verb, Words words) const {
  words.insert(words.begin(), {"pip", verb, "--python=python3", "--python-version", python_.version,
                               "--python-platform", python_.platform});
  return words;
}

void Uv::run(const Words& words) const {
  // The shell only sends uv's errors where they can be read.
  Words arguments = {"/bin/sh",       "-c",          R"(exec "$@" 2>&1)", "sh", uv_program(),
                     "--color=never", "--directory", directory_};
  append_all(arguments, words);
  const ProgramResult result = run_program({arguments, {{"UV_NO_WRAP", "1"}}});
  if (result.exit_code != 0) throw uv_failure(wanted_.file, python_, result.output);
}

void Uv::install(const std::vector<std::string>& rebuilt) const {
  Words words = installing_;
  for (const std::string& name : rebuilt) words.push_back("--reinstall-package=" + name);
  run(pip("install", words));
}

void Uv::repair(const std::string& name, const std::vector<image::Package>& installed) const {
  Words words = installing_;
  words.push_back("--reinstall-package=" + name);
  if (wanted_.kind != ListedIn::lock) {
    std::string pins;
    for (const image::Package& it : installed) pins += fmt::format("{}=={}\n", it.name, it.version);
    write_private_file(work_ / "pins.txt", pins);
    append_all(words, {"-c", work_ / "pins.txt"});
  }
  run(pip("install", words));
}

}  // namespace slipway::oci
