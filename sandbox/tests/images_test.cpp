#include "daemon/images.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "system/parts.hpp"

namespace slipway::sandbox {
namespace {

TEST(RegistryPaths, SplitIntoRepositoryKindAndReference) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"/v2/local/me/manifests/v1", "local/me|manifests|v1"},
      {"/v2/local/me/blobs/sha256:00", "local/me|blobs|sha256:00"},
      {"/v2/local/me/blobs/uploads/", "local/me|blobs/uploads|"},
      {"/v2/local/blobs/blobs/uploads/7", "local/blobs|blobs/uploads|7"},
      {"/v2/local/manifests/tags/list", "local/manifests|tags|list"},
      {"/v2/local/Me/manifests/v1", ""},
      {"/v2/local/../me/manifests/v1", ""},
      {"/v2/manifests/v1", ""},
      {"/v2/_catalog", ""},
  };
  for (const auto& [path, wanted] : cases) {
    const auto parsed = parse_registry_path(path);
    EXPECT_EQ(
        parsed ? fmt::format("{}|{}|{}", parsed->repository, parsed->kind, parsed->reference) : "",
        wanted);
  }
  EXPECT_TRUE(is_own_repository("local/me"));
  EXPECT_FALSE(is_own_repository("localish/me"));
}

TEST(StandInImage, DescribesItsOwnBlobs) {
  const StandIn& image = stand_in_image();
  Json manifest = Json::parse(image.manifest);
  EXPECT_EQ(manifest["config"]["digest"], digest_of(image.blobs.at(0)));
  EXPECT_EQ(manifest["layers"][0]["digest"], digest_of(image.blobs.at(1)));
  EXPECT_EQ(manifest["layers"][0]["size"], image.blobs.at(1).size());
  Json config = Json::parse(image.blobs.at(0));
  EXPECT_EQ(config["config"]["Labels"]["slipway/stand-in"], "true");
  // The digest that every registry knows an empty tar by.
  EXPECT_EQ(config["rootfs"]["diff_ids"][0],
            "sha256:5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef");
}

TEST(ControllerManifests, ChangeOnlyInTheirImage) {
  const Controller& kueue = controllers.front();
  EXPECT_EQ(
      with_release_image("image:\n  - image: staging/kueue/kueue:main\n    name: a\n", kueue),
      fmt::format("image:\n  - image: {}:{}\n    name: a\n", kueue.image(), kueue.pinned.version));
}

}  // namespace
}  // namespace slipway::sandbox
