#include "oci/build.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "oci/layer.hpp"
#include "support/parallel.hpp"

namespace slipway::oci {
namespace {

image::Image fetch_base(Repository& repository, const std::string& version,
                        const std::string& architecture) {
  std::string manifest = repository.get_manifest(version);
  if (const auto digest = image::pick_platform(try_parse_json(manifest), architecture)) {
    manifest = repository.get_manifest(*digest);
  }
  const std::string config_digest = text_field(try_parse_json(manifest), {"config", "digest"});
  if (config_digest.empty()) {
    throw Error("cannot build on the base image", "it is not a Docker v2 or OCI image",
                "choose another --base-docker-image");
  }
  std::string config = repository.get_blob(config_digest);
  if (const auto built_for = text_field(try_parse_json(config), {"architecture"});
      built_for != architecture) {
    throw Error("the base image does not run on these machines",
                fmt::format("it is built for {}, and they are {}", built_for, architecture),
                "choose another --base-docker-image");
  }
  return {std::move(manifest), std::move(config)};
}

}  // namespace

Build::Build(const Access& access, const Path& folder, const image::Reference& base,
             const image::Reference& destination, const std::string& architecture)
    : base_(access, base, Repository::Use::pull),
      destination_(access, destination, Repository::Use::push),
      name_(destination) {
  image::Image base_image;
  run_together({[&] { layer_ = pack_folder(folder, layer_file_); },
                [&] { base_image = fetch_base(base_, base.version, architecture); }});
  image_ = image::with_layer(base_image, layer_);
  name_.version = image::digest_of(image_.manifest);
  is_pushed_ = destination_.has_manifest(name_.version);
}

void Build::push() {
  BlobFile config_file;
  config_file.add(image_.config);
  const std::string config_digest = config_file.finish().digest;
  std::set<std::string> digests = {config_digest};
  for (const auto& layer : image::layers_of(try_parse_json(image_.manifest))) {
    digests.insert(layer.digest);
  }

  std::vector<Task> uploads;
  uploads.reserve(digests.size());
  for (const auto& digest : digests) {
    uploads.emplace_back([&] {
      if (destination_.has_blob(digest)) return;
      if (digest == config_digest) return destination_.put_blob(digest, config_file.body());
      if (digest == layer_.compressed.digest)
        return destination_.put_blob(digest, layer_file_.body());
      destination_.copy_blob(digest, base_);
    });
  }
  run_together(uploads, 4);
  // The tag keeps the image from policies that clean up untagged ones.
  destination_.put_manifest("slipway-" + name_.version.substr(7, 16), image_.manifest);
}

}  // namespace slipway::oci
