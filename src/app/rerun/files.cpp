#include "app/rerun/files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/console.hpp"
#include "io/oci/build.hpp"
#include "io/oci/folder.hpp"
#include "io/oci/requirements.hpp"

namespace slipway::app {
namespace {

// Nothing if they are too large even to read.
std::optional<std::map<std::string, rerun::Bundle::Entry>> entries_for(
    const Path& folder, const rerun::Selection& selection) {
  std::size_t bytes = 0;
  for (const image::Entry& entry : selection.sent) bytes += entry.size;
  if (bytes > supervisor::most_bundle_bytes) return std::nullopt;
  std::map<std::string, rerun::Bundle::Entry> entries;
  for (const std::string& path : selection.absent) entries[path] = {};
  for (const image::Entry& entry : selection.sent)
    entries[entry.path] = {rerun::kind_in_bundle(entry.kind), oci::content_of(folder, entry)};
  return entries;
}

}  // namespace

RerunFiles::RerunFiles(rerun::Target target, const RerunOptions& options)
    : target_(std::move(target)) {
  const workload::Run& run = target_.run;
  const auto known = oci::recall_source(run.ref().path(), target_.image);
  if (known) source_ = *known;
  if (options.folder) source_.folder = canonical(*options.folder);
  for (const std::string& pattern : options.includes) push_unique(source_.includes, pattern);
  is_familiar_ = known && known->folder == source_.folder;
  if (is_directory(source_.folder)) return;
  throw rerun::refusal(run.name,
                       known ? source_.folder.string() + ", which it was shipped from, has gone"
                             : "this machine does not know which folder it was shipped from",
                       "name the folder with --script-dir");
}

image::Contents RerunFiles::list() const {
  const bool is_at_root = target_.shipment.root == "/";
  return oci::contents_of({.folder = source_.folder,
                           .includes = source_.includes,
                           .landing = is_at_root ? image::Landing::root : image::Landing::app});
}

void RerunFiles::remember() const {
  oci::remember_source(target_.run.ref().path(), target_.image, source_);
}

// What has not changed is stamped, so that it need not be read again.
image::Marks RerunFiles::read_image(Session& session, const image::Entries& shipped) const {
  const image::FileTime listed = now().time_since_epoch();
  oci::Repository repository(session.registries(), image::parse_reference(target_.image),
                             oci::Repository::Use::pull);
  image::Marks marks = oci::read_marks(repository, target_.shipment.layers,
                                       target_.shipment.root == "/" ? "" : image::app_folder + "/");
  for (const image::Entry& entry : shipped) {
    const auto mark = marks.find(entry.path);
    if (mark != marks.end() && image::is_settled(entry, listed - 1s) &&
        mark->second.digest == oci::digest_of_entry(source_.folder, entry))
      mark->second.stamp = image::stamp_in_mark(entry);
  }
  oci::remember_marks(target_.image, source_.folder, marks);
  return marks;
}

// A slip in --script-dir, or a forgotten --include, must not delete a running job's files.
void RerunFiles::check_folder(const rerun::Selection& selection, const image::Marks& marks) const {
  if (is_familiar_) return;
  const std::string& name = target_.run.name;
  std::size_t missing = 0;
  for (const std::string& path : selection.absent) {
    if (!marks.contains(path)) continue;
    ++missing;
    std::error_code ignored;
    if (!is_regular_file(source_.folder / path, ignored)) continue;
    throw rerun::refusal(name, path + " is in its image, and would now be left out",
                         "add the --include that it was submitted with");
  }
  if (missing == 0 || missing < marks.size()) return;
  throw rerun::refusal(name, source_.folder.string() + " has none of the files in its image",
                       "check --script-dir");
}

std::string RerunFiles::fill(Session& session, const rerun::Bundle& last,
                             rerun::Bundle& next) const {
  const Path& folder = source_.folder;
  image::Contents contents = list();
  oci::keep_to_requirements(value_of(target_.run.annotations, image::requirements_annotation),
                            folder, contents);
  const auto is_same = [&](const image::Entry& entry, const image::Mark& mark) {
    return mark.stamp == image::stamp_in_mark(entry) ||
           (!mark.digest.empty() && mark.digest == oci::digest_of_entry(folder, entry));
  };
  const auto recalled = oci::recall_marks(target_.image, folder);
  image::Marks marks = recalled ? *recalled : read_image(session, contents.entries);
  next.root = target_.shipment.root;
  for (bool may_be_touched = !marks.empty() && marks.begin()->second.digest.empty();;
       may_be_touched = false) {
    // Only what is about to be sent can have become a key.
    contents.leave_out_keys(oci::find_keys(
        folder, rerun::select(target_, contents.entries, marks, last, is_same).sent));
    const rerun::Selection selection =
        rerun::select(target_, contents.entries, marks, last, is_same);
    check_folder(selection, marks);
    if (auto entries = entries_for(folder, selection)) {
      next.entries = std::move(*entries);
      const std::string plain = plain_form(next);
      std::string packed = oci::deflated(plain);
      if (plain.size() <= supervisor::most_bundle_bytes &&
          packed.size() <= rerun::most_packed_bytes) {
        const std::string line = left_out_line(contents, "the rerun");
        if (!line.empty() && last.revision == 0) console::note(line);
        return packed;
      }
    }
    if (!may_be_touched) throw rerun::too_large(target_, selection.sent);
    // A submission notes only stamps, by which a file that was merely touched has changed.
    marks = read_image(session, contents.entries);
  }
}

}  // namespace slipway::app
