#include "io/oci/build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>
#include <thread>

#include "base/console.hpp"
#include "base/encoding.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/stored.hpp"
#include "decide/image/hazards.hpp"
#include "io/oci/folder.hpp"
#include "io/oci/packages.hpp"

namespace slipway::oci {
namespace {

constexpr std::size_t uploads_at_once = 4;

image::Image fetch_base(Repository& repository, const std::string& version,
                        const std::string& architecture) {
  image::Image base = repository.get_image(version, architecture);
  const Json settings = try_parse_json(base.config);
  const std::string built_for = text_field(settings, {"architecture"});
  if (built_for.empty()) {
    throw Error(ErrorCode::invalid_input, "cannot build on the base image",
                "it is not a Docker v2 or OCI image", "choose another --base-docker-image");
  }
  const std::string system = settings.contains("os") ? text_field(settings, {"os"}) : "linux";
  if (built_for != architecture || system != "linux") {
    throw Error(ErrorCode::invalid_input, "the base image does not run on these machines",
                fmt::format("it is built for {}/{}, and they are linux/{}", system, built_for,
                            architecture),
                "choose another --base-docker-image");
  }
  return base;
}

// The digests that a folder's layers had when they were last packed, by fingerprint.
// A cache that cannot be read or written only costs time, so neither is an error.
using KnownLayers = std::map<std::string, Packed>;

// Raise it when the same files would be packed or judged differently.
constexpr int cache_version = 3;

Path cache_file(const Path& folder) {
  return cache_dir() / "layers" / (sha256_hex(canonical(folder).string()).substr(0, 32) + ".json");
}

// A damaged size or diff_id would make an image that a registry takes and no node can run.
std::string checksum_of(const Json& stored) {
  return sha256_hex(compact_json(field(stored, {"layers"})));
}

KnownLayers recall_layers(const Path& folder) try {
  const Json stored = read_stored(cache_file(folder), cache_version);
  KnownLayers layers;
  if (integer_field(stored, {"version"}) != cache_version) return layers;
  if (text_field(stored, {"checksum"}) != checksum_of(stored)) return layers;
  for (const Json& item : field(stored, {"layers"})) {
    Packed& packed = layers[item.at("fingerprint").get<std::string>()];
    item.at("digest").get_to(packed.layer.compressed.digest);
    item.at("size").get_to(packed.layer.compressed.size);
    item.at("diff_id").get_to(packed.layer.diff_id);
    item.at("keys").get_to(packed.keys);
  }
  return layers;
} catch (const std::exception&) {
  return {};
}

}  // namespace

image::Contents contents_of(const Recipe& recipe) {
  image::Contents contents = list_folder(recipe.folder, recipe.includes);
  if (recipe.landing == image::Landing::root) contents.fit_to_root();
  if (recipe.requirements) {
    const Path folder = canonical(recipe.folder);
    leave_out_logins(folder, read_requirements(*recipe.requirements, folder).inputs, contents);
  }
  return contents;
}

Build::Build(const Access& access, const Recipe& recipe)
    : base_(access, recipe.base, Repository::Use::pull),
      destination_(
          access, recipe.destination, Repository::Use::push,
          recipe.base.registry == recipe.destination.registry ? recipe.base.repository : ""),
      name_(recipe.destination),
      landing_(recipe.landing),
      start_(recipe.start),
      // Programs take ten times as long to compress as to copy. A folder is always compressed, so
      // that its image is the same wherever it goes.
      compresses_(recipe.layers.empty() || !destination_.is_on_this_machine()) {
  const bool has_packages = recipe.requirements && recipe.ships_packages;
  image::FileTime listed{};
  const auto list = [&] {
    listed = now().time_since_epoch();
    if (recipe.layers.empty() && recipe.ships_folder) contents_ = contents_of(recipe);
  };
  image::Image base;
  run_together({[&] {
                  if (!has_packages) list();
                },
                [&] { base = fetch_base(base_, recipe.base.version, recipe.architecture); }});
  base_layers_ = image::layer_digests(try_parse_json(base.manifest));

  Installed packages;
  if (recipe.requirements && recipe.ships_packages) {
    const Json config = try_parse_json(base.config);
    const image::Python python = image::python_of(config, recipe.requirements->python);
    packages = install_packages(*recipe.requirements, python, recipe.folder, base_layers_.size());
    for (image::PackageLayer& layer : packages.layers)
      add_part(packages.root, image::Landing::root, std::move(layer.entries), layer.fingerprint);
    start_.variables = image::python_variables(config);
    noted_requirements_ = packages.noted;
    // Building a local package can write to the folder, so that is listed only now.
    list();
  }
  package_parts_ = parts_.size();
  is_settled_ = std::ranges::all_of(
      contents_.entries, [&](const image::Entry& it) { return image::is_settled(it, listed); });
  auto layers =
      recipe.layers.empty() && recipe.ships_folder
          ? image::split_into_layers(contents_.entries, base_layers_.size() + parts_.size())
          : recipe.layers;
  for (image::Entries& members : layers) {
    std::string fingerprint = (landing_ == image::Landing::root ? "/" : "") +
                              image::fingerprint(members) + (compresses_ ? "" : ".tar");
    add_part(recipe.folder, landing_, std::move(members), std::move(fingerprint));
  }
  std::map<Path, KnownLayers> known;
  for (Part& part : parts_) {
    if (!known.contains(part.folder)) known[part.folder] = recall_layers(part.folder);
    part.is_known = known[part.folder].contains(part.fingerprint);
    part.packed = value_of(known[part.folder], part.fingerprint);
  }
  if (std::ranges::all_of(parts_, &Part::is_known)) assemble(base);
  if (!is_pushed_) {
    if (recipe.will_push) destination_.check_push_access();
    forget_parts_not_in_registry();
    pack_unknown_parts();
    for (const auto& source : known) remember_parts(source.first, listed);
    assemble(base);
  }
  std::vector<std::string> keys;
  for (const Part& part : parts_) append_all(keys, part.packed.keys);
  contents_.leave_out_keys(std::move(keys));
}

std::vector<std::string> Build::folder_layers() const {
  return list_of(std::span(parts_).subspan(package_parts_),
                 [](const Part& it) { return it.packed.layer.compressed.digest; });
}

std::optional<image::Marks> Build::marks() const {
  if (!is_settled_) return std::nullopt;
  image::Marks marks;
  for (const image::Entry& entry : contents_.entries)
    marks[entry.path].stamp = stamp_in_mark(entry);
  return marks;
}

void Build::add_part(const Path& folder, image::Landing landing, image::Entries entries,
                     std::string fingerprint) {
  parts_.push_back({folder, landing, std::move(entries), std::move(fingerprint)});
}

void Build::assemble(const image::Image& base) {
  image_ = image::with_layers(base, list_of(parts_, [](const Part& it) { return it.packed.layer; }),
                              landing_, start_);
  name_.version = image::digest_of(image_.manifest);
  is_pushed_ = destination_.has_manifest(name_.version);
}

// Such parts are packed again at once: by the push, their files might no longer match the digest.
void Build::forget_parts_not_in_registry() {
  for_all(parts_, [&](Part& part) {
    if (part.is_known) part.is_known = destination_.has_blob(part.packed.layer.compressed.digest);
  });
}

void Build::pack_unknown_parts() {
  std::vector<const image::Entries*> unread;
  std::vector<Task> packings;
  for (Part& part : parts_) {
    if (part.is_known) continue;
    // Packages are large on purpose.
    if (!part.entries.empty() && !part.entries.front().path.starts_with(image::python_folder))
      unread.push_back(&part.entries);
    packings.emplace_back([&] {
      part.file = std::make_unique<BlobFile>();
      part.packed = pack_layer(part.folder, part.entries, part.landing, *part.file, compresses_);
    });
  }
  if (const std::string warning = image::size_warning(unread); !warning.empty())
    console::warn(warning);
  run_together(packings, std::max(2U, std::thread::hardware_concurrency()));
}

void Build::remember_parts(const Path& folder, image::FileTime listed) const try {
  const auto is_settled = [&](const image::Entry& it) { return image::is_settled(it, listed); };
  KnownLayers layers;
  for (const Part& part : parts_) {
    if (part.folder == folder && std::ranges::all_of(part.entries, is_settled))
      layers[part.fingerprint] = part.packed;
  }
  Json stored;
  for (const auto& [fingerprint, packed] : layers) {
    stored["layers"].push_back({{"fingerprint", fingerprint},
                                {"digest", packed.layer.compressed.digest},
                                {"size", packed.layer.compressed.size},
                                {"diff_id", packed.layer.diff_id},
                                {"keys", packed.keys}});
  }
  stored["checksum"] = checksum_of(stored);
  write_stored(cache_file(folder), std::move(stored), cache_version);
} catch (const std::exception&) {
  return;
}

void Build::push() {
  BlobFile config_file;
  config_file.add(image_.config);
  // A null file stands for a layer of the base.
  std::map<std::string, const BlobFile*> blobs = {{config_file.finish().digest, &config_file}};
  for (const Part& part : parts_) {
    if (part.file) blobs.emplace(part.packed.layer.compressed.digest, part.file.get());
  }
  for (const std::string& digest : base_layers_) blobs.emplace(digest, nullptr);

  const auto upload = [&](const auto& blob) {
    const auto& [digest, file] = blob;
    if (destination_.has_blob(digest)) return;
    if (file == nullptr) return destination_.copy_blob(digest, base_);
    destination_.put_blob(digest, file->body());
  };
  for_all(blobs, upload, uploads_at_once);
  // The tag keeps the image from policies that clean up untagged ones.
  destination_.put_manifest("slipway-" + name_.version.substr(7, 16), image_.manifest);
  is_pushed_ = true;
}

}  // namespace slipway::oci
