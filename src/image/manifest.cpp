#include "image/manifest.hpp"

#include <nlohmann/json.hpp>

#include "support/encoding.hpp"
#include "support/error.hpp"

namespace slipway::image {

std::string digest_of(std::string_view bytes) { return "sha256:" + sha256_hex(bytes); }

std::optional<std::string> pick_platform(const Json& document, const std::string& architecture) {
  if (!document.contains("manifests")) return std::nullopt;
  for (const Json& entry : document["manifests"]) {
    if (includes(entry, {{"platform", {{"os", "linux"}, {"architecture", architecture}}}})) {
      return text_field(entry, {"digest"});
    }
  }
  throw Error("the base image does not run on these machines",
              "it has no build for linux/" + architecture, "choose another --base-docker-image");
}

std::string media_type_of(const Json& manifest) {
  const std::string type = text_field(manifest, {"mediaType"});
  return type.empty() ? "application/vnd.oci.image.manifest.v1+json" : type;
}

std::vector<Blob> layers_of(const Json& manifest) {
  std::vector<Blob> layers;
  for (const Json& layer : field(manifest, {"layers"})) {
    layers.push_back({text_field(layer, {"digest"}), integer_field(layer, {"size"})});
  }
  return layers;
}

Image with_layer(const Image& base, const Layer& layer) {
  Json config = parse_json(base.config, "the base image's configuration");
  config["config"]["WorkingDir"] = "/" + app_folder;
  config["rootfs"]["diff_ids"].push_back(layer.diff_id);
  // Where there is a history, it must have an entry for each layer.
  if (!field(config, {"history"}).empty()) config["history"].push_back({{"created_by", "slipway"}});
  const std::string config_bytes = compact_json(config);

  Json manifest = parse_json(base.manifest, "the base image's manifest");
  const bool is_docker = media_type_of(manifest).contains("docker");
  manifest["config"] = {{"mediaType", field(manifest, {"config", "mediaType"})},
                        {"digest", digest_of(config_bytes)},
                        {"size", config_bytes.size()}};
  manifest["layers"].push_back(
      {{"mediaType", is_docker ? "application/vnd.docker.image.rootfs.diff.tar.gzip"
                               : "application/vnd.oci.image.layer.v1.tar+gzip"},
       {"digest", layer.compressed.digest},
       {"size", layer.compressed.size}});
  // These describe the base's own source and signature.
  manifest.erase("annotations");
  manifest.erase("subject");
  return {compact_json(manifest), config_bytes};
}

}  // namespace slipway::image
